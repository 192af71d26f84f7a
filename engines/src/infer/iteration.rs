//! The safe/unsafe iteration: both sides narrow the inputs that neither has decided.

use std::time::Duration;

use pihorn_clauses::{Stop, Term, processor_time};
use pihorn_smt::Smt;

use super::findings::Known;
use super::inputs::Inputs;
use super::side::{Round, Side};
use super::{Message, Options, Problem};
use crate::portfolio::{Engine, Link};

/// The rounds after which the iteration gives up, unless it is asked for an exact result. By then
/// it is unrolling a loop one step a round.
const MAX_ROUNDS: u32 = 12;
/// Once a result is optimal or exact, the rounds and the least time that go to making it both.
const FINISHING_ROUNDS: u32 = 1;
const FINISHING_EFFORT: Duration = Duration::from_millis(50);

pub struct Iteration<'a> {
    smt: &'a Smt<'a>,
    problem: &'a Problem,
    options: &'a Options,
    sides: Option<Sides>,
    rounds: u32,
    finishing_rounds: u32,
}

struct Sides {
    initial: Term,
    failing: Side,
    exiting: Option<Side>,
    /// Where a derivation may use several inputs, only this side shows that one alone fails.
    failing_alone: Option<Side>,
}

impl<'a> Iteration<'a> {
    pub fn new(smt: &'a Smt<'a>, problem: &'a Problem, options: &'a Options) -> Iteration<'a> {
        Iteration { smt, problem, options, sides: None, rounds: 0, finishing_rounds: 0 }
    }
}

impl Engine<Message> for Iteration<'_> {
    fn run(&mut self, link: &mut dyn Link<Message>) -> Result<(), Stop> {
        let (smt, options) = (self.smt, self.options);
        let started = processor_time();
        let sides = match &mut self.sides {
            Some(sides) => sides,
            empty => empty
                .insert(Sides::new(self.problem, &mut Round { smt, options, number: 0, link })?),
        };
        let max_rounds =
            options.max_rounds.unwrap_or(if options.exact { u32::MAX } else { MAX_ROUNDS });
        loop {
            let known = sides.known();
            link.send(known.message(smt.terms(), self.rounds));
            let (optimal, exact) =
                (sides.exiting.is_some() && known.is_optimal(smt)?, known.is_exact(smt)?);
            let finishing = exact || (optimal && !options.exact);
            if self.rounds >= max_rounds || (finishing && self.finishing_rounds == FINISHING_ROUNDS)
            {
                break;
            }
            let focus = if optimal || exact || sides.cannot_be_optimal(smt)? {
                known.initial
            } else {
                known.undecided(smt.terms())
            };
            if !sides.has_open_inputs(smt, focus)? {
                break;
            }
            let mut round = Round { smt, options, number: self.rounds + 1, link };
            if finishing {
                smt.attempt(FINISHING_EFFORT.max(processor_time() - started), || {
                    sides.refine(focus, &mut round)
                })?;
                self.finishing_rounds += 1;
            } else {
                sides.refine(focus, &mut round)?;
            }
            self.rounds += 1;
            link.send(Message::Progress(format!(
                "round {} ended after {:.1?}",
                self.rounds,
                processor_time() - started
            )));
        }
        link.send(Message::Done);
        Ok(())
    }
}

impl Sides {
    fn new(problem: &Problem, round: &mut Round) -> Result<Sides, Stop> {
        let (inputs, failure) = (Inputs::new(round.smt, problem)?, problem.program.goal);
        Ok(Sides {
            initial: inputs.initial,
            failing: Side::new("false", inputs.reversed(failure), round)?,
            exiting: problem
                .exit
                .map(|exit| Side::new("safe", inputs.reversed(exit), round))
                .transpose()?,
            failing_alone: (!inputs.are_used_once())
                .then(|| Side::new("false-alone", inputs.threaded(failure), round))
                .transpose()?,
        })
    }

    fn known(&self) -> Known {
        Known {
            initial: self.initial,
            never_fails: self.failing.never,
            never_exits: self.exiting.as_ref().map_or(Term::TRUE, |side| side.never),
            can_fail: self.failing_alone.as_ref().unwrap_or(&self.failing).reached,
        }
    }

    fn cannot_be_optimal(&self, smt: &Smt) -> Result<bool, Stop> {
        let Some(exiting) = &self.exiting else { return Ok(true) };
        smt.may_be_sat(smt.terms().and([self.initial, self.failing.reached, exiting.reached]))
    }

    fn has_open_inputs(&self, smt: &Smt, focus: Term) -> Result<bool, Stop> {
        let sides = [Some(&self.failing), self.exiting.as_ref(), self.failing_alone.as_ref()];
        smt.may_be_sat(
            smt.terms().or(sides.into_iter().flatten().map(|side| side.open(smt, focus))),
        )
    }

    fn refine(&mut self, focus: Term, round: &mut Round) -> Result<(), Stop> {
        let terms = round.smt.terms();
        self.failing.refine(focus, round)?;
        if let Some(side) = &mut self.failing_alone {
            side.refine(terms.and([focus, terms.not(self.failing.never)]), round)?;
        }
        round.link.send(self.known().message(terms, round.number));
        self.exiting.as_mut().map_or(Ok(()), |side| side.refine(focus, round))
    }
}
