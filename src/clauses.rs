//! A set of clauses that has been read, and the questions that can be asked of it.

use std::fmt;

use pihorn_clauses::{Sort, Terms, prolog};

use crate::schedule::Turns;
use crate::{Diagnostic, InferOptions, Limits, Preconditions, drivers};

/// More warnings than this would bury the result.
const MAX_WARNINGS: usize = 20;

/// What the variables of Prolog clauses range over.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Numbers {
    /// The integers, without bound.
    #[default]
    Integers,
    /// The rationals, which linear arithmetic cannot tell from the reals.
    Reals,
}

/// A set of constrained Horn clauses.
pub struct Clauses {
    pub(crate) terms: Terms,
    pub(crate) source: prolog::Source,
    /// The place of the first clause, for what is wrong with the whole.
    first_clause: Diagnostic,
    warnings: Vec<Diagnostic>,
}

impl Clauses {
    /// Reads clauses in Prolog syntax.
    pub fn from_prolog(text: &str, numbers: Numbers) -> Result<Clauses, Diagnostic> {
        let terms = Terms::new();
        let sort = match numbers {
            Numbers::Integers => Sort::Int,
            Numbers::Reals => Sort::Real,
        };
        let mut source = prolog::read(&terms, text, sort)
            .map_err(|error| Diagnostic::new(text, error.span, error.message))?;
        let mut warnings = std::mem::take(&mut source.warnings);
        if let Some(more @ 1..) = warnings.len().checked_sub(MAX_WARNINGS) {
            warnings.truncate(MAX_WARNINGS);
            warnings[MAX_WARNINGS - 1].message += &format!(" (and {more} more warnings)");
        }
        let warnings = warnings.into_iter().map(|w| Diagnostic::new(text, w.span, w.message));
        let first = source.places.first().copied().unwrap_or_default();
        let first_clause = Diagnostic::new(text, first, String::new());
        Ok(Clauses { terms, source, first_clause, warnings: warnings.collect() })
    }

    /// What in the text may not mean what its author intended.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// Classifies the inputs, which are the facts of `init`. When `limits` end the work early,
    /// the result is the best so far and still sound.
    ///
    /// # Errors
    ///
    /// If `init` has no clause.
    pub fn infer(
        &self,
        options: &InferOptions,
        limits: &Limits,
    ) -> Result<Preconditions, Diagnostic> {
        let mut turns = Turns::new(limits);
        Ok(drivers::infer::infer(self, options, &mut turns, &mut |_, _| {})?.preconditions)
    }

    /// An error about the clauses as a whole.
    pub(crate) fn refusal(&self, message: &str) -> Diagnostic {
        Diagnostic { message: message.to_owned(), ..self.first_clause.clone() }
    }
}

impl fmt::Debug for Clauses {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&prolog::write(&self.terms, &self.source.program))
    }
}
