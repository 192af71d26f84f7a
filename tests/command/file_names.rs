//! File names that are not UTF-8, and patterns of names.

use crate::{COUNTDOWN, Folder, Ran};

const DIVIDES: &str = "int main(void) {\n  int z = 0;    return 1 / z;\n}\n";

/// Runs a script in which `$a` and `$b` are two bytes that are not UTF-8.
fn shell(folder: &Folder, script: &str) -> Ran {
    folder.shell(&format!("set -e; a=$(printf '\\351') b=$(printf '\\350'); {script}"))
}

#[test]
fn clauses_and_their_outputs() {
    let script = r#"mv p.pl $a.pl
        "$0" $a.pl --certificate $a.json --html $a.html --log $a.log --json
        "$0" check $a.pl $a.json
        "$0" export $a.pl --to smt2 > $b.smt2
        "$0" $b.smt2 --certificate=$b.json
        test -s $a.html -a -s $a.log -a -s $b.json"#;
    assert!(shell(&Folder::with(COUNTDOWN), script).succeeded().out.ends_with("unsat\n"));
}

#[test]
fn bench_tells_such_names_apart_and_resumes() {
    let folder = Folder::with("% expect unsat\nfalse.");
    folder.write("q.pl", "% expect sat\np(1).");
    folder.write("t.tsv", b"file\texpect\n\xe9/\xe9.pl\tunsat\n\xe9/\xe8.pl\tsat\n");
    shell(&folder, "mkdir $a; mv p.pl $a/$a.pl; mv q.pl $a/$b.pl").succeeded();
    for tasks in ["$a", "t.tsv"] {
        let ran = shell(&folder, &format!("\"$0\" bench {tasks} --results $b.jsonl")).succeeded();
        assert!(ran.out.contains("solved: 2 of 2"), "{ran:#?}");
        let again =
            shell(&folder, &format!("\"$0\" bench {tasks} --results $b.jsonl; rm $b.jsonl"));
        assert!(again.err.contains("2 of 2 tasks have a stored result"), "{again:#?}");
    }
}

#[test]
fn sarif_has_the_bytes_and_a_witness_the_hash() {
    let folder = Folder::with("");
    folder.write("p.i", "void reach_error(void); int main(void) { reach_error(); }");
    folder.write("m.abs", "module M; { assert False; }");
    let flags = "--property unreach-call --witness w.yml --sarif c.sarif";
    assert_eq!(shell(&folder, &format!("mv p.i $a.i; \"$0\" $a.i {flags}")).code, Some(10));
    assert!(folder.read("c.sarif").contains(r#""uri": "%E9.i""#));
    let hash = shell(&folder, "sha256sum < $a.i").out;
    assert!(folder.read("w.yml").contains(&format!("\u{fffd}E9.i: {}", &hash[..64])));
    assert_eq!(shell(&folder, "mv m.abs $a.abs; \"$0\" $a.abs --sarif m.sarif").code, Some(10));
    assert!(folder.read("m.sarif").contains(r#""uri": "%E9.abs""#));
}

#[test]
fn a_task_file_may_have_patterns() {
    let folder = Folder::with("");
    folder.write("[t]/src/main.c", "int zero(void); int main(void) { return 1 / (zero() - 1); }");
    folder.write("[t]/src/.hidden.c", DIVIDES);
    folder.write("zero.c", "int zero(void) { return 0; }");
    shell(&folder, "mv zero.c '[t]'/src/$a.c").succeeded();
    for files in ["'s?c/*.c'", "[src/main.c, '*/[!m].c', 'src/m*']"] {
        folder.write("[t]/t.yml", format!("input_files: {files}"));
        assert_eq!(folder.run("[t]/t.yml --json").json()["verdict"], "safe", "{files}");
    }
    folder.write("[t]/t.yml", "input_files: '*.i'");
    folder.run("[t]/t.yml").assert_refused("cannot read [t]/*.i");
}

#[test]
fn a_c_file_keeps_its_name_through_the_preprocessor() {
    let folder = Folder::with("");
    folder.write("p.c", "void reach_error(void);\nint main(void) {   reach_error(); }");
    folder.write("p.prp", "CHECK( init(main()), LTL(G ! call(reach_error())) )");
    shell(&folder, "mv p.c $a.c; mv p.prp $a.prp").succeeded();
    for compiler in ["gcc", "clang"] {
        let words = "$a.c --property $a.prp --sarif c.sarif --witness w.yml";
        let ran = shell(&folder, &format!("CC={compiler} \"$0\" {words}"));
        assert!(ran.out.contains("at \u{fffd}E9.c:2:20") && ran.err.is_empty(), "{ran:#?}");
        assert!(folder.read("c.sarif").contains(r#""uri": "%E9.c""#));
    }
}
