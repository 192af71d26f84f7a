//! The clauses specialised towards `false`, for a user who wants to see or keep them.

use pihorn_clauses::{Program, Stop};
use pihorn_smt::Smt;
use pihorn_transforms::{
    Inline, Normalise, PartialEvaluation, Prune, RemoveUnconstrained, RemoveUnused, Specialise,
    Stage,
};

use super::{Options, Problem};

/// The clauses that unfolding one predicate may add.
const UNFOLDING_GROWTH: usize = 200;

/// A program in which `false` has a derivation exactly if it has one in `problem`.
pub fn specialise(smt: &Smt, problem: &Problem, options: &Options) -> Result<Program, Stop> {
    let mut stage = Stage::new(problem.program.clone());
    stage.apply(smt, &Normalise)?;
    let predicates = problem.program.predicates.ids();
    let stays = |&predicate: &_| {
        if predicate == problem.init { options.keep_init } else { !options.unfold_goal }
    };
    stage.apply(
        smt,
        &Inline {
            growth: UNFOLDING_GROWTH,
            disjunctive: false,
            keep: predicates.filter(stays).collect(),
        },
    )?;
    if options.remove_arguments {
        stage.apply(smt, &RemoveUnused)?;
        stage.apply(smt, &RemoveUnconstrained)?;
    }
    stage.apply(smt, &PartialEvaluation::default())?;
    stage.apply(smt, &Specialise::default())?;
    stage.apply(smt, &Prune)?;
    Ok(Program::clone(stage.program()))
}
