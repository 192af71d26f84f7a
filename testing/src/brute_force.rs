//! The meaning of formulas and clause sets, by trying every value in a box.

use std::collections::BTreeSet;

use itertools::Itertools;
use pihorn_clauses::{Atom, IdVec, PredicateId, Program, Term, Terms, Valuation, Value};

/// For each predicate, its facts.
pub type Facts = IdVec<PredicateId, BTreeSet<Vec<Value>>>;

/// Every assignment of integers within `radius` of zero to `variables`.
pub fn points(variables: &[Term], radius: i64) -> impl Iterator<Item = Valuation> {
    let axes = variables
        .iter()
        .map(move |&variable| (-radius..=radius).map(move |value| (variable, value.into())));
    axes.multi_cartesian_product().map(Valuation::from_iter)
}

/// The facts that `program` derives when its variables, all integers, stay within `radius` of zero.
pub fn least_model(terms: &Terms, program: &Program, radius: i64) -> Facts {
    type Fact = (PredicateId, Vec<Value>);
    let mut rules: Vec<(Fact, Vec<Fact>)> = Vec::new();
    for clause in program.clauses.iter() {
        for mut point in points(&clause.variables(terms), radius) {
            if point.holds(terms, clause.constraint) {
                let ground = |atom: &Atom| {
                    let values = atom.args.iter().map(|&arg| point.value(terms, arg).cloned());
                    Some((atom.predicate, values.collect::<Option<_>>()?))
                };
                if let Some(mut facts) = clause.atoms().map(ground).collect::<Option<Vec<Fact>>>() {
                    rules.push((facts.remove(0), facts));
                }
            }
        }
    }
    let mut facts: Facts = program.predicates.map(|_| BTreeSet::new());
    loop {
        let waiting = rules.len();
        rules.retain(|((predicate, values), body)| {
            let fires = body.iter().all(|(predicate, values)| facts[*predicate].contains(values));
            if fires {
                facts[*predicate].insert(values.clone());
            }
            !fires
        });
        if rules.len() == waiting {
            return facts;
        }
    }
}
