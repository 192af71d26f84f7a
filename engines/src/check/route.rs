//! Checks a route by induction over each leg, so the time does not depend on how long it is.

use pihorn_clauses::{
    Clause, Int, Leg, PredicateId, Program, Route, Stop, Substitution, Term, Terms,
};
use pihorn_smt::Smt;

use super::{Rejection, rules};

pub fn check(smt: &Smt, program: &Program, route: &Route) -> Result<(), Rejection> {
    let terms = smt.terms();
    let clauses = rules::derive(smt, program, &route.rules)?;
    let mut reached: Option<(PredicateId, Term)> = None;
    for (position, leg) in route.parts.iter().enumerate() {
        let clause = &clauses[leg.rule];
        if !follows(smt, clause, leg, reached)? {
            return Err(Rejection::Leg(position));
        }
        reached = Some((clause.head.predicate, after(terms, leg, terms.int(leg.times.clone()))));
    }
    match reached {
        Some((predicate, _)) if predicate == program.goal => Ok(()),
        _ => Err(Rejection::Goal),
    }
}

/// What holds after `uses` of the leg's rule.
fn after(terms: &Terms, leg: &Leg, uses: Term) -> Term {
    Substitution::pairing(&[Leg::counter(terms)], &[uses]).apply(terms, leg.reaches)
}

/// Whether the leg's first use follows from what was `reached`, and each other from the last.
fn follows(
    smt: &Smt,
    clause: &Clause,
    leg: &Leg,
    reached: Option<(PredicateId, Term)>,
) -> Result<bool, Stop> {
    let terms = smt.terms();
    let (from, before) =
        (reached.map(|(predicate, _)| predicate), reached.map_or(Term::TRUE, |r| r.1));
    let fits = clause.body.iter().map(|atom| atom.predicate).eq(from)
        && (leg.times == Int::ONE || (leg.times > Int::ONE && from == Some(clause.head.predicate)));
    if !fits || !leads(smt, clause, before, after(terms, leg, terms.int(1)), &[])? {
        return Ok(false);
    }
    let done = terms.fresh(pihorn_clauses::Sort::Int);
    let within =
        terms.and([terms.ge(done, terms.int(1)), terms.lt(done, terms.int(leg.times.clone()))]);
    let (before, next) =
        (terms.and([within, after(terms, leg, done)]), terms.add(done, terms.int(1)));
    Ok(leg.times == Int::ONE || leads(smt, clause, before, after(terms, leg, next), &[done])?)
}

/// Whether `clause` takes every fact that satisfies `before` to one that satisfies `after`, for all
/// values of `counters`.
fn leads(
    smt: &Smt,
    clause: &Clause,
    before: Term,
    after: Term,
    counters: &[Term],
) -> Result<bool, Stop> {
    let terms = smt.terms();
    let args: Vec<Term> = clause.args().map(|arg| terms.fresh(terms.sort(arg))).collect();
    let (new, old) = args.split_at(clause.head.args.len());
    let conclusion = terms.and([clause.relation(terms, &args), terms.instantiate(after, new)]);
    smt.extends(terms.instantiate(before, old), conclusion, &[old, counters].concat())
}
