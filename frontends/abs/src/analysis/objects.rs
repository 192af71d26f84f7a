//! Abstract objects and tasks: creations, calls, futures, and what other tasks do to the fields.

use itertools::Itertools;
use pihorn_clauses::Id;

use super::value::Value;
use super::{Analyser, State, World, grow};
use crate::findings::Violation;
use crate::meaning::walk;
use crate::model::{Call, ClassId, Effect, Expression, Form, MethodId, Place, Routine};

/// How often the values of a task or an object are joined before they are widened.
const DELAY: usize = 6;
/// How many `this.m()` may nest and still be analysed in their caller's state.
const MAX_INLINING: usize = 3;

/// Values that only grow, and do so finitely often.
#[derive(Clone, Default)]
pub struct Summary {
    /// `None` until something is added.
    pub values: Option<Vec<Value>>,
    changes: usize,
}

impl Summary {
    /// Says whether it grew.
    pub fn add(&mut self, more: &[Value]) -> bool {
        let is_new = self.values.is_none();
        let values = self.values.get_or_insert_with(|| vec![Value::Empty; more.len()]);
        let merge = if self.changes < DELAY { Value::join } else { Value::widen };
        let has_grown = grow(values, more, merge) || is_new;
        self.changes += usize::from(has_grown);
        has_grown
    }

    pub fn first(&self) -> Value {
        self.values.iter().flatten().next().cloned().unwrap_or_default()
    }
}

/// All objects that one `new` creates for the objects of one other `new`.
pub struct Object {
    pub class: ClassId,
    site: Option<Place>,
    is_local: bool,
    pub component: Summary,
    /// The fields whenever another task may run.
    pub invariant: Summary,
    /// For each field, what a task can assign to it while another waits.
    assigned: Vec<Summary>,
}

/// All runs of a routine on an abstract object that one statement starts.
pub struct Task {
    pub object: Option<usize>,
    pub routine: Routine,
    pub arguments: Summary,
    pub result: Summary,
}

impl<'m> Analyser<'m> {
    /// The value of `effect`. A new cog goes to `component`, unless that is empty.
    pub fn effect(
        &mut self,
        effect: &'m Effect,
        component: Value,
        state: &mut State,
    ) -> Option<Value> {
        let value = match effect {
            Effect::Pure(expression) => self.value(expression, state),
            &Effect::New { class, ref arguments, is_local } => {
                let arguments = self.values(arguments, state)?;
                let component =
                    if is_local { component.join(&self.component()) } else { component };
                let object = self.create(class, &arguments, is_local, component);
                if is_local && self.catches_from_callees {
                    // An exception from the init block passes through with these fields.
                    self.release(state);
                }
                let init = &self.model.classes[class].init;
                if is_local
                    && walk::statements(init).any(|statement| walk::may_release(&statement.action))
                {
                    self.interleave(state);
                }
                Value::reference(object)
            }
            Effect::Send(call) => self.send(call, state)?,
            Effect::AwaitCall(call) => {
                let future = self.send(call, state)?;
                self.interleave(state);
                self.resolved(&future)
            }
            Effect::Call(call) if self.may_inline(call) => self.inline(call, state)?,
            Effect::Call(call) => {
                let future = self.send(call, state)?;
                if self.may_share_cog(&future) {
                    self.interleave(state);
                }
                self.resolved(&future)
            }
            Effect::Get { future, .. } => {
                let future = self.dereference(future, Violation::NullFuture, state)?;
                self.resolved(&future)
            }
        };
        (!value.is_empty()).then_some(value)
    }

    /// The values of `reference` other than `null`, which is a `fault`.
    pub fn dereference(
        &mut self,
        reference: &Expression,
        fault: Violation,
        state: &mut State,
    ) -> Option<Value> {
        let value = self.nonempty(reference, state)?;
        if value.references().has_null {
            self.may_fault(fault);
        }
        let value = Some(value.without_null()).filter(|value| !value.is_empty())?;
        match reference.form {
            Form::Local(id) => state.locals[id.index()] = value.clone(),
            Form::Field(id) => state.fields[id.index()] = value.clone(),
            _ => {}
        }
        Some(value)
    }

    /// What `thisDC()` is.
    pub fn component(&self) -> Value {
        self.object.map_or(self.initial_component.clone(), |at| self.objects[at].component.first())
    }

    /// In an open world, other code may pass whatever keeps the preconditions that are printed.
    fn admitted(&self, class: ClassId, arguments: &[Value]) -> Vec<Value> {
        let loosened = |argument: &Value| match argument {
            Value::Reference(references) if !references.has_null => Value::not_null(),
            _ => Value::Any,
        };
        if self.is_open(class) {
            arguments.iter().map(loosened).collect()
        } else {
            arguments.to_vec()
        }
    }

    fn is_open(&self, class: ClassId) -> bool {
        self.world == World::Open && !self.model.is_standard(&self.model.classes[class].name)
    }

    pub fn create(
        &mut self,
        class: ClassId,
        arguments: &[Value],
        is_local: bool,
        component: Value,
    ) -> usize {
        let (arguments, is_open) = (self.admitted(class, arguments), self.is_open(class));
        let sites = [self.place, self.object.and_then(|creator| self.objects[creator].site)];
        let sites = if is_open { [None, None] } else { sites };
        let component = match component {
            _ if is_open => Value::not_null(),
            Value::Empty => self.component(),
            given => given,
        };
        let at = *self.creations.entry((class, sites)).or_insert(self.objects.len());
        if at == self.objects.len() {
            let assigned = vec![Summary::default(); self.model.classes[class].fields.len()];
            let (component, invariant) = Default::default();
            let is_local = is_local || is_open;
            self.objects.push(Object {
                class,
                site: sites[0],
                is_local,
                component,
                invariant,
                assigned,
            });
        }
        self.has_grown |= self.objects[at].component.add(&[component]);
        self.start(Some(at), Routine::Init(class), None, &arguments);
        at
    }

    /// The task that runs `routine` with these arguments among others.
    pub fn start(
        &mut self,
        object: Option<usize>,
        routine: Routine,
        site: Option<Place>,
        arguments: &[Value],
    ) -> usize {
        let at = *self.starts.entry((object, routine, site)).or_insert(self.tasks.len());
        if at == self.tasks.len() {
            let (arguments, result) = Default::default();
            self.tasks.push(Task { object, routine, arguments, result });
        }
        self.has_grown |= self.tasks[at].arguments.add(arguments);
        self.has_grown |= self.inputs.entry(routine).or_default().add(arguments);
        at
    }

    /// In an open world, a call counts for every class that has the method.
    fn note_call(&mut self, method: MethodId, arguments: &[Value]) {
        for class in self.model.classes.ids() {
            if let Some(callee) = self.model.dispatch(class, method).filter(|_| self.is_open(class))
            {
                let arguments = self.admitted(class, arguments);
                self.has_grown |=
                    self.inputs.entry(Routine::Method(callee)).or_default().add(&arguments);
            }
        }
    }

    /// Starts the callees, and gives their futures.
    fn send(&mut self, call: &'m Call, state: &mut State) -> Option<Value> {
        let arguments = self.values(&call.arguments, state);
        let receivers =
            self.dereference(&call.receiver, Violation::NullReceiver, state)?.references();
        let arguments = arguments?;
        self.note_call(call.method, &arguments);
        let (mut futures, objects) = match receivers.has_unknown {
            true => (Value::not_null(), (0..self.objects.len()).collect_vec()),
            false => (Value::Empty, receivers.targets.into_iter().collect()),
        };
        self.spend(objects.len());
        for object in objects {
            let class = self.objects[object].class;
            let Some(callee) = self.model.dispatch(class, call.method) else { continue };
            let (site, arguments) =
                (self.place.filter(|_| !self.is_open(class)), self.admitted(class, &arguments));
            let task = self.start(Some(object), Routine::Method(callee), site, &arguments);
            futures = futures.join(&Value::reference(task));
        }
        (!futures.is_empty()).then_some(futures)
    }

    fn resolved(&self, futures: &Value) -> Value {
        let futures = futures.references();
        let known = if futures.has_unknown { Value::Any } else { Value::Empty };
        futures.targets.iter().fold(known, |sum, &task| sum.join(&self.tasks[task].result.first()))
    }

    /// Two objects share a cog only if one of them comes from `new local`.
    fn may_share_cog(&self, futures: &Value) -> bool {
        let (futures, Some(this)) = (futures.references(), self.object) else { return false };
        let mut callees = futures.targets.iter().filter_map(|&task| self.tasks[task].object);
        futures.has_unknown
            || self.objects[this].is_local
            || callees.any(|callee| callee == this || self.objects[callee].is_local)
    }

    fn may_inline(&self, call: &Call) -> bool {
        matches!(call.receiver.form, Form::This)
            && self.handlers.is_empty()
            && self.routines.len() <= MAX_INLINING
            && !self.routines.contains(&Routine::Method(call.method))
    }

    fn inline(&mut self, call: &'m Call, state: &mut State) -> Option<Value> {
        let (method, routine) = (&self.model.methods[call.method], Routine::Method(call.method));
        let arguments = self.values(&call.arguments, state)?;
        let admitted = self.admitted(self.objects[self.object?].class, &arguments);
        self.has_grown |= self.inputs.entry(routine).or_default().add(&admitted);
        let end = self.body(
            routine,
            &method.body,
            State::new(&method.frame, arguments, state.fields.clone()),
        )?;
        state.fields = end.fields;
        Some(end.result)
    }

    pub fn note_assignment(&mut self, field: usize, value: &Value) {
        let Some(this) = self.object else { return };
        // Nothing else runs on an object before its init block ends, unless that makes a call.
        if let [Routine::Init(class)] = self.routines[..]
            && !walk::statements(&self.model.classes[class].init)
                .any(|statement| walk::may_release(&statement.action))
        {
            return;
        }
        self.has_grown |= self.objects[this].assigned[field].add(std::slice::from_ref(value));
    }

    /// Lets other tasks start from the fields of `state`.
    pub fn release(&mut self, state: &State) {
        if let Some(this) = self.object {
            self.has_grown |= self.objects[this].invariant.add(&state.fields);
        }
    }

    /// Lets other tasks run. A field then has its old value or one that they assign.
    pub fn interleave(&mut self, state: &mut State) {
        self.release(state);
        let Some(object) = self.object.map(|this| &self.objects[this]) else { return };
        let known = object.assigned.iter().zip(object.invariant.values.iter().flatten());
        for (field, (assigned, invariant)) in state.fields.iter_mut().zip(known) {
            *field = field.join(&assigned.first()).meet(self.model, invariant);
        }
        self.may_throw_from(state);
    }
}
