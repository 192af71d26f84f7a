//! Evaluates the terms of instructions on machine words. Each is put into a list of steps once.

use std::rc::Rc;

use pihorn_clauses::{BitOp, Bits, Int, Op, Term, TermMap, Terms, Valuation, Value};

/// A term's subterms, each after its arguments, with their positions.
type Steps = Rc<[(Term, u32, Box<[usize]>)]>;

pub struct Evaluator<'e> {
    terms: &'e Terms,
    /// `None` for a term with a part that is wider than a machine word.
    steps: TermMap<Option<Steps>>,
    values: Vec<u128>,
}

pub fn truncated(value: u128, width: u32) -> u128 {
    value & (u128::MAX >> (128 - width))
}

pub fn signed(value: u128, width: u32) -> i128 {
    value.cast_signed() << (128 - width) >> (128 - width)
}

/// The low bits of a number that is not negative.
pub fn word(number: &Int) -> u128 {
    number.small().map_or_else(
        || {
            number
                .big()
                .iter_u64_digits()
                .take(2)
                .rfold(0, |high, digit| high << 64 | u128::from(digit))
        },
        |small| small as u128,
    )
}

impl<'e> Evaluator<'e> {
    pub fn new(terms: &'e Terms) -> Evaluator<'e> {
        Evaluator { terms, steps: TermMap::default(), values: Vec::new() }
    }

    /// A truth value is one bit.
    pub fn value(&mut self, term: Term, register: impl Fn(Term) -> u128) -> u128 {
        let terms = self.terms;
        if terms.is_variable(term) {
            return register(term);
        }
        let Some(steps) = self.steps.entry(term).or_insert_with(|| steps(terms, term)) else {
            return wide_value(terms, term, register);
        };
        self.values.clear();
        for (own, width, args) in steps.iter() {
            let arg = |nth: usize| args.get(nth).map_or(0, |&at| self.values[at]);
            let value = match terms.op(*own) {
                Op::Bool(value) => (*value).into(),
                Op::Not => !arg(0),
                Op::And => args.iter().all(|&at| self.values[at] == 1).into(),
                Op::Or => args.iter().any(|&at| self.values[at] == 1).into(),
                Op::Eq => (arg(0) == arg(1)).into(),
                Op::Ite => arg(if arg(0) == 1 { 1 } else { 2 }),
                Op::Bits(op) => {
                    operate(op, arg(0), arg(1), args.last().map_or(*width, |&at| steps[at].1))
                }
                _ => register(*own),
            };
            self.values.push(truncated(value, *width));
        }
        self.values[steps.len() - 1]
    }
}

fn steps(terms: &Terms, term: Term) -> Option<Steps> {
    let mut steps = Vec::new();
    terms.fold(term, &mut TermMap::default(), |own, positions| {
        let args = terms.args(own).iter().map(|arg| positions[arg]).collect();
        steps.push((own, terms.sort(own).width().unwrap_or(1), args));
        steps.len() - 1
    });
    steps.iter().all(|step| step.1 <= 128).then(|| steps.into())
}

/// `width` is that of the last argument.
fn operate(op: &BitOp, a: u128, b: u128, width: u32) -> u128 {
    use BitOp::*;
    let (x, y, amount) = (signed(a, width), signed(b, width), b.min(128) as u32);
    match op {
        Constant(bits) => word(bits.unsigned()),
        Not => !a,
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        Neg => a.wrapping_neg(),
        Add => a.wrapping_add(b),
        Sub => a.wrapping_sub(b),
        Mul => a.wrapping_mul(b),
        UnsignedDiv => a.checked_div(b).unwrap_or(u128::MAX),
        SignedDiv if b == 0 => {
            if x < 0 {
                1
            } else {
                u128::MAX
            }
        }
        UnsignedRem | SignedRem if b == 0 => a,
        UnsignedRem => a % b,
        SignedDiv => x.wrapping_div(y).cast_unsigned(),
        SignedRem => x.wrapping_rem(y).cast_unsigned(),
        ShiftLeft => a.unbounded_shl(amount),
        ShiftRight => a.unbounded_shr(amount),
        SignedShiftRight => x.unbounded_shr(amount).cast_unsigned(),
        Concat => a << width | b,
        Extract { low, .. } => a >> low,
        SignExtend(_) => x.cast_unsigned(),
        UnsignedLe => (a <= b).into(),
        SignedLe => (x <= y).into(),
        SignedMod | ToInt | FromInt(_) => unreachable!("C has no such operator"),
    }
}

fn wide_value(terms: &Terms, term: Term, register: impl Fn(Term) -> u128) -> u128 {
    let held = |own: Term| {
        let [high, low] = [register(own) >> 64, register(own)].map(|half| Int::from(half as u64));
        (
            own,
            Value::Bits(Bits::wrapping(
                high * Int::power_of_two(64) + low,
                terms.sort(own).width().unwrap_or(1),
            )),
        )
    };
    match terms.variables([term]).into_iter().map(held).collect::<Valuation>().value(terms, term) {
        Some(Value::Bits(bits)) => word(bits.unsigned()),
        truth => (truth == Some(&Value::Bool(true))).into(),
    }
}
