//! Errors and warnings that point at a place in an input file. Every reader reports in these.

/// A range of bytes in the text that was read. Both ends lie on character boundaries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    /// The offset of the first byte.
    pub start: usize,
    /// The offset just past the last byte.
    pub end: usize,
}

impl Span {
    /// From the start of this span to the end of `last`.
    pub fn to(self, last: Span) -> Span {
        Span { start: self.start, end: last.end }
    }

    /// Whether `other` lies wholly within this span.
    pub fn contains(self, other: Span) -> bool {
        self.start <= other.start && other.end <= self.end
    }

    /// The line and the column, in characters and from 1, at which this span starts in `text`.
    pub fn line_and_column(self, text: &str) -> (usize, usize) {
        let before = text.get(..self.start).unwrap_or(text);
        let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
        (before.matches('\n').count() + 1, before[line_start..].chars().count() + 1)
    }

    /// An error at this place.
    pub fn error(self, message: impl Into<String>) -> InputError {
        InputError { span: self, message: message.into() }
    }

    /// A warning at this place.
    pub fn warning(self, message: impl Into<String>) -> InputWarning {
        InputWarning { span: self, message: message.into() }
    }
}

/// Why an input was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct InputError {
    /// The text at fault.
    pub span: Span,
    /// The cause, in the user's terms.
    pub message: String,
}

/// Something in an accepted input that may not mean what its author intended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InputWarning {
    /// The text in question.
    pub span: Span,
    /// What it was taken to mean.
    pub message: String,
}
