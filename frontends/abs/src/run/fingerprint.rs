//! A name for the state of a machine that does not depend on how its objects, futures and cogs are
//! numbered, nor on those that nothing refers to, nor on variables outside the cone of influence.

use std::hash::{DefaultHasher, Hash, Hasher};

use pihorn_clauses::Id;
use rustc_hash::FxHashMap;

use super::effect::Destination;
use super::influence::{Cone, Variable};
use super::machine::{Fault, Machine, Process};
use super::statement::Task;
use super::value::{FutureId, Value};
use crate::model::{FieldId, LocalId};

/// A state that takes more bytes has no fingerprint. Sharing can make a small value huge.
const MAX_BYTES: usize = 1 << 20;

/// Collects what is hashed.
#[derive(Default)]
struct Bytes(Vec<u8>);

impl Hasher for Bytes {
    fn finish(&self) -> u64 {
        self.digest(0)
    }

    fn write(&mut self, bytes: &[u8]) {
        self.0.extend(bytes);
    }
}

impl Bytes {
    fn digest(&self, salt: u8) -> u64 {
        let mut hasher = DefaultHasher::new();
        (salt, &self.0).hash(&mut hasher);
        hasher.finish()
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Kind {
    Object,
    Future,
    Cog,
}

struct Writer<'w, 'm> {
    machine: &'w Machine<'m>,
    cone: &'w Cone,
    bytes: Bytes,
    /// The references in the order of their first mention.
    numbers: FxHashMap<(Kind, usize), usize>,
    open: Vec<&'w Value>,
}

impl<'w, 'm> Writer<'w, 'm> {
    fn put(&mut self, item: impl Hash) {
        item.hash(&mut self.bytes);
    }

    /// Says whether this is its first mention.
    fn mention(&mut self, kind: Kind, id: impl Id) -> bool {
        let next = self.numbers.len();
        let number = *self.numbers.entry((kind, id.index())).or_insert(next);
        self.put(number as u32);
        number == next
    }

    fn future(&mut self, id: FutureId) {
        if self.mention(Kind::Future, id) {
            let result = &self.machine.futures[id].result;
            self.put(result.as_ref().map(Result::is_ok));
            self.open.extend(result.iter().map(|(Ok(value) | Err(value))| value));
        }
    }

    fn shallow(&mut self, value: &Value) {
        let machine = self.machine;
        match value {
            Value::Null => self.put(0u8),
            Value::Bool(truth) => self.put((1u8, truth)),
            Value::Number(number) => self.put((2u8, number.numer(), number.denom())),
            Value::String(text) => self.put((3u8, text)),
            Value::Data(node) => self.put((4u8, node.constructor)),
            &Value::Future(id) => {
                self.put(5u8);
                self.future(id);
            }
            &Value::Object(id) => {
                self.put(6u8);
                if self.mention(Kind::Object, id) {
                    let object = &machine.objects[id];
                    self.put(object.class);
                    self.mention(Kind::Cog, object.cog);
                    let field = |at| Variable::Field(object.class, FieldId::new(at));
                    self.variables(&object.fields, field);
                    self.open.push(&machine.components[object.cog]);
                }
            }
        }
    }

    /// Queues those of `values` that matter, where `variable` names the one at each position.
    fn variables(&mut self, values: &'w [Value], variable: impl Fn(usize) -> Variable) {
        let within = values.iter().enumerate().filter(|(at, _)| self.cone.has(variable(*at)));
        self.open.extend(within.map(|(_, value)| value));
    }

    fn flush(&mut self) {
        while let Some(value) = self.open.pop().filter(|_| self.bytes.0.len() <= MAX_BYTES) {
            self.shallow(value);
            if let Value::Data(node) = value {
                self.open.extend(&node.arguments);
            }
        }
    }

    fn destination(&mut self, destination: Destination) {
        self.put(std::mem::discriminant(&destination));
        if let Destination::Variable(target) = destination {
            self.put(target);
        }
    }

    fn task(&mut self, task: &'w Task<'m>) {
        self.put(std::mem::discriminant(task));
        match task {
            Task::Raise(Fault::Raised(exception), _) => self.open.push(exception),
            Task::Start | Task::Raise(..) => {}
            Task::Run(code) => self.put(std::ptr::from_ref(*code)),
            Task::Iterate(code, rest, position) => {
                self.put((std::ptr::from_ref(*code), position));
                self.open.push(rest);
            }
            Task::Await(guards, window) => {
                let clock = &self.machine.clock;
                let wake =
                    window.as_ref().map(|window| &window.earliest).filter(|wake| *wake > clock);
                self.put((std::ptr::from_ref(*guards), wake));
            }
            Task::Get(future, destination) => {
                self.future(*future);
                self.destination(*destination);
            }
            Task::Receive(destination) => self.destination(*destination),
            Task::Guarded(handlers, finally) => {
                self.put((std::ptr::from_ref(*handlers), std::ptr::from_ref(*finally)));
            }
        }
    }

    fn process(&mut self, process: &'w Process<'m>) {
        let holds_cog = self.machine.holders[process.cog] == Some(process.future);
        self.put((holds_cog, &process.due, process.stack.len()));
        self.mention(Kind::Cog, process.cog);
        self.future(process.future);
        for activation in &process.stack {
            self.put((activation.routine, activation.tasks.len()));
            self.shallow(&activation.scope.this.map_or(Value::Null, Value::Object));
            activation.tasks.iter().for_each(|task| self.task(task));
            let local = |at| Variable::Local(activation.routine, LocalId::new(at));
            self.variables(&activation.scope.locals, local);
            self.open.push(&activation.scope.result);
        }
        self.flush();
    }
}

impl<'m> Machine<'m> {
    fn written<'w>(
        &'w self,
        cone: &'w Cone,
        processes: impl IntoIterator<Item = &'w Process<'m>>,
    ) -> Bytes {
        let (bytes, numbers, open) = Default::default();
        let mut writer = Writer { machine: self, cone, bytes, numbers, open };
        writer.put(&self.clock);
        processes.into_iter().for_each(|process| writer.process(process));
        writer.bytes
    }

    /// The fingerprint of a machine between two turns, and the work that it took.
    pub fn fingerprint(&self, cone: &Cone) -> Option<([u64; 2], usize)> {
        let mut processes: Vec<_> = self.waiting.iter().collect();
        processes.sort_by_cached_key(|&process| self.written(cone, [process]).finish());
        let bytes = self.written(cone, processes);
        let work = bytes.0.len() * self.waiting.len() / 64;
        (bytes.0.len() <= MAX_BYTES).then(|| ([bytes.digest(0), bytes.digest(1)], work))
    }
}
