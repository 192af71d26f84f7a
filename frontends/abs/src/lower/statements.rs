//! Statements.

use pihorn_clauses::{Term, with_stack};

use super::frames::Interference;
use super::state::{Run, State};
use super::{Check, Claim, Step};
use crate::findings::Violation;
use crate::meaning::{Semantics, Slot, Unsupported, is_exhaustive, unsupported};
use crate::model::{Action, Branch, Directive, Expression, Guard, Place, Statement, Target, Type};

impl<'m> Run<'_, 'm> {
    /// Runs `statements`, and leaves their variables in scope.
    pub fn statements(
        &mut self,
        statements: &'m [Statement],
        mut state: State,
    ) -> Result<State, Unsupported> {
        for statement in statements {
            if state.is_dead() {
                break;
            }
            let next = with_stack(|| self.statement(statement, state));
            state = next.map_err(|error| Unsupported {
                place: error.place.or(Some(statement.place)),
                ..error
            })?;
        }
        Ok(state)
    }

    /// Runs `statements` in a scope of their own.
    pub fn block(
        &mut self,
        statements: &'m [Statement],
        state: State,
    ) -> Result<State, Unsupported> {
        let outer = state.values.clone();
        let mut state = self.statements(statements, state)?;
        state.values.retain(|slot, _| outer.contains_key(slot) || *slot == Slot::Result);
        Ok(state)
    }

    fn statement(
        &mut self,
        statement: &'m Statement,
        mut state: State,
    ) -> Result<State, Unsupported> {
        let (terms, place) = (self.terms, statement.place);
        match &statement.action {
            Action::Skip => {}
            Action::Block(body) => return self.block(body, state),
            Action::Declare(id, None) => {
                self.give(&mut state, place, [(Slot::Local(*id), self.out.theory.null())].into())
            }
            Action::Declare(id, Some(effect)) | Action::Assign(Target::Local(id), effect) => {
                self.effect(&mut state, effect, Some(Slot::Local(*id)), place)?
            }
            Action::Assign(Target::Field(id), effect) => {
                self.effect(&mut state, effect, Some(Slot::Field(*id)), place)?
            }
            Action::Do(effect) => self.effect(&mut state, effect, None, place)?,
            Action::Return(effect) => self.effect(&mut state, effect, Some(Slot::Result), place)?,
            Action::If(condition, then, otherwise) => {
                let [yes, no] = self.split(state, condition)?;
                let both = vec![self.block(then, yes)?, self.block(otherwise, no)?];
                return self.merge(both, place);
            }
            Action::While { invariants, condition, body } => {
                return self.while_loop(state, invariants, condition, body, place);
            }
            Action::Foreach { invariants, element, index, list, body } => {
                return self.foreach_loop(state, invariants, (*element, *index, list), body, place);
            }
            Action::Switch(subject, branches) => {
                return self.switch(state, subject, branches, place);
            }
            Action::Await(guards) => self.wait(&mut state, guards, place)?,
            Action::Suspend => self.wait(&mut state, &[], place)?,
            Action::Assert(expression) => {
                let (holds, shown) = self.evaluate(&mut state, expression, &Type::Bool)?;
                let claim = Claim::Holds {
                    expression,
                    frame: self.frame,
                    fixed: Default::default(),
                    shown,
                    parts: Vec::new(),
                };
                self.raise_if(&mut state, terms.not(holds), Violation::Assertion, place, claim)?;
            }
            Action::Throw(exception) => self.throw(&mut state, exception, place)?,
            Action::Die(_) => {
                self.fail(
                    &state,
                    Check {
                        violation: Violation::Die,
                        place,
                        annotation: None,
                        claim: Claim::Unreachable,
                    },
                );
                state.assume(Term::FALSE);
            }
            Action::Try { body, handlers, finally } => {
                return self.attempt(state, body, handlers, finally, place);
            }
            Action::Duration(bounds) => {
                let least = self.least_delay(&mut state, bounds)?;
                self.pass_time(&mut state, least);
            }
            Action::Directive(directive, operand) => {
                let value = self.evaluate(&mut state, operand, &operand.ty)?;
                match directive {
                    Directive::Cost | Directive::DataSize => self.pass_time(&mut state, []),
                    Directive::Component if self.semantics() == Semantics::Manual => {
                        self.need_receiver(&mut state, operand, value, place)?;
                    }
                    Directive::Component | Directive::Deadline => {}
                }
            }
            Action::Unsupported(what) => return unsupported(what),
        }
        Ok(state)
    }

    /// The runs in which `condition` is true, and those in which it is false.
    pub fn split(
        &mut self,
        mut state: State,
        condition: &'m Expression,
    ) -> Result<[State; 2], Unsupported> {
        let holds = self.evaluate(&mut state, condition, &Type::Bool)?.0;
        Ok([true, false].map(|outcome| {
            let state = state.assuming(self.terms.signed(holds, outcome));
            self.note(&state, Step::Takes(condition.place, outcome));
            state
        }))
    }

    /// The runs of `state` in which `subject` matches `branch`, with its variables. The others
    /// stay.
    pub fn select(
        &mut self,
        state: &mut State,
        subject: (Term, &Type),
        branch: &'m Branch,
        place: Place,
    ) -> Result<State, Unsupported> {
        let mut scope = self.scope(state);
        let matches = self.out.theory.matches(&branch.pattern, subject.0, subject.1, &mut scope)?;
        let mut chosen = state.assuming(matches);
        state.assume(self.terms.not(matches));
        scope.values.retain(|slot, _| !state.values.contains_key(slot));
        self.give(&mut chosen, place, scope.values);
        Ok(chosen)
    }

    fn switch(
        &mut self,
        mut state: State,
        subject: &'m Expression,
        branches: &'m [Branch],
        place: Place,
    ) -> Result<State, Unsupported> {
        let (value, mut ends) = (self.evaluate(&mut state, subject, &subject.ty)?.0, Vec::new());
        for branch in branches {
            let chosen = self.select(&mut state, (value, &subject.ty), branch, place)?;
            let mut end = self.statements(&branch.body, chosen)?;
            end.values.retain(|slot, _| state.values.contains_key(slot));
            ends.push(end);
        }
        if !is_exhaustive(self.model, branches.iter().map(|branch| &branch.pattern)) {
            self.raise_if(&mut state, Term::TRUE, Violation::Unmatched, place, Claim::Unreachable)?;
        }
        // From the last branch to the first, each merge is on one test.
        ends.reverse();
        self.merge(ends, place)
    }

    /// Suspends the method until `guards` hold.
    pub fn wait(
        &mut self,
        state: &mut State,
        guards: &'m [Guard],
        place: Place,
    ) -> Result<(), Unsupported> {
        let mut delays = Vec::new();
        for guard in guards {
            if let Guard::Duration(bounds) = guard {
                delays.extend(self.least_delay(state, bounds)?);
            }
        }
        self.suspension_event(state, place)?;
        self.pass_time(state, delays);
        self.interleave(state, &Interference::All, place)?;
        self.mark_resumption(state, &state.fields());
        for guard in guards {
            match guard {
                Guard::Holds(condition) => {
                    let holds = self.evaluate(state, condition, &Type::Bool)?.0;
                    state.assume(holds);
                }
                Guard::Resolved(future) => {
                    let future = self.need_future(state, future, place)?;
                    self.assume_resolved(state, future)?;
                }
                Guard::Duration(_) => {}
            }
        }
        Ok(())
    }

    /// Makes `fields` what `last` reads.
    pub fn mark_resumption(&self, state: &mut State, fields: &crate::meaning::Values) {
        for (slot, value) in &mut state.values {
            if let Slot::Last(id) = slot {
                *value = fields.get(&Slot::Field(*id)).copied().unwrap_or(*value);
            }
        }
    }
}
