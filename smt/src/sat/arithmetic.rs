//! Circuits for the operators on bit-vectors. A word has its lowest bit first.

use pihorn_clauses::BitOp;

use super::gates::{Gates, Wire};

pub type Word = Vec<Wire>;

fn inverted(word: &[Wire]) -> Word {
    word.iter().map(|&wire| !wire).collect()
}

fn sign(word: &[Wire]) -> Wire {
    word[word.len() - 1]
}

impl Gates {
    /// The result of `op`, unless it involves integers.
    pub fn operate(&mut self, op: &BitOp, args: &[&[Wire]]) -> Option<Word> {
        use BitOp::*;
        Some(match (op, args) {
            (Constant(bits), []) => {
                let value = bits.unsigned().big();
                (0..bits.width()).map(|at| Wire::FALSE.negated_if(value.bit(at.into()))).collect()
            }
            (Not, [a]) => inverted(a),
            (Neg, [a]) => self.negated_if(a, Wire::TRUE),
            (Extract { high, low }, [a]) => a[*low as usize..=*high as usize].to_vec(),
            (SignExtend(more), [a]) => [a, &vec![sign(a); *more as usize][..]].concat(),
            (Concat, [a, b]) => [*b, *a].concat(),
            (And, [a, b]) => self.bitwise(a, b, Gates::and),
            (Or, [a, b]) => self.bitwise(a, b, Gates::or),
            (Xor, [a, b]) => self.bitwise(a, b, Gates::xor),
            (Add, [a, b]) => self.add(a, b, Wire::FALSE).0,
            (Sub, [a, b]) => self.add(a, &inverted(b), Wire::TRUE).0,
            (Mul, [a, b]) => self.multiply(a, b),
            (UnsignedDiv, [a, b]) => self.divide(a, b).0,
            (UnsignedRem, [a, b]) => self.divide(a, b).1,
            (SignedDiv | SignedRem | SignedMod, [a, b]) => self.divide_signed(op, a, b),
            (ShiftLeft, [a, b]) => {
                let mirrored: Word = a.iter().rev().copied().collect();
                self.shift_right(&mirrored, b, Wire::FALSE).into_iter().rev().collect()
            }
            (ShiftRight, [a, b]) => self.shift_right(a, b, Wire::FALSE),
            (SignedShiftRight, [a, b]) => self.shift_right(a, b, sign(a)),
            (UnsignedLe | SignedLe, [a, b]) => vec![self.at_most(a, b, *op == SignedLe)],
            _ => return None,
        })
    }

    pub fn equal(&mut self, a: &[Wire], b: &[Wire]) -> Wire {
        let differences = self.bitwise(a, b, Gates::xor);
        self.all_of(inverted(&differences).into_iter().rev())
    }

    pub fn choose(&mut self, condition: Wire, a: &[Wire], b: &[Wire]) -> Word {
        self.bitwise(a, b, |gates, a, b| gates.ite(condition, a, b))
    }

    fn bitwise(
        &mut self,
        a: &[Wire],
        b: &[Wire],
        gate: impl Fn(&mut Gates, Wire, Wire) -> Wire,
    ) -> Word {
        a.iter().zip(b).map(|(&a, &b)| gate(self, a, b)).collect()
    }

    /// The sum, and the carry out of it.
    fn add(&mut self, a: &[Wire], b: &[Wire], mut carry: Wire) -> (Word, Wire) {
        let mut sum = Word::with_capacity(a.len());
        for (&a, &b) in a.iter().zip(b) {
            let half = self.xor(a, b);
            sum.push(self.xor(half, carry));
            carry = self.majority([a, b, carry]);
        }
        (sum, carry)
    }

    fn negated_if(&mut self, word: &[Wire], condition: Wire) -> Word {
        let flipped: Word = word.iter().map(|&wire| self.xor(wire, condition)).collect();
        self.add(&flipped, &vec![Wire::FALSE; word.len()], condition).0
    }

    fn at_most(&mut self, a: &[Wire], b: &[Wire], signed: bool) -> Wire {
        (0..a.len()).fold(Wire::TRUE, |below, at| {
            let is_sign = signed && at + 1 == a.len();
            self.majority([(!a[at]).negated_if(is_sign), b[at].negated_if(is_sign), below])
        })
    }

    /// Adds a shifted `a` for each bit of `b`. In a constant, a run of ones costs two additions.
    fn multiply(&mut self, a: &[Wire], b: &[Wire]) -> Word {
        let unknown = |word: &[Wire]| word.iter().filter(|wire| !wire.is_constant()).count();
        let (a, b) = if (unknown(a), a) < (unknown(b), b) { (b, a) } else { (a, b) };
        let (mut product, mut carry) = (vec![Wire::FALSE; a.len()], Wire::FALSE);
        for at in 0..b.len() {
            let digit = self.xor(b[at], carry);
            let is_in_run = unknown(b) == 0 && b.get(at + 1) == Some(&Wire::TRUE);
            carry = self.majority([b[at], carry, Wire::FALSE.negated_if(is_in_run)]);
            if digit != Wire::FALSE {
                let row: Word =
                    a.iter().map(|&wire| self.and(wire, digit).negated_if(is_in_run)).collect();
                let sum = self.add(&product[at..], &row, Wire::FALSE.negated_if(is_in_run)).0;
                product[at..].copy_from_slice(&sum);
            }
        }
        product
    }

    /// The quotient and the remainder, by long division.
    fn divide(&mut self, a: &[Wire], b: &[Wire]) -> (Word, Word) {
        // A remainder is below a divisor that cannot be zero, so it needs no more bits.
        let length = match b.iter().rposition(|&wire| wire != Wire::FALSE) {
            Some(top) if b.contains(&Wire::TRUE) => top + 1,
            _ => b.len(),
        };
        let (mut quotient, mut rest) = (vec![Wire::FALSE; a.len()], Word::new());
        let divisor = inverted(&[b, &[Wire::FALSE]].concat());
        for at in (0..a.len()).rev() {
            rest.insert(0, a[at]);
            let (difference, suffices) = self.add(&rest, &divisor, Wire::TRUE);
            let is_short = self.all_of(divisor[rest.len()..].iter().rev().copied());
            quotient[at] = self.and(suffices, is_short);
            rest = self.choose(quotient[at], &difference, &rest);
            rest.truncate(length);
        }
        rest.resize(a.len(), Wire::FALSE);
        (quotient, rest)
    }

    fn divide_signed(&mut self, op: &BitOp, a: &[Wire], b: &[Wire]) -> Word {
        let [x, y] = [a, b].map(|word| self.negated_if(word, sign(word)));
        let ((quotient, rest), signs_differ) = (self.divide(&x, &y), self.xor(sign(a), sign(b)));
        if *op == BitOp::SignedDiv {
            return self.negated_if(&quotient, signs_differ);
        }
        let remainder = self.negated_if(&rest, sign(a));
        if *op == BitOp::SignedRem {
            return remainder;
        }
        let is_zero = self.all_of(inverted(&rest));
        let (moves, moved) =
            (self.and(signs_differ, !is_zero), self.add(&remainder, b, Wire::FALSE).0);
        self.choose(moves, &moved, &remainder)
    }

    fn shift_right(&mut self, word: &[Wire], amount: &[Wire], fill: Wire) -> Word {
        let (stages, beyond) = amount.split_at(word.len().next_power_of_two().ilog2() as usize);
        let is_within = self.all_of(inverted(beyond));
        let shifted = stages.iter().enumerate().fold(word.to_vec(), |word, (stage, &wire)| {
            let moved: Word =
                (0..word.len()).map(|at| *word.get(at + (1 << stage)).unwrap_or(&fill)).collect();
            self.choose(wire, &moved, &word)
        });
        self.choose(is_within, &shifted, &vec![fill; word.len()])
    }
}
