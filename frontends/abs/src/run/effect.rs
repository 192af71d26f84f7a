//! Creations, method calls and `get`.

use std::rc::Rc;

use super::evaluate::Scope;
use super::machine::{Activation, CogId, Fault, Machine, Object, Process, Result};
use super::statement::Task;
use super::value::{FutureId, Value};
use super::{Duty, Event};
use crate::model::{Call, ClassId, Effect, Expression, Form, MethodId, Place, Routine, Target};

/// Where the value of an effect goes.
#[derive(Clone, Copy)]
pub enum Destination {
    Variable(Target),
    Result,
    Nowhere,
}

impl<'m> Machine<'m> {
    pub fn effect(
        &mut self,
        process: &mut Process<'m>,
        effect: &'m Effect,
        destination: Destination,
        place: Place,
    ) -> Result<()> {
        let own_cog = process.cog;
        let Activation { scope, tasks, .. } = process.top();
        match effect {
            Effect::Pure(expression) => {
                let value = self.value(expression, scope)?;
                self.deliver(scope, destination, value);
            }
            Effect::New { class, arguments, is_local } => {
                let arguments = self.values(arguments, scope)?;
                let component = self.directives.component.take().unwrap_or(self.component.clone());
                let cog = if *is_local { own_cog } else { self.new_cog(component) };
                self.need_running(cog, place)?;
                let (object, init) = self.create(*class, cog, arguments)?;
                if *is_local {
                    tasks.push(Task::Receive(destination));
                    process.stack.push(init);
                } else {
                    self.holders[cog] = Some(self.spawn(cog, init));
                    self.deliver(scope, destination, object);
                }
            }
            Effect::Send(call) => {
                let (cog, callee) = self.callee(call, scope)?;
                let future = self.spawn(cog, callee);
                self.deliver(scope, destination, Value::Future(future));
            }
            Effect::AwaitCall(call) => {
                let (cog, callee) = self.callee(call, scope)?;
                let future = self.spawn(cog, callee);
                self.release(process, Task::Get(future, destination))?;
            }
            Effect::Call(call) => match self.callee(call, scope)? {
                (cog, callee) if cog != own_cog => {
                    tasks.push(Task::Get(self.spawn(cog, callee), destination))
                }
                (_, callee) if self.is_dead(&callee) => {
                    return Err(self.raise("ObjectDeadException"));
                }
                _ if self.directives.due.is_some() => {
                    return Err(Fault::Unsupported(
                        "a deadline for a call within the cog".into(),
                        place,
                    ));
                }
                (_, callee) => {
                    tasks.push(Task::Receive(destination));
                    let is_self_call = matches!(call.receiver.form, Form::This);
                    process.stack.push(Activation { is_self_call, ..callee });
                }
            },
            Effect::Get { future, resolves } => {
                let future = self.future(future, scope)?;
                self.check_source(future, resolves, place)?;
                tasks.push(Task::Get(future, destination));
            }
        }
        Ok(())
    }

    pub fn future(&mut self, expression: &Expression, scope: &mut Scope) -> Result<FutureId> {
        match self.value(expression, scope)? {
            Value::Future(future) => Ok(future),
            _ => {
                self.has_met_null_future = true;
                Err(self.raise("NullPointerException"))
            }
        }
    }

    fn check_source(
        &mut self,
        future: FutureId,
        resolves: &Option<(Vec<MethodId>, Place)>,
        place: Place,
    ) -> Result<()> {
        let Routine::Method(source) = self.futures[future].routine else { return Ok(()) };
        self.history.push(Event::Gets(place, source));
        let is_source = |listed: &MethodId| {
            *listed == source || self.model.methods[source].implements.contains(listed)
        };
        match resolves {
            Some((listed, annotation))
                if self.options.checks_annotations && !listed.iter().any(is_source) =>
            {
                Err(Fault::Violated(Duty::Resolves, *annotation))
            }
            _ => Ok(()),
        }
    }

    /// A new object, and the activation that initialises it.
    pub fn create(
        &mut self,
        id: ClassId,
        cog: CogId,
        mut fields: Vec<Value>,
    ) -> Result<(Value, Activation<'m>)> {
        let class = &self.model.classes[id];
        fields.resize(class.fields.len(), Value::Null);
        let object =
            self.objects.push(Object { class: id, cog, fields: Rc::new(fields), is_dead: false });
        let init = self.activation(Routine::Init(id), Some(object), Vec::new());
        self.check(Duty::Creation, &class.requires, &init.scope)?;
        Ok((Value::Object(object), init))
    }

    /// The activation that a call asks for, and the cog on which it runs.
    fn callee(&mut self, call: &Call, scope: &mut Scope) -> Result<(CogId, Activation<'m>)> {
        let receiver = self.value(&call.receiver, scope)?;
        let arguments = self.values(&call.arguments, scope)?;
        let Value::Object(object) = receiver else {
            return Err(self.raise("NullPointerException"));
        };
        let Object { class, cog, .. } = self.objects[object];
        self.need_running(cog, call.receiver.place)?;
        let method = self.model.dispatch(class, call.method).ok_or(Fault::Undetermined)?;
        self.check_call(call.method, &arguments)?;
        Ok((cog, self.activation(Routine::Method(method), Some(object), arguments)))
    }
}
