//! Statements, from the state before them to the state after. `None` stands for no run.

use pihorn_clauses::{Id, with_stack};

use super::interval::{Bound, Interval};
use super::value::Value;
use super::{Analyser, State, grow};
use crate::findings::Violation;
use crate::model::{
    Action, Branch, Directive, Expression, Guard, LocalId, Statement, Target, Type,
};

/// How many rounds of a loop are joined before they are widened.
const LOOP_DELAY: usize = 1;

impl<'m> Analyser<'m> {
    pub fn statements(&mut self, statements: &'m [Statement], state: State) -> Option<State> {
        statements.iter().try_fold(state, |state, statement| {
            self.may_throw_from(&state);
            let outer = self.place.replace(statement.place);
            let next = self.spend(1).then(|| with_stack(|| self.statement(statement, state)));
            self.place = outer;
            next.flatten()
        })
    }

    /// Lets the handlers around this point start from `state`.
    pub fn may_throw_from(&mut self, state: &State) {
        self.throwing = self.catches_from_callees.then(|| state.clone());
        for thrown in &mut self.handlers {
            *thrown = State::either(thrown.take(), Some(state.clone()));
        }
    }

    fn statement(&mut self, statement: &'m Statement, mut state: State) -> Option<State> {
        let component = std::mem::take(&mut state.component);
        match &statement.action {
            Action::Skip => {}
            Action::Block(body) => return self.statements(body, state),
            Action::Declare(id, None) => state.locals[id.index()] = Value::null(),
            Action::Declare(id, Some(effect)) | Action::Assign(Target::Local(id), effect) => {
                state.locals[id.index()] = self.effect(effect, component, &mut state)?;
            }
            Action::Assign(Target::Field(id), effect) => {
                let value = self.effect(effect, component, &mut state)?;
                self.note_assignment(id.index(), &value);
                state.fields[id.index()] = value;
            }
            Action::Do(effect) => _ = self.effect(effect, component, &mut state)?,
            Action::Return(effect) => state.result = self.effect(effect, component, &mut state)?,
            Action::If(condition, then, otherwise) => {
                let [yes, no] = self.split(condition, &state);
                let yes = yes.and_then(|yes| self.statements(then, yes));
                return State::either(yes, no.and_then(|no| self.statements(otherwise, no)));
            }
            Action::While { condition, body, .. } => {
                return self
                    .repeat(state, body, &|analyser, state| analyser.split(condition, state));
            }
            Action::Foreach { element, index, list, body, .. } => {
                return self.foreach(state, (*element, *index, list), body);
            }
            Action::Switch(subject, branches) => {
                let patterns: Vec<_> = branches.iter().map(|branch| &branch.pattern).collect();
                let starts = self.select(subject, &patterns, &state).into_iter().zip(branches);
                let ends = starts.map(|(start, branch)| self.statements(&branch.body, start?));
                return ends.fold(None, State::either);
            }
            Action::Await(guards) => return self.wait(guards, state),
            Action::Suspend => self.interleave(&mut state),
            Action::Assert(condition) => {
                let [yes, no] = self.split(condition, &state);
                no.iter().for_each(|_| self.may_fault(Violation::Assertion));
                return yes;
            }
            Action::Throw(exception) | Action::Die(exception) => {
                self.nonempty(exception, &state)?;
                let is_throw = matches!(statement.action, Action::Throw(_));
                self.may_fault(if is_throw { Violation::Throw } else { Violation::Die });
                return None;
            }
            Action::Try { body, handlers, finally } => {
                return self.attempt(state, body, handlers, finally);
            }
            Action::Duration(bounds) => _ = self.values(bounds, &state)?,
            Action::Directive(Directive::Component, operand) => {
                state.component = self.dereference(operand, Violation::NullReceiver, &mut state)?;
            }
            Action::Directive(_, operand) => {
                self.nonempty(operand, &state)?;
                state.component = component;
            }
            Action::Unsupported(cause) => _ = self.refuse(cause, statement.place),
        }
        Some(state)
    }

    fn wait(&mut self, guards: &'m [Guard], mut state: State) -> Option<State> {
        for guard in guards {
            if let Guard::Duration(bounds) = guard {
                self.values(bounds, &state)?;
            }
        }
        self.interleave(&mut state);
        guards.iter().try_fold(state, |mut state, guard| match guard {
            Guard::Holds(condition) => self.split(condition, &state)[0].take(),
            Guard::Resolved(future) => {
                self.dereference(future, Violation::NullFuture, &mut state).map(|_| state)
            }
            Guard::Duration(_) => Some(state),
        })
    }

    /// The end of a loop whose `test` gives the states that enter its body and that leave. The
    /// first round is kept apart, so that what the body does is known after a loop that must run.
    fn repeat(
        &mut self,
        first: State,
        body: &'m [Statement],
        test: &dyn Fn(&mut Self, &State) -> [Option<State>; 2],
    ) -> Option<State> {
        let [inside, at_once] = test(self, &first);
        let Some(mut head) = inside.and_then(|inside| self.statements(body, inside)) else {
            return at_once;
        };
        for round in 0.. {
            self.may_throw_from(&head);
            let [inside, later] = test(self, &head);
            let merge = if round < LOOP_DELAY { Value::join } else { Value::widen };
            let end = inside.and_then(|inside| self.statements(body, inside));
            if !end.is_some_and(|end| {
                grow(&mut head.locals, &end.locals, merge)
                    | grow(&mut head.fields, &end.fields, merge)
            }) {
                return State::either(at_once, later);
            }
        }
        None
    }

    fn foreach(
        &mut self,
        mut state: State,
        (element, index, list): (LocalId, Option<LocalId>, &Expression),
        body: &'m [Statement],
    ) -> Option<State> {
        let Type::Data(ty, _) = list.ty else { return None };
        let list = self.nonempty(list, &state)?.data(self.model, ty);
        let Some(item) = list.cases.values().find_map(|parts| parts.first()) else {
            return Some(state);
        };
        let last = list.size.plus(&Interval::of(-1)).high.max(Bound::of(0));
        let bind = |state: &mut State| {
            state.locals[element.index()] = item.clone();
            if let Some(index) = index {
                state.locals[index.index()] =
                    Value::Number(Interval { low: Bound::of(0), high: last.clone() });
            }
        };
        if !list.size.has_zero() {
            bind(&mut state);
            state = self.statements(body, state)?;
        }
        self.repeat(state, body, &|_, state| {
            let mut inside = state.clone();
            bind(&mut inside);
            [Some(inside), Some(state.clone())]
        })
    }

    /// A handler may start from any state within the block, with any exception. The faults in the
    /// block stay alarms, whether or not a handler would catch them.
    fn attempt(
        &mut self,
        state: State,
        body: &'m [Statement],
        handlers: &'m [Branch],
        finally: &'m [Statement],
    ) -> Option<State> {
        self.handlers.push(None);
        let mut end = self.statements(body, state);
        let thrown = self.handlers.last().cloned().flatten();
        for branch in handlers {
            let Some(mut start) = thrown.clone() else { break };
            if self.matches(&branch.pattern, &Value::Any, &mut start).may_be(true) {
                end = State::either(end, self.statements(&branch.body, start));
            }
        }
        let passing =
            self.handlers.pop().flatten().and_then(|thrown| self.statements(finally, thrown));
        if let Some(passing) = passing {
            self.may_throw_from(&passing);
            self.release_on_exception();
        }
        self.statements(finally, end?)
    }
}
