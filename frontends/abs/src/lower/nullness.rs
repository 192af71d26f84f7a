//! Null receivers and futures, and `[Nonnull]`.
//!
//! On a parameter that mark is a precondition, on a result a postcondition, and on a field an object
//! invariant. A local variable needs none, since its value is followed. Crowbar checks no mark, and
//! trusts each on a receiver.

use pihorn_clauses::{Id, Term};

use super::state::{Run, State};
use super::{Check, Claim, Goal};
use crate::findings::Violation;
use crate::meaning::{Semantics, Shown, Slot, Unsupported, Values};
use crate::model::{Class, Expression, Form, LocalId, MethodId, Owner, Place};

impl<'m> Run<'_, 'm> {
    fn is_null(&self, value: Term) -> Term {
        self.terms.eq(value, self.out.theory.null())
    }

    /// Throws where `receiver`, which has `value`, is null.
    pub fn need_receiver(
        &mut self,
        state: &mut State,
        receiver: &'m Expression,
        (value, shown): (Term, Shown),
        place: Place,
    ) -> Result<(), Unsupported> {
        let is_marked = match receiver.form {
            Form::Local(id) => self.frame.locals[id].marks.is_non_null,
            Form::Field(id) => self.class.is_some_and(|class| class.fields[id].marks.is_non_null),
            _ => false,
        };
        if is_marked && self.semantics() == Semantics::Crowbar {
            return Ok(());
        }
        let claim = Claim::NotNull(receiver, shown);
        self.raise_if(state, self.is_null(value), Violation::NullReceiver, place, claim)
    }

    /// The value of `future`, for a `get` or an `await`, in the runs in which that does not throw.
    pub fn need_future(
        &mut self,
        state: &mut State,
        future: &'m Expression,
        place: Place,
    ) -> Result<Term, Unsupported> {
        let (value, shown) = self.evaluate(state, future, &future.ty)?;
        if self.semantics() == Semantics::Manual {
            self.out.vocabulary.needs_futures = true;
            let claim = Claim::NotNull(future, shown);
            self.raise_if(state, self.is_null(value), Violation::NullFuture, place, claim)?;
        }
        Ok(value)
    }

    /// That one of `args` is null although every caller of `id` must show that it is not.
    pub fn null_argument(&self, id: MethodId, args: &[Term]) -> Term {
        let (methods, method) = (&self.model.methods, &self.model.methods[id]);
        let is_marked =
            |id: MethodId, at| methods[id].frame.locals[LocalId::new(at)].marks.is_non_null;
        let is_owed = |at: usize| match method.owner {
            Owner::Class(_) if !method.implements.is_empty() => {
                method.implements.iter().all(|&declared| is_marked(declared, at))
            }
            _ => is_marked(id, at),
        };
        self.any_null(args.iter().enumerate().filter(|&(at, _)| is_owed(at)).map(|(_, &arg)| arg))
    }

    /// That `result` is null although `id`, or a method that it implements, says otherwise.
    pub fn null_result(&self, id: MethodId, result: Term) -> Term {
        let mut declared = self.model.methods[id].implements.iter().chain([&id]);
        self.any_null(
            declared.any(|&id| self.model.methods[id].is_non_null).then_some(result).into_iter(),
        )
    }

    /// That one of the marked fields of `class` is null in `values`.
    pub fn null_field(&self, class: &Class, values: &Values) -> Term {
        let marked = class.fields.entries().filter(|(_, field)| field.marks.is_non_null);
        self.any_null(marked.filter_map(|(id, _)| values.get(&Slot::Field(id)).copied()))
    }

    fn any_null(&self, values: impl Iterator<Item = Term>) -> Term {
        match self.semantics() {
            Semantics::Manual => self.terms.or(values.map(|value| self.is_null(value))),
            Semantics::Crowbar => Term::FALSE,
        }
    }

    /// Makes it a failure that `is_null` holds. Session types take marks for granted, like
    /// contracts.
    pub fn forbid_null(
        &mut self,
        state: &State,
        is_null: Term,
        violation: Violation,
        place: Place,
    ) {
        if is_null != Term::FALSE && self.plan.goal != Goal::Protocols {
            let check = Check { violation, place, annotation: None, claim: Claim::Unreachable };
            self.fail(&state.assuming(is_null), check);
        }
    }
}
