//! Messages about a place in an input.

use std::ops::Range;

use pihorn_clauses::Span;

/// An error or a warning about a place in the text that was read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}:{column}: {message}")]
#[non_exhaustive]
pub struct Diagnostic {
    /// The cause.
    pub message: String,
    /// The line on which the place starts, from 1.
    pub line: usize,
    /// The column at which it starts, in characters from 1.
    pub column: usize,
    /// The bytes that it covers.
    pub bytes: Range<usize>,
}

impl Diagnostic {
    /// A message about all of `text`.
    pub(crate) fn whole(text: &str, message: String) -> Diagnostic {
        Diagnostic::new(text, Span { start: 0, end: text.len() }, message)
    }

    pub(crate) fn new(text: &str, span: Span, message: String) -> Diagnostic {
        let (line, column) = span.line_and_column(text);
        Diagnostic { message, line, column, bytes: span.start..span.end }
    }
}
