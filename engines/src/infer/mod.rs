//! Precondition inference: for which initial states can `false` be derived, and `safe`?
//!
//! Engines report regions of the inputs as they prove them. [`Findings`] collects those, and
//! turns whatever has arrived into [`Preconditions`].

mod findings;
mod inputs;
mod iteration;
mod region;
mod side;
mod specialised;

use pihorn_clauses::{Portable, PredicateId, Program};
use serde::{Deserialize, Serialize};

pub use findings::{Findings, Preconditions};
pub use region::Region;
pub use specialised::specialise;

use crate::portfolio::Entrant;

/// A program whose goal is failure, and whose inputs are the arguments of `init`.
#[derive(Clone, Debug)]
pub struct Problem {
    /// The clauses.
    pub program: Program,
    /// The predicate that holds of the initial states.
    pub init: PredicateId,
    /// The predicate that holds when the program exits normally, if it has a clause.
    pub exit: Option<PredicateId>,
}

/// Choices that the engines would otherwise make themselves.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Use partial evaluation in every round.
    pub partial_evaluation: bool,
    /// Generalise every eliminated trace to an interpolant automaton.
    pub interpolant_automata: bool,
    /// Keep `init` as a predicate in the specialised clauses.
    pub keep_init: bool,
    /// Drop redundant arguments from the specialised clauses.
    pub remove_arguments: bool,
    /// Unfold calls into their callers wherever there is no recursion, within a generous limit.
    pub unfold_goal: bool,
    /// The most rounds of the iteration.
    pub max_rounds: Option<u32>,
    /// Spend the whole budget on an exact result, even once it is optimal.
    pub exact: bool,
    /// Send [`Message::Pass`] after each pass.
    pub report_passes: bool,
    /// Send [`Message::Invariants`] after each analysis.
    pub report_invariants: bool,
}

/// What an engine reports.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Message {
    /// Proved regions, for [`Findings`].
    Regions {
        /// The formulas.
        formulas: Portable,
        /// The rounds that the engine has run.
        rounds: u32,
    },
    /// No engine needs to go on.
    Done,
    /// A line about the search, for a user who asked for them.
    Progress(String),
    /// The clauses after a pass.
    Pass {
        /// The round, the goal and the pass, fit to be a file's name.
        name: String,
        /// The clauses in Prolog syntax.
        clauses: String,
    },
    /// The invariants of an analysis, in Prolog syntax.
    Invariants(String),
}

/// The engines for `problem`.
pub fn entrants<'p>(problem: &'p Problem, options: &'p Options) -> Vec<Entrant<'p, Message>> {
    vec![Entrant {
        name: "transformations",
        share: 1,
        start: Box::new(move |smt| Box::new(iteration::Iteration::new(smt, problem, options))),
    }]
}
