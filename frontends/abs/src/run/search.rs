//! Runs from the main block that end in an exception: random ones, and all of them.
//!
//! A turn of a process lasts until it ends, suspends or blocks. Cogs share nothing but calls and
//! futures, which only ever enable, so the orders of turns cover all runs. A turn that commutes with
//! all others is taken alone unless it closes a cycle (ample sets: Peled, CAV 1993).
//!
//! The shutdown of a deployment component is the exception: it makes later calls errors. In a model
//! that has one, each call ends a turn, and no order is left out.

use std::time::Duration;

use pihorn_clauses::Budget;
use rustc_hash::FxHashSet;

use super::influence::Cone;
use super::machine::{Machine, Process};
use super::sharing::{Accesses, Writers};
use super::statement::Task;
use super::{Options, Outcome};
use crate::analysis::Alarms;
use crate::findings::Failure;
use crate::lower::Unit;
use crate::meaning::walk;
use crate::model::{Action, Guard, Model};

/// The steps of the shortest random run. Every second run is longer, every fourth longer again.
const SHORTEST_RUN: u64 = 5_000;
/// The most random runs, for each million steps of a search.
const RUNS_PER_MILLION: u64 = 200;
/// The most steps in one turn, and the most turns in a run, before exploration gives up.
const MAX_TURN: u64 = 1_000_000;
const MAX_DEPTH: usize = 2_000;
/// The most ways in which the values of `random` can fall in one turn.
const MAX_VARIANTS: usize = 1_000;

/// What a search has found.
#[derive(Clone, Debug, Default)]
pub struct Found {
    /// For some units, a run in which an exception leaves them.
    pub failures: Vec<(Unit, Failure)>,
    /// Whether all runs were followed, and none has such an exception.
    pub is_proof: bool,
}

/// The values that `random` is to give in one turn, each with how many there are to choose from.
#[derive(Clone, Default)]
pub struct Draws {
    choices: Vec<(u64, u64)>,
    used: usize,
}

impl Draws {
    pub fn next(&mut self, limit: u64) -> u64 {
        self.choices.extend((self.used == self.choices.len()).then_some((0, limit)));
        self.used += 1;
        self.choices[self.used - 1].0
    }

    /// The next way for them to fall, after a turn with these.
    fn successor(mut self) -> Option<Draws> {
        while let Some((choice, limit)) = self.choices.pop() {
            if choice + 1 < limit {
                self.choices.push((choice + 1, limit));
                return Some(Draws { used: 0, ..self });
            }
        }
        None
    }
}

/// A turn of the process at this position, or else a move of the clock.
type Turn = Option<(usize, Draws)>;

/// Why an exploration ends early.
enum Stop {
    Crash(Vec<Turn>),
    Incomplete,
}

/// Searches for about `steps` steps in each way. `inputs` are values for `random` to prefer, and
/// `alarms` are the exceptions that can occur at all, if those are known.
pub fn search(
    model: &Model,
    alarms: Option<&Alarms>,
    inputs: &[u64],
    steps: u64,
    budget: &Budget,
) -> Found {
    let cone = Cone::new(model, alarms);
    let mut found = Found { failures: Vec::new(), is_proof: !model.mains.is_empty() };
    for main in 0..model.mains.len() {
        let mut explorer = Explorer::new(
            model,
            &cone,
            main,
            steps,
            budget.at_most(budget.left().map_or(Duration::MAX, |left| left / 4 * 3)),
        );
        let explored = explorer.explore();
        found.is_proof &=
            explored.is_ok() && !model.methods.ids().any(|id| model.is_http_callable(id));
        // A scheduler of the model's own may never choose the order that was found.
        if !model.schedulers.is_empty() || explored.is_ok() {
            continue;
        }
        if let Err(Stop::Crash(turns)) = explored {
            found.add(explorer.replay(turns));
        }
        sample(model, main, inputs, (steps, budget), &mut found);
    }
    found
}

impl Found {
    fn add(&mut self, failure: Option<(Unit, Failure)>) {
        let is_new =
            |(unit, _): &(Unit, Failure)| self.failures.iter().all(|(known, _)| known != unit);
        self.failures.extend(failure.filter(is_new));
    }
}

fn sample(
    model: &Model,
    main: usize,
    inputs: &[u64],
    (mut steps, budget): (u64, &Budget),
    found: &mut Found,
) {
    for seed in 1..=steps * RUNS_PER_MILLION / 1_000_000 {
        let length = steps.min(SHORTEST_RUN << (3 * seed.trailing_zeros() / 2));
        let start = |steps| {
            let mut machine =
                Machine::new(model, Options { main, seed, steps, ..Options::default() });
            (machine.inputs, machine.budget) = (Some(inputs.into()), Some(budget));
            machine
        };
        let mut machine = start(length);
        machine.run();
        if machine
            .culprit()
            .is_some_and(|unit| found.failures.iter().all(|(known, _)| *known != unit))
        {
            let mut again = start(u64::MAX).recording();
            again.run();
            found.add(again.failure());
        }
        steps -= length - machine.steps_left;
        if steps == 0 || !budget.remains() {
            break;
        }
    }
}

struct Explorer<'m> {
    first: Machine<'m>,
    cone: &'m Cone,
    budget: Budget,
    steps: u64,
    /// Whether a process ever waits for the clock.
    is_timed: bool,
    writers: Writers,
    seen: FxHashSet<[u64; 2]>,
    /// For each state but the first, the one before it and the turn between them.
    history: Vec<(Option<usize>, Turn)>,
}

impl<'m> Explorer<'m> {
    fn new(model: &'m Model, cone: &'m Cone, main: usize, steps: u64, budget: Budget) -> Self {
        let mut first = Machine::new(model, Options { main, ..Options::default() });
        first.begin();
        let is_timed = walk::all_statements(model).any(|statement| match &statement.action {
            Action::Await(guards) => guards.iter().any(|guard| matches!(guard, Guard::Duration(_))),
            action => matches!(action, Action::Duration(_)),
        });
        Explorer {
            first,
            cone,
            budget,
            steps,
            is_timed,
            writers: Writers::default(),
            seen: FxHashSet::default(),
            history: Vec::new(),
        }
    }

    fn explore(&mut self) -> Result<(), Stop> {
        let mut open = vec![(self.first.clone(), None, 0)];
        while let Some((machine, before, depth)) = open.pop() {
            if depth > MAX_DEPTH {
                return Err(Stop::Incomplete);
            }
            for (next, turn) in self.successors(&machine, before)? {
                if self.seen.insert(next.1) {
                    open.push((next.0, Some(self.history.len()), depth + 1));
                    self.history.push((before, turn));
                }
            }
        }
        Ok(())
    }

    fn spend(&mut self, steps: u64) -> Result<(), Stop> {
        self.steps = self
            .steps
            .checked_sub(steps)
            .filter(|_| self.budget.remains())
            .ok_or(Stop::Incomplete)?;
        Ok(())
    }

    fn named(&mut self, machine: Machine<'m>) -> Result<Named<'m>, Stop> {
        let (fingerprint, work) = machine.fingerprint(self.cone).ok_or(Stop::Incomplete)?;
        self.spend(work as u64).map(|()| (machine, fingerprint))
    }

    fn successors(
        &mut self,
        machine: &Machine<'m>,
        state: Option<usize>,
    ) -> Result<Vec<(Named<'m>, Turn)>, Stop> {
        let mut all = Vec::new();
        for (at, process) in machine.waiting.iter().enumerate() {
            let holder = machine.holders[process.cog];
            if holder.is_some_and(|holder| holder != process.future) || machine.is_blocked(process)
            {
                continue;
            }
            let variants = self.variants(machine, at, state)?;
            // Nothing else can run on the cog of a holder. Another turn commutes if it shares no
            // field, leaves the cog free, and cannot be put off until a later time.
            let commutes = |(next, _): &(Machine, Turn)| {
                let is_private = |accesses| self.writers.spare(machine, at, accesses, self.cone);
                holder.is_some()
                    || (!self.is_timed
                        && next.holders[process.cog].is_none()
                        && next.accesses.as_ref().is_some_and(is_private))
            };
            if variants.is_empty() || machine.has_shutdown || !variants.iter().all(commutes) {
                all.extend(variants);
                continue;
            }
            let named = variants.into_iter().map(|(next, turn)| Ok((self.named(next)?, turn)));
            let named: Vec<_> = named.collect::<Result<_, _>>()?;
            if named.iter().all(|((_, fingerprint), _)| !self.seen.contains(fingerprint)) {
                return Ok(named);
            }
            all.extend(named.into_iter().map(|((next, _), turn)| (next, turn)));
        }
        if all.is_empty() {
            let mut later = machine.clone();
            all.extend(later.advance_clock().then_some((later, None)));
        }
        all.into_iter().map(|(next, turn)| Ok((self.named(next)?, turn))).collect()
    }

    /// The ways in which the turn of the process `at` can go.
    fn variants(
        &mut self,
        machine: &Machine<'m>,
        at: usize,
        state: Option<usize>,
    ) -> Result<Vec<(Machine<'m>, Turn)>, Stop> {
        let (mut variants, mut draws) = (Vec::new(), Some(Draws::default()));
        while let Some(taken) = draws {
            let mut next = machine.clone();
            next.steps_left = MAX_TURN.min(self.steps);
            let (allowed, moved) = (next.steps_left, next.whole_turn(at, taken.clone()));
            self.spend(
                allowed - next.steps_left + (next.waiting.len() + next.futures.len()) as u64,
            )?;
            let turn = Some((at, taken));
            match moved {
                Err(_) if next.culprit().is_some() => {
                    let earlier = std::iter::successors(state, |&state| self.history[state].0);
                    let mut turns: Vec<_> =
                        earlier.map(|state| self.history[state].1.clone()).collect();
                    turns.reverse();
                    turns.push(turn);
                    return Err(Stop::Crash(turns));
                }
                Ok(true)
                    if !next.is_partial && !next.is_inexact && variants.len() < MAX_VARIANTS => {}
                Ok(false)
                    if next.draws == machine.draws && !next.is_partial && !next.is_inexact =>
                {
                    break;
                }
                _ => return Err(Stop::Incomplete),
            }
            draws = next.script.take().and_then(Draws::successor);
            variants.push((next, turn));
        }
        Ok(variants)
    }

    fn replay(&self, turns: Vec<Turn>) -> Option<(Unit, Failure)> {
        let mut machine = self.first.clone().recording();
        machine.steps_left = u64::MAX;
        for turn in turns {
            match turn {
                Some((at, draws)) => _ = machine.whole_turn(at, draws),
                None => _ = machine.advance_clock(),
            }
        }
        machine.failure()
    }
}

/// A machine with its fingerprint.
type Named<'m> = (Machine<'m>, [u64; 2]);

impl<'m> Machine<'m> {
    /// Whether `process` plainly waits for a future.
    fn is_blocked(&self, process: &Process) -> bool {
        let next = process.stack.last().and_then(|top| top.tasks.last());
        matches!(next, Some(Task::Get(future, _)) if self.futures[*future].result.is_none())
    }

    /// Runs the process `at` for as long as it has its cog and need not wait. Says whether it moved.
    fn whole_turn(&mut self, at: usize, draws: Draws) -> Result<bool, Outcome> {
        (self.script, self.accesses) = (Some(draws), Some(Accesses::default()));
        let mut process = self.waiting.remove(at);
        self.running = self.futures[process.future].routine;
        let (mut has_moved, futures) = (false, self.futures.len());
        while self.advance(&mut process)? {
            has_moved = true;
            let yields = self.has_shutdown && self.futures.len() > futures;
            if yields || self.holders[process.cog] != Some(process.future) {
                break;
            }
        }
        self.waiting.extend((!process.stack.is_empty()).then_some(process));
        self.history.clear();
        self.output.clear();
        Ok(has_moved)
    }
}
