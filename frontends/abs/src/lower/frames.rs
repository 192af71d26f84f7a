//! What other code leaves as it was while a method waits or calls.
//!
//! This is read from the assignments themselves. `[Final]` follows from them, and `[Readonly]`
//! would not be enough, since such a method may call one that assigns.

use pihorn_clauses::Term;

use super::state::{Run, State};
use crate::meaning::{Semantics, Slot, Values, walk};
use crate::model::{Action, Effect, FieldId, Form, MethodId, Model, Owner, Statement, Target};

/// The code of the object at hand that may run.
pub enum Interference {
    /// Any of its methods, and its recovery block.
    All,
    Methods(Vec<MethodId>),
}

/// `id` and the methods that it calls on `this`, unless one of them may let another process run.
pub fn uninterrupted(model: &Model, id: MethodId) -> Option<Vec<MethodId>> {
    let mut reached = vec![id];
    for at in 0.. {
        let Some(&next) = reached.get(at) else { break };
        for statement in walk::statements(&model.methods[next].body) {
            match walk::effect(&statement.action) {
                Some(Effect::Call(call)) if matches!(call.receiver.form, Form::This) => {
                    reached.extend((!reached.contains(&call.method)).then_some(call.method));
                }
                _ if walk::may_release(&statement.action) => return None,
                _ => {}
            }
        }
    }
    Some(reached)
}

impl<'m> Run<'_, 'm> {
    /// What a synchronous call of `method` on an object of this cog runs of the object at hand.
    pub fn interference(&self, method: MethodId) -> Interference {
        let (model, mut run) = (self.model, Vec::new());
        let classes = model.classes.ids();
        let callees: Vec<_> = classes.filter_map(|class| model.dispatch(class, method)).collect();
        if callees.is_empty() || self.semantics() == Semantics::Crowbar {
            return Interference::All;
        }
        for callee in callees {
            let Some(reached) = uninterrupted(model, callee) else { return Interference::All };
            if Some(model.methods[callee].owner) == self.unit.class(model).map(Owner::Class) {
                run = reached;
            }
        }
        Interference::Methods(run)
    }

    fn assignments(&self, interference: &Interference) -> Vec<(FieldId, &'m Effect)> {
        let (model, Some(class)) = (self.model, self.class) else { return Vec::new() };
        let (methods, recovery) = match interference {
            Interference::All => (&class.methods, &class.recover[..]),
            Interference::Methods(methods) => (methods, &[][..]),
        };
        let bodies = methods.iter().flat_map(|&method| &model.methods[method].body);
        let code = bodies.chain(recovery.iter().flat_map(|branch| &branch.body));
        let assignment = |statement: &'m Statement| match &statement.action {
            Action::Assign(Target::Field(field), value) => Some((*field, value)),
            _ => None,
        };
        walk::statements(code).filter_map(assignment).collect()
    }

    /// How the fields `after` some `interference` relate to those `before` it: one that is not
    /// assigned stays, and one that only gets new objects or futures does not become null.
    pub fn frame_condition(
        &self,
        interference: &Interference,
        before: &Values,
        after: &Values,
    ) -> Term {
        let (terms, assignments) = (self.terms, self.assignments(interference));
        let is_null = |value| terms.eq(value, self.out.theory.null());
        terms.and(before.iter().filter_map(|(slot, &old)| {
            let (Slot::Field(id), &new) = (slot, after.get(slot)?) else { return None };
            let mut values = assignments.iter().filter(|(field, _)| field == id).peekable();
            if values.peek().is_none() {
                return Some(terms.eq(new, old));
            }
            values
                .all(|(_, value)| matches!(value, Effect::Send(_) | Effect::New { .. }))
                .then(|| terms.implies(is_null(new), is_null(old)))
        }))
    }

    /// Assumes the frame condition, unless all fields are taken to change.
    pub fn keep_fields(&self, state: &mut State, interference: &Interference, before: &Values) {
        if self.semantics() == Semantics::Manual {
            state.assume(self.frame_condition(interference, before, &state.values));
        }
    }

    /// Whether `slot` is marked `[Final]`, and that counts.
    pub fn is_final(&self, slot: Slot) -> bool {
        self.semantics() == Semantics::Manual
            && match slot {
                Slot::Local(id) => self.frame.locals[id].marks.is_final,
                Slot::Field(id) | Slot::Old(id) | Slot::Last(id) => {
                    self.class.is_some_and(|class| class.fields[id].marks.is_final)
                }
                Slot::Entry(_) | Slot::Result | Slot::Ghost(_) => false,
            }
    }
}
