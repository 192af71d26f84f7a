//! `Float`s, which are kept as the rational numbers that they stand for.

use num_traits::{Float, Signed, pow};
use pihorn_clauses::{Int, Rational};

use super::machine::{Fault, Result};
use super::value::Value;
use crate::model::Place;

/// No `f64`, and no number halfway between two, has more decimal places.
const PLACES: usize = 1075;

/// What `function` makes of the `f64` that is nearest to `exact`.
pub fn computed(exact: &Rational, function: fn(f64) -> f64, place: Place) -> Result<Value> {
    let scaled = exact.abs() * pow(Int::from(10), PLACES);
    let (sign, rest) = (if exact.is_negative() { "-" } else { "" }, u8::from(!scaled.is_integer()));
    let literal = format!("{sign}{}{rest}e-{}", scaled.to_integer(), PLACES + 1);
    let Some(float) = literal.parse().ok().map(function).filter(|float| float.is_finite()) else {
        return Err(Fault::Unsupported("a `Float` that is not finite".into(), place));
    };
    let (significand, exponent, sign) = float.integer_decode();
    let scale = Rational::from(Int::power_of_two(exponent.unsigned_abs().into()));
    let whole = Rational::from(Int::from(significand) * Int::from(i64::from(sign)));
    Ok(Value::Number(if exponent < 0 { whole / scale } else { whole * scale }))
}
