//! Terms as Yices terms.
//!
//! What Yices cannot take (non-linear terms, division by zero, constant arrays, quantifiers, a
//! selector of another constructor) becomes an unconstrained constant, and the formula is marked as
//! approximate. It then has more models than it should, never fewer. So does one with a measure,
//! which is an uninterpreted function with a few axioms, or with a recursive function, which has
//! none.

use std::ffi::{CStr, CString};

use pihorn_clauses::{Op, Rational, Sort, Stop, Term, Terms};
use pihorn_yices_sys::{self as sys, term_t};

use super::Yices;
use super::data::Function;

/// What a context needs in order to take a term.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Theories {
    integers: bool,
    reals: bool,
    bits: bool,
    arrays: bool,
    pub data: bool,
}

impl Theories {
    fn of(terms: &Terms, sort: Sort) -> Theories {
        let none = Theories::default();
        match (sort, terms.array_parts(sort)) {
            (_, Some((index, element))) => {
                let parts = Theories::of(terms, index).union(Theories::of(terms, element));
                Theories { arrays: true, ..parts }
            }
            (Sort::Int, _) => Theories { integers: true, ..none },
            (Sort::Real, _) => Theories { reals: true, ..none },
            (Sort::BitVector(_), _) => Theories { bits: true, ..none },
            (Sort::Data(_), _) => Theories { data: true, ..none },
            _ => none,
        }
    }

    pub(super) fn uninterpreted() -> Theories {
        Theories { data: true, ..Theories::default() }
    }

    pub fn union(self, other: Theories) -> Theories {
        Theories {
            integers: self.integers || other.integers,
            reals: self.reals || other.reals,
            bits: self.bits || other.bits,
            arrays: self.arrays || other.arrays,
            data: self.data || other.data,
        }
    }

    /// `None` where no logic has them all, and a context needs all of its solvers.
    pub(super) fn logic(self) -> Option<&'static CStr> {
        Some(match (self.arrays, self.bits, self.reals) {
            // The axioms bring in ranks, and fields that the formula need not mention.
            _ if self.data => return None,
            (_, true, _) if self.integers || self.reals => return None,
            (false, true, _) => c"QF_BV",
            (true, true, _) => c"QF_AUFBV",
            (false, false, false) => c"QF_LIA",
            (false, false, true) => c"QF_LIRA",
            (true, false, false) => c"QF_AUFLIA",
            (true, false, true) => c"QF_AUFLIRA",
        })
    }
}

/// A term that Yices has built.
#[derive(Clone, Copy, Debug)]
pub struct Native {
    pub(super) id: term_t,
    pub theories: Theories,
    /// Whether some subterm stands for any value at all.
    pub approximate: bool,
}

impl Yices {
    pub fn translate(&self, terms: &Terms, term: Term) -> Result<Native, Stop> {
        let mut translated = self.translated.borrow_mut();
        terms.fold(term, &mut translated, |term, done| {
            let sort = terms.sort(term);
            let opaque = terms.is_nonlinear(term)
                || matches!(terms.op(term), Op::ConstArray | Op::Bound(_) | Op::Forall);
            let mut native = Native {
                id: sys::NULL_TERM,
                theories: Theories::of(terms, sort),
                approximate: opaque
                    || matches!(terms.op(term), Op::Selector(..) | Op::Measure(_) | Op::Call(_)),
            };
            // Yices may keep two such arrays apart by elements that stand for no values.
            native.approximate |= matches!(sort, Sort::Array(_)) && native.theories.data;
            native.theories.data |= terms.as_call(term).is_some();
            let mut args = Vec::with_capacity(terms.args(term).len());
            for arg in terms.args(term).iter().map(|arg| done[arg]) {
                native.theories = native.theories.union(arg.theories);
                native.approximate |= arg.approximate;
                args.push(arg.id);
            }
            native.id = if opaque {
                self.constant(terms, sort)
            } else {
                self.build(terms, term, &mut args)
            };
            native
        });
        Some(translated[&term])
            .filter(|native| native.id >= 0)
            .ok_or(Stop::GaveUp("Yices rejected a term"))
    }

    /// `array[index] = element`, which [`Terms`] would simplify away for a constant array.
    pub fn holds_at(&self, array: Native, index: Native, element: Native) -> Native {
        // SAFETY: the lock is held, and Yices validates terms.
        let id = unsafe { sys::yices_eq(sys::yices_application1(array.id, index.id), element.id) };
        Native { id, theories: array.theories.union(index.theories), approximate: true }
    }

    pub(super) fn build(&self, terms: &Terms, term: Term, args: &mut [term_t]) -> term_t {
        let count = args.len() as u32;
        // SAFETY: the lock is held, Yices validates terms, and each array has the stated length.
        unsafe {
            match terms.op(term) {
                Op::Variable(_)
                | Op::Mul
                | Op::RealDiv
                | Op::ConstArray
                | Op::Bound(_)
                | Op::Forall => self.constant(terms, terms.sort(term)),
                Op::Bool(true) => sys::yices_true(),
                Op::Bool(false) => sys::yices_false(),
                Op::Number(value) => self.number(value),
                Op::Not => sys::yices_not(args[0]),
                Op::And => sys::yices_and(count, args.as_mut_ptr()),
                Op::Or => sys::yices_or(count, args.as_mut_ptr()),
                Op::Ite => sys::yices_ite(args[0], args[1], args[2]),
                Op::Eq => sys::yices_eq(args[0], args[1]),
                Op::Le => sys::yices_arith_leq_atom(args[0], args[1]),
                Op::Lt => sys::yices_arith_lt_atom(args[0], args[1]),
                Op::Sum(numbers) => self.sum(numbers, args),
                Op::Div => sys::yices_idiv(args[0], args[1]),
                Op::Mod => sys::yices_imod(args[0], args[1]),
                Op::ToReal => args[0],
                Op::ToInt => sys::yices_floor(args[0]),
                Op::Select => sys::yices_application1(args[0], args[1]),
                Op::Store => sys::yices_update1(args[0], args[1], args[2]),
                Op::Bits(op) => self.bits(op, args),
                Op::Construct(constructor) => self.construct(terms, *constructor, args),
                Op::Field(..) | Op::Selector(..) => self.field(terms, term, args[0]),
                Op::Is(constructor) => self.is(terms, *constructor, args[0]),
                Op::Call(function) => self.call(terms, Function::Recursive(*function), args),
                Op::Measure(measure) => {
                    let sort = terms.sort(terms.args(term)[0]);
                    self.call(terms, Function::Measure(*measure, sort), args)
                }
            }
        }
    }

    fn sum(&self, numbers: &[Rational], args: &[term_t]) -> term_t {
        let small = |number: &Rational| number.numer().small().filter(|_| number.is_integer());
        let coefficients: Option<Vec<i64>> = numbers.iter().map(small).collect();
        // SAFETY: the lock is held, Yices validates terms, and with the constant 1 appended there
        // are as many factors as numbers.
        unsafe {
            let mut factors = [args, &[sys::yices_int32(1)]].concat();
            let count = factors.len() as u32;
            if let Some(coefficients) = coefficients {
                return sys::yices_poly_int64(count, coefficients.as_ptr(), factors.as_ptr());
            }
            for (factor, number) in factors.iter_mut().zip(numbers) {
                *factor = sys::yices_mul(self.number(number), *factor);
            }
            sys::yices_sum(count, factors.as_ptr())
        }
    }

    pub(super) fn number(&self, value: &Rational) -> term_t {
        // SAFETY: the lock is held, and the text ends in NUL and outlives the call.
        unsafe {
            match (value.numer().small(), value.denom().small()) {
                (Some(numerator), Some(denominator)) => {
                    sys::yices_rational64(numerator, denominator as u64)
                }
                _ => CString::new(value.to_string())
                    .map_or(sys::NULL_TERM, |text| sys::yices_parse_rational(text.as_ptr())),
            }
        }
    }

    pub(super) fn constant(&self, terms: &Terms, sort: Sort) -> term_t {
        // SAFETY: the lock is held, and Yices validates the type.
        unsafe { sys::yices_new_uninterpreted_term(self.sort(terms, sort)) }
    }

    pub(super) fn sort(&self, terms: &Terms, sort: Sort) -> sys::type_t {
        // SAFETY: the lock is held, and Yices validates types.
        unsafe {
            match (sort, terms.array_parts(sort)) {
                (_, Some((index, element))) => {
                    sys::yices_function_type1(self.sort(terms, index), self.sort(terms, element))
                }
                (Sort::Int, _) => sys::yices_int_type(),
                (Sort::Real, _) => sys::yices_real_type(),
                (Sort::BitVector(width), _) => sys::yices_bv_type(width),
                (Sort::Data(sort), _) => self.data_types(terms, sort)[0],
                _ => sys::yices_bool_type(),
            }
        }
    }
}
