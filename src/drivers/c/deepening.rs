//! Bounded search: unwinds a program further and further, until it fails or no run is cut short.

use std::time::Duration;

use pihorn_c::{Bound, Program, Unwound, replay, unwind};
use pihorn_clauses::events::Node;
use pihorn_clauses::{Budget, Stop, Term, Terms, Valuation};
use pihorn_engines::portfolio::{Engine, Link};
use pihorn_engines::solve::Message;
use pihorn_smt::{Circuit, Smt};

use super::CProgram;
use super::verify::Finding;
use crate::drivers::job;
use crate::schedule::Scheduler;

/// The bound rises more slowly once a step makes the program this many times longer, as recursion does.
const STEEP_GROWTH: u64 = 6;
/// How many models that do not replay are put aside at one bound.
const MOST_SPURIOUS_MODELS: usize = 8;

pub const NO_REPLAY: &str = "a run may fail, and none that was found does so when it is replayed";

/// Where the search stands.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub struct Depth {
    /// The next bound to try.
    next: u32,
    step: u32,
    /// The instructions within the last bound.
    length: u64,
    /// See [`Bound::is_optimistic`].
    is_optimistic: bool,
}

impl Depth {
    pub const FIRST: Depth = Depth { next: 2, step: 1, length: u64::MAX, is_optimistic: true };
}

pub struct Deepening<'d> {
    pub smt: &'d Smt<'d>,
    pub program: &'d Program,
    /// The user's bound, if there is one.
    pub limit: Option<&'d Bound>,
    pub depth: Depth,
}

impl Engine<Message<Finding>> for Deepening<'_> {
    fn run(&mut self, link: &mut dyn Link<Message<Finding>>) -> Result<(), Stop> {
        let (terms, budget) = (self.smt.terms(), self.smt.budget());
        loop {
            while link.receive().is_some() {}
            let passes =
                self.limit.map_or(self.depth.next, |limit| self.depth.next.min(limit.passes));
            let bound = Bound {
                passes,
                is_optimistic: self.depth.is_optimistic,
                ..self.limit.cloned().unwrap_or_default()
            };
            let unwound = unwind(terms, self.program, &bound, &budget)?;
            let mut runs = Runs::new(terms, &unwound, &bound, &budget);
            let obstacle = match search(terms, self.program, &mut runs)? {
                Some(failure @ Finding::Fails(_)) => {
                    link.send(Message::Answer(failure));
                    return Ok(());
                }
                other => other,
            };
            let is_spurious =
                matches!(&obstacle, Some(Finding::Obstacle(cause)) if cause.message == NO_REPLAY);
            if bound.is_optimistic && (is_spurious || runs.find(unwound.stray)?.is_some()) {
                self.depth.is_optimistic = false;
                continue;
            }
            let is_complete = runs.find(unwound.beyond)?.is_none();
            let Depth { step, length, .. } = self.depth;
            let step = if unwound.length / STEEP_GROWTH > length {
                step.div_ceil(2)
            } else {
                step.saturating_mul(2)
            };
            self.depth = Depth {
                next: passes.saturating_add(step),
                step,
                length: unwound.length,
                ..self.depth
            };
            link.send(Message::Answer(match obstacle {
                Some(obstacle) => obstacle,
                None if is_complete => Finding::Complete(passes),
                None => Finding::SafeUpTo(passes, self.depth),
            }));
            if is_complete || passes == self.limit.map_or(u32::MAX, |limit| limit.passes) {
                return Ok(());
            }
        }
    }
}

/// The runs within a bound.
pub struct Runs<'r> {
    pub unwound: &'r Unwound,
    circuit: Circuit<'r>,
    uses_clocks: bool,
    budget: &'r Budget,
}

impl<'r> Runs<'r> {
    fn new(terms: &'r Terms, unwound: &'r Unwound, bound: &Bound, budget: &'r Budget) -> Runs<'r> {
        Runs { unwound, circuit: Circuit::new(terms), uses_clocks: bound.uses_clocks, budget }
    }

    /// One of which `formula` holds, and the order of its events.
    pub fn find(&mut self, formula: Term) -> Result<Option<(Valuation, Vec<Node>)>, Stop> {
        let solve = if self.uses_clocks { Circuit::solve_with_clocks } else { Circuit::solve_with };
        solve(&mut self.circuit, formula, &self.unwound.events, self.budget)
    }
}

/// A failure within the bound, or else what keeps the runs within it from being called safe.
fn search(terms: &Terms, program: &Program, runs: &mut Runs) -> Result<Option<Finding>, Stop> {
    let Runs { unwound, budget, .. } = *runs;
    let (mut ways, mut obstacle) = (terms.disjuncts(unwound.failing_exactly), None);
    let mut facts = Term::TRUE;
    for attempt in 1..=MOST_SPURIOUS_MODELS {
        let Some((mut model, order)) =
            runs.find(terms.and([facts, terms.or(ways.iter().copied())]))?
        else {
            break;
        };
        if let Some(failure) =
            replay(terms, program, &unwound.choices(terms, &mut model, &order), budget)
        {
            return Ok(Some(Finding::Fails(failure)));
        }
        budget.check()?;
        let real = unwound.real_results(terms, &mut model);
        if attempt == MOST_SPURIOUS_MODELS || model.holds(terms, real) {
            ways.retain(|&way| !model.holds(terms, way));
            obstacle = Some(NO_REPLAY.into());
        }
        facts = terms.and([facts, real]);
    }
    let any: Term = terms.or(unwound.unsupported.iter().map(|(is_reached, _)| *is_reached));
    if obstacle.is_none()
        && let Some((mut model, _)) = runs.find(any)?
    {
        let reached =
            unwound.unsupported.iter().find(|(is_reached, _)| model.holds(terms, *is_reached));
        obstacle = reached.map(|(_, error)| error.clone().into());
    }
    if obstacle.is_none() && unwound.failing != unwound.failing_exactly {
        obstacle = super::caveats::blame(terms, runs)?;
    }
    Ok(obstacle.map(Finding::Obstacle))
}

/// The least bound that covers all runs, if one is found within `limit`.
pub fn least_bound(
    subject: &CProgram,
    limit: Duration,
    scheduler: &mut impl Scheduler,
) -> Option<u32> {
    scheduler.shorten(limit);
    let search = |smt: &Smt| {
        let (terms, budget) = (smt.terms(), smt.budget());
        let (mut too_low, mut enough) = (0_u32, None);
        while enough != Some(too_low + 1) {
            let passes =
                enough.map_or(too_low.saturating_mul(2).max(1), |enough| too_low.midpoint(enough));
            let bound = Bound { passes, is_strict: true, ..Bound::default() };
            let unwound = unwind(terms, &subject.program, &bound, &budget)?;
            match Runs::new(terms, &unwound, &bound, &budget).find(unwound.beyond)? {
                Some(_) => too_low = passes,
                None => enough = Some(passes),
            }
        }
        Ok(too_low + 1)
    };
    job::run(scheduler, &subject.terms, "unwinding", &search).ok()
}
