//! Precondition inference and Horn solving.
