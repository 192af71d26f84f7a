//! Model-based projection, and quantifier elimination on top of it.
//!
//! Given a model of a formula, projection finds a conjunction without the unwanted variables
//! that holds in the model and implies that the formula is satisfiable. In linear arithmetic
//! there are finitely many such conjunctions, so listing them eliminates the quantifier exactly.
//! A variable that no rule can remove is fixed at its value, which keeps the result sound.

mod arithmetic;
mod implicant;

use pihorn_clauses::{Op, Stop, Substitution, Term, TermSet, Terms, Valuation};

pub use implicant::implicant;

use crate::{Smt, reduce};

const UNDEFINED: Stop = Stop::GaveUp("a division by zero");

/// Literals over the variables that `keep` accepts. They hold in `valuation`, which must satisfy
/// `formula`, and each of their models extends to one of `formula`.
pub fn project(
    terms: &Terms,
    formula: Term,
    keep: &dyn Fn(Term) -> bool,
    valuation: &mut Valuation,
) -> Result<Vec<Term>, Stop> {
    let literals = implicant(terms, formula, valuation)?;
    let defined = reduce(terms, terms.and(literals), keep, &[]).formula;
    let mut literals = implicant(terms, defined, valuation)?;
    loop {
        let stuck = stuck_variables(terms, &literals, keep);
        if stuck.is_empty() {
            return arithmetic::eliminate(terms, literals, keep, valuation);
        }
        let values = stuck
            .into_iter()
            .map(|variable| Some((variable, valuation.constant(terms, variable)?)));
        let mut fixed: Substitution = values.collect::<Option<_>>().ok_or(UNDEFINED)?;
        let formula = fixed.apply(terms, terms.and(literals));
        literals = implicant(terms, formula, valuation)?;
    }
}

/// The unwanted variables that occur elsewhere than in linear arithmetic with constant divisors.
fn stuck_variables(terms: &Terms, literals: &[Term], keep: &dyn Fn(Term) -> bool) -> Vec<Term> {
    let is_opaque = |&term: &Term| match terms.op(term) {
        Op::Variable(_) => !terms.sort(term).is_number(),
        Op::Eq => !terms.sort(terms.args(term)[0]).is_number(),
        Op::Not | Op::Le | Op::Lt | Op::Sum(_) | Op::Number(_) => false,
        Op::Div | Op::Mod => terms.is_nonlinear(term),
        _ => true,
    };
    let mut stuck = terms.variables(terms.subterms(literals.iter().copied()).filter(is_opaque));
    stuck.retain(|&variable| !keep(variable));
    stuck
}

impl Smt<'_> {
    /// Conjunctions over `keep` whose disjunction says exactly that `formula` is satisfiable.
    /// Gives up when that takes more than `limit` of them.
    pub fn eliminate(&self, formula: Term, keep: &[Term], limit: usize) -> Result<Vec<Term>, Stop> {
        let terms = self.terms();
        let kept: TermSet = keep.iter().copied().collect();
        let keep = |variable: Term| kept.contains(&variable);
        let formula = reduce(terms, formula, &keep, &[]).formula;
        let variables = terms.variables([formula]);
        let mut solver = self.solver_with(formula);
        let mut cubes = Vec::new();
        while solver.is_sat(&[])? {
            if cubes.len() == limit {
                return Err(Stop::GaveUp("a projection has too many cases"));
            }
            let cube =
                terms.and(project(terms, formula, &keep, &mut solver.valuation(&variables)?)?);
            solver.assert(terms.not(cube));
            cubes.push(cube);
        }
        Ok(cubes)
    }
}
