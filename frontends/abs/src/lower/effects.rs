//! What can stand on the right of an assignment, apart from calls.

use itertools::Itertools;
use pihorn_clauses::Term;

use super::frames::Interference;
use super::state::{Run, State};
use super::{Goal, Step, Unit};
use crate::findings::Violation;
use crate::meaning::{Scope, Slot, Symbol, Unsupported, walk};
use crate::model::{ClassId, Effect, Expression, Form, MethodId, Place, Type};

impl<'m> Run<'_, 'm> {
    /// Runs `effect`, and puts its value into `target`.
    pub fn effect(
        &mut self,
        state: &mut State,
        effect: &'m Effect,
        target: Option<Slot>,
        place: Place,
    ) -> Result<(), Unsupported> {
        if effect.may_pass_on_exception() {
            self.throw_from_callee(state, place)?;
        }
        let value = match effect {
            Effect::Pure(expression) => {
                let ty = target.map_or_else(|| expression.ty.clone(), |slot| self.slot_type(slot));
                let (value, shown) = self.evaluate(state, expression, &ty)?;
                if let Some(target) = target {
                    state.values.insert(target, value);
                    self.note(
                        state,
                        Step::Assigns { place, slot: target, value, expression, shown },
                    );
                }
                return Ok(());
            }
            Effect::New { class, arguments, is_local } => {
                self.create(state, *class, arguments, *is_local, place)?
            }
            Effect::Send(call) => self.send(state, call, place)?,
            Effect::Call(call) if matches!(call.receiver.form, Form::This) => {
                self.call_self(state, call, place)?
            }
            Effect::Call(call) => self.call_and_wait(state, call, false, place)?,
            Effect::AwaitCall(call) => self.call_and_wait(state, call, true, place)?,
            Effect::Get { future, resolves } => {
                self.get(state, future, resolves.as_ref().map(|resolvers| &resolvers.0[..]), place)?
            }
        };
        if !matches!(effect, Effect::Send(_) | Effect::New { is_local: false, .. }) {
            self.pass_time(state, []);
        }
        let given =
            target.map(|slot| Ok((slot, self.out.theory.widened(value, &self.slot_type(slot))?)));
        let given = given.into_iter().try_collect()?;
        self.give(state, place, given);
        Ok(())
    }

    /// A new object or future, which differs from all in `state`.
    pub fn fresh_reference(
        &mut self,
        state: &mut State,
        name: &str,
        ty: &Type,
    ) -> Result<Term, Unsupported> {
        let (terms, new, is_future) =
            (self.terms, self.out.theory.fresh(name, ty)?, matches!(ty, Type::Future(_)));
        self.out.theory.created.insert(new);
        let is_rival = |slot| match self.slot_type(slot) {
            Type::Future(_) => is_future,
            other => !is_future && matches!(other, Type::Object(_) | Type::Class(_)),
        };
        // Only equality is ever asked of it, so any number above those of `null` and `this` will
        // do.
        state.assume(terms.gt(new, self.out.theory.this()));
        let mut others = Vec::new();
        // Disequalities are a burden on the engines, and matter only where something is compared.
        if !self.plan.infers
            || self
                .out
                .theory
                .compared
                .iter()
                .any(|compared| matches!(compared, Type::Null | Type::Future(_) | Type::Data(..)))
        {
            others.extend(state.part(is_rival).into_values());
        }
        state.assume(terms.and(others.into_iter().map(|other| terms.not(terms.eq(new, other)))));
        Ok(new)
    }

    fn create(
        &mut self,
        state: &mut State,
        id: ClassId,
        arguments: &'m [Expression],
        is_local: bool,
        place: Place,
    ) -> Result<Term, Unsupported> {
        let (terms, class) = (self.terms, &self.model.classes[id]);
        let pairs = class.fields.entries().zip(arguments);
        let fields = pairs
            .map(|((id, field), argument)| {
                Ok((Slot::Field(id), self.evaluate(state, argument, &field.ty)?.0))
            })
            .try_collect()?;
        self.forbid_null(state, self.null_field(class, &fields), Violation::NullArgument, place);
        self.feed_precondition(state, Unit::Init(id), &fields.values().copied().collect_vec());
        if self.plan.goal != Goal::Protocols {
            self.check(
                state,
                Term::TRUE,
                &class.requires,
                &Scope::new(&class.frame, fields),
                (Violation::ClassPrecondition, place),
            )?;
        }
        let object = self.fresh_reference(state, &class.name.unqualified, &Type::Class(id))?;
        let theory = &mut self.out.theory;
        if theory.model_properties.has_casts {
            let implemented = theory.interfaces(&Type::Class(id));
            for interface in self.model.interfaces.ids().filter(|&interface| {
                !self.model.files[self.model.interfaces[interface].name.place.file].is_library
            }) {
                state.assume(terms.signed(
                    theory.apply(Symbol::Implements(interface), vec![object], &Type::Bool)?,
                    implemented.contains(&interface),
                ));
            }
        }
        if theory.model_properties.has_local_objects {
            state.assume(
                terms.signed(theory.apply(Symbol::Apart, vec![object], &Type::Bool)?, !is_local),
            );
        }
        if is_local
            && walk::statements(&class.init).any(|statement| walk::may_release(&statement.action))
        {
            *state = self.maybe_call_back(state.clone(), Term::TRUE, &Interference::All, place)?;
        }
        Ok(object)
    }

    pub fn assume_resolved(&mut self, state: &mut State, future: Term) -> Result<(), Unsupported> {
        if self.out.vocabulary.has_open_promises {
            state.assume(self.out.theory.apply(Symbol::Resolves, vec![future], &Type::Bool)?);
        }
        Ok(())
    }

    fn get(
        &mut self,
        state: &mut State,
        future: &'m Expression,
        sources: Option<&[MethodId]>,
        place: Place,
    ) -> Result<Term, Unsupported> {
        let ty = if let Type::Future(value) = &future.ty { value } else { &future.ty };
        let future = self.need_future(state, future, place)?;
        self.get_event(state, future, place)?;
        self.assume_resolved(state, future)?;
        let value = self.out.theory.apply(Symbol::ValueOf, vec![future], ty)?;
        if let Some(sources) = sources.filter(|sources| !sources.is_empty()) {
            let promises: Vec<Term> = sources
                .iter()
                .map(|&source| self.promised_to_all(source, value, ty))
                .try_collect()?;
            state.assume(self.terms.or(promises));
        }
        Ok(value)
    }
}
