//! Projecting a polyhedron onto its first dimensions.
//!
//! A pivot is the highest dimension of its equality, so each equality either defines a dropped
//! dimension or has none. That leaves the blocks with dimensions of both kinds. Their generators
//! are projected or, if there are too many, their inequalities are combined.

use itertools::{Itertools, iproduct};
use num_traits::Signed;

use super::block::{Block, keep_simplest, keep_strongest};
use super::cone::{Cone, Room, TooLarge};
use super::{Known, Polyhedron};
use crate::equalities::Infeasible;
use crate::{Dimension, Domain, Form, Limits, Space};

pub(super) fn project(mut polyhedron: Polyhedron, onto: &Space) -> Polyhedron {
    let (size, space) = (onto.size(), polyhedron.space.clone());
    polyhedron.equalities.retain(|equality| equality.highest() < Some(size));
    let has_dropped = |block: &Block| block.dimensions().last() >= Some(&size);
    let affected: Vec<_> = polyhedron.blocks.extract_if(.., |block| has_dropped(block)).collect();
    for block in affected.iter().filter(|block| block.dimensions()[0] < size) {
        polyhedron = match by_generators(block, size, space.limits()) {
            Ok((equalities, facets)) => polyhedron.extended(equalities, facets, Known::Facets),
            Err(TooLarge) => match by_elimination(block, size, &space) {
                Ok(inequalities) => polyhedron.extended(Vec::new(), inequalities, Known::Nothing),
                Err(Infeasible) => Polyhedron::bottom(onto),
            },
        };
        if polyhedron.empty {
            break;
        }
    }
    Polyhedron { space: onto.clone(), ..polyhedron }
}

/// The equalities and facets of the shadow.
fn by_generators(
    block: &Block,
    size: usize,
    limits: &Limits,
) -> Result<(Vec<Form>, Vec<Form>), TooLarge> {
    let kept = &block.dimensions()[..block.dimensions().partition_point(|&d| d < size)];
    let generators = block.generators(limits)?;
    let cuts = 2 * generators.lines.len() + generators.rays.len();
    let room = Room { cuts, rays: limits.inequalities, bits: limits.number_bits() };
    let mut dual = Cone::universe(kept.len() + 1, room);
    dual.add_generators(generators, kept.len())?;
    Ok(dual.generators().to_forms(kept))
}

/// Fourier-Motzkin elimination, keeping the simplest inequalities when there are too many.
fn by_elimination(block: &Block, size: usize, space: &Space) -> Result<Vec<Form>, Infeasible> {
    let mut inequalities = block.inequalities().to_vec();
    let mut dropped: Vec<Dimension> = block.dimensions().to_vec();
    dropped.retain(|&dimension| dimension >= size);
    while let Some(at) = dropped.iter().position_min_by_key(|&&d| growth(&inequalities, d)) {
        let (dimension, before) = (dropped.swap_remove(at), inequalities.len());
        let mut bounds = |positive: bool| -> Vec<Form> {
            inequalities.extract_if(.., |form| sign(form, dimension) == Some(positive)).collect()
        };
        let (lower, upper) = (bounds(true), bounds(false));
        for mut sum in iproduct!(&lower, &upper).filter_map(|(a, b)| a.cancel(dimension, b)) {
            space.tighten(&mut sum);
            if sum.is_constant() && sum.constant.is_negative() {
                return Err(Infeasible);
            } else if !sum.is_constant() && space.limits().admit(&sum) {
                inequalities.push(sum);
            }
        }
        keep_strongest(&mut inequalities);
        keep_simplest(&mut inequalities, space.limits().inequalities);
        if inequalities.len() > before {
            inequalities = Block::new(inequalities).into_irredundant(space.limits())?;
        }
    }
    Ok(inequalities)
}

/// Whether `dimension` has a positive coefficient, if it occurs.
fn sign(form: &Form, dimension: Dimension) -> Option<bool> {
    form.coefficient(dimension).map(Signed::is_positive)
}

/// How many more inequalities there are once `dimension` is eliminated.
fn growth(inequalities: &[Form], dimension: Dimension) -> isize {
    let count = |positive| {
        inequalities.iter().filter(|form| sign(form, dimension) == Some(positive)).count() as isize
    };
    let (lower, upper) = (count(true), count(false));
    lower * upper - lower - upper
}
