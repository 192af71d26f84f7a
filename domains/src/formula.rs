//! Between abstract elements and formulas.

use pihorn_clauses::{Budget, Linear, Rational, Relation, Sort, Term, Terms};

use crate::domain::cover;
use crate::transfer::Rule;
use crate::{Constraint, Domain, Options, Polyhedron, Space, Test};

/// The meaning of `element`, as a conjunction of literals over parameters of `sorts`.
pub fn to_formula(terms: &Terms, sorts: &[Sort], element: &impl Domain) -> Term {
    terms.and(element.constraints().iter().map(|constraint| literal(terms, sorts, constraint)))
}

fn literal(terms: &Terms, sorts: &[Sort], Constraint { form, test }: &Constraint) -> Term {
    let real = form.dimensions().any(|position| sorts[position] == Sort::Real);
    let value = |position: usize| {
        let parameter = terms.parameter(position, sorts[position]);
        let whole = match sorts[position] {
            Sort::Real => return parameter,
            Sort::Bool => terms.ite(parameter, terms.int(1), terms.int(0)),
            _ => parameter,
        };
        if real { terms.to_real(whole) } else { whole }
    };
    let summands = form.summands().iter().map(|(at, c)| (value(*at), Rational::from(-c)));
    let negated = Linear::new(summands.collect(), (-&form.constant).into());
    match test {
        Test::Zero => terms.compare(&negated, Relation::Eq),
        Test::NonNegative => terms.compare(&negated, Relation::Le),
        Test::MultipleOf(modulus) => terms.divides(modulus, &negated),
    }
}

/// An element of `space` with every value that the terms `onto` take where `formula` holds.
/// With a predicate's parameters as `onto`, this is the way back from [`to_formula`].
pub fn from_formula<D: Domain>(terms: &Terms, formula: Term, onto: &[Term], space: &Space) -> D {
    let options = Options { limits: *space.limits(), ..Options::default() };
    match Rule::compile::<D>(terms, (onto, formula, &[]), &options, &Budget::unlimited()) {
        Ok(rules) => join_all(space, rules.iter().map(|rule| rule.apply([].iter(), space))),
        Err(_) => D::top(space),
    }
}

fn join_all<D: Domain>(space: &Space, elements: impl Iterator<Item = D>) -> D {
    elements.fold(D::bottom(space), |all, element| cover(&all, element).unwrap_or(all))
}

/// The convex hull of `formulas`, which are over parameters of `sorts`, as a conjunction.
pub fn hull(terms: &Terms, sorts: &[Sort], formulas: &[Term]) -> Term {
    let (space, parameters) = (Space::of_sorts(sorts, Default::default()), terms.parameters(sorts));
    let parts = formulas.iter().map(|&formula| from_formula(terms, formula, &parameters, &space));
    to_formula(terms, sorts, &join_all::<Polyhedron>(&space, parts))
}

/// A conjunction over parameters that `formula` implies of the terms `onto`. It is the projection
/// over the rationals, tightened, so it may have integer points that no solution explains.
pub fn project(terms: &Terms, formula: Term, onto: &[Term]) -> Term {
    let sorts: Vec<Sort> = onto.iter().map(|&term| terms.sort(term)).collect();
    let space = Space::of_sorts(&sorts, Default::default());
    to_formula(terms, &sorts, &from_formula::<Polyhedron>(terms, formula, onto, &space))
}
