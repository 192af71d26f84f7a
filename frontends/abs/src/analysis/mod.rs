//! Which exceptions a model can raise, given the calls that it makes itself.
//!
//! This is abstract interpretation (Cousot and Cousot, POPL 1977) over object-sensitive points-to
//! sets (Milanova, Rountev and Ryder, TOSEM 2005). A task is followed statement by statement. Its
//! arguments and result, and the fields at each release of an object, are summaries that grow until
//! nothing changes. A value is an interval, a set of objects or futures, or a summary of all the
//! elements of a collection, which is what the predicates of the clauses cannot see.
//!
//! The result covers every run up to the first exception that ends a process. No annotation is
//! assumed or checked.

mod contracts;
mod expression;
mod functions;
mod interval;
mod objects;
mod statements;
mod value;

use std::collections::BTreeMap;

use pihorn_clauses::{Budget, Id};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::findings::{Inferred, Violation};
use crate::lower::Unit;
use crate::meaning::{Unsupported, unsupported, walk};
use crate::model::{ClassId, Effect, Frame, Model, Place, Routine, Statement, Target};
use objects::{Object, Summary, Task};
use value::Value;

/// How many steps are taken between two looks at the budget.
const STEPS_PER_LOOK: usize = 2048;

/// Who else makes calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum World {
    /// The main blocks are the whole program, apart from requests to `[HTTPCallable]` methods.
    Closed,
    /// There is no main block. Other code may make any call, except that it never passes `null`
    /// where the model's own calls never do.
    Open,
}

/// The exceptions that are not excluded.
#[derive(Clone, Debug, Default)]
pub struct Alarms(FxHashMap<Unit, FxHashSet<(Violation, Place)>>);

impl Alarms {
    /// Whether any is in `unit`.
    pub fn concern(&self, unit: Unit) -> bool {
        self.0.contains_key(&unit)
    }

    /// Whether any is in a method or an init block.
    pub fn concern_callees(&self) -> bool {
        self.0.keys().any(|unit| !matches!(unit, Unit::Main(_)))
    }

    /// The statements and field initialisers that have any.
    pub(crate) fn places(&self) -> FxHashSet<Place> {
        self.0.values().flatten().map(|&(_, place)| place).collect()
    }

    /// Whether one may be `violation` of the code at `place`.
    pub(crate) fn cover(&self, unit: Unit, violation: Violation, place: Place) -> bool {
        let wanted = if violation == Violation::UnspecifiedException {
            Violation::OutOfDomain
        } else {
            violation
        };
        self.0.get(&unit).into_iter().flatten().any(|(violation, other)| {
            *violation == wanted
                && other.span.start <= place.span.end
                && place.span.start <= other.span.end
        })
    }
}

/// What the calls of a model show.
#[derive(Clone, Debug)]
pub struct Analysis {
    /// What may still be raised. That includes the library's classes.
    pub alarms: Alarms,
    /// The units that may run.
    pub reached: Vec<Unit>,
    /// What every call keeps: preconditions of classes and methods, and facts about results.
    pub contracts: Vec<Inferred>,
    /// A `[Scheduler: ..]` whose function may throw.
    pub throwing_scheduler: Option<Place>,
}

#[derive(Clone)]
struct State {
    locals: Vec<Value>,
    fields: Vec<Value>,
    result: Value,
    /// The deployment components that `[DC: ..]` names for the next statement.
    component: Value,
}

/// Merges `more` into `values`, and says whether they grew.
fn grow(values: &mut [Value], more: &[Value], merge: fn(&Value, &Value) -> Value) -> bool {
    let mut has_grown = false;
    for (value, other) in values.iter_mut().zip(more).filter(|(value, other)| **value != **other) {
        let merged = merge(value, other);
        has_grown |= merged != *value;
        *value = merged;
    }
    has_grown
}

impl State {
    fn new(frame: &Frame, mut locals: Vec<Value>, fields: Vec<Value>) -> State {
        locals.resize(frame.locals.len(), Value::Empty);
        State { locals, fields, result: Value::Any, component: Value::Empty }
    }

    fn slot(&mut self, target: Target) -> &mut Value {
        match target {
            Target::Local(id) => &mut self.locals[id.index()],
            Target::Field(id) => &mut self.fields[id.index()],
        }
    }

    /// The join of two states before the `return` of their routine.
    fn either(one: Option<State>, other: Option<State>) -> Option<State> {
        one.into_iter().chain(other).reduce(|mut one, other| {
            grow(&mut one.locals, &other.locals, Value::join);
            grow(&mut one.fields, &other.fields, Value::join);
            one
        })
    }
}

struct Analyser<'m> {
    model: &'m Model,
    world: World,
    budget: &'m Budget,
    steps: usize,
    /// Why there can be no result. Everything then ends at once.
    refusal: Option<Unsupported>,

    objects: Vec<Object>,
    creations: FxHashMap<(ClassId, [Option<Place>; 2]), usize>,
    tasks: Vec<Task>,
    starts: FxHashMap<(Option<usize>, Routine, Option<Place>), usize>,
    /// The arguments and the results of each routine, over all its tasks.
    inputs: BTreeMap<Routine, Summary>,
    outputs: BTreeMap<Routine, Summary>,
    initial_component: Value,
    has_grown: bool,
    alarms: Alarms,

    /// The object of the task at hand, its routine with those that it has inlined, and its statement.
    object: Option<usize>,
    routines: Vec<Routine>,
    place: Option<Place>,
    /// For each `try` around that, the states from which its handlers may start.
    handlers: Vec<Option<State>>,
    /// Whether a caller may catch an exception, and go on with the fields that its callee has left.
    catches_from_callees: bool,
    /// If so, the latest state from which one may be thrown.
    throwing: Option<State>,
    calls: functions::Calls,
    /// The faults of the innermost call of a function.
    faults: Vec<Violation>,
}

/// Analyses `model` within `budget`.
pub fn analyse(model: &Model, budget: &Budget) -> Result<Analysis, Unsupported> {
    if model.classes.iter().any(|class| !class.recover.is_empty()) {
        return unsupported("a `recover` block");
    }
    let mut analyser = Analyser {
        model,
        world: if model.mains.is_empty() { World::Open } else { World::Closed },
        budget,
        steps: 0,
        refusal: None,
        objects: Vec::new(),
        creations: FxHashMap::default(),
        tasks: Vec::new(),
        starts: FxHashMap::default(),
        inputs: BTreeMap::new(),
        outputs: BTreeMap::new(),
        initial_component: Value::Empty,
        has_grown: true,
        alarms: Alarms::default(),
        object: None,
        routines: Vec::new(),
        place: None,
        handlers: Vec::new(),
        catches_from_callees: model.catches_from_callees(),
        throwing: None,
        calls: functions::Calls::default(),
        faults: Vec::new(),
    };
    analyser.run();
    let reached = analyser.inputs.keys().map(|&routine| Unit::of(routine)).collect();
    let contracts = analyser.contracts();
    let throwing = model.schedulers.iter().find(|scheduler| analyser.may_throw(scheduler));
    let throwing_scheduler = throwing.map(|scheduler| scheduler.place);
    let analysis = Analysis { alarms: analyser.alarms, reached, contracts, throwing_scheduler };
    analyser.refusal.map_or(Ok(analysis), Err)
}

impl<'m> Analyser<'m> {
    fn run(&mut self) {
        let model = self.model;
        if let Some((class, no_limits)) =
            model.component_class().zip(model.standard_constructor("EmptyMap"))
        {
            // It is the first object, and runs on itself.
            self.initial_component = Value::reference(0);
            let arguments = [Value::Any, Value::construct(model, no_limits, Vec::new())];
            self.create(class, &arguments, false, Value::Empty);
        }
        (0..model.mains.len()).for_each(|at| _ = self.start(None, Routine::Main(at), None, &[]));
        if self.world == World::Open {
            let mut mentioned = FxHashSet::default();
            for effect in
                walk::all_statements(model).filter_map(|statement| walk::effect(&statement.action))
            {
                match effect {
                    Effect::New { class, .. } => _ = mentioned.insert(Routine::Init(*class)),
                    Effect::Send(call) | Effect::Call(call) | Effect::AwaitCall(call) => {
                        let callees = model
                            .classes
                            .ids()
                            .filter_map(|class| model.dispatch(class, call.method));
                        mentioned.extend(callees.map(Routine::Method));
                    }
                    Effect::Pure(_) | Effect::Get { .. } => {}
                }
            }
            self.admit_outsiders(&mentioned);
            self.settle();
            mentioned.retain(|routine| matches!(routine, Routine::Method(_)));
            self.admit_outsiders(&mentioned);
            self.settle();
            self.admit_outsiders(&FxHashSet::default());
        }
        self.settle();
    }

    /// Lets other code pass anything to what has had no call, and is not `excepted`.
    fn admit_outsiders(&mut self, excepted: &FxHashSet<Routine>) {
        let model = self.model;
        (self.object, self.place) = (None, None);
        for (id, class) in
            model.classes.entries().filter(|(_, class)| !model.is_standard(&class.name))
        {
            let init = Routine::Init(id);
            if !excepted.contains(&init) && !self.inputs.contains_key(&init) {
                self.create(id, &vec![Value::Any; class.arity], true, Value::Empty);
            }
            for &method in &class.methods {
                let routine = Routine::Method(method);
                if !excepted.contains(&routine) && !self.inputs.contains_key(&routine) {
                    let arguments = vec![Value::Any; model.methods[method].frame.arity];
                    self.has_grown |= self.inputs.entry(routine).or_default().add(&arguments);
                }
            }
        }
    }

    /// Visits all tasks until nothing grows.
    fn settle(&mut self) {
        while std::mem::take(&mut self.has_grown) && self.refusal.is_none() {
            (0..self.objects.len()).for_each(|object| self.call_from_outside(object));
            let mut at = 0;
            while at < self.tasks.len() && self.spend(1) {
                let result = self.visit(at);
                self.has_grown |= result.is_some_and(|result| self.tasks[at].result.add(&[result]));
                at += 1;
            }
        }
    }

    fn call_from_outside(&mut self, object: usize) {
        let (model, class) = (self.model, &self.model.classes[self.objects[object].class]);
        for &method in &class.methods {
            let routine = Routine::Method(method);
            let arguments = if model.is_http_callable(method) {
                Some(vec![Value::Any; model.methods[method].frame.arity])
            } else if self.world == World::Open && !model.is_standard(&class.name) {
                self.inputs.get(&routine).and_then(|inputs| inputs.values.clone())
            } else {
                None
            };
            if let Some(arguments) = arguments {
                self.start(Some(object), routine, None, &arguments);
            }
        }
    }

    /// The results of a task, unless it never ends.
    fn visit(&mut self, task: usize) -> Option<Value> {
        let (model, Task { object, routine, .. }) = (self.model, &self.tasks[task]);
        let (routine, arguments) = (*routine, self.tasks[task].arguments.values.clone()?);
        (self.object, self.place, self.throwing) = (*object, None, None);
        let frame = model.routine_frame(routine);
        let end = match routine {
            Routine::Main(at) => {
                self.body(routine, &model.mains[at].body, State::new(frame, arguments, Vec::new()))?
            }
            Routine::Method(id) => {
                let fields = self.objects[self.object?].invariant.values.clone()?;
                self.body(routine, &model.methods[id].body, State::new(frame, arguments, fields))?
            }
            Routine::Init(id) | Routine::Recover(id) => {
                self.routines.push(routine);
                let state = self.initialise(id, State::new(frame, Vec::new(), arguments));
                self.routines.pop();
                let end = self.body(routine, &model.classes[id].init, state?)?;
                if let Some(run) = model.run_method(id) {
                    self.start(self.object, Routine::Method(run), None, &[]);
                }
                end
            }
        };
        self.release(&end);
        Some(end.result)
    }

    fn initialise(&mut self, class: ClassId, mut state: State) -> Option<State> {
        let fields = &self.model.classes[class].fields;
        state.fields.resize(fields.len(), Value::null());
        for (id, field) in fields.entries() {
            let Some(initialiser) = &field.value else { continue };
            self.place = Some(initialiser.place);
            state.fields[id.index()] = self.nonempty(initialiser, &state)?;
        }
        Some(state)
    }

    fn body(&mut self, routine: Routine, body: &'m [Statement], state: State) -> Option<State> {
        self.routines.push(routine);
        let end = self.statements(body, state);
        self.routines.pop();
        let end = end?;
        self.outputs.entry(routine).or_default().add(std::slice::from_ref(&end.result));
        Some(end)
    }

    fn may_fault(&mut self, violation: Violation) {
        if !self.faults.contains(&violation) {
            self.faults.push(violation);
        }
        if let Some((&routine, place)) = self.routines.last().zip(self.place) {
            self.alarms.0.entry(Unit::of(routine)).or_default().insert((violation, place));
            self.release_on_exception();
        }
    }

    fn release_on_exception(&mut self) {
        if let Some(state) = self.throwing.take() {
            self.release(&state);
        }
    }

    fn refuse(&mut self, cause: &str, place: Place) -> Value {
        let place = Some(place).filter(|place| !self.model.files[place.file].is_library);
        self.refusal.get_or_insert(Unsupported { place, cause: cause.into() });
        Value::Empty
    }

    /// Says whether the work goes on.
    fn spend(&mut self, steps: usize) -> bool {
        self.steps += steps;
        if self.steps >= STEPS_PER_LOOK {
            self.steps = 0;
            if !self.budget.remains() {
                self.refusal
                    .get_or_insert(Unsupported { place: None, cause: "so many calls".into() });
            }
        }
        self.refusal.is_none()
    }
}
