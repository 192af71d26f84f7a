//! Calls of methods, which are known by their contracts alone.

use itertools::Itertools;
use pihorn_clauses::{Sort, Term};

use super::contracts::{self, promised};
use super::frames::{Interference, uninterrupted};
use super::state::{Run, State};
use super::{Goal, Unit};
use crate::findings::Violation;
use crate::meaning::{Semantics, Slot, Symbol, Unsupported, Values, unsupported};
use crate::model::{Call, MethodId, Place, Type};

impl<'m> Run<'_, 'm> {
    /// Evaluates the receiver and the arguments of `call`, and checks what the interface asks.
    fn prepare(
        &mut self,
        state: &mut State,
        call: &'m Call,
        place: Place,
    ) -> Result<(Term, Vec<Term>), Unsupported> {
        let (receiver, shown) = self.evaluate(state, &call.receiver, &call.receiver.ty)?;
        let pairs = call.arguments.iter().zip(self.model.methods[call.method].frame.locals.iter());
        let args: Vec<Term> = pairs
            .map(|(argument, local)| Ok(self.evaluate(state, argument, &local.ty)?.0))
            .try_collect()?;
        self.need_receiver(state, &call.receiver, (receiver, shown), place)?;
        self.forbid_null(
            state,
            self.null_argument(call.method, &args),
            Violation::NullArgument,
            place,
        );
        self.check_asked(state, call.method, &args, place)?;
        for callee in self
            .model
            .classes
            .ids()
            .filter_map(|class| self.model.dispatch(class, call.method))
            .collect_vec()
        {
            self.feed_precondition(state, Unit::Method(callee), &args);
        }
        self.call_event(state, call.method, receiver, &args, place)?;
        Ok((receiver, args))
    }

    fn future(&mut self, state: &mut State, method: MethodId) -> Result<(Term, Term), Unsupported> {
        let ty = &self.model.methods[method].result;
        let future = self.fresh_reference(state, "future", &Type::Future(Box::new(ty.clone())))?;
        Ok((future, self.out.theory.apply(Symbol::ValueOf, vec![future], ty)?))
    }

    /// `o!m(..)`. A callee that never returns may promise anything, so the promise counts only
    /// if the future is resolved, or if some value would keep it.
    pub fn send(
        &mut self,
        state: &mut State,
        call: &'m Call,
        place: Place,
    ) -> Result<Term, Unsupported> {
        let (terms, args) = (self.terms, self.prepare(state, call, place)?.1);
        let (future, value) = self.future(state, call.method)?;
        state.assume(terms.not(self.null_result(call.method, value)));
        let theory = &mut self.out.theory;
        let promise = promised(theory, call.method, &args, value)?;
        if promise != Term::TRUE {
            let property = |theory: &mut _, value| promised(theory, call.method, &args, value);
            let (mut counts, is_exact) =
                theory.could_hold(&self.model.methods[call.method].result, &property)?;
            if counts != Term::TRUE {
                self.out.vocabulary.has_open_promises = true;
                counts =
                    terms.or([counts, theory.apply(Symbol::Resolves, vec![future], &Type::Bool)?]);
            }
            state.assume(terms.implies(counts, promise));
            state.imprecise =
                terms.or([state.imprecise, terms.and([Term::from(!is_exact), terms.not(promise)])]);
        }
        Ok(future)
    }

    /// `await o!m(..)` if `suspends`, and otherwise `o.m(..)`.
    pub fn call_and_wait(
        &mut self,
        state: &mut State,
        call: &'m Call,
        suspends: bool,
        place: Place,
    ) -> Result<Term, Unsupported> {
        let (terms, method, (receiver, args)) =
            (self.terms, &self.model.methods[call.method], self.prepare(state, call, place)?);
        if suspends {
            self.wait(state, &[], place)?;
        } else {
            let (theory, class) = (&mut self.out.theory, self.unit.class(self.model));
            let implemented =
                class.map(|class| theory.interfaces(&Type::Class(class))).unwrap_or_default();
            let could_be_this = class.is_some()
                && theory
                    .interfaces(&call.receiver.ty)
                    .iter()
                    .all(|other| implemented.contains(other));
            self.out.vocabulary.calls_itself |= could_be_this;
            let mut shares_cog =
                if could_be_this { terms.eq(receiver, theory.this()) } else { Term::FALSE };
            if theory.model_properties.has_local_objects {
                shares_cog = terms.or([
                    shares_cog,
                    terms.not(theory.apply(Symbol::Apart, vec![receiver], &Type::Bool)?),
                ]);
            }
            if shares_cog != Term::FALSE {
                let interference = self.interference(call.method);
                *state = self.maybe_call_back(state.clone(), shares_cog, &interference, place)?;
            }
        }
        if self.automaton.is_some() {
            let future = self.future(state, call.method)?.0;
            self.get_event(state, future, place)?;
        }
        let value = self.out.theory.fresh(&method.name.unqualified, &method.result)?;
        state.assume(promised(&mut self.out.theory, call.method, &args, value)?);
        state.assume(terms.not(self.null_result(call.method, value)));
        Ok(value)
    }

    /// Where `shares_cog` holds, other code runs at once, and may call this object or suspend.
    pub fn maybe_call_back(
        &mut self,
        state: State,
        shares_cog: Term,
        interference: &Interference,
        place: Place,
    ) -> Result<State, Unsupported> {
        if self.class.is_none() {
            return Ok(state);
        }
        let (mut inside, outside) =
            (state.assuming(shares_cog), state.assuming(self.terms.not(shares_cog)));
        self.call_back(&mut inside, interference, place)?;
        if self.semantics() == Semantics::Crowbar {
            // Crowbar knows no callback, so this is no place to forget more than is needed.
            inside.assume(self.frame_condition(interference, &state.values, &inside.values));
        }
        if matches!(interference, Interference::All) {
            self.maybe_resumed(&mut inside, &state.fields())?;
        }
        self.merge(vec![inside, outside], place)
    }

    /// Lets `last` move to a resumption within a callee, if there was one. Gives the callee's
    /// `last`.
    fn maybe_resumed(
        &mut self,
        state: &mut State,
        at_call: &Values,
    ) -> Result<Values, Unsupported> {
        let (terms, has_resumed, resumed) =
            (self.terms, self.terms.fresh(Sort::Bool), self.any_fields()?);
        if self.semantics() == Semantics::Manual {
            state.assume(self.frame_condition(&Interference::All, at_call, &resumed));
        }
        if let Some(class) = self.class.filter(|_| self.duty.trusts) {
            let holds = self.out.theory.all(
                &class.invariants,
                &mut crate::meaning::Scope::new(&class.frame, resumed.clone()),
            )?;
            state.assume(terms.implies(has_resumed, holds));
        }
        for (slot, value) in &mut state.values {
            if let Slot::Last(id) = slot {
                *value = terms.ite(has_resumed, resumed[&Slot::Field(*id)], *value);
            }
        }
        Ok(at_call
            .iter()
            .map(|(slot, &value)| (*slot, terms.ite(has_resumed, resumed[slot], value)))
            .collect())
    }

    /// `this.m(..)`, which sees the contract in the class as well.
    pub fn call_self(
        &mut self,
        state: &mut State,
        call: &'m Call,
        place: Place,
    ) -> Result<Term, Unsupported> {
        if self.plan.goal == Goal::Protocols {
            return unsupported("a synchronous call on `this` under a local session type");
        }
        if self.plan.goal == Goal::Precondition && self.unit == Unit::Method(call.method) {
            return unsupported("the precondition of a method that calls itself");
        }
        let (method, args) =
            (&self.model.methods[call.method], self.prepare(state, call, place)?.1);
        let (mut scope, before) = (contracts::scope(method, &args, None), state.fields());
        scope.values.extend(&before);
        self.check(
            state,
            Term::TRUE,
            &method.contract.requires,
            &scope,
            (Violation::Precondition, place),
        )?;
        self.call_back(state, &self.interference(call.method), place)?;
        let last = if uninterrupted(self.model, call.method).is_none() {
            self.maybe_resumed(state, &before)?
        } else {
            before.clone()
        };
        for (slot, value) in state.fields() {
            if let Slot::Field(id) = slot {
                scope.values.extend([
                    (slot, value),
                    (Slot::Old(id), before[&slot]),
                    (Slot::Last(id), last[&slot]),
                ]);
            }
        }
        let (theory, value) = {
            let value = self.out.theory.fresh(&method.name.unqualified, &method.result)?;
            (&mut self.out.theory, value)
        };
        scope.values.insert(Slot::Result, value);
        state.assume(theory.all(&method.contract.ensures, &mut scope)?);
        state.assume(promised(theory, call.method, &args, value)?);
        state.assume(self.terms.not(self.null_result(call.method, value)));
        Ok(value)
    }
}
