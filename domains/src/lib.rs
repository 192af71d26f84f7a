//! Abstract domains, and a fixpoint solver that finds inductive models of Horn clauses with them.
//!
//! [`analyse`] does it all for a program. Beneath it, [`solve`] works for any [`Domain`] and any
//! [`Transfer`] function, and [`to_formula`] and [`from_formula`] connect elements with terms.
//! All arithmetic is exact. Past its [`Limits`], an operation gives a weaker answer that is sound.

mod analysis;
mod congruences;
mod constraint;
mod domain;
mod equalities;
mod fixpoint;
mod form;
mod formula;
mod intervals;
mod polyhedra;
mod product;
mod space;
mod transfer;

pub use analysis::{DomainKind, Options, analyse};
pub use congruences::Congruences;
pub use constraint::{Constraint, Test};
pub use domain::Domain;
pub use fixpoint::{Transfer, Values, solve};
pub use form::{Dimension, Form};
pub use formula::{from_formula, hull, project, to_formula};
pub use intervals::Intervals;
pub use polyhedra::Polyhedron;
pub use product::Product;
pub use space::{Limits, Space};
pub use transfer::LinearTransfer;
