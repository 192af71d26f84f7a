//! The answer to whether a C program can fail.

use std::fmt;

use pihorn_c::{Error, Failure, Location};
use serde::{Deserialize, Serialize};

use super::clauses::Invariant;
use crate::Ending;

/// Whether a program can fail.
#[derive(Clone, Debug)]
pub enum Outcome {
    /// No run fails.
    Safe(Proof),
    /// This run fails.
    Unsafe(Box<Failure>),
    /// No run fails within this bound.
    Bounded(u32),
    /// Nothing was shown, for this reason.
    Unknown(Reason),
}

/// Why nothing was shown.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reason {
    /// Where the program has something that is not modelled.
    pub location: Option<Location>,
    /// The cause.
    pub message: String,
}

impl From<&str> for Reason {
    fn from(message: &str) -> Reason {
        Reason { location: None, message: message.to_owned() }
    }
}

impl From<Error> for Reason {
    fn from(error: Error) -> Reason {
        Reason { location: Some(error.location), message: error.message }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match &self.location {
            Some(location) => write!(formatter, "{location}: {}", self.message),
            None => formatter.write_str(&self.message),
        }
    }
}

/// Why no run fails.
#[derive(Clone, Copy, Debug)]
pub enum Proof {
    /// None fails within this bound, and none goes past it.
    Bound(u32),
    /// The clauses have a model.
    Invariants,
    /// Locks, and the order in which threads start and end, keep all conflicting accesses apart.
    Locksets,
    /// The ranges of the values in each thread rule out every failure. No checker has seen those.
    Ranges,
    /// The program has this many states, up to the order of independent steps, and none fails.
    States(u64),
}

/// The result for a C program.
#[derive(Clone, Debug)]
pub struct Verification {
    /// The answer.
    pub outcome: Outcome,
    /// The invariants of the loops, if they were asked for and the clauses have a model.
    pub invariants: Option<Vec<Invariant>>,
    /// The engine that answered.
    pub engine: Option<&'static str>,
    /// Why the search ended.
    pub ending: Ending,
    /// What went wrong on the way.
    pub warnings: Vec<String>,
}

impl Verification {
    /// No answer, for the reason `cause`.
    pub fn unknown(cause: Reason) -> Verification {
        Verification {
            outcome: Outcome::Unknown(cause),
            invariants: None,
            engine: None,
            ending: Ending::Finished,
            warnings: Vec::new(),
        }
    }
}
