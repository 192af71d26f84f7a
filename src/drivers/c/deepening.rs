//! Bounded search: unwinds a program further and further, until it fails or no run is cut short.

use std::time::Duration;

use pihorn_c::{Bound, Program, Unwound, replay, unwind};
use pihorn_clauses::{Budget, Stop, Term, Terms};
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

const NO_REPLAY: &str = "a run may fail, and none that was found does so when it is replayed";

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
            let (unwound, mut circuit) =
                (unwind(terms, self.program, &bound, &budget)?, Circuit::new(terms));
            let obstacle = match search(terms, self.program, &unwound, &mut circuit, &budget)? {
                Some(failure @ Finding::Fails(_)) => {
                    link.send(Message::Answer(failure));
                    return Ok(());
                }
                other => other,
            };
            let is_spurious =
                matches!(&obstacle, Some(Finding::Obstacle(cause)) if cause == NO_REPLAY);
            if bound.is_optimistic
                && (is_spurious || circuit.solve(unwound.stray, &budget)?.is_some())
            {
                self.depth.is_optimistic = false;
                continue;
            }
            let is_complete = circuit.solve(unwound.beyond, &budget)?.is_none();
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

/// A failure within the bound, or else what keeps the runs within it from being called safe.
fn search(
    terms: &Terms,
    program: &Program,
    unwound: &Unwound,
    circuit: &mut Circuit,
    budget: &Budget,
) -> Result<Option<Finding>, Stop> {
    let (mut ways, mut obstacle) = (terms.disjuncts(unwound.failing), None);
    for _ in 0..MOST_SPURIOUS_MODELS {
        let Some(mut model) = circuit.solve(terms.or(ways.iter().copied()), budget)? else { break };
        if let Some(failure) = replay(terms, program, &unwound.choices(terms, &mut model), budget) {
            return Ok(Some(Finding::Fails(failure)));
        }
        budget.check()?;
        ways.retain(|&way| !model.holds(terms, way));
        obstacle = Some(NO_REPLAY.to_owned());
    }
    let any: Term = terms.or(unwound.unsupported.iter().map(|(is_reached, _)| *is_reached));
    if obstacle.is_none()
        && let Some(mut model) = circuit.solve(any, budget)?
    {
        let reached =
            unwound.unsupported.iter().find(|(is_reached, _)| model.holds(terms, *is_reached));
        obstacle = reached.map(|(_, error)| error.to_string());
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
            match Circuit::new(terms)
                .solve(unwind(terms, &subject.program, &bound, &budget)?.beyond, &budget)?
            {
                Some(_) => too_low = passes,
                None => enough = Some(passes),
            }
        }
        Ok(too_low + 1)
    };
    job::run(scheduler, &subject.terms, "unwinding", &search).ok()
}
