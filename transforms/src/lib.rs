//! Passes from clauses to clauses.
