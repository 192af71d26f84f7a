//! Places in the user's files, and errors at them.

use std::fmt;
use std::rc::Rc;

use crate::program::Checks;

/// The file of the places in the functions that the project supplies.
pub const LIBRARY_FILE: &str = "<library>";

/// A place, as the preprocessor's line markers give it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Place {
    pub file: Rc<str>,
    pub line: u32,
    pub column: u32,
    /// Whether the file is a system header.
    pub is_system: bool,
    /// The checks that pragmas turn on here, and those that they turn off.
    pub enabled: Checks,
    pub disabled: Checks,
}

/// A place in a source file.
#[derive(
    Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
pub struct Location {
    /// The file, as the preprocessor called it.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1. In an included file, it is the one after preprocessing.
    pub column: u32,
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}:{}:{}", self.file, self.line, self.column)
    }
}

/// What is wrong with a program, or cannot be modelled.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{location}: {message}")]
pub struct Error {
    /// Where.
    pub location: Location,
    /// The cause.
    pub message: String,
    /// Whether the program is valid C that only goes beyond what is modelled.
    pub is_unsupported: bool,
}

pub type Result<T> = std::result::Result<T, Box<Error>>;

impl Place {
    pub fn location(&self) -> Location {
        Location { file: self.file.to_string(), line: self.line, column: self.column }
    }

    pub fn error(&self, message: impl Into<String>) -> Box<Error> {
        Box::new(Error {
            location: self.location(),
            message: message.into(),
            is_unsupported: false,
        })
    }

    pub fn unsupported(&self, what: &str) -> Box<Error> {
        Box::new(Error {
            is_unsupported: true,
            ..*self.error(format!("{what} cannot be modelled"))
        })
    }
}
