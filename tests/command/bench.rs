//! `pihorn bench`.

use crate::{COUNTDOWN, Folder};

#[test]
fn a_bad_file_does_not_stop_the_others() {
    let folder = Folder::with("");
    folder.write("set/a.pl", "init(X) :- X !");
    folder.write("set/deep/b c.pl", COUNTDOWN);
    folder.write("set/notes.txt", "not clauses");
    folder.write("set/z.pl", include_str!("../../benchmarks/choice.pl"));
    let ran = folder.run("bench set --jobs 2 --output result.txt").succeeded();
    let totals = "optimal: 1\nexact, not optimal: 1\npartial: 0\ntrivial: 0\nerror: 1\nfiles: 3";
    assert!(ran.out.starts_with(totals), "{ran:#?}");

    let result = folder.read("result.txt");
    let files: Vec<_> =
        result.lines().filter_map(|l| l.strip_prefix("processing file: ")).collect();
    assert_eq!(files, ["set/a.pl", "set/deep/b c.pl", "set/z.pl"]);
    assert!(result.contains("set/a.pl:1:") && result.contains("<-- B >= 0, B >= A\n"), "{result}");
    assert!(result.ends_with(&ran.out) && result.lines().last().unwrap().starts_with("total time"));
}

#[test]
fn flags_and_limits_reach_each_file() {
    let ran = Folder::with(include_str!("../endless.pl")).run("bench . -int --exact --timeout 0.2");
    assert!(
        ran.out.contains("option('-int')") && ran.out.contains("1 ran out of time"),
        "{ran:#?}"
    );
}

#[test]
fn a_folder_without_clauses_is_refused() {
    let folder = Folder::with("");
    folder.write("set/notes.txt", "");
    folder.run("bench set").assert_refused("no .pl file");
    folder.run("bench missing").assert_refused("cannot read missing");
}
