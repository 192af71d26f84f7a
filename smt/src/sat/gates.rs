//! Boolean circuits with structural hashing: a gate that is built twice exists once.
//!
//! Invariant: a gate's inputs come before it.

use std::ops::Not;

use rustc_hash::FxHashMap;

/// The output of a gate, or its negation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Wire(u32);

impl Wire {
    pub const FALSE: Wire = Wire(0);
    pub const TRUE: Wire = Wire(1);

    pub fn gate(self) -> usize {
        (self.0 >> 1) as usize
    }

    pub fn is_negated(self) -> bool {
        self.0 & 1 == 1
    }

    pub fn negated_if(self, condition: bool) -> Wire {
        Wire(self.0 ^ u32::from(condition))
    }

    pub fn is_constant(self) -> bool {
        self <= Wire::TRUE
    }

    fn plain(self) -> Wire {
        Wire(self.0 & !1)
    }
}

impl Not for Wire {
    type Output = Wire;

    fn not(self) -> Wire {
        self.negated_if(true)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Gate {
    Input,
    And([Wire; 2]),
    Xor([Wire; 2]),
    Ite([Wire; 3]),
    Majority([Wire; 3]),
}

impl Gate {
    pub fn inputs(&self) -> &[Wire] {
        match self {
            Gate::Input => &[],
            Gate::And(wires) | Gate::Xor(wires) => wires,
            Gate::Ite(wires) | Gate::Majority(wires) => wires,
        }
    }
}

/// The first gate is the constant, and is the input of no other.
pub struct Gates {
    pub all: Vec<Gate>,
    known: FxHashMap<Gate, Wire>,
}

impl Gates {
    pub fn new() -> Gates {
        Gates { all: vec![Gate::Input], known: FxHashMap::default() }
    }

    pub fn input(&mut self) -> Wire {
        self.all.push(Gate::Input);
        Wire(2 * (self.all.len() as u32 - 1))
    }

    fn hashed(&mut self, gate: Gate) -> Wire {
        *self.known.entry(gate).or_insert_with(|| {
            self.all.push(gate);
            Wire(2 * (self.all.len() as u32 - 1))
        })
    }

    pub fn and(&mut self, a: Wire, b: Wire) -> Wire {
        let (a, b) = (a.min(b), a.max(b));
        match self.all[b.gate()] {
            _ if a == Wire::FALSE || a == !b => Wire::FALSE,
            _ if a == Wire::TRUE || a == b => b,
            Gate::And(parts) if parts.contains(&!a) => {
                if b.is_negated() {
                    a
                } else {
                    Wire::FALSE
                }
            }
            Gate::And(parts) if parts.contains(&a) && !b.is_negated() => b,
            _ => self.hashed(Gate::And([a, b])),
        }
    }

    pub fn or(&mut self, a: Wire, b: Wire) -> Wire {
        !self.and(!a, !b)
    }

    pub fn xor(&mut self, a: Wire, b: Wire) -> Wire {
        let (low, high) = (a.min(b).plain(), a.max(b).plain());
        let plain = match self.all[high.gate()] {
            _ if low == high => Wire::FALSE,
            _ if low == Wire::FALSE => high,
            Gate::Xor([x, y]) if x == low => y,
            Gate::Xor([x, y]) if y == low => x,
            _ => self.hashed(Gate::Xor([low, high])),
        };
        plain.negated_if(a.is_negated() != b.is_negated())
    }

    pub fn ite(&mut self, condition: Wire, then: Wire, otherwise: Wire) -> Wire {
        match () {
            () if condition.is_negated() => self.ite(!condition, otherwise, then),
            () if condition == Wire::FALSE || then == otherwise => otherwise,
            () if then == Wire::TRUE || then == condition => self.or(condition, otherwise),
            () if then == Wire::FALSE || then == !condition => self.and(!condition, otherwise),
            () if otherwise == Wire::FALSE || otherwise == condition => self.and(condition, then),
            () if otherwise == Wire::TRUE || otherwise == !condition => self.or(!condition, then),
            () if then == !otherwise => self.xor(condition, otherwise),
            () if then.is_negated() => !self.ite(condition, !then, !otherwise),
            () => self.hashed(Gate::Ite([condition, then, otherwise])),
        }
    }

    /// Whether at least two of the three hold.
    pub fn majority(&mut self, mut wires: [Wire; 3]) -> Wire {
        wires.sort_unstable();
        match wires {
            [Wire::FALSE, b, c] => self.and(b, c),
            [Wire::TRUE, b, c] => self.or(b, c),
            [a, b, c] if a == b || b == c => b,
            [a, b, c] if a == !b => c,
            [a, b, c] if b == !c => a,
            [a, ..] if a.is_negated() => !self.hashed(Gate::Majority(wires.map(Not::not))),
            _ => self.hashed(Gate::Majority(wires)),
        }
    }

    pub fn all_of(&mut self, wires: impl IntoIterator<Item = Wire>) -> Wire {
        wires.into_iter().fold(Wire::TRUE, |all, wire| self.and(all, wire))
    }
}
