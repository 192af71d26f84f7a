//! The cubes that are waiting to be excluded or reached.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use pihorn_clauses::{ClauseId, IdVec, PredicateId, define_id};

use super::cube::Cube;
use super::summaries::Level;

define_id! {
    /// An obligation of the current round.
    pub ObligationId
}

/// The question whether `predicate` has a fact in `cube` with a derivation no higher than `level`.
#[derive(Clone)]
pub struct Obligation {
    pub predicate: PredicateId,
    pub cube: Cube,
    pub level: Level,
    /// The obligation that such a fact would help to reach, and by which clause.
    pub parent: Option<(ObligationId, ClauseId)>,
    /// The guess that this stems from, if not from the goal.
    pub guess: Option<ObligationId>,
}

struct Entry {
    obligation: Obligation,
    is_open: bool,
    /// For a guess, how many more obligations it may spawn.
    fuel: u32,
}

/// Lower levels come first, and then newer obligations.
#[derive(Default)]
pub struct Agenda {
    entries: IdVec<ObligationId, Entry>,
    queue: BinaryHeap<(Reverse<Level>, ObligationId)>,
}

impl Agenda {
    pub fn get(&self, id: ObligationId) -> &Obligation {
        &self.entries[id].obligation
    }

    /// Adds an obligation, or abandons the guess that it stems from if that has no fuel left.
    pub fn add(&mut self, obligation: Obligation) -> ObligationId {
        if let Some(guess) = obligation.guess {
            let guess = &mut self.entries[guess];
            guess.is_open &= guess.fuel > 0;
            guess.fuel = guess.fuel.saturating_sub(1);
        }
        let level = obligation.level;
        let id = self.entries.push(Entry { obligation, is_open: true, fuel: 0 });
        self.queue.push((Reverse(level), id));
        id
    }

    /// Adds an obligation that the goal does not need, and that is worth `fuel` others.
    pub fn guess(&mut self, predicate: PredicateId, cube: Cube, level: Level, fuel: u32) {
        let id = self.add(Obligation { predicate, cube, level, parent: None, guess: None });
        let entry = &mut self.entries[id];
        (entry.obligation.guess, entry.fuel) = (Some(id), fuel);
    }

    /// The most urgent obligation. It stays until it is closed or postponed.
    pub fn next(&mut self) -> Option<ObligationId> {
        while let Some(&(Reverse(level), id)) = self.queue.peek() {
            let Entry { obligation, is_open, .. } = &self.entries[id];
            if *is_open
                && obligation.level == level
                && obligation.guess.is_none_or(|guess| self.entries[guess].is_open)
            {
                return Some(id);
            }
            self.queue.pop();
        }
        None
    }

    pub fn close(&mut self, id: ObligationId) {
        self.entries[id].is_open = false;
    }

    /// Asks the same question again at a higher `level`.
    pub fn postpone(&mut self, id: ObligationId, level: Level) {
        self.entries[id].obligation.level = level;
        self.queue.push((Reverse(level), id));
    }
}
