//! Routes: derivations that are too long to list, given as repetitions.
//!
//! A route shows that some fact of the goal has a derivation without naming every value on the way.
//! Each leg promises that, from whichever fact the one before it ended at, its rule leads to a fact
//! that satisfies a formula.

use crate::{ClauseId, IdVec, Int, Sort, Term, Terms};

crate::define_id! {
    /// A rule of some [`Route`].
    pub RuleId
}

/// A clause that follows from a program's. It refers to earlier rules only.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// One of the program's own.
    Clause(ClauseId),
    /// One rule in place of an atom of another's body.
    Resolved {
        /// The rule that gives the head.
        outer: RuleId,
        /// The atom of its body.
        position: usize,
        /// The rule that derives that atom.
        inner: RuleId,
    },
    /// Either of two rules that have the same predicates in the same places.
    Either([RuleId; 2]),
}

impl Rule {
    /// The rules that this one is made of.
    pub fn parts(self) -> impl Iterator<Item = RuleId> {
        let parts = match self {
            Rule::Clause(_) => None,
            Rule::Resolved { outer, inner, .. } => Some([inner, outer]),
            Rule::Either(both) => Some(both),
        };
        parts.into_iter().flatten()
    }

    /// This rule with each of its parts replaced.
    pub fn map(self, mut replace: impl FnMut(RuleId) -> RuleId) -> Rule {
        match self {
            Rule::Clause(_) => self,
            Rule::Resolved { outer, position, inner } => {
                Rule::Resolved { outer: replace(outer), position, inner: replace(inner) }
            }
            Rule::Either(both) => Rule::Either(both.map(replace)),
        }
    }
}

/// Uses of one rule, each on the fact that the last one derived.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Leg {
    /// Its body is empty in the first leg, and one atom in the others.
    pub rule: RuleId,
    /// How often it is used, at least once.
    pub times: Int,
    /// What holds of the fact after each use, over its parameters and [`Route::counter`].
    pub reaches: Term,
}

/// A way from no fact to one of the goal.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Route {
    /// The rules that the legs use, and their parts.
    pub rules: IdVec<RuleId, Rule>,
    /// The legs, in order.
    pub legs: Vec<Leg>,
}

impl Route {
    /// The variable that counts a leg's uses of its rule, from 1.
    pub fn counter(terms: &Terms) -> Term {
        terms.local(0, Sort::Int)
    }

    /// The clause that gives a rule's head.
    pub fn last_clause(&self, mut rule: RuleId) -> ClauseId {
        loop {
            rule = match self.rules[rule] {
                Rule::Clause(clause) => return clause,
                Rule::Resolved { outer, .. } | Rule::Either([outer, _]) => outer,
            };
        }
    }

    /// The same route without the rules that no leg needs.
    pub fn trimmed(mut self) -> Route {
        let mut is_needed = self.rules.map(|_| false);
        self.legs.iter().for_each(|leg| is_needed[leg.rule] = true);
        for (id, rule) in self.rules.entries().rev() {
            if is_needed[id] {
                rule.parts().for_each(|part| is_needed[part] = true);
            }
        }
        let mut rules = IdVec::default();
        let mut placed: IdVec<RuleId, RuleId> = IdVec::default();
        for (id, rule) in self.rules.entries() {
            let new = is_needed[id].then(|| rules.push(rule.map(|part| placed[part])));
            placed.push(new.unwrap_or(id));
        }
        self.legs.iter_mut().for_each(|leg| leg.rule = placed[leg.rule]);
        Route { rules, legs: self.legs }
    }
}
