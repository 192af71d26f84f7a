//! The whole analysis of a program, from clauses to an inductive model.

use pihorn_clauses::{Budget, Model, Program, Stop, Terms};

use crate::{
    Congruences, Domain, Intervals, Limits, LinearTransfer, Polyhedron, Product, solve, to_formula,
};

/// The shape of the invariants to look for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DomainKind {
    /// Bounds on single arguments.
    Intervals,
    /// Linear equalities and congruences.
    Congruences,
    /// Linear equalities and inequalities.
    #[default]
    Polyhedra,
    /// Polyhedra and congruences, each sharpening the other.
    Product,
}

/// How an analysis trades time for precision.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    /// The domain.
    pub domain: DomainKind,
    /// How often a cycle may make a predicate grow before it is widened.
    pub widening_delay: u32,
    /// Whether widening stops at the conditions in the clauses, and at bounds that are stable.
    pub thresholds: bool,
    /// How often a widened component is recomputed to win back precision.
    pub narrowing_rounds: u32,
    /// The most cases into which the disjunctions of one clause are split.
    pub case_limit: usize,
    /// The limits of each operation.
    pub limits: Limits,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            domain: DomainKind::default(),
            widening_delay: 2,
            thresholds: true,
            narrowing_rounds: 2,
            case_limit: 16,
            limits: Limits::default(),
        }
    }
}

/// A model in which every clause of `program` holds. Each formula is a conjunction of literals
/// over parameters, or `false` for a predicate that has no fact.
pub fn analyse(
    terms: &Terms,
    program: &Program,
    options: &Options,
    budget: &Budget,
) -> Result<Model, Stop> {
    let analyse = match options.domain {
        DomainKind::Intervals => analyse_in::<Intervals>,
        DomainKind::Congruences => analyse_in::<Congruences>,
        DomainKind::Polyhedra => analyse_in::<Polyhedron>,
        DomainKind::Product => analyse_in::<Product>,
    };
    analyse(terms, program, options, budget)
}

fn analyse_in<D: Domain>(
    terms: &Terms,
    program: &Program,
    options: &Options,
    budget: &Budget,
) -> Result<Model, Stop> {
    let values =
        solve(program, &mut LinearTransfer::<D>::new(terms, program, options), options, budget)?;
    let pairs = program.predicates.iter().zip(values);
    Ok(Model { formulas: pairs.map(|(p, value)| to_formula(terms, &p.sorts, &value)).collect() })
}
