//! The Prolog and SMT-LIB writers: how their text reads, and that Prolog text reads back.

use std::collections::BTreeSet;

use itertools::{Itertools, iproduct};
use pihorn_clauses::{Atom, Clause, Program, Sort, Term, Terms, Valuation, Value, prolog, smtlib};

fn names() -> [String; 2] {
    ["A", "B"].map(String::from)
}

/// The body of a clause for `p(A, B)`, over parameters.
fn formula(terms: &Terms, body: &str, sort: Sort) -> Term {
    let program = prolog::read(terms, &format!("p(A, B) :- {body}."), sort).unwrap().program;
    let clause = program.clauses.first().unwrap();
    let sorts = &program.predicates[clause.head.predicate].sorts;
    clause.with_head(terms, &terms.parameters(sorts)).constraint
}

#[test]
fn formulas_read_naturally() {
    for (sort, body, in_prolog, in_smtlib) in [
        (Sort::Int, "A - B =< 0, 0 =< B", "B >= 0, B >= A", "(and (>= B 0) (>= B A))"),
        (Sort::Int, "A >= B + 1 ; B =< -1", "B < 0 ; B < A", "(or (< B 0) (< B A))"),
        (Sort::Int, "A < 11, A > -1", "A >= 0, A =< 10", "(and (>= A 0) (<= A 10))"),
        (Sort::Int, "A >= 11 ; A =< -4", "A =< -4 ; A >= 11", "(or (<= A (- 4)) (>= A 11))"),
        (Sort::Int, "4*A - 2*B = 6", "B = 2*A - 3", "(= B (+ (* 2 A) (- 3)))"),
        (Sort::Int, "-A - B =\\= 0", "A + B =\\= 0", "(not (= (+ A B) 0))"),
        (Sort::Int, "0 = A mod 2", "A mod 2 =:= 0", "(= (mod A 2) 0)"),
        (Sort::Int, "A = A", "true", "true"),
        (Sort::Int, "A < A", "fail", "false"),
        (Sort::Real, "2*A > 1", "A > 1/2", "(> A (/ 1.0 2.0))"),
        (Sort::Int, "read(A, B, 3)", "read(A, B, C), C =:= 3", "(= (select A B) 3)"),
    ] {
        let terms = Terms::new();
        let formula = formula(&terms, body, sort);
        assert_eq!(prolog::write_formula(&terms, formula, &names()), in_prolog);
        assert_eq!(smtlib::write_term(&terms, formula, &names()), in_smtlib);
    }
}

#[test]
fn clauses_keep_their_names_and_read_back_unchanged() {
    let text = "init(N, Mem).\n\
                'Loop\\'s'(N + 1, Mem) :- N > 0, init(N, Mem).\n\
                false :- (N < 0 ; N >= 6), 'Loop\\'s'(N, Mem).\n\
                safe :- unsafe.\n";
    let terms = Terms::new();
    let program = prolog::read(&terms, text, Sort::Int).unwrap().program;
    assert_eq!(prolog::write(&terms, &program), text);
}

#[test]
fn clashing_and_reserved_predicate_names_are_changed() {
    let terms = Terms::new();
    let mut program = Program::default();
    for name in ["p", "p", "p_1", "true", "false", "unsafe"] {
        let head = Atom { predicate: program.declare(name, Vec::new()), args: Vec::new() };
        program.clauses.push(Clause { head, constraint: Term::TRUE, body: Vec::new() });
    }
    assert_eq!(prolog::write(&terms, &program), "p.\np_1.\np_1_1.\ntrue_1.\nfalse_1.\nunsafe_1.\n");
}

#[test]
fn shared_and_deep_terms_stay_small() {
    let terms = Terms::new();
    let [a, b] = [0, 1].map(|position| terms.parameter(position, Sort::Int));
    let mut formula = terms.le(a, b);
    for level in 0..5_000 {
        let bound = terms.le(a, terms.int(level));
        let other = terms.and([terms.not(formula), terms.le(b, terms.int(level))]);
        formula = terms.or([terms.eq(formula, bound), other]);
    }
    assert!(smtlib::write_term(&terms, formula, &names()).len() < 2_000_000);
    let text = prolog::write_formula(&terms, formula, &names());
    assert!(text.len() < 8_000_000);
    assert!(prolog::read(&terms, &format!("p(A, B) :- {text}."), Sort::Int).is_ok());
}

struct Generator<'g> {
    terms: &'g Terms,
    chance: fastrand::Rng,
}

impl Generator<'_> {
    fn number(&mut self, depth: u32) -> Term {
        let terms = self.terms;
        let small = terms.int(self.chance.i64(-3..=3));
        match self.chance.u32(..if depth == 0 { 3 } else { 9 }) {
            0 => small,
            choice @ (1 | 2) => terms.parameter(choice as usize - 1, Sort::Int),
            3 => terms.sub(self.number(depth - 1), self.number(depth - 1)),
            4 => terms.mul(small, self.number(depth - 1)),
            5 => terms.mul(self.number(0), self.number(0)),
            6 => terms.div(self.number(depth - 1), terms.int(-2)),
            7 => terms.modulo(self.number(depth - 1), terms.int(3)),
            _ => terms.ite(self.formula(0), self.number(0), self.number(0)),
        }
    }

    fn formula(&mut self, depth: u32) -> Term {
        let terms = self.terms;
        match self.chance.u32(..if depth == 0 { 2 } else { 7 }) {
            0 => terms.le(self.number(depth), self.number(depth)),
            1 => terms.eq(self.number(depth), self.number(depth)),
            2 => terms.not(self.formula(depth - 1)),
            3 => terms.and([self.formula(depth - 1), self.formula(depth - 1)]),
            4 => terms.or([self.formula(depth - 1), self.formula(depth - 1)]),
            5 => terms.eq(self.formula(depth - 1), self.formula(depth - 1)),
            _ => terms.ite(self.formula(depth - 1), self.formula(0), self.formula(0)),
        }
    }
}

/// The points of a small box at which `formula` holds for some values of its other variables.
fn solutions(terms: &Terms, formula: Term) -> Option<BTreeSet<(i64, i64)>> {
    let inputs = terms.parameters(&[Sort::Int; 2]);
    let variables = terms.variables(inputs.into_iter().chain([formula]));
    let ranges = (0..variables.len()).map(|_| -3..=3).multi_cartesian_product();
    let holds = |values: &Vec<i64>| {
        let point = variables.iter().copied().zip(values.iter().map(|&value| Value::from(value)));
        Valuation::from_iter(point).holds(terms, formula)
    };
    (variables.len() <= 4).then(|| ranges.filter(holds).map(|point| (point[0], point[1])).collect())
}

#[test]
fn random_formulas_read_back_to_the_same_meaning() {
    let mut compared = 0;
    for seed in 0..600 {
        let terms = Terms::new();
        let original =
            Generator { terms: &terms, chance: fastrand::Rng::with_seed(seed) }.formula(3);
        let text = prolog::write_formula(&terms, original, &names());
        if let Some(read_back) = solutions(&terms, formula(&terms, &text, Sort::Int)) {
            assert_eq!(Some(read_back), solutions(&terms, original), "{text}");
            compared += 1;
        }
    }
    assert!(compared > 500);
}

#[test]
fn division_by_a_variable_reads_back() {
    let terms = Terms::new();
    let [a, b] = [0, 1].map(|position| terms.parameter(position, Sort::Int));
    for (division, result) in iproduct!([terms.div(a, b), terms.modulo(a, b)], -2..=2) {
        let nonzero = terms.not(terms.eq(b, terms.int(0)));
        let original = terms.and([terms.eq(division, terms.int(result)), nonzero]);
        let text = prolog::write_formula(&terms, original, &names());
        let read_back = solutions(&terms, formula(&terms, &text, Sort::Int));
        assert_eq!(read_back, solutions(&terms, original), "{text}");
    }
}
