//! What is kept of a run: its steps in the user's words, and what its environment did.

use std::collections::VecDeque;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::evaluation::signed;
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
    /// Where. Lost memory has the place of its allocation.
    pub location: Location,
    /// The values on the way.
    pub trace: Vec<TraceStep>,
    /// How many steps are left out of the middle of the trace.
    pub omitted: u64,
    /// Whether it also fails with other values in what no harness can set, such as memory that is
    /// not initialised.
    pub is_reproducible: bool,
    pub(crate) responses: Vec<Response>,
}

/// Something that gets a value.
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
}

pub struct Step<'s> {
    pub place: &'s Place,
    pub shown: &'s (Rc<str>, Notation),
    pub value: u128,
    pub width: u32,
    pub is_input: bool,
}

#[derive(Default)]
pub struct Record<'r> {
    first: Vec<Step<'r>>,
    last: VecDeque<Step<'r>>,
    omitted: u64,
    pub responses: Vec<Response>,
}

impl<'r> Record<'r> {
    pub fn add(&mut self, step: Step<'r>) {
        if self.first.len() < STEPS_AT_AN_END {
            return self.first.push(step);
        } else if self.last.len() == STEPS_AT_AN_END {
            self.last.pop_front();
            self.omitted += 1;
        }
        self.last.push_back(step);
    }

    pub fn failure(self, fault: Fault, place: &Place, is_reproducible: bool) -> Failure {
        let step = |Step { place, shown: (name, notation), value, width, is_input }: Step| {
            let value = match notation {
                Notation::Signed => signed(value, width).to_string(),
                Notation::Unsigned => value.to_string(),
                Notation::Float if width == 32 => format!("{:?}", f32::from_bits(value as u32)),
                Notation::Float => format!("{:?}", f64::from_bits(value as u64)),
                Notation::Pointer => format!("{value:#x}"),
            };
            TraceStep { location: place.location(), name: name.to_string(), value, is_input }
        };
        let Record { first, last, omitted, responses } = self;
        let trace = first.into_iter().chain(last).map(step).collect();
        Failure { fault, location: place.location(), trace, omitted, is_reproducible, responses }
    }
}
