//! The values of numbers, characters and strings.

use std::borrow::Cow;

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
    /// A valid literal of a type that is not modelled.
    Other,
}

pub fn number(text: &str) -> Option<Number> {
    let text = text.to_ascii_lowercase();
    let hexadecimal = text.strip_prefix("0x");
    if text.contains(['.', if hexadecimal.is_some() { 'p' } else { 'e' }]) {
        let body = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
        return match (&text[body.len()..], body.strip_prefix("0x")) {
            ("", None) => body.parse().ok().map(Number::Double),
            ("f", None) => body.parse().ok().map(Number::Float),
            ("", Some(digits)) => Some(binary_float(digits).map_or(Number::Other, Number::Double)),
            ("f", Some(digits)) => Some(
                binary_float(digits).map_or(Number::Other, |value| Number::Float(value as f32)),
            ),
            _ => Some(Number::Other),
        };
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

/// A hexadecimal float without its prefix, if a double holds it exactly.
fn binary_float(text: &str) -> Option<f64> {
    let (digits, exponent) = text.split_once('p')?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let significand = u128::from_str_radix(&[whole, fraction].concat(), 16).ok()?;
    let exponent = i32::from(exponent.parse::<i16>().ok()?) - 4 * fraction.len() as i32;
    let scaled = |value: f64, exponent: i32| {
        value * 2_f64.powi(exponent / 2) * 2_f64.powi(exponent - exponent / 2)
    };
    Some(scaled(significand as f64, exponent))
        .filter(|&value| value.is_finite() && scaled(value, -exponent) as u128 == significand)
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
