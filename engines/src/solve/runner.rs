//! A search as an engine: it runs, and then its witness is carried back, checked and sent.

use std::rc::Rc;

use pihorn_clauses::{Model, Portable, Stop, Term};
use pihorn_smt::Smt;
use pihorn_transforms::Translator;

use super::exchange::{Exchange, Known, Post};
use super::{Begin, Message, Present, Search, Task};
use crate::check::{Rejection, Witness, check};
use crate::portfolio::{Engine, Link};

pub struct Runner<'s, Answer> {
    smt: &'s Smt<'s>,
    task: &'s Task,
    search: Box<dyn Search + 's>,
    known: Known,
    found: Option<Witness>,
    present: Present<'s, Answer>,
}

impl<'s, Answer> Runner<'s, Answer> {
    pub fn new(
        smt: &'s Smt<'s>,
        task: &'s Task,
        begin: Begin,
        present: Present<'s, Answer>,
    ) -> Runner<'s, Answer> {
        let program = task.stage.program();
        let (search, known) = (begin(smt, Rc::clone(program)), Known::new(Rc::clone(program)));
        Runner { smt, task, search, known, found: None, present }
    }
}

impl<Answer> Engine<Message<Answer>> for Runner<'_, Answer> {
    fn run(&mut self, mut link: &mut dyn Link<Message<Answer>>) -> Result<(), Stop> {
        let (smt, task) = (self.smt, self.task);
        let found = match &self.found {
            Some(found) => found,
            None => {
                let found = self.search.run(&mut Exchange::new(smt, &mut self.known, &mut link))?;
                link.hurry();
                self.found.insert(found)
            }
        };
        let witness = match found.clone() {
            Witness::Model(model) => {
                Witness::Model(without_goal(task, task.stage.model(smt, model)?))
            }
            Witness::Derivation(steps) => Witness::Derivation(task.stage.derivation(smt, steps)?),
        };
        link.send(match check(smt, &task.source, &witness) {
            Ok(checked) => Message::Answer((self.present)(smt.terms(), &checked)),
            Err(Rejection::Undecided(stop)) => return Err(stop),
            Err(rejection) => Message::Rejected(format!("{rejection:?}")),
        });
        Ok(())
    }
}

fn without_goal(task: &Task, mut model: Model) -> Model {
    model.formulas[task.source.goal] = Term::FALSE;
    model
}

impl<Answer> Post for &mut dyn Link<Message<Answer>> {
    fn send(&mut self, invariants: Portable) {
        Link::send(*self, Message::Invariants(invariants));
    }

    fn receive(&mut self) -> Option<Portable> {
        std::iter::from_fn(|| Link::receive(*self)).find_map(|message| match message {
            Message::Invariants(invariants) => Some(invariants),
            _ => None,
        })
    }
}
