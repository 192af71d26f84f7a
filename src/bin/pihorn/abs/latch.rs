//! One Ctrl-C for all the searches of a verification.

use std::time::Duration;

use pihorn::Ending;
use pihorn::unstable::{Collector, Run, Scheduler, Wire};
use pihorn_clauses::{Budget, Terms};
use pihorn_engines::portfolio::Entrant;

/// A scheduler that, once one of its runs is interrupted, ends each later one at once.
pub struct Latch<S> {
    scheduler: S,
    pub is_interrupted: bool,
}

impl<S> Latch<S> {
    pub fn new(scheduler: S) -> Latch<S> {
        Latch { scheduler, is_interrupted: false }
    }
}

impl<S: Scheduler> Scheduler for Latch<S> {
    fn budget(&self) -> Budget {
        self.scheduler.budget()
    }

    fn set_budget(&mut self, budget: Budget) {
        self.scheduler.set_budget(budget);
    }

    fn run<'p, Message: Wire>(
        &mut self,
        terms: &'p Terms,
        entrants: Vec<Entrant<'p, Message>>,
        collect: &mut Collector<Message>,
    ) -> Run {
        let run = |scheduler: &mut S| scheduler.run(terms, entrants, collect);
        if self.is_interrupted {
            return Run {
                ending: Ending::Interrupted,
                ..self.scheduler.briefly(Duration::ZERO, run)
            };
        }
        let run = run(&mut self.scheduler);
        self.is_interrupted = run.ending == Ending::Interrupted;
        run
    }
}
