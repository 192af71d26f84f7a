//! Instantiation of the quantifiers in array invariants.
//!
//! Each quantifier becomes a Boolean variable. Where that is false, the body fails at some fresh
//! values, and where it is true, the body holds at every index that the formula uses.

use itertools::Itertools;
use pihorn_clauses::{Op, Sort, Substitution, Term, Terms};

/// The most instances of one quantifier. Past that, a refutation may be missed.
const MAX_INSTANCES: usize = 4096;

/// A formula without quantifiers that has a model if `formula` has one. The converse may fail.
pub fn instantiate_quantifiers(terms: &Terms, formula: Term) -> Term {
    let quantifiers: Vec<Term> =
        terms.subterms([formula]).filter(|&term| *terms.op(term) == Op::Forall).collect();
    if quantifiers.is_empty() {
        return formula;
    }
    let flags: Vec<Term> = quantifiers.iter().map(|_| terms.fresh(Sort::Bool)).collect();
    let bodies = quantifiers.iter().map(|&quantifier| terms.args(quantifier)[0]);
    let bodies: Vec<(Term, Vec<Term>)> = bodies.map(|body| (body, terms.bound_variables(body))).collect();
    let at = |(body, bound): &(Term, Vec<Term>), values: &[Term]| {
        Substitution::pairing(bound, values).apply(terms, *body)
    };
    let ground = Substitution::pairing(&quantifiers, &flags).apply(terms, formula);
    let asserted = terms.conjuncts(ground);
    let (mut parts, mut indices) = (vec![ground], Vec::new());
    for (quantified, flag) in bodies.iter().zip(&flags).filter(|(_, flag)| !asserted.contains(flag)) {
        let witnesses: Vec<Term> = quantified.1.iter().map(|&v| terms.fresh(terms.sort(v))).collect();
        parts.push(terms.or([*flag, terms.not(at(quantified, &witnesses))]));
        indices.extend(witnesses);
    }
    let is_access = |&term: &Term| matches!(terms.op(term), Op::Select | Op::Store);
    let accesses = terms.subterms(parts.iter().copied().chain([formula])).filter(is_access);
    indices.extend(accesses.map(|access| terms.args(access)[1]).filter(|&index| terms.bound_variables(index).is_empty()));
    let indices: Vec<Term> = indices.into_iter().unique().collect();
    for (quantified, &flag) in bodies.iter().zip(&flags) {
        let choices = quantified.1.iter().map(|&variable| {
            let sort = terms.sort(variable);
            let own = indices.iter().copied().filter(|&index| terms.sort(index) == sort);
            own.pad_using(1, |_| terms.fresh(sort)).collect_vec()
        });
        let instances = choices.multi_cartesian_product().take(MAX_INSTANCES);
        parts.push(terms.implies(flag, terms.and(instances.map(|values| at(quantified, &values)))));
    }
    terms.and(parts)
}
