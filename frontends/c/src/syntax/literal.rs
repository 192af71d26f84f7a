//! The values of numbers, characters and strings.

use std::borrow::Cow;

use pihorn_clauses::Int;

use crate::floats::EXTENDED;

/// No format has a number with a larger exponent, whatever its digits.
const MAX_EXPONENT: i64 = 60_000;

/// What is not modelled where decoding has lost a literal's bytes.
pub const NOT_UTF8: &str = "a literal that is not in UTF-8";

pub enum Number {
    /// With whether it is decimal, has a `u`, and how many `l`s it has.
    Integer {
        value: u64,
        is_decimal: bool,
        is_unsigned: bool,
        longs: usize,
    },
    Float(f32),
    Double(f64),
    /// A floating-point number of so many bits, as an exact fraction.
    Fraction {
        numerator: Int,
        denominator: Int,
        width: u32,
    },
    /// A valid literal of a type that is not modelled.
    Other,
}

pub fn number(text: &str) -> Option<Number> {
    let text = text.to_ascii_lowercase().replace('\'', "");
    let hexadecimal = text.strip_prefix("0x");
    if text.contains(['.', if hexadecimal.is_some() { 'p' } else { 'e' }]) {
        return floating(&text);
    }
    if text.contains("wb") {
        return Some(Number::Other);
    }
    let body = text.trim_end_matches(['u', 'l']);
    let (radix, digits) = match (body.strip_prefix("0x"), body.strip_prefix("0b")) {
        (Some(digits), _) => (16, digits),
        (_, Some(digits)) => (2, digits),
        _ => (if body.starts_with('0') { 8 } else { 10 }, body),
    };
    let suffix = &text[body.len()..];
    let (is_unsigned, longs) = (suffix.contains('u'), suffix.matches('l').count());
    let value = u64::from_str_radix(digits, radix).ok().filter(|_| longs <= 2)?;
    Some(Number::Integer { value, is_decimal: radix == 10, is_unsigned, longs })
}

fn floating(text: &str) -> Option<Number> {
    let (radix, marker, unprefixed) = match text.strip_prefix("0x") {
        Some(rest) => (16, 'p', rest),
        None => (10, 'e', text),
    };
    let end = unprefixed.find(|c: char| !c.is_digit(radix) && c != '.').unwrap_or(unprefixed.len());
    let (digits, mut suffix) = unprefixed.split_at(end);
    let mut exponent = 0.0;
    if let Some(rest) = suffix.strip_prefix(marker) {
        let end = rest.find(char::is_alphabetic).unwrap_or(rest.len());
        (exponent, suffix) = (rest[..end].parse::<f64>().ok()?, &rest[end..]);
    }
    let width = match suffix {
        "f" | "f32" => 32,
        "" | "d" | "f64" | "f32x" => 64,
        "l" | "w" | "f64x" => EXTENDED,
        "q" | "f128" => 128,
        _ => return Some(Number::Other),
    };
    let body = &text[..text.len() - suffix.len()];
    match (radix, width) {
        (10, 32) => return body.parse().ok().map(Number::Float),
        (10, 64) => return body.parse().ok().map(Number::Double),
        _ => {}
    }
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let significand =
        whole.chars().chain(fraction.chars()).try_fold(Int::ZERO, |high, digit| {
            Some(high * Int::from(radix) + Int::from(digit.to_digit(radix)?))
        })?;
    let (base, per_digit) = if radix == 16 { (2, 4) } else { (10, 1) };
    let exponent =
        (exponent as i64).clamp(-MAX_EXPONENT, MAX_EXPONENT) - per_digit * fraction.len() as i64;
    let [up, denominator] =
        [exponent, -exponent].map(|by| Int::from(Int::from(base).big().pow(by.max(0) as u32)));
    Some(Number::Fraction { numerator: significand * up, denominator, width })
}

/// The bytes in an element of the quoted `literal`, by its prefix.
pub fn element_size(literal: &str) -> u64 {
    match literal.as_bytes() {
        [b'L' | b'U', ..] => 4,
        [b'u', b'"' | b'\'', ..] => 2,
        _ => 1,
    }
}

/// The elements of the quoted `literal`, which are `size` bytes each.
pub fn elements(literal: &str, size: u64) -> Vec<u32> {
    let start = literal.find(['"', '\'']).map_or(0, |quote| quote + 1);
    let (mut rest, mut elements) =
        (literal[start..literal.len() - 1].chars().peekable(), Vec::new());
    while let Some(mut character) = rest.next() {
        if let Some(escape) = (character == '\\').then(|| rest.next()).flatten() {
            let mut digits = |radix: u32, most: usize, first: u32| {
                let digits =
                    std::iter::from_fn(|| rest.next_if(|c| c.is_digit(radix))?.to_digit(radix))
                        .take(most);
                digits.fold(first, |value, digit| value.wrapping_mul(radix).wrapping_add(digit))
            };
            character = match escape {
                'x' | '0'..='7' => {
                    let (radix, most, first) =
                        escape.to_digit(8).map_or((16, usize::MAX, 0), |first| (8, 2, first));
                    elements.push(digits(radix, most, first));
                    continue;
                }
                'u' | 'U' => {
                    char::from_u32(digits(16, if escape == 'u' { 4 } else { 8 }, 0)).unwrap_or('?')
                }
                _ => "abtnvfr"
                    .find(escape)
                    .map_or(if escape == 'e' { '\x1b' } else { escape }, |at| {
                        char::from(7 + at as u8)
                    }),
            };
        }
        match size {
            1 => elements.extend(character.encode_utf8(&mut [0; 4]).bytes().map(u32::from)),
            2 => {
                elements.extend(character.encode_utf16(&mut [0; 2]).iter().copied().map(u32::from))
            }
            _ => elements.push(character.into()),
        }
    }
    elements
}

/// A name with the letters that the preprocessor has written as numbers.
pub fn spelled(name: &str) -> Cow<'_, str> {
    match name.contains("\\U0") && !name.contains(['"', '\'']) {
        true => {
            elements(&format!("\"{name}\""), 4).into_iter().filter_map(char::from_u32).collect()
        }
        false => name.into(),
    }
}
