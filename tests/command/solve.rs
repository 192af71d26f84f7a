//! `pihorn solve`, `check`, `export` and `transform`.

use std::fs::File;

use serde_json::json;

use crate::{COUNTDOWN, Folder, Ran};

const SCRIPT: &str = "\
(set-logic HORN)
(declare-fun count (Int) Bool)
(assert (count 0))
(assert (forall ((n Int)) (=> (and (count n) (< n 2)) (count (+ n 1)))))
(assert (forall ((n Int)) (=> (count n) (<= n 2))))
(check-sat)
";

fn folder() -> Folder {
    let folder = Folder::with("p(1).\nfalse :- p(X), X > 0.");
    folder.write("safe.smt2", SCRIPT);
    folder.write("unsafe.smt2", SCRIPT.replace("(<= n 2)", "(<= n 1)"));
    folder
}

#[test]
fn the_verdict_is_the_first_line_and_a_witness_follows_when_asked_for() {
    let folder = folder();
    folder.write("asks.smt2", format!("{SCRIPT}(get-model)"));
    assert_eq!(folder.run("safe.smt2").succeeded().out, "sat\n");
    assert_eq!(folder.run("solve unsafe.smt2 --model").succeeded().out, "unsat\n");
    for words in ["--model safe.smt2", "asks.smt2"] {
        assert!(folder.run(words).out.starts_with("sat\n(\n  (define-fun count ((x0 Int)) Bool\n"));
    }
    assert_eq!(
        folder.run("unsafe.smt2 --cex --engine pdr").out,
        "unsat\n1. (count 0)  by line 3\n2. (count 1)  by line 4 from 1\n\
         3. (count 2)  by line 4 from 2\n4. false      by line 5 from 3\n"
    );
}

#[test]
fn prolog_without_init_is_solved() {
    let folder = folder();
    assert_eq!(folder.run("p.pl").succeeded().out, "unsat\n");
    assert_eq!(
        folder.run("p.pl --cex").out,
        "unsat\n1. p(1)   by line 1\n2. false  by line 2 from 1\n"
    );
    folder.run("infer safe.smt2").assert_refused("`solve`");
}

#[test]
fn standard_input_may_be_either_language() {
    let folder = folder();
    for (name, verdict) in [("safe.smt2", "sat\n"), ("p.pl", "unsat\n")] {
        let input = File::open(folder.0.path().join(name)).unwrap();
        assert_eq!(
            Ran::from(folder.command("solve -").stdin(input).output().unwrap()).out,
            verdict
        );
    }
}

#[test]
fn engines_can_be_picked_and_say_how_they_fared() {
    let folder = folder();
    let ran = folder.run("safe.smt2 --engine bounded --stats");
    assert_eq!((ran.code, ran.out.as_str()), (Some(20), "unknown\n"));
    assert!(ran.err.contains("gave up (no path reaches the goal)"), "{ran:#?}");
    let found = folder.run("safe.smt2 --engine bounded,abstraction --json").json();
    assert_eq!((&found["verdict"], &found["engine"]), (&json!("sat"), &json!("abstraction")));
    folder.run("safe.smt2 --engine magic").assert_refused("k-induction");
}

#[test]
fn check_accepts_a_certificate_only_for_its_own_clauses() {
    let folder = folder();
    folder.run("safe.smt2 --certificate c.json").succeeded();
    assert_eq!(folder.run("check safe.smt2 c.json").succeeded().out, "accepted: sat\n");
    let ran = folder.run("check unsafe.smt2 c.json");
    assert_eq!(
        (ran.code, ran.out.as_str()),
        (Some(10), "rejected: the clause on line 5 does not follow from the model\n")
    );
    folder.run("check safe.smt2 p.pl").assert_refused("not a certificate");

    folder.write("p.pl", COUNTDOWN);
    let printed = folder.run("p.pl --certificate c.json --json --exact").json();
    let checked = folder.run("check p.pl c.json --json").json();
    for region in ["never_fails", "never_exits", "can_fail"] {
        assert_eq!(checked["precondition"][region], printed["precondition"][region]);
    }
}

#[test]
fn every_pass_keeps_both_verdicts() {
    let folder = folder();
    for pass in pihorn_transforms::PASSES {
        for (name, verdict) in [("safe.smt2", "sat\n"), ("unsafe.smt2", "unsat\n")] {
            folder.write(
                "out.smt2",
                folder
                    .run(&format!("transform {name} --pass normalise,{}", pass.name))
                    .succeeded()
                    .out,
            );
            assert_eq!(folder.run("out.smt2").out, verdict, "{}", pass.name);
        }
    }
    folder.run("transform p.pl --pass polish").assert_refused("inline");
}

#[test]
fn export_keeps_names_as_text_and_refuses_what_a_language_lacks() {
    let folder = folder();
    folder.write("p.pl", "'a\"];x'(1). false :- 'a\"];x'(2).");
    assert!(folder.run("export p.pl --to dot").succeeded().out.contains(r#"label="a\"];x""#));
    folder.write("w.smt2", "(declare-fun p ((_ BitVec 4)) Bool) (assert (p #x1)) (check-sat)");
    folder.run("export w.smt2 --to prolog").assert_refused("bit-vectors");
}

#[test]
fn a_division_that_may_be_by_zero_has_no_prolog_form() {
    let folder = folder();
    folder
        .write("d.smt2", "(assert (forall ((x Int)) (= (div 1 x) (div 1 (+ x 0 x))))) (check-sat)");
    folder.run("export d.smt2 --to prolog").assert_refused("by zero");
}

#[test]
fn a_huge_circuit_is_built_only_under_the_memory_limit() {
    let folder = folder();
    folder.write("w.smt2", "(assert (forall ((x (_ BitVec 4096))) (distinct (bvmul x x x) (bvadd x (_ bv6 4096))))) (check-sat)");
    let ran = folder.run("w.smt2 --memory 100 --engine pdr");
    assert!(ran.code == Some(20) && ran.err.contains("memory limit"), "{ran:#?}");
}

#[test]
fn a_query_is_sat_if_it_can_be_derived() {
    let folder = folder();
    for (query, answer, witness, exported) in
        [("(p 1)", "sat", "1. (p 1)", "unsat"), ("(p 2)", "unsat", "(\n  (define-fun p", "sat")]
    {
        folder.write("q.smt2", format!("(declare-rel p (Int)) (rule (p 1)) (query {query})"));
        let ran = folder.run("q.smt2 --model --cex --certificate c.json").succeeded();
        assert!(ran.out.starts_with(&format!("{answer}\n{witness}")), "{ran:#?}");
        assert_eq!(ran.err, "");
        let object = folder.run("q.smt2 --json").json();
        assert_eq!((&object["verdict"], &object["query"]), (&json!(answer), &json!(true)));
        assert_eq!(folder.run("check q.smt2 c.json").out, format!("accepted: {answer}\n"));
        for words in ["export q.smt2 --to smt2", "transform q.smt2 --pass simplify --to prolog"] {
            let ran = folder.run(words).succeeded();
            assert!(ran.err.contains("the query became") && ran.out.contains("the query became"));
            folder.write("exported", ran.out);
            assert_eq!(folder.run("solve exported").out, format!("{exported}\n"));
        }
    }
}
