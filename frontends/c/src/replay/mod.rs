//! A concrete interpreter, which runs a counterexample before anyone hears of it, and tests a
//! program with random choices.
//!
//! It shares the instructions with the lowerings, and nothing else: it has bytes at addresses and
//! a store buffer for each thread, and follows one path.

mod choices;
mod concurrency;
mod evaluation;
mod leaks;
mod machine;
mod memory;
mod objects;
mod record;
mod scheduling;
mod thread;

use pihorn_clauses::{Budget, Stop, Terms};

use crate::program::{ERRNO_INPUT, Program};
use choices::Chooser;
pub use choices::{Choices, Chosen, Turn};
use evaluation::Evaluator;
pub use evaluation::word;
use machine::{End, Machine};
pub use record::{Event, Failure, TraceStep};
use scheduling::Means;

/// The instructions in the shortest random run.
const FIRST_LENGTH: u64 = 1 << 12;
/// The instructions in the longest, which takes seconds.
const MAX_LENGTH: u64 = 1 << 26;

/// The failure of the run that makes `choices`, if it has one and ends within `budget`.
pub fn replay(
    terms: &Terms,
    program: &Program,
    choices: &Choices,
    budget: &Budget,
) -> Option<Failure> {
    let mut means = Means { evaluator: &mut Evaluator::new(terms), limit: u64::MAX, budget };
    let mut machine = Machine::new(terms, program, Chooser::listed(choices));
    let End::Fault(fault) = machine.run(&mut means, None) else { return None };
    let (mut other, place, has_threads) = (
        Machine::new(terms, program, Chooser::listed(choices)),
        machine.place().clone(),
        program.threads.is_some(),
    );
    (other.is_perturbed, means.limit) = (true, 2 * machine.length);
    let is_reproducible = !has_threads
        && !program.reads_devices
        && !machine.record.has_input(ERRNO_INPUT)
        && other.run(&mut means, None) == End::Fault(fault)
        && *other.place() == place
        && machine.record.responses.iter().all(|own| {
            program.externals.get(&*own.name).is_none_or(|external| {
                !external.has_structure
                    && (!external.gives_stream || own.value.iter().all(|&byte| byte == 0))
            })
        });
    let loss = machine.lost.as_ref().and_then(|&(block, _)| {
        let mut again = Machine::new(terms, program, Chooser::listed(choices));
        again.watch = Some(leaks::Watch::new(block));
        (again.run(&mut means, None) == End::Fault(fault)).then_some(again.watch?.loss?)
    });
    Some(machine.record.failure(fault, loss.unwrap_or(&place), has_threads, is_reproducible))
}

/// Runs a program again and again with random choices.
pub struct Tester<'t> {
    terms: &'t Terms,
    program: &'t Program,
    evaluator: Evaluator<'t>,
    constants: Vec<u128>,
    runs: u64,
    /// How many runs were cut short.
    cuts: u64,
}

impl<'t> Tester<'t> {
    /// A tester whose runs are the same each time.
    pub fn new(terms: &'t Terms, program: &'t Program) -> Tester<'t> {
        Tester {
            terms,
            program,
            evaluator: Evaluator::new(terms),
            constants: choices::constants(terms, program),
            runs: 0,
            cuts: 0,
        }
    }

    /// The choices of the next run that fails.
    pub fn find(&mut self, budget: &Budget) -> Result<Choices, Stop> {
        loop {
            if let Some(choices) = self.next_run(budget) {
                return Ok(choices);
            }
            budget.check()?;
        }
    }

    /// Makes one run, and returns its choices if it fails. One that the budget cuts short is made again.
    pub fn next_run(&mut self, budget: &Budget) -> Option<Choices> {
        // Each length gets about the same time: one run in four of those cut short may be four times as long.
        let limit =
            (FIRST_LENGTH << ((self.cuts + 1).trailing_zeros().min(16) & !1)).min(MAX_LENGTH);
        let mut machine = Machine::new(
            self.terms,
            self.program,
            Chooser::random(self.runs, self.program, &self.constants),
        );
        let end = machine
            .run(&mut Means { evaluator: &mut self.evaluator, limit, budget }, Some(self.runs));
        if end != End::Cut || machine.length >= limit {
            (self.runs, self.cuts) = (self.runs + 1, self.cuts + u64::from(end == End::Cut));
        }
        matches!(end, End::Fault(_)).then(|| machine.chooser.into_choices())
    }
}
