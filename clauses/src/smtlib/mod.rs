//! SMT-LIB text.

mod term;

pub use term::{symbol, write_sort, write_term};
