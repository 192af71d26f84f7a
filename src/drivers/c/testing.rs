//! Random testing, which finds failures that are too deep to unwind.

use pihorn_c::{Program, Tester, replay};
use pihorn_clauses::Stop;
use pihorn_engines::portfolio::{Engine, Link};
use pihorn_engines::solve::Message;
use pihorn_smt::Smt;

use super::verify::Finding;

pub struct Testing<'t> {
    smt: &'t Smt<'t>,
    program: &'t Program,
    tester: Tester<'t>,
}

impl<'t> Testing<'t> {
    pub fn new(smt: &'t Smt<'t>, program: &'t Program) -> Testing<'t> {
        Testing { smt, program, tester: Tester::new(smt.terms(), program) }
    }
}

impl Engine<Message<Finding>> for Testing<'_> {
    fn run(&mut self, link: &mut dyn Link<Message<Finding>>) -> Result<(), Stop> {
        let budget = self.smt.budget();
        let choices = self.tester.find(&budget)?;
        link.hurry();
        let failure = replay(self.smt.terms(), self.program, &choices, &budget);
        budget.check()?;
        link.send(Message::Answer(Finding::Fails(
            failure.ok_or(Stop::GaveUp("a random run does not replay"))?,
        )));
        Ok(())
    }
}
