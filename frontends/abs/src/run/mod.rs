//! An interpreter of models, which shares no code with the verifier and so can judge it.
//!
//! [`run`] executes a main block under a seeded scheduler. Each `await` gives up the cog, even if
//! its guard holds. The processor does the rounding for `Float`. [`search`] looks through many
//! runs for an exception.

mod builtin;
mod contract;
mod effect;
mod evaluate;
mod fingerprint;
mod float;
mod influence;
mod machine;
mod record;
mod search;
mod sharing;
mod statement;
mod time;
mod value;

use crate::model::{MethodId, Model, Place, Routine};
pub use search::{Found, search};

/// How to run a model.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The position of the main block.
    pub main: usize,
    /// Decides the schedule and the values of `random`.
    pub seed: u64,
    /// The most work to do, at about one step for each statement and each operator.
    pub steps: u64,
    /// Whether a false annotation ends the run. One that cannot be evaluated is passed over.
    pub checks_annotations: bool,
    /// Whether an exception that leaves a process other than the main block goes into its future,
    /// and kills the object unless that recovers. Otherwise it ends the run.
    pub outlives_exceptions: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            main: 0,
            seed: 0,
            steps: 1_000_000,
            checks_annotations: false,
            outlives_exceptions: false,
        }
    }
}

/// What a run did.
#[derive(Clone, Debug)]
pub struct Run {
    /// How it ended.
    pub outcome: Outcome,
    /// What it printed.
    pub output: String,
    /// What happened, in order.
    pub history: Vec<Event>,
}

/// How a run ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Every process ended.
    Finished,
    /// Nothing caught an exception, or `die` was reached.
    Exception {
        /// The exception, as `toString` writes it.
        exception: String,
        /// The statement or the field initialiser that raised it.
        place: Place,
        /// What its process was started with.
        process: Routine,
    },
    /// An annotation was false.
    Violation {
        /// What it was checked as.
        duty: Duty,
        /// The annotation.
        annotation: Place,
        /// What its process was started with.
        process: Routine,
    },
    /// These processes are left, and none can go on.
    Deadlock(Vec<Stuck>),
    /// The steps ran out, or a number or a string grew too long for those left.
    StepLimit,
    /// Something has no meaning here.
    Unsupported {
        /// What it is.
        cause: String,
        /// Where it is, unless the main block is lacking.
        place: Option<Place>,
    },
}

/// When an annotation must hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Duty {
    /// The `Requires` of a class, at `new`.
    Creation,
    /// A `Requires` that the caller knows: an interface's at any call, and a class method's at
    /// `this.m(..)`.
    Precondition,
    /// The `Requires` of a class method that is started in another way, which no caller proves.
    Context,
    /// An `Ensures`. That of a function or an interface counts only if its `Requires` held.
    Postcondition,
    /// An `ObjInv`, after the init block and whenever a method starts, suspends or ends.
    ObjectInvariant,
    /// A `WhileInv`, before each test of the loop.
    LoopInvariant,
    /// A `Resolves`, when its `get` is reached.
    Resolves,
}

/// A process that waits for ever.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stuck {
    /// What it was started with, and then the synchronous calls that it is in.
    pub calls: Vec<Routine>,
    /// The statement at which it waits, unless it never started.
    pub place: Option<Place>,
}

/// Something that happened. Objects are numbered as they are created. What `this.m(..)` does
/// counts as its caller's doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// A routine starts on an object.
    Starts(usize, Routine),
    /// It goes on after a suspension, or after a call within its cog.
    Continues(usize, Routine),
    /// It ends without an exception.
    Completes(usize, Routine),
    /// The `get` at this place is reached with a future of this class method.
    Gets(Place, MethodId),
}

/// Runs a main block until every process has ended, or until something else ends the run.
pub fn run(model: &Model, options: Options) -> Run {
    let mut machine = machine::Machine::new(model, options);
    let outcome = match options.main < model.mains.len() {
        true => machine.run(),
        false => Outcome::Unsupported { cause: "a model without a main block".into(), place: None },
    };
    Run { outcome, output: machine.output, history: machine.history }
}
