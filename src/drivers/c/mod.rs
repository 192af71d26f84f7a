//! The questions about a C program: whether it can fail, for which arguments, and what its clauses are.

mod caveats;
mod clauses;
mod deepening;
mod exploring;
mod fences;
mod outcome;
mod precondition;
mod testing;
mod vacuity;
mod verify;

use pihorn_c::{Error, Options, Program, Source};
use pihorn_clauses::Terms;

pub use clauses::{Invariant, export};
pub use deepening::least_bound;
pub use fences::{Repair, suggest_fences};
pub use outcome::{Outcome, Proof, Reason, Verification};
pub use precondition::{Precondition, infer};
pub use verify::{Strategy, verify};

/// A C program that has been read.
pub struct CProgram {
    terms: Terms,
    program: Program,
}

/// A program, or one that is derived from it.
#[derive(Clone, Copy)]
struct Subject<'s> {
    terms: &'s Terms,
    program: &'s Program,
}

impl CProgram {
    /// Reads preprocessed translation units.
    pub fn read(sources: &[Source], options: &Options) -> Result<CProgram, Error> {
        let terms = Terms::new();
        pihorn_c::lower(&terms, sources, options).map(|program| CProgram { terms, program })
    }

    fn subject(&self) -> Subject<'_> {
        Subject { terms: &self.terms, program: &self.program }
    }

    /// What the front end made of them.
    pub fn lowered(&self) -> &Program {
        &self.program
    }
}
