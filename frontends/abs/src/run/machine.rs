//! Cogs, processes and the scheduler.
//!
//! A process is a stack of activations, and each of those has a stack of what is left to do. A cog
//! is held by at most one process, which keeps it while it waits in a `get`.

use std::rc::Rc;

use pihorn_clauses::{Budget, Id, IdVec, Int, Rational, define_id};

use super::contract::Claim;
use super::evaluate::{Fields, Scope};
use super::record::{Crash, Record};
use super::search::Draws;
use super::sharing::Accesses;
use super::statement::Task;
use super::time::Directives;
use super::value::{FutureId, ObjectId, Value};
use super::{Duty, Event, Options, Outcome, Stuck};
use crate::model::{ClassId, Model, Place, Routine, Target};

/// The most tasks that a process does in one turn. It keeps an endless loop from starving others.
const MAX_TURN: u32 = 40;
/// A search looks at its budget about once in two to this power steps.
const LOOK_BITS: u32 = 14;

define_id! {
    /// A cog.
    pub CogId
}

/// Why some code does not end normally.
#[derive(Clone)]
pub enum Fault {
    Raised(Value),
    Died(Value),
    Violated(Duty, Place),
    Unsupported(String, Place),
    /// A built-in function has no value, and the manual does not say what it throws.
    OutOfDomain(String, Place),
    /// An annotation has no value, or none yet.
    Undetermined,
    StepLimit,
}

pub type Result<T> = std::result::Result<T, Fault>;

#[derive(Clone)]
pub struct Object {
    pub class: ClassId,
    pub cog: CogId,
    pub fields: Fields,
    pub is_dead: bool,
}

#[derive(Clone)]
pub struct Future {
    pub routine: Routine,
    /// Its value or its exception.
    pub result: Option<std::result::Result<Value, Value>>,
}

#[derive(Clone)]
pub struct Activation<'m> {
    pub routine: Routine,
    pub scope: Scope,
    /// What is left to do, the next thing last.
    pub tasks: Vec<Task<'m>>,
    pub is_self_call: bool,
    /// The statement at hand.
    pub place: Option<Place>,
    pub directives: Directives,
}

#[derive(Clone)]
pub struct Process<'m> {
    pub future: FutureId,
    pub cog: CogId,
    /// The innermost call is last.
    pub stack: Vec<Activation<'m>>,
    /// The exception that its object is recovering from.
    pub failure: Option<Value>,
    /// Its deadline.
    pub due: Option<Rational>,
}

#[derive(Clone)]
pub struct Machine<'m> {
    pub model: &'m Model,
    pub options: Options,
    pub objects: IdVec<ObjectId, Object>,
    pub futures: IdVec<FutureId, Future>,
    pub holders: IdVec<CogId, Option<FutureId>>,
    /// The processes that have not ended, but for the one whose turn it is.
    pub waiting: Vec<Process<'m>>,
    /// What that one was started with.
    pub running: Routine,
    pub random: fastrand::Rng,
    /// How often the model has called `random`.
    pub draws: u64,
    /// Whether an annotation is being evaluated.
    pub is_checking: bool,
    pub postponed: Vec<Claim<'m>>,
    pub unit: Value,
    pub output: String,
    pub history: Vec<Event>,
    pub steps_left: u64,

    pub clock: Rational,
    /// The deployment component of each cog, and that of the main block.
    pub components: IdVec<CogId, Value>,
    pub initial_component: Value,
    /// Whether the model ever shuts one down.
    pub has_shutdown: bool,
    /// Those of the process whose turn it is: its component, its deadline, and what annotations say
    /// about its statement.
    pub component: Value,
    pub due: Option<Rational>,
    pub directives: Directives,

    /// In a random search, the values that `random` prefers, and the limit on time.
    pub inputs: Option<Rc<[u64]>>,
    pub budget: Option<&'m Budget>,
    /// In a search of all runs, the values of `random` in this turn, and what it does with fields.
    pub script: Option<Draws>,
    pub accesses: Option<Accesses>,
    /// Whether the run has made a choice that no search varies.
    pub is_partial: bool,
    /// Whether it has computed something that a back end may not.
    pub is_inexact: bool,
    /// Whether the last values that differed did so in an object or a future.
    pub has_ordered_references: bool,
    pub has_met_null_future: bool,
    pub assigned: Option<Target>,
    pub record: Option<Record>,
    pub crash: Option<Crash>,
}

impl<'m> Machine<'m> {
    pub fn new(model: &'m Model, options: Options) -> Self {
        let mut machine = Machine {
            model,
            options,
            objects: IdVec::default(),
            futures: IdVec::default(),
            holders: IdVec::default(),
            waiting: Vec::new(),
            running: Routine::Main(options.main),
            random: fastrand::Rng::with_seed(options.seed),
            draws: 0,
            is_checking: false,
            postponed: Vec::new(),
            unit: Value::Null,
            output: String::new(),
            history: Vec::new(),
            steps_left: options.steps,
            clock: Rational::from(Int::ZERO),
            components: IdVec::default(),
            initial_component: Value::Null,
            has_shutdown: model.shutdown().is_some(),
            component: Value::Null,
            due: None,
            directives: Directives::default(),
            inputs: None,
            budget: None,
            script: None,
            accesses: None,
            is_partial: false,
            is_inexact: false,
            has_ordered_references: false,
            has_met_null_future: false,
            assigned: None,
            record: None,
            crash: None,
        };
        machine.unit = machine.standard("Unit", Vec::new());
        machine
    }

    pub fn spend(&mut self, steps: usize) -> Result<()> {
        let before = self.steps_left;
        self.steps_left = before.checked_sub(steps as u64).ok_or(Fault::StepLimit)?;
        let looks = before >> LOOK_BITS != self.steps_left >> LOOK_BITS && self.record.is_none();
        match self.budget {
            Some(budget) if looks && !budget.remains() => Err(Fault::StepLimit),
            _ => Ok(()),
        }
    }

    /// The library's exception of this name.
    pub fn raise(&self, name: &str) -> Fault {
        Fault::Raised(self.standard(name, Vec::new()))
    }

    pub fn activation(
        &self,
        routine: Routine,
        this: Option<ObjectId>,
        arguments: Vec<Value>,
    ) -> Activation<'m> {
        let scope = Scope::new(self.model.routine_frame(routine), arguments);
        let scope = Scope { this, result: self.unit.clone(), ..scope };
        Activation {
            routine,
            scope,
            tasks: vec![Task::Start],
            is_self_call: false,
            place: None,
            directives: Directives::default(),
        }
    }

    pub fn spawn(&mut self, cog: CogId, activation: Activation<'m>) -> FutureId {
        let future = self.futures.push(Future { routine: activation.routine, result: None });
        self.waiting.push(Process {
            future,
            cog,
            stack: vec![activation],
            failure: None,
            due: self.directives.due.take(),
        });
        future
    }

    /// Makes the main block ready to start.
    pub fn begin(&mut self) {
        // The library's class asks nothing of its creator.
        _ = self.create_initial_component();
        let cog = self.new_cog(self.initial_component.clone());
        self.spawn(cog, self.activation(self.running, None, Vec::new()));
    }

    pub fn run(&mut self) -> Outcome {
        self.begin();
        let outcome = loop {
            let draws = self.draws;
            match self.next_turn() {
                Err(outcome) => return outcome,
                // A guard that draws a number may hold the next time.
                Ok(has_moved) if has_moved || self.draws != draws => {}
                Ok(_) if self.advance_clock() => {}
                Ok(_) if self.waiting.is_empty() => break Outcome::Finished,
                Ok(_) => {
                    break Outcome::Deadlock(self.waiting.iter().map(Process::stuck).collect());
                }
            }
        };
        for claim in std::mem::take(&mut self.postponed) {
            self.running = claim.process;
            if let Err(fault) = self.judge(claim) {
                return self.outcome(fault, None);
            }
        }
        outcome
    }

    /// Gives a turn to a random process that can use it, and says whether there is one.
    fn next_turn(&mut self) -> std::result::Result<bool, Outcome> {
        for untried in (1..=self.waiting.len()).rev() {
            self.waiting.swap(self.random.u64(..untried as u64) as usize, untried - 1);
            let mut process = self.waiting.swap_remove(untried - 1);
            self.running = self.futures[process.future].routine;
            let mut has_moved = false;
            for _ in 0..self.random.u32(1..=MAX_TURN) {
                if !self.advance(&mut process)? {
                    break;
                }
                has_moved = true;
                if self.holders[process.cog] != Some(process.future) {
                    break;
                }
            }
            self.waiting.extend((!process.stack.is_empty()).then_some(process));
            if has_moved {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Does the next task of a process, unless it has to wait.
    pub fn advance(&mut self, process: &mut Process<'m>) -> std::result::Result<bool, Outcome> {
        let holder = self.holders[process.cog];
        if holder.is_some_and(|holder| holder != process.future) {
            return Ok(false);
        }
        self.component = self.components[process.cog].clone();
        self.due.clone_from(&process.due);
        // An object can die only while the process does not hold the cog.
        let exposed = if holder.is_none() { &process.stack[..] } else { &[] };
        let is_doomed = exposed.iter().any(|activation| self.is_dead(activation));
        let ready = self
            .spend(1 + exposed.len())
            .and_then(|()| Ok(is_doomed || self.may_go_on(process.top())?));
        if matches!(ready, Ok(false)) {
            return Ok(false);
        }
        if self.holders[process.cog].replace(process.future).is_none() {
            self.resume(process);
        }
        if is_doomed {
            self.end(process, Err(self.standard("ObjectDeadException", Vec::new())));
        } else if let Err(fault) = ready.and_then(|_| self.step(process)) {
            let crash = self.crash(process, &fault);
            self.fail(process, fault).inspect_err(|outcome| {
                self.crash = crash.filter(|_| *outcome != Outcome::StepLimit);
            })?;
        }
        self.note_assignment(process);
        Ok(true)
    }

    pub fn is_dead(&self, activation: &Activation) -> bool {
        activation.scope.this.is_some_and(|this| self.objects[this].is_dead)
    }

    fn resume(&mut self, process: &mut Process<'m>) {
        for activation in &mut process.stack {
            activation.scope.last = self.fields(&activation.scope);
        }
        if process.stack.last().is_some_and(|top| top.place.is_some() && !self.is_dead(top)) {
            self.record(process, Event::Continues);
        }
    }

    /// Adds an event of the innermost routine that was not called by `this.m(..)`.
    pub fn record(&mut self, process: &Process, event: fn(usize, Routine) -> Event) {
        let entry = process.stack.iter().rfind(|activation| !activation.is_self_call);
        self.history
            .extend(entry.and_then(|entry| Some(event(entry.scope.this?.index(), entry.routine))));
    }

    pub fn end(&mut self, process: &mut Process, result: std::result::Result<Value, Value>) {
        process.stack.clear();
        self.futures[process.future].result = Some(process.failure.take().map_or(result, Err));
        self.holders[process.cog] = None;
    }

    /// Hands a fault to a handler or to the recovery block, or ends the process or the run.
    fn fail(
        &mut self,
        process: &mut Process<'m>,
        fault: Fault,
    ) -> std::result::Result<(), Outcome> {
        let (place, mut victim) =
            process.stack.last().map_or((None, None), |top| (top.place, top.scope.this));
        let stop = |machine: &mut Self, fault| machine.outcome(fault, place);
        let exception = match &fault {
            Fault::Raised(exception) => {
                victim = process.stack.first().and_then(|root| root.scope.this);
                if self
                    .catch(process, exception, &fault, place)
                    .map_err(|fault| stop(self, fault))?
                {
                    return Ok(());
                }
                exception
            }
            Fault::Died(exception) => exception,
            _ => return Err(stop(self, fault)),
        };
        let outlives =
            self.options.outlives_exceptions && !matches!(self.running, Routine::Main(_));
        let Some(victim) = victim.filter(|_| outlives) else { return Err(stop(self, fault)) };
        let may_recover = matches!(fault, Fault::Raised(_)) && process.failure.is_none();
        if !(may_recover
            && self.recover(process, victim, exception).map_err(|fault| stop(self, fault))?)
        {
            self.objects[victim].is_dead = true;
            self.end(process, Err(exception.clone()));
        }
        Ok(())
    }

    fn outcome(&mut self, fault: Fault, place: Option<Place>) -> Outcome {
        let process = self.running;
        let exception = match fault {
            Fault::Raised(exception) | Fault::Died(exception) => exception,
            Fault::Violated(duty, annotation) => {
                return Outcome::Violation { duty, annotation, process };
            }
            Fault::Unsupported(cause, place) | Fault::OutOfDomain(cause, place) => {
                return Outcome::Unsupported { cause, place: Some(place) };
            }
            Fault::Undetermined => {
                return Outcome::Unsupported { cause: "this value".into(), place };
            }
            Fault::StepLimit => return Outcome::StepLimit,
        };
        match (self.show(&exception), place) {
            (Ok(exception), Some(place)) => Outcome::Exception { exception, place, process },
            _ => Outcome::StepLimit,
        }
    }
}

impl Process<'_> {
    fn stuck(&self) -> Stuck {
        let calls = self.stack.iter().map(|activation| activation.routine).collect();
        Stuck { calls, place: self.stack.last().and_then(|top| top.place) }
    }
}
