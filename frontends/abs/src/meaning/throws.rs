//! How the evaluation of an expression can end without a value.

use pihorn_clauses::{Term, Terms};

use crate::model::Expression;

/// What cuts an evaluation short.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Fault {
    DivisionByZero,
    /// No branch of a `case` matches, or a selector meets a constructor that lacks it.
    Unmatched,
    /// A built-in function gets an argument for which it has no value.
    OutOfDomain,
    /// A `Float` becomes infinite, after which the manual promises nothing.
    Overflow,
}

impl Fault {
    pub const ALL: [Fault; 4] =
        [Fault::DivisionByZero, Fault::Unmatched, Fault::OutOfDomain, Fault::Overflow];
}

/// When each fault happens. No two happen together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Throws([Term; Fault::ALL.len()]);

impl Throws {
    pub const NEVER: Throws = Throws([Term::FALSE; Fault::ALL.len()]);

    /// These, where `fault` happens under `condition`.
    pub fn with(mut self, fault: Fault, condition: Term) -> Throws {
        self.0[fault as usize] = condition;
        self
    }

    pub fn when(self, fault: Fault) -> Term {
        self.0[fault as usize]
    }

    pub fn any(self, terms: &Terms) -> Term {
        terms.or(self.0)
    }
}

/// Values for some parts of an expression, which are known by their addresses.
pub type Shown = Vec<(*const Expression, Term)>;

/// What else happens while an expression is evaluated.
#[derive(Clone, Debug)]
pub struct Evaluation {
    /// When the part at hand is evaluated at all.
    pub(super) guard: Term,
    pub throws: Throws,
    /// When it returns or throws.
    pub ends: Term,
    /// The values of the parts that a run need not determine as the verifier does.
    pub shown: Shown,
}

impl Default for Evaluation {
    fn default() -> Evaluation {
        Evaluation { guard: Term::TRUE, throws: Throws::NEVER, ends: Term::TRUE, shown: Vec::new() }
    }
}

impl Evaluation {
    /// Goes on with a step that `throws` only if it `ends`.
    pub(super) fn then(&mut self, terms: &Terms, throws: Throws, ends: Term) {
        if (throws, ends) == (Throws::NEVER, Term::TRUE) {
            return;
        }
        let earlier = self.throws;
        for fault in Fault::ALL.into_iter().filter(|&fault| throws.when(fault) != Term::FALSE) {
            let is_first = terms.not(earlier.with(fault, Term::FALSE).any(terms));
            let happens = terms.and([self.guard, self.ends, is_first, throws.when(fault)]);
            self.throws = self.throws.with(fault, terms.or([earlier.when(fault), happens]));
        }
        let is_reached = terms.and([self.guard, terms.not(earlier.any(terms))]);
        self.ends = terms.and([self.ends, terms.implies(is_reached, ends)]);
    }

    /// Goes on with a step that has `fault` under `condition`.
    pub(super) fn fault_if(&mut self, terms: &Terms, fault: Fault, condition: Term) {
        self.then(terms, Throws::NEVER.with(fault, condition), Term::TRUE);
    }
}
