//! Simplification: the passes that only shrink a program, repeated while they do.

use std::rc::Rc;

use pihorn_clauses::{Program, Stop};
use pihorn_smt::Smt;

use crate::{
    Inline, Normalise, Pass, Prune, RemoveCopies, RemoveUnconstrained, RemoveUnused, Rewritten,
    Stage,
};

/// Later rounds rarely find anything, and each costs as much as the second.
const MAX_ROUNDS: usize = 4;

/// Inlines and merges clauses, and removes dead clauses and arguments.
#[derive(Clone, Debug, Default)]
pub struct Simplify {
    /// See [`Inline::growth`].
    pub growth: usize,
    /// See [`Inline::disjunctive`].
    pub disjunctive: bool,
    /// Whether to leave out the passes that cannot carry a route back.
    pub for_routes: bool,
}

impl Simplify {
    /// Simplifies `stage`. On an error it keeps the passes that were finished.
    pub fn advance(&self, smt: &Smt, stage: &mut Stage) -> Result<(), Stop> {
        let inline =
            Inline { growth: self.growth, disjunctive: self.disjunctive, keep: Vec::new() };
        for pass in [&Prune as &dyn Pass, &Normalise, &RemoveUnused] {
            stage.apply(smt, pass)?;
        }
        for _ in 0..MAX_ROUNDS {
            stage.apply(smt, &inline)?;
            let before = weight(stage.program());
            stage.apply(smt, &Prune)?;
            stage.apply(smt, &RemoveCopies)?;
            if !self.for_routes {
                stage.apply(smt, &RemoveUnconstrained)?;
            }
            stage.apply(smt, &RemoveUnused)?;
            if weight(stage.program()) == before {
                break;
            }
        }
        Ok(())
    }
}

impl Pass for Simplify {
    fn run(&self, smt: &Smt, source: &Rc<Program>) -> Result<Rewritten, Stop> {
        let mut stage = Stage::new(Rc::clone(source));
        self.advance(smt, &mut stage)?;
        Ok(stage.into())
    }
}

fn weight(program: &Program) -> usize {
    program.clauses.iter().map(|clause| 1 + clause.args().count()).sum()
}
