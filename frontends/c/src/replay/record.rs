//! What is kept of a run: its steps in the user's words, and what its environment did.

use std::collections::{BTreeSet, VecDeque};

use serde::{Deserialize, Serialize};

use super::evaluation::{signed, truncated};
use crate::harness::Response;
use crate::place::{Location, Place};
use crate::program::{Fault, Notation};

/// The steps that are kept from each end of a long run.
const STEPS_AT_AN_END: usize = 50_000;

/// A run that goes wrong.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    /// How.
    pub fault: Fault,
    /// Where. Lost memory has the place at which the last pointer to it goes away.
    pub location: Location,
    /// The values on the way.
    pub trace: Vec<TraceStep>,
    /// How many steps are left out of the middle of the trace.
    pub omitted: u64,
    /// Whether it also fails with other values in what no harness can set, such as memory that is
    /// not initialised.
    pub is_reproducible: bool,
    /// The two accesses of a race, or the steps at which the threads of a deadlock wait.
    pub involved: Vec<TraceStep>,
    /// The files and lines of the stores after which a fence would have changed the run.
    pub delays: BTreeSet<(String, u32)>,
    pub(crate) responses: Vec<Response>,
}

/// What a thread does in a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Event {
    /// Something gets a value.
    Write,
    /// It reads memory.
    Read,
    /// It puts a store into its buffer.
    Buffer,
    /// That store becomes visible.
    Flush,
    /// It takes a mutex.
    Lock,
    /// It gives one back.
    Unlock,
    /// It starts the thread that is the value.
    Start,
    /// It waits for the end of that thread.
    Join,
    /// It calls another function of pthreads.
    Call,
}

/// One step of a run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TraceStep {
    /// Where.
    pub location: Location,
    /// What, in the user's words.
    pub name: String,
    /// The value.
    pub value: String,
    /// Whether the run chooses the value.
    #[serde(rename = "input")]
    pub is_input: bool,
    /// In a program with threads, whose step it is. They count from 0, in the order of their starts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub thread: Option<usize>,
    /// What happens.
    pub event: Event,
}

#[derive(Clone, Copy)]
pub struct Step<'s> {
    pub place: &'s Place,
    pub thread: usize,
    pub event: Event,
    pub name: &'s str,
    /// Whether the name is that of a library's function, in which the step is made.
    pub is_in_call: bool,
    /// With its width.
    pub value: Option<(u128, u32, Notation)>,
    pub is_input: bool,
}

#[derive(Default)]
pub struct Record<'r> {
    first: Vec<Step<'r>>,
    last: VecDeque<Step<'r>>,
    omitted: u64,
    pub responses: Vec<Response>,
    pub involved: Vec<Step<'r>>,
    pub delays: Vec<&'r Place>,
}

impl<'r> Record<'r> {
    /// A store that becomes visible at once is one step.
    pub fn add(&mut self, step: Step<'r>) {
        let is_its_buffering = |own: &&mut Step| {
            step.event == Event::Flush
                && own.event == Event::Buffer
                && own.thread == step.thread
                && std::ptr::eq(own.place, step.place)
                && own.value == step.value
        };
        if let Some(last) = self.last.back_mut().or(self.first.last_mut()).filter(is_its_buffering)
        {
            return last.event = Event::Write;
        } else if self.first.len() < STEPS_AT_AN_END {
            return self.first.push(step);
        } else if self.last.len() == STEPS_AT_AN_END {
            self.last.pop_front();
            self.omitted += 1;
        }
        self.last.push_back(step);
    }

    pub fn has_input(&self, name: &str) -> bool {
        self.first.iter().chain(&self.last).any(|own| own.is_input && own.name == name)
    }

    pub fn failure(
        self,
        fault: Fault,
        place: &Place,
        has_threads: bool,
        is_reproducible: bool,
    ) -> Failure {
        let text = |(value, width, notation): (u128, u32, Notation)| match notation {
            Notation::Signed => signed(value, width).to_string(),
            Notation::Unsigned => value.to_string(),
            Notation::Float if width == 32 => format!("{:?}", f32::from_bits(value as u32)),
            Notation::Float if width == 64 => format!("{:?}", f64::from_bits(value as u64)),
            Notation::Float => format!("{:?}", crate::floats::nearest_double(value, width)),
            Notation::Null => "NULL".into(),
            Notation::Pointer => format!("{value:#x}"),
            Notation::Field { first, count, signed: true } => {
                signed(value >> first, count).to_string()
            }
            Notation::Field { first, count, .. } => truncated(value >> first, count).to_string(),
        };
        let step =
            |Step { place, thread, event, name, is_in_call, value, is_input }: Step| TraceStep {
                location: place.location(),
                name: match event {
                    Event::Read | Event::Write if is_in_call => format!("memory in {name}"),
                    _ => name.to_owned(),
                },
                value: value.map(text).unwrap_or_default(),
                is_input,
                thread: has_threads.then_some(thread),
                event,
            };
        let Record { first, last, omitted, responses, involved, delays } = self;
        let (trace, involved) = (
            first.into_iter().chain(last).map(step).collect(),
            involved.into_iter().map(step).collect(),
        );
        let delays = delays.into_iter().map(|own| (own.file.to_string(), own.line)).collect();
        Failure {
            fault,
            location: place.location(),
            trace,
            omitted,
            is_reproducible,
            involved,
            delays,
            responses,
        }
    }
}
