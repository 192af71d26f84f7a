//! Statements, one task at a time.

use std::rc::Rc;

use pihorn_clauses::{Id, Int, Rational};

use super::effect::Destination;
use super::evaluate::{Moment, Scope};
use super::machine::{Activation, Fault, Machine, Process, Result};
use super::time::{Directives, Window};
use super::value::{FutureId, ObjectId, Value};
use super::{Duty, Event};
use crate::model::{Action, Branch, ClassId, Expression, Guard, Place, Routine, Statement, Target};

/// Something that an activation has yet to do.
#[derive(Clone)]
pub enum Task<'m> {
    Start,
    Run(&'m [Statement]),
    /// The rest of a `foreach`, with the rest of its list and the position of that.
    Iterate(&'m Statement, Value, usize),
    /// Waits until these hold and the window opens, with the cog unless it has given that up.
    Await(&'m [Guard], Option<Window>),
    /// Waits for a future, with the cog unless it has given that up.
    Get(FutureId, Destination),
    /// Takes the result of the activation above.
    Receive(Destination),
    /// The end of a `try` block or a handler: the handlers that apply before it, and `finally`.
    Guarded(&'m [Branch], &'m [Statement]),
    /// Raises an exception again, after `finally`.
    Raise(Fault, Option<Place>),
}

impl<'m> Machine<'m> {
    /// Whether what the next task waits for has come.
    pub fn may_go_on(&mut self, activation: &mut Activation<'m>) -> Result<bool> {
        let guards = match activation.tasks.last() {
            Some(Task::Get(future, _)) => return Ok(self.futures[*future].result.is_some()),
            Some(Task::Await(_, Some(window))) if window.earliest > self.clock => return Ok(false),
            Some(Task::Await(guards, _)) => *guards,
            _ => &[],
        };
        for guard in guards {
            let holds = match guard {
                Guard::Holds(condition) => self.value(condition, &mut activation.scope)?.is_true(),
                Guard::Resolved(future) => {
                    let future = self.future(future, &mut activation.scope)?;
                    self.futures[future].result.is_some()
                }
                Guard::Duration(_) => true,
            };
            if !holds {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Does the next task of a process that holds its cog and may go on.
    pub fn step(&mut self, process: &mut Process<'m>) -> Result<()> {
        let top = process.top();
        match top.tasks.pop() {
            None => return self.finish(process),
            Some(Task::Start) => return self.start(process),
            Some(Task::Run(statements @ [first, rest @ ..])) => {
                top.tasks.push(Task::Run(rest));
                top.place = Some(first.place);
                self.directives = std::mem::take(&mut top.directives);
                let result = self.execute(process, &statements[..1]);
                self.directives = Directives::default();
                return result;
            }
            Some(Task::Iterate(statement, list, position)) => {
                self.iterate(top, statement, &list, position)?
            }
            Some(Task::Get(future, destination)) => match self.futures[future].result.clone() {
                Some(Err(exception)) => {
                    return Err(Fault::Raised(exception));
                }
                Some(Ok(value)) => self.deliver(&mut top.scope, destination, value),
                None => top.tasks.push(Task::Get(future, destination)),
            },
            Some(Task::Guarded(_, finally)) => top.tasks.push(Task::Run(finally)),
            Some(Task::Raise(fault, place)) => {
                top.place = place;
                return Err(fault);
            }
            Some(Task::Run([]) | Task::Await(..) | Task::Receive(_)) => {}
        }
        Ok(())
    }

    fn start(&mut self, process: &mut Process<'m>) -> Result<()> {
        if !process.top().is_self_call {
            self.record(process, Event::Starts);
        }
        let top = process.top();
        self.note_start(top);
        let body: &[Statement] = match top.routine {
            Routine::Main(position) => &self.model.mains[position].body,
            Routine::Method(method) => &self.model.methods[method].body,
            Routine::Init(class) => self.initialise(top, class)?,
            Routine::Recover(_) => &[],
        };
        top.tasks.push(Task::Run(body));
        top.scope.old = self.fields(&top.scope);
        top.scope.last = top.scope.old.clone();
        self.check_start(top)
    }

    /// Runs the field initialisers, and gives the init block.
    fn initialise(
        &mut self,
        activation: &mut Activation,
        class: ClassId,
    ) -> Result<&'m [Statement]> {
        let class = &self.model.classes[class];
        for (id, field) in class.fields.entries() {
            let Some(initialiser) = &field.value else { continue };
            activation.place = Some(initialiser.place);
            let value = self.value(initialiser, &mut activation.scope)?;
            self.deliver(&mut activation.scope, Destination::Variable(Target::Field(id)), value);
        }
        Ok(&class.init)
    }

    fn finish(&mut self, process: &mut Process<'m>) -> Result<()> {
        let top = process.top();
        self.check_end(top)?;
        let (is_entry, mut result) = (!top.is_self_call, top.scope.result.clone());
        if let (Routine::Init(class), Some(this)) = (top.routine, top.scope.this) {
            result = Value::Object(this);
            if let Some(run) = self.model.run_method(class) {
                self.spawn(
                    process.cog,
                    self.activation(Routine::Method(run), Some(this), Vec::new()),
                );
            }
        }
        if is_entry {
            self.record(process, Event::Completes);
        }
        process.stack.pop();
        let Some(caller) = process.stack.last_mut() else {
            self.end(process, Ok(result));
            return Ok(());
        };
        if let Some(Task::Receive(destination)) = caller.tasks.pop() {
            self.deliver(&mut caller.scope, destination, result);
        }
        if is_entry {
            self.record(process, Event::Continues);
        }
        Ok(())
    }

    pub fn deliver(&mut self, scope: &mut Scope, destination: Destination, value: Value) {
        if let Destination::Variable(target) = destination {
            self.assigned = Some(target);
        }
        match (destination, scope.this) {
            (Destination::Variable(Target::Local(local)), _) => scope.locals[local.index()] = value,
            (Destination::Variable(Target::Field(field)), Some(this)) => {
                if let Some(accesses) = &mut self.accesses {
                    accesses.writes.insert((self.objects[this].class, field));
                }
                Rc::make_mut(&mut self.objects[this].fields)[field.index()] = value;
            }
            (Destination::Result, _) => scope.result = value,
            _ => {}
        }
    }

    /// Starts the one statement of `alone`.
    fn execute(&mut self, process: &mut Process<'m>, alone: &'m [Statement]) -> Result<()> {
        let (statement, top) = (&alone[0], process.top());
        let Activation { scope, tasks, directives, .. } = top;
        let mut effect = None;
        if !matches!(statement.action, Action::Block(_) | Action::If(..) | Action::While { .. }) {
            self.note_statement(statement.place, None);
        }
        match &statement.action {
            Action::Skip => {}
            Action::Block(body) => tasks.push(Task::Run(body)),
            Action::Declare(local, None) => scope.locals[local.index()] = Value::Null,
            Action::Declare(local, Some(value)) => {
                effect = Some((value, Destination::Variable(Target::Local(*local))))
            }
            Action::Assign(target, value) => effect = Some((value, Destination::Variable(*target))),
            Action::Do(value) => effect = Some((value, Destination::Nowhere)),
            Action::Return(value) => effect = Some((value, Destination::Result)),
            Action::If(condition, then, otherwise) => {
                tasks.push(Task::Run(if self.test(condition, scope)? { then } else { otherwise }));
            }
            Action::While { invariants, condition, body } => {
                self.check(Duty::LoopInvariant, invariants, scope)?;
                if self.test(condition, scope)? {
                    tasks.extend([Task::Run(alone), Task::Run(body)]);
                }
            }
            Action::Foreach { list, .. } => {
                tasks.push(Task::Iterate(statement, self.value(list, scope)?, 0))
            }
            Action::Switch(subject, branches) => {
                let subject = self.value(subject, scope)?;
                let body = self.select(branches, &subject, scope)?;
                tasks.push(Task::Run(body.ok_or_else(|| self.raise("PatternMatchFailException"))?));
            }
            Action::Await(guards) => {
                let durations = guards.iter().filter_map(|guard| match guard {
                    Guard::Duration(bounds) => Some(&bounds[..]),
                    Guard::Holds(_) | Guard::Resolved(_) => None,
                });
                let window = self.window(durations, scope)?;
                self.release(process, Task::Await(guards, window))?;
            }
            Action::Duration(bounds) => {
                tasks.push(Task::Await(&[], self.window([&bounds[..]].into_iter(), scope)?));
            }
            Action::Directive(directive, operand) => {
                let value = self.value(operand, scope)?;
                *directives = self.direct(*directive, value, statement.place)?;
            }
            Action::Suspend => self.release(process, Task::Await(&[], None))?,
            Action::Assert(condition) => {
                if !self.value(condition, scope)?.is_true() {
                    return Err(self.raise("AssertionFailException"));
                }
            }
            Action::Throw(thrown) => {
                return Err(Fault::Raised(self.value(thrown, scope)?));
            }
            Action::Die(thrown) => return Err(Fault::Died(self.value(thrown, scope)?)),
            Action::Try { body, handlers, finally } => {
                tasks.extend([Task::Guarded(handlers, finally), Task::Run(body)]);
            }
            Action::Unsupported(cause) => {
                return Err(Fault::Unsupported(cause.clone(), statement.place));
            }
        }
        effect.map_or(Ok(()), |(effect, destination)| {
            self.effect(process, effect, destination, statement.place)
        })
    }

    fn test(&mut self, condition: &Expression, scope: &mut Scope) -> Result<bool> {
        let outcome = self.value(condition, scope)?.is_true();
        self.note_statement(condition.place, Some(outcome));
        Ok(outcome)
    }

    fn iterate(
        &mut self,
        top: &mut Activation<'m>,
        statement: &'m Statement,
        list: &Value,
        position: usize,
    ) -> Result<()> {
        let Action::Foreach { invariants, element, index, body, .. } = &statement.action else {
            return Ok(());
        };
        if let Some(index) = index {
            top.scope.locals[index.index()] = Value::Number(Rational::from(Int::from(position)));
        }
        self.check(Duty::LoopInvariant, invariants, &top.scope)?;
        if let Some((first, rest)) = list.split() {
            top.scope.locals[element.index()] = first.clone();
            top.tasks
                .extend([Task::Iterate(statement, rest.clone(), position + 1), Task::Run(body)]);
        }
        Ok(())
    }

    /// Gives up the cog until `task` may go on.
    pub fn release(&mut self, process: &mut Process<'m>, task: Task<'m>) -> Result<()> {
        self.check_invariant(&process.top().scope)?;
        process.top().tasks.push(task);
        self.holders[process.cog] = None;
        Ok(())
    }

    /// The body of the first branch that matches.
    fn select(
        &mut self,
        branches: &'m [Branch],
        value: &Value,
        scope: &mut Scope,
    ) -> Result<Option<&'m [Statement]>> {
        let fields = self.fields(scope);
        for branch in branches {
            if self.matches(
                &branch.pattern,
                value,
                scope,
                Moment { fields: &fields, is_entry: false },
            )? {
                return Ok(Some(&branch.body));
            }
        }
        Ok(None)
    }

    /// Unwinds a process to the nearest handler or `finally`, and says whether there is one.
    pub fn catch(
        &mut self,
        process: &mut Process<'m>,
        exception: &Value,
        fault: &Fault,
        place: Option<Place>,
    ) -> Result<bool> {
        while let Some(top) = process.stack.last_mut() {
            match top.tasks.pop() {
                Some(Task::Guarded(handlers, finally)) => {
                    let next = match self.select(handlers, exception, &mut top.scope)? {
                        Some(handler) => [Task::Guarded(&[], finally), Task::Run(handler)],
                        None => [Task::Raise(fault.clone(), place), Task::Run(finally)],
                    };
                    top.tasks.extend(next);
                    return Ok(true);
                }
                Some(_) => {}
                None => {
                    // No proof shows that an exception leaves the fields as the annotations say.
                    let class = top.scope.this.map(|this| self.objects[this].class);
                    self.is_partial |= self.script.is_some()
                        && class.is_some_and(|class| self.model.constrains_fields(class));
                    process.stack.pop();
                }
            }
        }
        Ok(false)
    }

    /// Goes on with the recovery block of `object`, if that has a branch for `exception`.
    pub fn recover(
        &mut self,
        process: &mut Process<'m>,
        object: ObjectId,
        exception: &Value,
    ) -> Result<bool> {
        let class = self.objects[object].class;
        let mut activation = self.activation(Routine::Recover(class), Some(object), Vec::new());
        let branches = &self.model.classes[class].recover;
        let Some(body) = self.select(branches, exception, &mut activation.scope)? else {
            return Ok(false);
        };
        activation.tasks.insert(0, Task::Run(body));
        process.stack.push(activation);
        process.failure = Some(exception.clone());
        Ok(true)
    }
}

impl<'m> Process<'m> {
    pub fn top(&mut self) -> &mut Activation<'m> {
        self.stack.last_mut().expect("a process that has ended gets no turn")
    }
}
