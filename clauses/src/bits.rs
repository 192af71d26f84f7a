//! The operators on bit-vectors, and their meaning as SMT-LIB defines it.
//!
//! Every operator is total. Those that SMT-LIB derives from these, such as `bvult` or
//! `rotate_left`, are expanded by the reader.

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{Signed, Zero};
use serde::{Deserialize, Serialize};

use crate::{Int, Sort, Value};

/// An operator on bit-vectors. Binary ones take two of the same width, except for `Concat`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum BitOp {
    /// A constant.
    Constant(Bits),
    /// Bitwise negation.
    Not,
    /// Bitwise conjunction.
    And,
    /// Bitwise disjunction.
    Or,
    /// Bitwise exclusive or.
    Xor,
    /// Negation in two's complement.
    Neg,
    /// Wrapping addition.
    Add,
    /// Wrapping subtraction.
    Sub,
    /// Wrapping multiplication.
    Mul,
    /// Unsigned division. Division by zero gives all ones.
    UnsignedDiv,
    /// Unsigned remainder. Division by zero leaves the dividend.
    UnsignedRem,
    /// Signed division, towards zero. Division by zero gives 1 for a negative dividend, or else -1.
    SignedDiv,
    /// Signed remainder with the sign of the dividend, which division by zero leaves.
    SignedRem,
    /// Signed remainder with the sign of the divisor. Division by zero leaves the dividend.
    SignedMod,
    /// Shift to the left.
    ShiftLeft,
    /// Shift to the right that fills with zeros.
    ShiftRight,
    /// Shift to the right that fills with the sign.
    SignedShiftRight,
    /// The first argument's bits above the second's.
    Concat,
    /// The bits from `low` to `high`, both included.
    Extract {
        /// The most significant bit to keep.
        high: u32,
        /// The least significant bit to keep.
        low: u32,
    },
    /// The same signed number, wider by this many bits.
    SignExtend(u32),
    /// Unsigned `<=`.
    UnsignedLe,
    /// Signed `<=`.
    SignedLe,
    /// The unsigned value as an integer.
    ToInt,
    /// The low bits of an integer, this many of them.
    FromInt(u32),
}

/// The value of a bit-vector.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Bits {
    width: u32,
    unsigned: Int,
}

impl Bits {
    /// The low `width` bits of `value` in two's complement.
    pub fn wrapping(value: impl Into<Int>, width: u32) -> Bits {
        Bits { width, unsigned: value.into().mod_floor(&Int::power_of_two(width)) }
    }

    /// The number of bits.
    pub fn width(&self) -> u32 {
        self.width
    }

    /// The bits read as a natural number.
    pub fn unsigned(&self) -> &Int {
        &self.unsigned
    }

    /// The bits read in two's complement.
    pub fn signed(&self) -> Int {
        if self.unsigned.bits() == u64::from(self.width) {
            &self.unsigned - &Int::power_of_two(self.width)
        } else {
            self.unsigned.clone()
        }
    }

    /// The factor by which a shift by this amount scales. Longer shifts than the width are alike.
    fn shift_factor(&self) -> Int {
        let amount = self.unsigned.small().and_then(|amount| u32::try_from(amount).ok());
        Int::power_of_two(amount.map_or(self.width, |amount| amount.min(self.width)))
    }
}

impl BitOp {
    /// About how many gates a circuit for a result of `width` bits has.
    pub fn gates(&self, width: u32) -> u64 {
        use BitOp::*;
        u64::from(width)
            * u64::from(match self {
                Mul | UnsignedDiv | UnsignedRem | SignedDiv | SignedRem | SignedMod => width,
                ShiftLeft | ShiftRight | SignedShiftRight => width.ilog2(),
                _ => 1,
            })
    }

    /// The sort of the result, for well-sorted arguments of these sorts.
    pub(crate) fn sort(&self, args: impl Iterator<Item = Sort>) -> Sort {
        let mut widths = args.filter_map(Sort::width);
        let mut width = || widths.next().expect("the argument is a bit-vector");
        match self {
            BitOp::Constant(bits) => Sort::BitVector(bits.width),
            BitOp::UnsignedLe | BitOp::SignedLe => Sort::Bool,
            BitOp::ToInt => Sort::Int,
            BitOp::FromInt(width) => Sort::BitVector(*width),
            BitOp::Extract { high, low } => Sort::BitVector(high - low + 1),
            BitOp::SignExtend(extra) => Sort::BitVector(width() + extra),
            BitOp::Concat => Sort::BitVector(width() + width()),
            _ => Sort::BitVector(width()),
        }
    }

    pub(crate) fn is_commutative(&self) -> bool {
        matches!(self, BitOp::And | BitOp::Or | BitOp::Xor | BitOp::Add | BitOp::Mul)
    }

    /// The result on well-sorted arguments.
    pub(crate) fn evaluate(&self, args: &[&Value]) -> Option<Value> {
        let wrap = |value: Int, width: u32| Value::Bits(Bits::wrapping(value, width));
        Some(match (self, args) {
            (BitOp::Constant(bits), []) => Value::Bits(bits.clone()),
            (BitOp::FromInt(width), [Value::Number(a)]) => wrap(a.numer().clone(), *width),
            (BitOp::ToInt, [Value::Bits(a)]) => Value::Number(a.unsigned.clone().into()),
            (BitOp::Not, [Value::Bits(a)]) => wrap(-&a.unsigned - Int::ONE, a.width),
            (BitOp::Neg, [Value::Bits(a)]) => wrap(-&a.unsigned, a.width),
            (BitOp::SignExtend(extra), [Value::Bits(a)]) => wrap(a.signed(), a.width + extra),
            (BitOp::Extract { high, low }, [Value::Bits(a)]) => {
                wrap(&a.unsigned / &Int::power_of_two(*low), high - low + 1)
            }
            (BitOp::UnsignedLe, [Value::Bits(a), Value::Bits(b)]) => {
                Value::Bool(a.unsigned <= b.unsigned)
            }
            (BitOp::SignedLe, [Value::Bits(a), Value::Bits(b)]) => {
                Value::Bool(a.signed() <= b.signed())
            }
            (BitOp::Concat, [Value::Bits(a), Value::Bits(b)]) => {
                wrap(&a.unsigned * &Int::power_of_two(b.width) + &b.unsigned, a.width + b.width)
            }
            (_, [Value::Bits(a), Value::Bits(b)]) => wrap(self.before_wrapping(a, b)?, a.width),
            _ => return None,
        })
    }

    fn before_wrapping(&self, a: &Bits, b: &Bits) -> Option<Int> {
        let (x, y) = (&a.unsigned, &b.unsigned);
        let bitwise = |small: fn(i64, i64) -> i64, big: fn(&BigInt, &BigInt) -> BigInt| {
            x.small()
                .zip(y.small())
                .map_or_else(|| Int::from(big(&x.big(), &y.big())), |(x, y)| Int::from(small(x, y)))
        };
        Some(match self {
            BitOp::And => bitwise(|x, y| x & y, |x, y| x & y),
            BitOp::Or => bitwise(|x, y| x | y, |x, y| x | y),
            BitOp::Xor => bitwise(|x, y| x ^ y, |x, y| x ^ y),
            BitOp::Add => x + y,
            BitOp::Sub => x - y,
            BitOp::Mul => x * y,
            BitOp::SignedDiv if y.is_zero() && a.signed().is_negative() => Int::ONE,
            BitOp::UnsignedDiv | BitOp::SignedDiv if y.is_zero() => -Int::ONE,
            BitOp::UnsignedRem | BitOp::SignedRem | BitOp::SignedMod if y.is_zero() => x.clone(),
            BitOp::UnsignedDiv => x / y,
            BitOp::UnsignedRem => x % y,
            BitOp::SignedDiv => a.signed() / b.signed(),
            BitOp::SignedRem => a.signed() % b.signed(),
            BitOp::SignedMod => a.signed().mod_floor(&b.signed()),
            BitOp::ShiftLeft => x * &b.shift_factor(),
            BitOp::ShiftRight => x / &b.shift_factor(),
            BitOp::SignedShiftRight => a.signed().div_floor(&b.shift_factor()),
            _ => return None,
        })
    }
}
