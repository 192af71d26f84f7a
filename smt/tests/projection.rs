//! Projection, reduction and interpolation against enumeration, and against plain satisfiability.

use pihorn_clauses::{Int, Linear, Relation, Sort, Substitution, Term, Terms, Valuation};
use pihorn_smt::{Smt, farkas_multipliers, reduce};
use pihorn_testing::{Random, points, seeds};

fn at(terms: &Terms, formula: Term, variables: &[Term], point: &mut Valuation) -> Term {
    let values: Vec<Term> = variables.iter().map(|&v| point.constant(terms, v).unwrap()).collect();
    Substitution::pairing(variables, &values).apply(terms, formula)
}

#[test]
fn integer_elimination_is_exact_in_a_box() {
    for seed in seeds(400) {
        let terms = Terms::new();
        let smt = Smt::new(&terms);
        let mut random = Random::new(&terms, seed);
        let variables = [(); 4].map(|()| terms.fresh(Sort::Int));
        let (kept, hidden) = variables.split_at(2);
        let formula =
            terms.and([random.formula(&variables, 1 + seed as u32 % 2), random.within(hidden, 3)]);
        let projected = terms.or(smt.eliminate(formula, kept, 5000).unwrap());
        assert!(terms.variables([projected]).iter().all(|variable| kept.contains(variable)));
        for mut point in points(kept, 3) {
            let rest = at(&terms, formula, kept, &mut point);
            let expected = points(hidden, 3).any(|mut point| point.holds(&terms, rest));
            assert_eq!(point.holds(&terms, projected), expected, "seed {seed}");
        }
    }
}

#[test]
fn unbounded_elimination_and_reduction_agree_with_the_solver() {
    for seed in seeds(400) {
        let terms = Terms::new();
        let smt = Smt::new(&terms);
        let mut random = Random::new(&terms, seed);
        let sort = if seed % 2 == 0 { Sort::Int } else { Sort::Real };
        let variables = [(); 4].map(|()| terms.fresh(sort));
        let kept = &variables[..2];
        let literals =
            (0..random.rng.u32(2..8)).map(|nth| random.literal(&variables, u32::from(nth == 0)));
        let formula = terms.and(literals.collect::<Vec<_>>());
        let projected = terms.or(smt.eliminate(formula, kept, 5000).unwrap());
        let reduced = reduce(&terms, formula, &|variable| kept.contains(&variable), &[]).formula;
        for mut point in points(kept, 2) {
            let expected = smt.is_sat(at(&terms, formula, kept, &mut point));
            assert_eq!(Ok(point.holds(&terms, projected)), expected, "seed {seed}");
            assert_eq!(smt.is_sat(at(&terms, reduced, kept, &mut point)), expected, "seed {seed}");
        }
    }
}

#[test]
fn interpolants_separate() {
    let mut separated = 0;
    for seed in seeds(1500) {
        let terms = Terms::new();
        let smt = Smt::new(&terms);
        let mut random = Random::new(&terms, seed);
        let sort = if seed % 3 == 0 { Sort::Real } else { Sort::Int };
        let variables = [(); 4].map(|()| terms.fresh(sort));
        let mut side =
            |variables| terms.and([random.formula(variables, 1), random.literal(variables, 0)]);
        let (left, right, shared) =
            (side(&variables[..3]), side(&variables[1..]), &variables[1..3]);
        if !smt.is_sat(terms.and([left, right])).unwrap() {
            let interpolant = smt.interpolate(left, right, shared).unwrap();
            assert!(
                terms.variables([interpolant]).iter().all(|variable| shared.contains(variable))
            );
            assert_eq!(smt.implies(left, interpolant), Ok(true), "seed {seed}");
            assert_eq!(smt.is_sat(terms.and([interpolant, right])), Ok(false), "seed {seed}");
            separated += 1;
        }
    }
    assert!(separated > 100);
}

#[test]
fn farkas_multipliers_exist_exactly_for_infeasible_systems() {
    for seed in seeds(1000) {
        let terms = Terms::new();
        let smt = Smt::new(&terms);
        let mut random = Random::new(&terms, seed);
        let variables = [(); 4].map(|()| terms.fresh(Sort::Real));
        let mut system: Vec<_> =
            (0..8).filter_map(|_| terms.comparison(random.literal(&variables, 0))).collect();
        system.retain(|comparison| comparison.relation != Relation::Ne);
        let feasible =
            smt.is_sat(terms.and(system.iter().map(|c| terms.compare(&c.linear, c.relation))));
        let multipliers = farkas_multipliers(&system);
        assert_eq!(Ok(multipliers.is_none()), feasible, "seed {seed}");
        let Some(multipliers) = multipliers else { continue };
        let (mut sum, mut relation) = (Linear::constant(Int::ZERO), Relation::Le);
        for (comparison, multiplier) in
            system.iter().zip(&multipliers).filter(|(_, m)| *m.numer() != Int::ZERO)
        {
            assert!(comparison.relation == Relation::Eq || *multiplier.numer() > Int::ZERO);
            sum = sum.plus_scaled(multiplier, &comparison.linear);
            relation = if comparison.relation == Relation::Lt { Relation::Lt } else { relation };
        }
        assert!(sum.is_constant() && !relation.holds(&sum.constant), "seed {seed}");
    }
}
