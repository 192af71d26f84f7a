//! What an engine looks like to whoever schedules it.
//!
//! A question is put to several engines at once. Each may run in a process of its own or take
//! turns with the others, so engines share nothing but messages, and any of them may be lost.

use pihorn_clauses::Stop;
use pihorn_smt::Smt;

/// An engine's line to the scheduler and, through it, to the other engines.
pub trait Link<Message> {
    /// Hands a message to the scheduler and the other engines.
    fn send(&mut self, message: Message);
    /// The next message from another engine, without waiting for one.
    fn receive(&mut self) -> Option<Message>;
    /// Asks for most of the time, because the engine has its answer and only needs to finish it.
    fn hurry(&mut self);
}

/// A search that reports what it finds as it goes.
pub trait Engine<Message> {
    /// Works until it has no more to do or the session's budget is spent. After
    /// [`Stop::OutOfTime`] it may be called again with a new budget, and loses at most the step
    /// that it was in.
    fn run(&mut self, link: &mut dyn Link<Message>) -> Result<(), Stop>;
}

/// Builds an engine, cheaply, on the session that it will use.
pub type Start<'p, Message> =
    Box<dyn for<'s> FnOnce(&'s Smt<'p>) -> Box<dyn Engine<Message> + 's> + 'p>;

/// An engine that has not started. A portfolio lists its entrants cheapest first.
pub struct Entrant<'p, Message> {
    /// The engine's name in flags and reports.
    pub name: &'static str,
    /// Its part of the time, relative to the other entrants', when they must share a core.
    pub share: u32,
    /// Builds it.
    pub start: Start<'p, Message>,
}
