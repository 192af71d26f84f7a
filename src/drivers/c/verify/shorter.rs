//! A short failing run in place of a long one.
//!
//! Threads that loop under a random schedule can wander for a thousand steps before they meet a
//! failure that twenty would reach.

use std::ops::ControlFlow;
use std::time::Duration;

use pihorn_c::Failure;
use pihorn_engines::solve::Message;

use super::{BOUNDED, Finding, Outcome, Search, brief};
use crate::schedule::Scheduler;

/// The most steps of a run that is reported as it is found.
const READABLE: usize = 100;

impl Search<'_> {
    /// If another engine has found a long run, gives bounded search `effort` to find a shorter one.
    pub(super) fn shorten_failure(&mut self, scheduler: &mut impl Scheduler, effort: Duration) {
        let Outcome::Unsafe(failure) = &self.result.outcome else { return };
        let length = failure.trace.len();
        if length <= READABLE || self.result.engine == Some(BOUNDED) {
            return;
        }
        let is_shorter = |own: &Failure| own.trace.len() < length;
        let entrants = self.bounded().into_iter().map(|own| brief(own, effort)).collect();
        scheduler.run(self.subject.terms, entrants, &mut |name, message| {
            if matches!(message, Message::Answer(Finding::Fails(own)) if is_shorter(own)) {
                self.absorb(name, message);
            }
            ControlFlow::Continue(())
        });
    }
}

#[cfg(test)]
mod tests {
    use pihorn_c::{Bound, Fault, Options, Source, Tester, replay};
    use pihorn_clauses::Budget;

    use super::super::{CProgram, Strategy};
    use super::*;
    use crate::Limits;
    use crate::schedule::Turns;

    /// The lengths of a long random run that fails, and of the run that is reported for it.
    fn lengths(main: &str, bound: Option<Bound>) -> (usize, usize) {
        let text = format!(
            "int pthread_create(unsigned long *, void *, void *(*)(void *), void *), x, y;
             void reach_error(void);
             void *run(void *argument) {{ for (;;) x = !x; }}
             int main(void) {{ unsigned long t; pthread_create(&t, 0, run, 0); {main} }}"
        );
        let options =
            Options { checks: [Fault::ErrorCall].into_iter().collect(), ..Options::default() };
        let source = Source { name: "p.i".into(), text, original: None };
        let subject = CProgram::read(&[source], &options).unwrap();
        let strategy = Strategy { bound, ..Strategy::default() };
        let (CProgram { terms, program }, budget) = (&subject, Budget::unlimited());
        let mut tester = Tester::new(terms, program);
        let long = (0..1000)
            .filter_map(|_| replay(terms, program, &tester.next_run(&budget)?, &budget))
            .find(|own| own.trace.len() > READABLE)
            .unwrap();
        let (before, mut search) = (long.trace.len(), Search::new(subject.subject(), &strategy));
        search.absorb("testing", &Message::Answer(Finding::Fails(long)));
        search.shorten_failure(&mut Turns::new(&Limits::default()), Duration::from_secs(600));
        let Outcome::Unsafe(failure) = search.result.outcome else { panic!("the failure is lost") };
        (before, failure.trace.len())
    }

    #[test]
    fn a_run_that_wanders_gives_way_to_a_short_one() {
        let (before, after) = lengths("for (;;) if (x) reach_error();", None);
        assert!(after < 30, "{before} steps became {after}");
    }

    #[test]
    fn a_failure_that_needs_a_long_run_stays_a_failure() {
        let main = format!("{} reach_error();", "y++; ".repeat(READABLE + 1));
        let (before, after) = lengths(&main, None);
        assert!(READABLE < after && after <= before, "{before} steps became {after}");
    }

    #[test]
    fn safety_within_a_bound_does_not_replace_a_failure_past_it() {
        let bound = Bound { passes: 2, is_strict: true, ..Bound::default() };
        let (before, after) = lengths("while (y < 60) y++; reach_error();", Some(bound));
        assert_eq!(after, before);
    }
}
