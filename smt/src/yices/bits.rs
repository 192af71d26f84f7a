//! Bit-vector operators as Yices terms. Yices gives division by zero its SMT-LIB meaning.

use pihorn_clauses::{BitOp, Int};
use pihorn_yices_sys::{self as sys, term_t};

use super::Yices;

impl Yices {
    pub(super) fn bits(&self, op: &BitOp, args: &[term_t]) -> term_t {
        let power = |exponent: u32| self.number(&Int::power_of_two(exponent).into());
        // SAFETY: the lock is held, Yices validates terms, and each array has the stated length.
        unsafe {
            match op {
                BitOp::Constant(value) => {
                    let number = value.unsigned().big();
                    let bits: Vec<i32> =
                        (0..value.width()).map(|at| number.bit(at.into()).into()).collect();
                    sys::yices_bvconst_from_array(value.width(), bits.as_ptr())
                }
                BitOp::Not => sys::yices_bvnot(args[0]),
                BitOp::And => sys::yices_bvand2(args[0], args[1]),
                BitOp::Or => sys::yices_bvor2(args[0], args[1]),
                BitOp::Xor => sys::yices_bvxor2(args[0], args[1]),
                BitOp::Neg => sys::yices_bvneg(args[0]),
                BitOp::Add => sys::yices_bvadd(args[0], args[1]),
                BitOp::Sub => sys::yices_bvsub(args[0], args[1]),
                BitOp::Mul => sys::yices_bvmul(args[0], args[1]),
                BitOp::UnsignedDiv => sys::yices_bvdiv(args[0], args[1]),
                BitOp::UnsignedRem => sys::yices_bvrem(args[0], args[1]),
                BitOp::SignedDiv => sys::yices_bvsdiv(args[0], args[1]),
                BitOp::SignedRem => sys::yices_bvsrem(args[0], args[1]),
                BitOp::SignedMod => sys::yices_bvsmod(args[0], args[1]),
                BitOp::ShiftLeft => sys::yices_bvshl(args[0], args[1]),
                BitOp::ShiftRight => sys::yices_bvlshr(args[0], args[1]),
                BitOp::SignedShiftRight => sys::yices_bvashr(args[0], args[1]),
                BitOp::Concat => sys::yices_bvconcat2(args[0], args[1]),
                BitOp::Extract { high, low } => sys::yices_bvextract(args[0], *low, *high),
                BitOp::SignExtend(extra) => sys::yices_sign_extend(args[0], *extra),
                BitOp::UnsignedLe => sys::yices_bvle_atom(args[0], args[1]),
                BitOp::SignedLe => sys::yices_bvsle_atom(args[0], args[1]),
                BitOp::ToInt => {
                    let weight = |at| {
                        let bit = sys::yices_bitextract(args[0], at);
                        sys::yices_ite(bit, power(at), sys::yices_zero())
                    };
                    let width = sys::yices_term_bitsize(args[0]);
                    let weights: Vec<term_t> = (0..width).map(weight).collect();
                    sys::yices_sum(width, weights.as_ptr())
                }
                BitOp::FromInt(width) => {
                    let bit = |at| {
                        let low_bits = sys::yices_imod(args[0], power(at + 1));
                        sys::yices_arith_geq_atom(low_bits, power(at))
                    };
                    let bits: Vec<term_t> = (0..*width).map(bit).collect();
                    sys::yices_bvarray(*width, bits.as_ptr())
                }
            }
        }
    }
}
