//! Passes by name, from clauses to text.

use pihorn_transforms::{NamedPass, Stage};

use super::job::{self, Unfinished};
use crate::schedule::Scheduler;
use crate::{Clauses, Diagnostic, Format};

/// The clauses after `passes`, or why the work ended without them.
pub fn transform(
    clauses: &Clauses,
    passes: &[&NamedPass],
    format: Format,
    scheduler: &mut impl Scheduler,
) -> Result<Result<String, Unfinished>, Diagnostic> {
    let written = job::run(scheduler, &clauses.terms, "transformation", &|smt| {
        let mut stage = Stage::new(clauses.program.clone());
        passes.iter().try_for_each(|pass| stage.apply(smt, &*(pass.make)()))?;
        Ok(clauses.write(stage.program(), format))
    });
    match written {
        Ok(text) => text.map(Ok).map_err(|cause| clauses.refusal(&cause)),
        Err(unfinished) => Ok(Err(unfinished)),
    }
}
