//! Seeded random clause sets and terms, against brute force and Z3.

use std::time::Duration;

use fastrand::Rng;
use pihorn::{Format, Limits, SolveOptions, Verdict};
use pihorn_clauses::{Terms, smtlib};
use pihorn_testing::{Random, Shape, least_model, seeds};

use crate::{read, solve, solve_with, z3};

const RADIUS: i64 = 2;

/// A script, and its verdict by brute force if its variables are bounded.
fn draw(seed: u64, radius: Option<i64>) -> (String, Verdict) {
    let terms = Terms::new();
    let mut random = Random::new(&terms, seed);
    let shape = Shape { goal_arity: 0, max_body: random.pick(&[1, 1, 2]), radius };
    let program = random.program(shape);
    let verdict =
        match radius.map(|radius| least_model(&terms, &program, radius)[program.goal].is_empty()) {
            Some(true) => Verdict::Sat,
            Some(false) => Verdict::Unsat,
            None => Verdict::Unknown,
        };
    (smtlib::write(&terms, &program), verdict)
}

#[test]
fn the_portfolio_decides_bounded_clauses_as_brute_force_does() {
    let mut unsat = 0;
    for seed in seeds(150) {
        let (script, expected) = draw(seed, Some(RADIUS));
        assert_eq!(solve(&script).verdict, expected, "seed {seed}:\n{script}");
        unsat += usize::from(expected == Verdict::Unsat);
    }
    assert!(unsat >= 30);
}

#[test]
fn no_engine_alone_contradicts_brute_force() {
    let limits = Limits::with_timeout(Duration::from_millis(300));
    for engine in SolveOptions::engine_names() {
        for seed in seeds(30) {
            let (script, expected) = draw(1000 + seed, Some(RADIUS));
            let verdict = solve_with(&script, &[engine], &limits).verdict;
            assert!(
                [expected, Verdict::Unknown].contains(&verdict),
                "{engine}, seed {seed}:\n{script}"
            );
        }
    }
}

#[test]
fn verdicts_and_models_agree_with_z3() {
    let mut compared = 0;
    for seed in seeds(60) {
        let script = draw(seed, None).0;
        let solution = solve_with(&script, &[], &Limits::with_timeout(Duration::from_secs(2)));
        solution.model.iter().for_each(|model| z3::assert_is_model(&script, model));
        let answer = z3::run(&script);
        if solution.verdict != Verdict::Unknown && ["sat", "unsat"].contains(&answer.as_str()) {
            assert_eq!(solution.verdict.to_string(), answer, "seed {seed}:\n{script}");
            compared += 1;
        }
    }
    assert!(compared >= 30);
}

#[test]
fn export_keeps_the_verdict_through_both_languages() {
    for seed in seeds(60) {
        let (mut text, expected) = draw(2000 + seed, Some(RADIUS));
        for format in [Format::Prolog, Format::SmtLib, Format::SmtLib, Format::Prolog] {
            text = read(&text).export(format).unwrap();
        }
        assert_eq!(solve(&text).verdict, expected, "seed {seed}:\n{text}");
    }
}

/// A term of four bits over `x`, `y` and the array `a`.
fn word(rng: &mut Rng, depth: u32) -> String {
    const BINARY: &str = "bvadd bvsub bvmul bvudiv bvurem bvsdiv bvsrem bvsmod bvand bvor bvxor bvnand bvnor bvxnor bvshl bvlshr bvashr";
    const UNARY: [&str; 4] = ["bvnot", "bvneg", "(_ rotate_left 3)", "(_ rotate_right 5)"];
    const ORDERS: &str = "bvult bvule bvugt bvuge bvslt bvsle bvsgt bvsge = distinct";
    if depth == 0 {
        return rng
            .choice(["x".into(), "y".into(), format!("#x{:x}", rng.clone().u8(..16))])
            .unwrap();
    }
    let [a, b] = [(); 2].map(|()| word(rng, depth - 1));
    let mut one_of =
        |names: &'static str| rng.choice(names.split(' ').collect::<Vec<_>>()).unwrap();
    let (binary, order, extend) =
        (one_of(BINARY), one_of(ORDERS), one_of("sign_extend zero_extend"));
    match rng.u32(..10) {
        0 => format!("({} {a})", rng.choice(UNARY).unwrap()),
        1 => format!("(ite ({order} {a} {b}) {a} {b})"),
        2 => format!("((_ extract 5 2) (concat {a} {b}))"),
        3 => format!("((_ extract 6 3) ((_ {extend} 3) {a}))"),
        4 => format!("(select (store a {a} {b}) y)"),
        _ => format!("({binary} {a} {b})"),
    }
}

#[test]
fn bit_vector_operators_mean_what_they_do_in_z3() {
    const WORD: &str = "(_ BitVec 4)";
    let constant = format!("((as const (Array {WORD} {WORD})) #x7)");
    let cases: Vec<_> = seeds(150)
        .map(|seed| {
            let rng = &mut Rng::with_seed(seed);
            (word(rng, 2), [(); 2].map(|()| format!("#x{:x}", rng.u8(..16))))
        })
        .collect();
    let query = |(term, [x, y]): &(String, [String; 2])| {
        format!("(simplify (let ((x {x}) (y {y}) (a {constant})) {term}))\n")
    };
    let values = z3::run(&cases.iter().map(query).collect::<String>());
    assert_eq!(values.lines().count(), cases.len());
    for ((term, [x, y]), value) in cases.iter().zip(values.lines()) {
        // The first form is folded by the reader. The second leaves the operators to the solver.
        for start in [
            format!("(and (= x {x}) (= y {y}))"),
            format!("(and (bvule x {x} ) (bvuge x {x}) (bvule y {y}) (bvuge y {y}))"),
        ] {
            let script = format!(
                "(assert (forall ((x {WORD}) (y {WORD})) (let ((a {constant})) (=> {start} (= {term} {value}))))) (check-sat)"
            );
            assert_eq!(solve(&script).verdict, Verdict::Sat, "{script}");
        }
    }
}
