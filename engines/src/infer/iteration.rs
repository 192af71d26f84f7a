//! The schedule of inference: rounds of transformation first, and then the other methods by turns.
//!
//! All of them narrow the inputs that are still open, and share what they know through each side's
//! evidence. Their effort grows with each cycle, so a question costs about what its cheapest method does.

use std::rc::Rc;
use std::time::Duration;

use pihorn_clauses::{Program, Stop, Term, processor_time};
use pihorn_smt::Smt;

use super::findings::Known;
use super::side::{Round, Side};
use super::{Inputs, Message, Options, Present, Problem, Proofs, closing};
use crate::check::Rejection;
use crate::portfolio::{Engine, Link};

/// The rounds of transformation that come before anything else, and the most that there are. By
/// then they are unrolling a loop one step a round.
const FIRST_ROUNDS: u32 = 2;
const MAX_ROUNDS: u32 = 12;
/// The effort for one method in the first cycle, and its growth from each cycle to the next.
const FIRST_EFFORT: Duration = Duration::from_millis(15);
const FIRST_PASSES: u32 = 5;
const GROWTH: u32 = 3;
/// The cycles after which inference gives up, unless it is asked for an exact result.
const MAX_CYCLES: u32 = 5;
/// Once a result is optimal or exact, the least time that goes to making it both.
const FINISHING_EFFORT: Duration = Duration::from_millis(50);
/// The least time between two reports. Each has to be checked first.
const REPORT_INTERVAL: Duration = Duration::from_millis(40);

/// One step of a cycle.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Method {
    Transformation,
    Saturation(Target),
    DirectedSaturation(Target),
    Totality,
    Solver(Target),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Target {
    Failure,
    Exit,
}

const CYCLE: &[Method] = &[
    Method::Saturation(Target::Failure),
    Method::Totality,
    Method::DirectedSaturation(Target::Failure),
    Method::Saturation(Target::Exit),
    Method::Transformation,
    Method::Solver(Target::Failure),
    Method::DirectedSaturation(Target::Exit),
    Method::Solver(Target::Exit),
    Method::Transformation,
];

pub struct Iteration<'a> {
    smt: &'a Smt<'a>,
    problem: &'a Problem,
    options: &'a Options,
    present: Option<Present<'a>>,
    state: Option<State<'a>>,
}

struct State<'a> {
    inputs: Inputs<'a>,
    failing: Side,
    exiting: Option<Side>,
    /// Where a derivation may use several inputs, only this side shows that one alone fails.
    failing_alone: Option<Side>,
    /// The clauses that arguments are about.
    argued: Rc<Program>,
    proofs: Proofs,
    rounds: u32,
    /// The steps of cycles that have been taken.
    steps: u32,
}

/// How far the inputs are classified, by what is known and perhaps not yet checked.
#[derive(Clone, Copy)]
struct Status {
    optimal: bool,
    exact: bool,
    may_become_optimal: bool,
}

impl<'a> Iteration<'a> {
    pub fn new(
        smt: &'a Smt<'a>,
        problem: &'a Problem,
        options: &'a Options,
        present: Option<Present<'a>>,
    ) -> Iteration<'a> {
        Iteration { smt, problem, options, present, state: None }
    }
}

impl Engine<Message> for Iteration<'_> {
    fn run(&mut self, link: &mut dyn Link<Message>) -> Result<(), Stop> {
        let Iteration { smt, problem, options, present, .. } = *self;
        let (started, round) = (processor_time(), &mut Round { smt, options, number: 0, link });
        let state = match &mut self.state {
            Some(state) => state,
            empty => empty.insert(State::new(problem, round)?),
        };
        state.report(problem, present, round)?;
        let (mut next_report, mut finishing_until) = (processor_time() + REPORT_INTERVAL, None);
        loop {
            let (status, now) = (state.status(smt)?, processor_time());
            let is_enough = status.exact || (status.optimal && !options.exact);
            let until = is_enough
                .then(|| *finishing_until.get_or_insert(now + FINISHING_EFFORT.max(now - started)));
            let Some((method, cycle)) =
                state.next(status, options).filter(|_| until.is_none_or(|until| now < until))
            else {
                break;
            };
            let effort = FIRST_EFFORT.saturating_mul(GROWTH.saturating_pow(cycle));
            if now.saturating_add(effort) >= next_report {
                smt.attempt(effort * GROWTH, || state.report(problem, present, round))?;
                next_report =
                    processor_time() + REPORT_INTERVAL.max((processor_time() - now) * GROWTH);
            }
            let began = processor_time();
            let limit = until.map_or(Duration::MAX, |until| until.saturating_sub(began));
            smt.attempt(limit, || state.step(method, (cycle, effort), status, round))?;
            round.link.send(Message::Progress(format!(
                "{method:?} took {:.1?}",
                processor_time() - began
            )));
        }
        state.report(problem, present, round)?;
        round.link.send(Message::Done);
        Ok(())
    }
}

impl<'a> State<'a> {
    fn new(problem: &'a Problem, round: &mut Round<'a, '_>) -> Result<State<'a>, Stop> {
        let inputs = Inputs::new(round.smt, problem)?;
        let reversed = Rc::new(inputs.reversed(problem.program.goal));
        let threaded = (!inputs.are_used_once()).then(|| Rc::new(inputs.failing_alone()));
        Ok(State {
            argued: Rc::clone(threaded.as_ref().unwrap_or(&reversed)),
            failing: Side::new("false", reversed, round)?,
            exiting: problem
                .exit
                .map(|exit| Side::new("safe", Rc::new(inputs.reversed(exit)), round))
                .transpose()?,
            failing_alone: threaded
                .map(|program| Side::new("false-alone", program, round))
                .transpose()?,
            inputs,
            proofs: Proofs::default(),
            rounds: 0,
            steps: 0,
        })
    }

    fn known(&self, smt: &Smt) -> Known {
        Known {
            initial: self.inputs.initial,
            never_fails: self.failing.evidence.never(smt),
            never_exits: self.exiting.as_ref().map_or(Term::TRUE, |side| side.evidence.never(smt)),
            can_fail: self.failing_alone.as_ref().unwrap_or(&self.failing).evidence.reached,
        }
    }

    fn status(&self, smt: &Smt) -> Result<Status, Stop> {
        let known = self.known(smt);
        let (mut optimal, mut may_become_optimal) = (false, false);
        if let Some(exiting) = &self.exiting {
            let both = smt.terms().and([
                known.initial,
                self.failing.evidence.reached,
                exiting.evidence.reached,
            ]);
            optimal = known.is_optimal(smt)?;
            may_become_optimal = !optimal && !smt.may_be_sat(both)?;
        }
        Ok(Status { optimal, exact: known.is_exact(smt)?, may_become_optimal })
    }

    /// The next method that can still help, and the number of its cycle.
    fn next(&mut self, status: Status, options: &Options) -> Option<(Method, u32)> {
        let max_rounds = options.max_rounds.unwrap_or(MAX_ROUNDS);
        if (status.exact && !status.may_become_optimal) || options.max_rounds == Some(self.rounds) {
            return None;
        } else if self.rounds < FIRST_ROUNDS && !status.optimal {
            return Some((Method::Transformation, 0));
        }
        loop {
            let (cycle, position) =
                (self.steps / CYCLE.len() as u32, self.steps as usize % CYCLE.len());
            if cycle == MAX_CYCLES && !options.exact {
                return None;
            }
            self.steps += 1;
            let helps = match CYCLE[position] {
                Method::Transformation => self.rounds < max_rounds,
                Method::Totality => !status.exact,
                Method::Saturation(target)
                | Method::DirectedSaturation(target)
                | Method::Solver(target) => match target {
                    Target::Failure => !status.exact,
                    Target::Exit => {
                        self.exiting.is_some()
                            && !status.optimal
                            && (status.may_become_optimal || !status.exact)
                    }
                },
            };
            if helps {
                return Some((CYCLE[position], cycle));
            }
        }
    }

    fn step(
        &mut self,
        method: Method,
        (cycle, effort): (u32, Duration),
        status: Status,
        round: &mut Round,
    ) -> Result<(), Stop> {
        let (smt, terms, known) = (round.smt, round.smt.terms(), self.known(round.smt));
        let may_fail = terms.and([known.initial, terms.not(known.never_fails)]);
        let (Method::Saturation(target)
        | Method::DirectedSaturation(target)
        | Method::Solver(target)) = method
        else {
            let focus = if status.may_become_optimal && !status.exact {
                known.undecided(terms)
            } else {
                known.initial
            };
            return match method {
                Method::Totality => {
                    smt.attempt(effort * GROWTH, || self.prove_total(smt, may_fail)).map(drop)
                }
                _ if self.rounds == 0 || round.options.max_rounds.is_some() => {
                    self.transform(focus, round)
                }
                _ => smt.attempt(effort * GROWTH, || self.transform(focus, round)).map(drop),
            };
        };
        let sides = match target {
            Target::Failure => [Some(&mut self.failing), self.failing_alone.as_mut()],
            Target::Exit => [self.exiting.as_mut(), None],
        };
        for Side { evidence, .. } in sides.into_iter().flatten() {
            let passes = FIRST_PASSES.saturating_mul(GROWTH.saturating_pow(cycle)) as usize;
            let focus = if target == Target::Failure { may_fail } else { known.initial };
            match method {
                Method::Solver(_) => drop(smt.attempt(effort * GROWTH, || {
                    closing::ask_solver(smt, evidence, focus, effort)
                })?),
                _ => closing::saturate(
                    smt,
                    evidence,
                    focus,
                    (passes, method != Method::Saturation(target)),
                    effort,
                )?,
            }
        }
        Ok(())
    }

    /// One round of the safe/unsafe iteration on the inputs in `focus`.
    fn transform(&mut self, focus: Term, round: &mut Round) -> Result<(), Stop> {
        let (smt, terms) = (round.smt, round.smt.terms());
        self.rounds += 1;
        round.number = self.rounds;
        self.failing.refine(focus, round)?;
        if let Some(side) = &mut self.failing_alone {
            side.refine(terms.and([focus, terms.not(self.failing.evidence.never(smt))]), round)?;
        }
        self.exiting.as_mut().map_or(Ok(()), |side| side.refine(focus, round))
    }

    /// A state that may fail and cannot exit is likely to fail, and what is known of a function on
    /// the way to an exit also holds on the way to a failure.
    fn prove_total(&mut self, smt: &Smt, may_fail: Term) -> Result<(), Stop> {
        let terms = smt.terms();
        let exiting = self.exiting.as_mut().filter(|_| self.failing_alone.is_none());
        let evidence = &mut self.failing_alone.as_mut().unwrap_or(&mut self.failing).evidence;
        let mut bounds = evidence.given_model(smt)?.clone();
        let mut likely = bounds.clone();
        if let Some(side) = exiting {
            let may_exit = &side.evidence.given_model(smt)?.formulas;
            for id in self.inputs.predicates() {
                bounds.formulas[id] = terms.and([bounds.formulas[id], may_exit[id]]);
                likely.formulas[id] = bounds.formulas[id];
            }
            for [_, before, _] in self.inputs.reversed_twins() {
                likely.formulas[before] =
                    terms.and([bounds.formulas[before], terms.not(may_exit[before])]);
            }
        }
        closing::prove_total(smt, evidence, &self.argued, may_fail, [&bounds, &likely])
    }

    /// Has the checker look at all that is new, and sends what it has accepted.
    fn report(
        &mut self,
        problem: &Problem,
        present: Option<Present>,
        round: &mut Round,
    ) -> Result<(), Stop> {
        let (smt, terms, proofs) = (round.smt, round.smt.terms(), &mut self.proofs);
        let context = (problem, &self.inputs);
        let mut outcomes = vec![proofs.never_fails.update(
            smt,
            context,
            problem.program.goal,
            &mut self.failing.evidence,
        )];
        if let Some((side, exit)) = self.exiting.as_mut().zip(problem.exit) {
            outcomes.push(proofs.never_exits.update(smt, context, exit, &mut side.evidence));
        }
        let evidence = &mut self.failing_alone.as_mut().unwrap_or(&mut self.failing).evidence;
        let rejections = proofs.add_arguments(smt, problem, evidence)?;
        for rejection in outcomes.into_iter().filter_map(Result::err).chain(rejections) {
            round.link.send(match rejection {
                Rejection::Undecided(stop) => {
                    Message::Progress(format!("a check did not end: {stop}"))
                }
                rejection => Message::Rejected(format!("{rejection:?}")),
            });
        }
        let known = Known {
            initial: self.inputs.initial,
            never_fails: proofs.never_fails.region,
            never_exits: if problem.exit.is_some() {
                proofs.never_exits.region
            } else {
                Term::TRUE
            },
            can_fail: proofs.can_fail,
        };
        round.link.send(known.message(terms, self.rounds, present.map(|present| present(proofs))));
        Ok(())
    }
}
