//! One engine in a process of its own.

use std::io::{self, PipeWriter, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};

use nix::poll::PollFd;
use pihorn::unstable::{Fate, Wire};
use pihorn_clauses::{Budget, Stop, Terms};
use pihorn_engines::portfolio::{Link, Start};
use pihorn_smt::Smt;

use super::channel::{Receiver, Report, Sender};
use super::process::Process;

/// The supervisor's side of a worker.
pub struct Worker {
    pub process: Process,
    pub reports: Receiver,
    pub inbox: Sender,
}

impl Worker {
    /// Forks a worker whose engine first receives the messages in `missed`.
    pub fn start<'p, Message: Wire>(
        terms: &'p Terms,
        budget: &Budget,
        start: Start<'p, Message>,
        missed: Vec<u8>,
    ) -> io::Result<Worker> {
        let (reports, own_reports) = io::pipe()?;
        let (own_inbox, inbox) = io::pipe()?;
        let (reports, inbox) = (Receiver::new(reports, Vec::new())?, Sender::new(inbox)?);
        let mut line = Line { reports: own_reports, inbox: Receiver::new(own_inbox, missed)? };
        let process = Process::fork(move || {
            let smt = Smt::new(terms);
            smt.set_budget(budget.clone());
            // Nothing is dropped on the way out: the end of the process frees it all, and sooner.
            let fate = catch_unwind(AssertUnwindSafe(|| {
                let engine = Box::leak(start(&smt));
                loop {
                    match engine.run(&mut line) {
                        Ok(()) => break Fate::Finished,
                        Err(Stop::GaveUp(reason)) => break Fate::GaveUp(reason.into()),
                        Err(Stop::OutOfTime) if budget.remains() => {}
                        Err(Stop::OutOfTime) => break Fate::Unfinished,
                    }
                }
            }));
            let fate = fate.unwrap_or_else(|payload| Fate::of_panic(&*payload));
            line.report(&Report::<Message>::Ended(fate));
            std::mem::forget(smt);
        })?;
        Ok(Worker { process, reports, inbox })
    }

    /// What the supervisor waits for on this worker's pipes.
    pub fn events(&self) -> impl Iterator<Item = PollFd<'_>> {
        std::iter::once(self.reports.event()).chain(self.inbox.event())
    }
}

/// The engine's side.
struct Line {
    reports: PipeWriter,
    inbox: Receiver,
}

impl Line {
    fn report<Message: Wire>(&mut self, report: &Report<Message>) {
        let line = report.encode().expect("a message can be serialised");
        // This fails only once the supervisor is gone, and then the process is being killed.
        _ = self.reports.write_all(&line);
    }
}

impl<Message: Wire> Link<Message> for Line {
    fn send(&mut self, message: Message) {
        self.report(&Report::Message(message));
    }

    fn hurry(&mut self) {
        self.report(&Report::<Message>::Hurry);
    }

    fn receive(&mut self) -> Option<Message> {
        let line = self.inbox.line().or_else(|| {
            self.inbox.fill();
            self.inbox.line()
        })?;
        match Report::decode(&line) {
            Ok(Report::Message(message)) => Some(message),
            _ => None,
        }
    }
}
