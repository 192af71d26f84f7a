//! Parses attributes, in GNU's syntax and in C23's.

use super::Parser;
use super::ast::{Attribute, Expression, Form, Operand};
use super::token::Kind;
use crate::place::Result;

const UNMODELLED_ATTRIBUTES: [&str; 8] = [
    "weakref",
    "ms_struct",
    "cleanup",
    "constructor",
    "destructor",
    "alias",
    "ifunc",
    "scalar_storage_order",
];

impl<'s> Parser<'s> {
    /// Whether `[[` comes `ahead` of the current token.
    pub(super) fn starts_standard_attribute(&self, ahead: usize) -> bool {
        self.peek(ahead) == "[" && self.peek(ahead + 1) == "["
    }

    pub(super) fn attributes(&mut self) -> Result<Vec<Attribute<'s>>> {
        let mut attributes = Vec::new();
        loop {
            let list = if self.peek(0) == "_Alignas" {
                vec![Some(self.alignment()?)]
            } else if self.eat("__attribute__") {
                self.in_brackets(|parser| {
                    parser.expect("(").and_then(|()| parser.list(")", Self::attribute))
                })?
            } else if self.starts_standard_attribute(0) {
                self.at += 2;
                let list = self.list("]", Self::attribute)?;
                self.expect("]").map(|()| list)?
            } else {
                return Ok(attributes);
            };
            attributes.extend(list.into_iter().flatten());
        }
    }

    fn alignment(&mut self) -> Result<Attribute<'s>> {
        let (place, _) = (self.place(), self.advance());
        Ok(Attribute::Aligned(Some(match self.in_brackets(Self::operand)? {
            Operand::Value(value) => *value,
            of_type => Expression { place, text: "", form: Form::Measure("_Alignof", of_type) },
        })))
    }

    fn attribute(&mut self) -> Result<Option<Attribute<'s>>> {
        // A vendor's prefix, as in `gnu::packed`.
        if self.peek(1) == ":" && self.peek(2) == ":" {
            self.at += 3;
        }
        let name = if self.peek(0) == "," { "" } else { self.advance().trim_matches('_') };
        let has_arguments = self.peek(0) == "(";
        if name == "aligned" {
            let alignment = has_arguments.then(|| self.in_brackets(Self::conditional));
            return Ok(Some(Attribute::Aligned(alignment.transpose()?)));
        } else if name == "vector_size" {
            return self.in_brackets(Self::conditional).map(Attribute::Vector).map(Some);
        }
        let tokens = if has_arguments { self.skip_brackets()? } else { &[] };
        let words = tokens.iter().filter(|token| token.kind != Kind::Punctuation);
        let mut words = words.map(|token| token.text.trim_matches('"'));
        Ok(Some(match name {
            "mode" => Attribute::Mode(words.next().unwrap_or_default().trim_matches('_')),
            "packed" => Attribute::Packed,
            "noreturn" | "Noreturn" => Attribute::NoReturn,
            "pure" => Attribute::Pure,
            "const" => Attribute::Const,
            "returns_nonnull" => Attribute::ReturnsNonNull,
            "nothrow" => Attribute::NoThrow,
            "nonnull" => Attribute::NonNull(words.map(|word| word.parse().unwrap_or(0)).collect()),
            "no_sanitize" => {
                Attribute::NoSanitize(words.flat_map(|word| word.split(',')).collect())
            }
            "no_sanitize_undefined" => Attribute::NoSanitize(vec!["undefined"]),
            "weak" => Attribute::Weak,
            "used" | "retain" | "interrupt" | "signal" => Attribute::Used,
            "section" => {
                let lists = ["init_array", "fini_array", ".ctors", ".dtors"];
                let is_run = words.any(|word| lists.iter().any(|list| word.contains(list)));
                if is_run { Attribute::Other("constructor") } else { Attribute::Used }
            }
            _ => {
                return Ok(UNMODELLED_ATTRIBUTES.contains(&name).then_some(Attribute::Other(name)));
            }
        }))
    }
}
