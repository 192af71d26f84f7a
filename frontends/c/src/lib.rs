//! The C front end.
//!
//! Preprocessed text is parsed, and the functions that can be reached are lowered to a
//! [`Program`] of jumps and bit-vector terms. [`unwind`] turns that into formulas that are exact
//! up to a bound, [`cyclic`] into Horn clauses that cover all runs, and [`replay`] runs
//! a counterexample on the program.

mod addresses;
mod cyclic;
pub mod explore;
mod floats;
mod guard;
mod harness;
mod libm;
mod lower;
mod place;
mod program;
mod replay;
mod syntax;
mod types;
mod unwind;
mod words;

pub use cyclic::*;
pub use harness::{Language, harness};
pub use lower::{Annotation, Compiler, Options, Outside, Source, annotations, lower};
pub use place::{Error, Location};
pub use program::{Caveat, Checks, Fault, Loop, MemoryModel, Program, Property};
pub use replay::{Choices, Event, Failure, Tester, TraceStep, replay};
pub use types::DataModel;
pub use unwind::{Bound, Unwound, unwind};
