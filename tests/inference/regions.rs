//! Printed regions, read back as a user would: as the body of an `init` clause.

use std::collections::BTreeSet;

use itertools::Itertools;
use pihorn::{Preconditions, Region};
use pihorn_clauses::{Sort, Term, Terms, prolog};
use pihorn_smt::Smt;

pub type Inputs = BTreeSet<Vec<i64>>;

/// The meaning of `body`, over parameters.
pub fn read_back(terms: &Terms, variables: &[String], body: &str) -> Term {
    let text = format!("init({}) :- {body}.", variables.join(", "));
    let program = prolog::read(terms, &text, Sort::Int).expect(&text).program;
    let parameters = terms.parameters(&vec![Sort::Int; variables.len()]);
    terms.or(program.clauses.iter().map(|clause| clause.relation(terms, &parameters)))
}

/// What running a program from each of some inputs showed.
#[derive(Default)]
pub struct Observed {
    /// The inputs that were tried.
    pub tried: Inputs,
    /// Those of them that are initial states.
    pub initial: Inputs,
    /// Those from which a run failed.
    pub failed: Inputs,
    /// Those from which a run exited.
    pub exited: Inputs,
    /// Those from which every run was explored.
    pub exhausted: Inputs,
}

impl Observed {
    pub fn within(&self, found: &Preconditions, region: &Region) -> Inputs {
        let terms = Terms::new();
        let formula = read_back(&terms, &found.variables, &region.to_string());
        // A large region may name its shared parts with variables of its own.
        let smt = Smt::new(&terms);
        let is_inside = |input: &&Vec<i64>| {
            let args = input.iter().map(|&value| terms.int(value)).collect_vec();
            let rest = terms.instantiate(formula, &args);
            rest == Term::TRUE || (rest != Term::FALSE && smt.is_sat(rest).unwrap())
        };
        self.tried.iter().filter(is_inside).cloned().collect()
    }

    /// Checks every claim of `found`.
    pub fn assert_agrees(&self, found: &Preconditions, case: &str) {
        let case = format!("{case}\n{found:#?}");
        let initial = |region| &self.within(found, region) & &self.initial;
        let [never_fails, never_exits, can_fail] =
            [&found.never_fails, &found.never_exits, &found.can_fail].map(initial);
        assert!(never_fails.is_disjoint(&self.failed), "never_fails is wrong: {case}");
        assert!(never_exits.is_disjoint(&self.exited), "never_exits is wrong: {case}");
        assert!((&can_fail & &self.exhausted).is_subset(&self.failed), "can_fail is wrong: {case}");
        assert!(!found.optimal || &never_fails | &never_exits == self.initial, "optimal: {case}");
        assert!(!found.exact || &never_fails | &can_fail == self.initial, "exact: {case}");

        let parts = [&found.safe, &found.unsafe_, &found.diverging, &found.undecided].map(initial);
        let shared_out = parts.iter().flatten().sorted();
        assert!(shared_out.eq(&self.initial), "the rows are no partition: {case}");
        let [safe, unsafe_, diverging, _] = parts;
        assert_eq!(&safe | &diverging, never_fails, "{case}");
        assert!((&unsafe_ | &diverging).is_subset(&never_exits), "{case}");
    }
}

/// Checks that dropping any disjunct of a row, or any constraint of a disjunct, changes the row.
pub fn assert_irredundant(found: &Preconditions, case: &str) {
    let terms = Terms::new();
    let smt = Smt::new(&terms);
    let read = |text: &str| read_back(&terms, &found.variables, text);
    for region in [&found.safe, &found.unsafe_, &found.diverging] {
        let whole = read(&region.to_string());
        for (at, disjunct) in region.disjuncts().iter().enumerate() {
            let others = region.disjuncts().iter().enumerate().filter(|(other, _)| *other != at);
            let others = terms.or(others.map(|(_, text)| read(text)));
            assert!(!smt.implies(whole, others).unwrap(), "`{disjunct}` in `{region}`: {case}");
            let constraints = terms.conjuncts(read(disjunct));
            for dropped in &constraints {
                let rest = terms.and(constraints.iter().copied().filter(|c| c != dropped));
                assert!(!smt.implies(rest, whole).unwrap(), "part of `{disjunct}`: {case}");
            }
        }
    }
}
