//! The cone of influence: the variables whose values can reach a branch, a receiver or a fault.
//!
//! States that differ only in the others, such as logs and counters for statistics, have the same
//! exceptions ahead. Source: Clarke, Grumberg and Peled, "Model Checking", 1999.

use pihorn_clauses::Id;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::Alarms;
use crate::lower::Unit;
use crate::meaning::walk;
use crate::model::{
    Action, ClassId, Effect, Expression, FieldId, Form, LocalId, Model, Place, Routine, Statement,
    Target,
};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Variable {
    Field(ClassId, FieldId),
    Local(Routine, LocalId),
}

/// The variables that matter, or `None` if all do.
pub struct Cone(Option<FxHashSet<Variable>>);

impl Cone {
    /// The cone of `model`, in which only the statements in `alarms` can throw.
    pub fn new(model: &Model, alarms: Option<&Alarms>) -> Cone {
        Cone(alarms.map(|alarms| Dependences::of(model, alarms).closure()))
    }

    pub fn has(&self, variable: Variable) -> bool {
        self.0.as_ref().is_none_or(|cone| cone.contains(&variable))
    }
}

struct Dependences<'m> {
    model: &'m Model,
    throwing: FxHashSet<Place>,
    /// The variables that matter in themselves.
    roots: Vec<Variable>,
    /// For each variable, those that its values are computed from.
    sources: FxHashMap<Variable, Vec<Variable>>,
}

impl<'m> Dependences<'m> {
    fn of(model: &'m Model, alarms: &Alarms) -> Self {
        let (roots, sources) = Default::default();
        let mut dependences = Dependences { model, throwing: alarms.places(), roots, sources };
        for (at, main) in model.mains.iter().enumerate() {
            dependences.body(Routine::Main(at), &main.body);
        }
        for (id, class) in model.classes.entries() {
            for (field, declared) in class.fields.entries() {
                declared.value.iter().for_each(|value| dependences.need(Routine::Init(id), value));
                // The interpreter itself reads those of deployment components.
                dependences
                    .roots
                    .extend(model.is_standard(&class.name).then_some(Variable::Field(id, field)));
            }
            dependences.body(Routine::Init(id), &class.init);
            for &method in &class.methods {
                dependences.body(Routine::Method(method), &model.methods[method].body);
            }
        }
        dependences
    }

    fn closure(mut self) -> FxHashSet<Variable> {
        let mut cone = FxHashSet::default();
        while let Some(variable) = self.roots.pop() {
            cone.insert(variable);
            self.roots.extend(self.sources.remove(&variable).into_iter().flatten());
        }
        cone
    }

    fn variable(&self, routine: Routine, target: Target) -> Option<Variable> {
        match target {
            Target::Local(id) => Some(Variable::Local(routine, id)),
            Target::Field(id) => Some(Variable::Field(Unit::of(routine).class(self.model)?, id)),
        }
    }

    fn read_by(&self, routine: Routine, expression: &Expression) -> Vec<Variable> {
        let read = walk::expressions([expression]).filter_map(|part| match part.form {
            Form::Local(id) => self.variable(routine, Target::Local(id)),
            Form::Field(id) => self.variable(routine, Target::Field(id)),
            _ => None,
        });
        read.collect()
    }

    fn need(&mut self, routine: Routine, expression: &Expression) {
        self.roots.extend(self.read_by(routine, expression));
    }

    fn flow(&mut self, routine: Routine, value: &Expression, into: Option<Variable>) {
        let read = self.read_by(routine, value);
        into.into_iter().for_each(|into| self.sources.entry(into).or_default().extend(&read));
    }

    fn body(&mut self, routine: Routine, body: &[Statement]) {
        for Statement { action, place } in walk::statements(body) {
            let is_plain = self.passes_values_on(routine, action);
            if !is_plain || self.throwing.contains(place) {
                walk::operands(action).into_iter().for_each(|operand| self.need(routine, operand));
            }
            if let Action::Switch(_, branches) | Action::Try { handlers: branches, .. } = action {
                let compared =
                    branches.iter().flat_map(|branch| walk::compared_by(&branch.pattern));
                compared.for_each(|other| self.need(routine, other));
            }
        }
    }

    /// Notes where the operands of `action` go, and says whether that is all that they do.
    fn passes_values_on(&mut self, routine: Routine, action: &Action) -> bool {
        let model = self.model;
        match (action, walk::effect(action), walk::call(action)) {
            (_, _, Some(call)) => {
                self.need(routine, &call.receiver);
                for callee in
                    model.classes.ids().filter_map(|class| model.dispatch(class, call.method))
                {
                    for (at, argument) in call.arguments.iter().enumerate() {
                        let parameter = Variable::Local(Routine::Method(callee), LocalId::new(at));
                        self.flow(routine, argument, Some(parameter));
                    }
                }
            }
            (_, Some(Effect::New { class, arguments, .. }), _) => {
                for (at, argument) in arguments.iter().enumerate() {
                    self.flow(routine, argument, Some(Variable::Field(*class, FieldId::new(at))));
                }
            }
            (Action::Declare(id, _), Some(Effect::Pure(value)), _) => {
                self.flow(routine, value, self.variable(routine, Target::Local(*id)));
            }
            (Action::Assign(target, _), Some(Effect::Pure(value)), _) => {
                self.flow(routine, value, self.variable(routine, *target));
            }
            (Action::Do(_), Some(Effect::Pure(_)), _) => {}
            _ => return false,
        }
        true
    }
}
