//! The files in `benchmarks/`, against the answers in their comments.

use std::fs;

use pihorn::InferOptions;
use pihorn_clauses::Terms;
use pihorn_smt::Smt;

use crate::infer;
use crate::regions::{assert_irredundant, read_back};

#[test]
fn each_example_gives_the_answer_in_its_comment() {
    let mut count = 0;
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/benchmarks")).unwrap() {
        let path = entry.unwrap().path();
        if path.extension() != Some("pl".as_ref()) {
            continue;
        }
        let text = fs::read_to_string(&path).unwrap();
        let stated = |key: &str| text.lines().find_map(|line| line.strip_prefix(key));
        let mut options = InferOptions::default();
        options.exact = stated("% inexact").is_none();
        let found = infer(&text, &options);
        assert!(found.exact || !options.exact);
        let case = format!("{}: {found:#?}", path.display());
        match stated("% expect ") {
            Some("optimal") => assert!(found.optimal, "{case}"),
            Some("exact") => assert!(found.exact && !found.optimal, "{case}"),
            _ => panic!("no expected class in {case}"),
        }
        assert_irredundant(&found, &case);

        let terms = Terms::new();
        let smt = Smt::new(&terms);
        let read = |body: &str| read_back(&terms, &found.variables, body);
        for (region, expected) in [
            (&found.safe, stated("% safe: ").or(Some("fail"))),
            (&found.unsafe_, stated("% unsafe: ").or(Some("fail"))),
            (&found.diverging, stated("% diverging: ").or(Some("fail"))),
            (&found.can_fail, stated("% can_fail: ")),
        ] {
            let Some(expected) = expected else { continue };
            let same = terms.eq(read(&region.to_string()), read(expected));
            assert!(!smt.is_sat(terms.not(same)).unwrap(), "`{region}` for `{expected}` in {case}");
        }
        count += 1;
    }
    assert!(count >= 25);
}
