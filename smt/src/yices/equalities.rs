//! Formulas whose bit-vectors are only labels, which Yices takes as values of an uninterpreted
//! type.

use pihorn_clauses::{Budget, Op, Sort, Stop, Term, TermMap, Terms, Value};
use pihorn_yices_sys::{self as sys, term_t};

use super::{Context, Native, Status, Theories, Yices};

impl Yices {
    /// A label for each of `variables` in a model of `formula`, if it has one. A truth value is 0
    /// or
    /// 1. The formula may only choose among bit-vectors, and test them for equality.
    pub fn solve_equalities(
        &self,
        terms: &Terms,
        formula: Term,
        variables: &[Term],
        budget: &Budget,
    ) -> Result<Option<Vec<usize>>, Stop> {
        let theories = Theories::uninterpreted();
        let mut context = Context::new(self, theories)?;
        // SAFETY: the lock is held.
        let labels = unsafe { sys::yices_new_uninterpreted_type() };
        let mut done: TermMap<term_t> = TermMap::default();
        terms.fold(formula, &mut done, |term, done| {
            let index =
                terms.as_bits(term).and_then(|bits| i32::try_from(bits.unsigned().small()?).ok());
            match (terms.op(term), terms.sort(term), index) {
                // SAFETY: the lock is held, and Yices validates the type and the index.
                (_, _, Some(index)) => unsafe { sys::yices_constant(labels, index) },
                // SAFETY: the lock is held, and Yices validates the type.
                (Op::Variable(_), Sort::BitVector(_), _) => unsafe {
                    sys::yices_new_uninterpreted_term(labels)
                },
                _ => self.build(
                    terms,
                    term,
                    &mut terms.args(term).iter().map(|arg| done[arg]).collect::<Vec<_>>(),
                ),
            }
        });
        let native = |id: term_t| Native { id, theories, approximate: false };
        if !context.assert(native(done[&formula]))?
            || matches!(context.check(&[], 0, budget)?, Status::Unsat(_))
        {
            return Ok(None);
        }
        let model = context.model()?;
        let label = |&variable: &Term| {
            let translated = native(*done.get(&variable)?);
            match terms.sort(variable) {
                Sort::Bool => Some(usize::from(
                    model.value(terms, translated, Sort::Bool)? == Value::Bool(true),
                )),
                _ => usize::try_from(model.index(translated)?).ok(),
            }
        };
        Ok(Some(variables.iter().map(|variable| label(variable).unwrap_or(0)).collect()))
    }
}
