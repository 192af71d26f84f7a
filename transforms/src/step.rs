//! Recovering the values that a pass dropped from a step of a derivation.

use pihorn_clauses::{Clause, Stop, Term, Terms, Valuation};
use pihorn_smt::{Smt, reduce};

pub const BROKEN: Stop = Stop::GaveUp("a derivation does not fit the clauses before a pass");

/// That `clause` applies with the given facts for its body.
pub fn applies<'a>(
    terms: &Terms,
    clause: &Clause,
    premises: impl IntoIterator<Item = &'a [Term]>,
) -> Term {
    let matches =
        clause.body.iter().zip(premises).map(|(atom, fact)| terms.all_equal(&atom.args, fact));
    terms.and(matches.chain([clause.constraint]))
}

/// The constants that `wanted` are in some model of `formula`, if it has one.
pub fn complete(smt: &Smt, formula: Term, wanted: &[Term]) -> Result<Option<Vec<Term>>, Stop> {
    let terms = smt.terms();
    // Equations settle most steps, and solving them is much cheaper than a search.
    let reduced = reduce(terms, formula, &|_| false, wanted);
    let valuation = match reduced.formula {
        Term::TRUE => Some(Valuation::default()),
        Term::FALSE => None,
        rest => smt.solve(rest)?,
    };
    Ok(valuation.and_then(|mut valuation| {
        reduced.observed.iter().map(|&term| valuation.constant(terms, term)).collect()
    }))
}
