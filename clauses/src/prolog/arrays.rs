//! Finds out which variables and predicate arguments are arrays.
//!
//! Prolog declares nothing, so a variable is an array when an array goal uses it as one, or when
//! arguments and equations connect it to one that is. All else is a number.

use rustc_hash::{FxHashMap, FxHashSet};

use super::rule::{Call, Goal, Rule, Signature};
use crate::Relation;

/// A built-in goal on arrays. A file's own clauses for the same name and arity replace it.
#[derive(Clone, Copy)]
pub(super) enum ArrayGoal {
    /// `read(Array, Index, Element)`.
    Read,
    /// `write(Array, Index, Element, Changed)`.
    Write,
    /// `fill(Array, Element)`.
    Fill,
}

impl ArrayGoal {
    pub fn with_signature(signature: Signature) -> Option<ArrayGoal> {
        match signature {
            ("read", 3) => Some(ArrayGoal::Read),
            ("write", 4) => Some(ArrayGoal::Write),
            ("fill", 2) => Some(ArrayGoal::Fill),
            _ => None,
        }
    }

    pub fn takes_array_at(self, position: usize) -> bool {
        position == 0 || position == 3
    }
}

/// Something that has a sort.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Slot<'r> {
    /// A variable of the rule at this index.
    Variable(usize, &'r str),
    /// A predicate's argument at this position.
    Argument(Signature<'r>, usize),
}

/// The slots that hold arrays, given the predicates that have clauses.
pub(super) fn array_slots<'r>(
    rules: &'r [Rule],
    defined: &FxHashSet<Signature>,
) -> FxHashSet<Slot<'r>> {
    let mut open = Vec::new();
    for rule in rules {
        rule.body.each_leaf(false, &mut |leaf, _| {
            let Goal::Call(call) = leaf else { return };
            let signature = call.signature();
            let goal = ArrayGoal::with_signature(signature);
            if let Some(goal) = goal.filter(|_| !defined.contains(&signature)) {
                let positions = (0..signature.1).filter(|&position| goal.takes_array_at(position));
                open.extend(positions.map(|position| Slot::Argument(signature, position)));
            }
        });
    }
    let mut arrays = FxHashSet::default();
    let links = if open.is_empty() { FxHashMap::default() } else { links(rules) };
    while let Some(slot) = open.pop() {
        if arrays.insert(slot) {
            open.extend(links.get(&slot).into_iter().flatten());
        }
    }
    arrays
}

/// For each slot, those that must have its sort.
fn links<'r>(rules: &'r [Rule]) -> FxHashMap<Slot<'r>, Vec<Slot<'r>>> {
    let mut links: FxHashMap<Slot, Vec<Slot>> = FxHashMap::default();
    let mut link = |a: Slot<'r>, b: Slot<'r>| {
        links.entry(a).or_default().push(b);
        links.entry(b).or_default().push(a);
    };
    for (index, rule) in rules.iter().enumerate() {
        let mut calls: Vec<&Call> = vec![&rule.head];
        rule.body.each_leaf(false, &mut |leaf, _| match leaf {
            Goal::Call(call) => calls.push(call),
            Goal::Compare(sides, Relation::Eq | Relation::Ne) => {
                if let (Some(a), Some(b)) = (sides[0].as_variable(), sides[1].as_variable()) {
                    link(Slot::Variable(index, a), Slot::Variable(index, b));
                }
            }
            _ => {}
        });
        for call in calls {
            for (position, arg) in call.args.iter().enumerate() {
                if let Some(name) = arg.as_variable() {
                    link(Slot::Variable(index, name), Slot::Argument(call.signature(), position));
                }
            }
        }
    }
    links
}
