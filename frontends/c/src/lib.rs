//! The C front end.
//!
//! Preprocessed text is parsed, and the functions that can be reached are lowered to a
//! [`Program`] of jumps and bit-vector terms. [`unwind`] turns that into formulas that are exact
//! up to a bound, and [`replay`] runs a counterexample on the program.

mod addresses;
mod floats;
mod lower;
mod place;
mod program;
mod replay;
mod syntax;
mod types;
mod unwind;
mod words;

pub use lower::{Options, Source, lower};
pub use place::{Error, Location};
pub use program::{Checks, Fault, Program};
pub use replay::{Choices, Failure, TraceStep, replay};
pub use types::DataModel;
pub use unwind::{Unwound, unwind};
