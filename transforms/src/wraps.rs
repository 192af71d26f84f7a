//! Division by a constant whose quotient has few values, as in a counter that wraps around.
//!
//! Such a term is linear in each case. A convex domain sees that only once the cases are written.

use std::rc::Rc;

use pihorn_clauses::{Clause, Op, Program, Stop, Substitution, Term};
use pihorn_smt::Smt;

use crate::{Pass, Rewritten, normalise};

const MAX_QUOTIENTS: usize = 3;

/// Replaces `div` and `mod` by cases wherever a clause's constraint leaves few quotients.
pub struct UnfoldWraps;

impl Pass for UnfoldWraps {
    fn run(&self, smt: &Smt, source: &Rc<Program>) -> Result<Rewritten, Stop> {
        let clauses = source.clauses.iter().map(|clause| unfold(smt, clause));
        let program = source.with_clauses(clauses.collect::<Result<Vec<_>, _>>()?);
        Ok(Rewritten::from_copies(program, source.clauses.ids().collect(), |_, model| model))
    }
}

fn unfold(smt: &Smt, clause: &Clause) -> Result<Clause, Stop> {
    let terms = smt.terms();
    let (mut replacements, mut ranges) = (Vec::new(), Vec::new());
    for term in terms.subterms(clause.args().chain([clause.constraint])) {
        let (op @ (Op::Div | Op::Mod), &[dividend, divisor]) = (terms.op(term), terms.args(term))
        else {
            continue;
        };
        if terms.is_nonlinear(term) {
            continue;
        }
        let Some(quotients) = few_values(smt, clause.constraint, terms.div(dividend, divisor))?
        else {
            continue;
        };
        let cases = quotients.into_iter().map(|quotient| {
            let rest = terms.sub(dividend, terms.mul(quotient, divisor));
            let below = terms.or([terms.lt(rest, divisor), terms.lt(rest, terms.neg(divisor))]);
            (
                terms.and([terms.ge(rest, terms.int(0)), below]),
                if *op == Op::Mod { rest } else { quotient },
            )
        });
        let result = terms.fresh(terms.sort(term));
        ranges.push(
            terms.or(cases.map(|(range, value)| terms.and([range, terms.eq(result, value)]))),
        );
        replacements.push((term, result));
    }
    if replacements.is_empty() {
        return Ok(clause.clone());
    }
    let mut named: Substitution = replacements.into_iter().collect();
    let defined = Clause {
        constraint: terms.and(ranges.into_iter().chain([clause.constraint])),
        ..clause.clone()
    };
    Ok(normalise(terms, &defined.map(|term| named.apply(terms, term))))
}

/// All values of `term` under `constraint`, if they are few.
fn few_values(smt: &Smt, constraint: Term, term: Term) -> Result<Option<Vec<Term>>, Stop> {
    let terms = smt.terms();
    let (mut solver, mut values) = (smt.solver_with(constraint), Vec::new());
    while solver.is_sat(&[])? {
        let value = solver.valuation(&terms.variables([term]))?.constant(terms, term);
        let Some(value) = value.filter(|_| values.len() < MAX_QUOTIENTS) else { return Ok(None) };
        solver.assert(terms.not(terms.eq(term, value)));
        values.push(value);
    }
    Ok(Some(values))
}
