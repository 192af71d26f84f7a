//! Exceptions. One that nothing catches is a failure.

use super::frames::Interference;
use itertools::Itertools;
use pihorn_clauses::{Int, Sort, Term};

use super::state::{Run, State};
use super::{Check, Claim};
use crate::findings::Violation;
use crate::meaning::{Fault, Unsupported, unsupported};
use crate::model::{Branch, Expression, Place, Statement, Type};

/// Runs that are looking for a handler.
pub struct Thrown<'m> {
    state: State,
    /// The exception. It is only built inside a `try`.
    value: Term,
    ty: Type,
    /// The failure that it is if there is none.
    check: Check<'m>,
    /// Whether it has left a callee, whose failure it is then.
    is_from_callee: bool,
}

impl<'m> Run<'_, 'm> {
    /// Throws the exception for `violation` where `condition` holds. The other runs stay in
    /// `state`.
    pub fn raise_if(
        &mut self,
        state: &mut State,
        condition: Term,
        violation: Violation,
        place: Place,
        claim: Claim<'m>,
    ) -> Result<(), Unsupported> {
        if condition == Term::FALSE {
            return Ok(());
        }
        let (value, ty) = if self.handlers.is_empty() {
            (Term::TRUE, Type::Bool)
        } else {
            self.exception(violation)?
        };
        self.raise(Thrown {
            state: state.assuming(condition),
            value,
            ty,
            check: Check { violation, place, annotation: None, claim },
            is_from_callee: false,
        })?;
        state.assume(self.terms.not(condition));
        Ok(())
    }

    /// The same for a fault of the expression at `place`.
    pub fn fault_if(
        &mut self,
        state: &mut State,
        condition: Term,
        fault: Fault,
        place: Place,
    ) -> Result<(), Unsupported> {
        let violation = match fault {
            _ if condition == Term::FALSE => return Ok(()),
            Fault::DivisionByZero => Violation::DivisionByZero,
            Fault::Unmatched => Violation::Unmatched,
            Fault::OutOfDomain if self.handlers.is_empty() => Violation::OutOfDomain,
            Fault::OutOfDomain => Violation::UnspecifiedException,
            Fault::Overflow => Violation::InfiniteFloat,
        };
        if !violation.is_unspecified() {
            return self.raise_if(state, condition, violation, place, Claim::Unreachable);
        }
        let check = Check { violation, place, annotation: None, claim: Claim::Unreachable };
        self.fail(&state.assuming(condition), check);
        state.assume(self.terms.not(condition));
        Ok(())
    }

    fn exception(&mut self, violation: Violation) -> Result<(Term, Type), Unsupported> {
        let model = self.model;
        if let Some(id) = violation.exception().and_then(|name| model.standard_constructor(name)) {
            let ty = Type::Data(model.constructors[id].data, Vec::new());
            let layout = self.out.theory.layout(&ty)?;
            if let Some(variant) =
                layout.iter().flat_map(|layout| &layout.variants).find(|variant| variant.id == id)
            {
                return Ok((self.terms.construct(variant.constructor, &[]), ty));
            }
        }
        unsupported("exceptions without the standard library")
    }

    pub fn throw(
        &mut self,
        state: &mut State,
        exception: &'m Expression,
        place: Place,
    ) -> Result<(), Unsupported> {
        let value = self.evaluate(state, exception, &exception.ty)?.0;
        let check = Check {
            violation: Violation::Throw,
            place,
            annotation: None,
            claim: Claim::Unreachable,
        };
        let ty = exception.ty.clone();
        self.raise(Thrown { state: state.clone(), value, ty, check, is_from_callee: false })?;
        state.assume(Term::FALSE);
        Ok(())
    }

    /// Lets any exception come from the callee of the statement at `place`, which starts in `normal`.
    /// Nothing says that one does, so no failure after it counts.
    pub fn throw_from_callee(
        &mut self,
        normal: &mut State,
        place: Place,
    ) -> Result<(), Unsupported> {
        if !self.out.theory.model_properties.callees_may_throw {
            return Ok(());
        } else if self.handlers.is_empty() {
            // It passes through, and a caller that catches it goes on with these fields.
            return self.expose(normal);
        }
        let throws = self.terms.fresh(Sort::Bool);
        let (ty, mut state) = (self.exception(Violation::Assertion)?.1, normal.assuming(throws));
        normal.assume(self.terms.not(throws));
        let (value, before) = (self.out.theory.fresh("exception", &ty)?, state.fields());
        let fields = self.any_fields()?;
        self.give(&mut state, place, fields);
        self.keep_fields(&mut state, &Interference::All, &before);
        self.pass_time(&mut state, []);
        state.imprecise = Term::TRUE;
        let check = Check {
            violation: Violation::Throw,
            place,
            annotation: None,
            claim: Claim::Unreachable,
        };
        self.raise(Thrown { state, value, ty, check, is_from_callee: true })
    }

    fn raise(&mut self, thrown: Thrown<'m>) -> Result<(), Unsupported> {
        match self.handlers.last_mut() {
            _ if thrown.state.is_dead() => {}
            Some(caught) => caught.push(thrown),
            None => {
                if !thrown.is_from_callee {
                    self.fail(&thrown.state, thrown.check);
                }
                // A synchronous caller may catch it, and go on with these fields.
                self.expose(&thrown.state)?;
            }
        }
        Ok(())
    }

    /// Runs `work`, and gives what it throws as well.
    fn catching<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T, Unsupported>,
    ) -> Result<(T, Vec<Thrown<'m>>), Unsupported> {
        self.handlers.push(Vec::new());
        let result = work(self)?;
        Ok((result, self.handlers.pop().unwrap_or_default()))
    }

    pub fn attempt(
        &mut self,
        state: State,
        body: &'m [Statement],
        handlers: &'m [Branch],
        finally: &'m [Statement],
        place: Place,
    ) -> Result<State, Unsupported> {
        let outer = state.values.clone();
        let leave = |state: &mut State| state.values.retain(|slot, _| outer.contains_key(slot));
        let (end, mut thrown) = self.catching(|run| run.block(body, state))?;
        thrown.iter_mut().for_each(|exception| leave(&mut exception.state));
        let (mut ends, again) = self.catching(|run| {
            let mut ends = vec![end];
            for branch in handlers {
                let select = |exception: &mut Thrown<'m>| {
                    run.select(
                        &mut exception.state,
                        (exception.value, &exception.ty),
                        branch,
                        exception.check.place,
                    )
                };
                let caught = thrown.iter_mut().map(select).try_collect()?;
                let caught = run.merge(caught, place)?;
                ends.push(run.statements(&branch.body, caught)?);
            }
            Ok(ends)
        })?;
        thrown.extend(again);
        thrown.retain(|exception| !exception.state.is_dead());
        ends.iter_mut()
            .chain(thrown.iter_mut().map(|exception| &mut exception.state))
            .for_each(leave);
        if finally.is_empty() || thrown.is_empty() {
            thrown.into_iter().try_for_each(|exception| self.raise(exception))?;
            let state = self.merge(ends, place)?;
            return self.block(finally, state);
        }
        self.finish(ends, thrown, finally, place)
    }

    /// Runs `finally` once for all, while ghosts remember what is to be thrown after it.
    fn finish(
        &mut self,
        ends: Vec<State>,
        thrown: Vec<Thrown<'m>>,
        finally: &'m [Statement],
        place: Place,
    ) -> Result<State, Unsupported> {
        let (terms, number) = (self.terms, |at: usize| self.terms.int(Int::from(at)));
        let (cases, first) = ((0..=thrown.len()).map(number).collect_vec(), thrown[0].value);
        let (which, exception) = (self.ghost(Type::Int), self.ghost(thrown[0].ty.clone()));
        let normal = ends.into_iter().map(|end| (end, cases[0], first));
        let all = normal.chain(
            thrown
                .iter()
                .zip(&cases[1..])
                .map(|(exception, &case)| (exception.state.clone(), case, exception.value)),
        );
        let all = all.map(|(mut state, case, value)| {
            state.values.extend([(which, case), (exception, value)]);
            state
        });
        let state = self.merge(all.collect(), place)?;
        let mut state = self.block(finally, state)?;
        let (Some(case), Some(value)) =
            (state.values.remove(&which), state.values.remove(&exception))
        else {
            return Ok(state);
        };
        for (exception, &number) in thrown.into_iter().zip(&cases[1..]) {
            let check = Check { claim: Claim::Unreachable, ..exception.check };
            self.raise(Thrown {
                state: state.assuming(terms.eq(case, number)),
                value,
                check,
                ..exception
            })?;
        }
        state.assume(terms.eq(case, cases[0]));
        Ok(state)
    }
}
