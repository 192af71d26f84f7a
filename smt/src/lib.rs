//! Deciding and projecting formulas.
