//! Missing preconditions as unknown predicates, for a model whose calls are all known.
//!
//! Each call and each `new` is a clause for the predicate of its callee, which the callee assumes. A
//! predicate sees the numbers and truth values among the arguments, and which references are `null`.

use itertools::Itertools;
use pihorn_clauses::{Atom, Term};

use super::state::{Run, State};
use super::{Goal, Name, Plan, Premise, Site, Unit, Unknown};
use crate::meaning::ModelProperties;
use crate::model::{MethodId, Model, Place, Type};

impl Plan {
    /// The units that make all the calls, if this plan infers preconditions from them.
    pub fn callers<'p>(&self, model_properties: &'p ModelProperties) -> Option<&'p [Unit]> {
        model_properties.callers.as_deref().filter(|_| self.infers && self.goal == Goal::Contracts)
    }
}

impl Model {
    /// Where the precondition of the method `id` belongs: in its interface, if it alone implements
    /// that.
    fn declaration(&self, id: MethodId) -> MethodId {
        let is_alone = |declared| {
            self.classes.ids().filter_map(|class| self.dispatch(class, declared)).count() == 1
        };
        match self.methods[id].implements[..] {
            [declared] if is_alone(declared) => declared,
            _ => id,
        }
    }

    /// The name and the place of what a `Requires` for `callee` is written on.
    pub fn precondition_site(&self, callee: Unit) -> (String, Place) {
        match callee {
            Unit::Method(id) => {
                (self.method_name(self.declaration(id)), self.methods[self.declaration(id)].place)
            }
            Unit::Init(id) => {
                let class = &self.classes[id];
                (format!("{}.{}", class.name.module, class.name.unqualified), class.keyword)
            }
            Unit::Function(_) | Unit::Main(_) => (self.unit_name(callee), self.unit_place(callee)),
        }
    }
}

impl Run<'_, '_> {
    /// The unknown precondition of `callee` at `args`, and those of them that it sees.
    fn precondition(&mut self, callee: Unit, args: &[Term]) -> Option<Premise> {
        let (model, terms) = (self.model, self.terms);
        self.plan.callers(self.out.theory.model_properties)?;
        let parameters = match callee {
            _ if self.is_predicate_free || callee.has_precondition(model) => return None,
            Unit::Init(id) if !model.is_standard(&model.classes[id].name) => {
                model.classes[id].fields.iter().map(|field| (&field.name, &field.ty)).collect_vec()
            }
            // The calls of the library and of the outside are in no clause.
            Unit::Method(id)
                if !model.is_http_callable(id)
                    && !model.methods[id]
                        .implements
                        .iter()
                        .chain([&id])
                        .any(|&id| model.is_standard(&model.methods[id].name)) =>
            {
                let frame = &model.methods[model.declaration(id)].frame;
                frame.locals.iter().map(|local| (&local.name, &local.ty)).collect()
            }
            _ => return None,
        };
        let seen = parameters.into_iter().zip(args).filter_map(|((name, ty), &value)| match ty {
            Type::Bool | Type::Int | Type::Rat => Some((Name::Plain(name.clone()), value, value)),
            Type::Object(_) | Type::Future(_) => Some((
                Name::Equation(name.clone(), "null".into()),
                terms.eq(value, self.out.theory.null()),
                value,
            )),
            _ => None,
        });
        let (names, args, imports): (Vec<_>, Vec<_>, Vec<_>) = seen.multiunzip();
        let site = Site::Callers(callee);
        let predicate = match self.out.unknowns.iter().find(|unknown| unknown.site == site) {
            _ if args.is_empty() => return None,
            Some(known) => known.predicate,
            None => {
                let predicate = self
                    .out
                    .signature
                    .declare("requires", args.iter().map(|&arg| terms.sort(arg)).collect());
                self.out.unknowns.push(Unknown { predicate, site, names });
                predicate
            }
        };
        Some(Premise { atom: Atom { predicate, args }, imports })
    }

    /// Makes `args` a call of `callee`.
    pub fn feed_precondition(&mut self, state: &State, callee: Unit, args: &[Term]) {
        if let Some(Premise { atom, imports }) = self.precondition(callee, args) {
            self.emit(state, atom, imports, None);
        }
    }

    /// Assumes that the fresh `args` of this unit come from one of its calls.
    pub fn assume_precondition(&mut self, state: &mut State, args: &[Term]) {
        state.premises.extend(self.precondition(self.unit, args));
    }
}
