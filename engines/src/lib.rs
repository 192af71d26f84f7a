//! The engines that answer questions about clauses.
//!
//! [`infer`] finds for which inputs a program can fail. Its engines are entrants of a
//! [`portfolio`], which the caller schedules.

pub mod infer;
pub mod portfolio;
