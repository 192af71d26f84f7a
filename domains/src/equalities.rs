//! Systems of linear equalities, kept solved by Gauss-Jordan elimination.
//!
//! The *pivot* of an equality is its highest dimension. Invariant: the equalities are sorted by
//! pivot and in lowest terms, and a pivot has a positive coefficient and occurs nowhere else. So
//! two systems with the same solutions are equal.

use std::borrow::Cow;

use num_traits::{One, Signed, Zero};
use pihorn_clauses::Int;

use crate::{Dimension, Form};

/// Forms that are all zero.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Equalities {
    pivots: Vec<Dimension>,
    forms: Vec<Form>,
}

/// The constraints have no solution.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Infeasible;

impl Equalities {
    pub fn forms(&self) -> &[Form] {
        &self.forms
    }

    /// The equality whose pivot is `dimension`.
    #[inline]
    pub fn solving(&self, dimension: Dimension) -> Option<&Form> {
        self.pivots.binary_search(&dimension).ok().map(|at| &self.forms[at])
    }

    /// Whether `equality` is one of these, as written.
    pub fn contains(&self, equality: &Form) -> bool {
        equality.highest().and_then(|pivot| self.solving(pivot)) == Some(equality)
    }

    /// Adds `form = 0`.
    pub fn add(&mut self, mut form: Form) -> Result<(), Infeasible> {
        self.reduce(&mut form);
        form.normalise();
        let Some((pivot, coefficient)) = form.summands().last() else {
            return if form.constant.is_zero() { Ok(()) } else { Err(Infeasible) };
        };
        let pivot = *pivot;
        if coefficient.is_negative() {
            form = -&form;
        }
        let at = self.pivots.partition_point(|&other| other < pivot);
        for later in &mut self.forms[at..] {
            if let Some(cancelled) = later.cancel(pivot, &form) {
                *later = cancelled;
                later.normalise();
            }
        }
        self.pivots.insert(at, pivot);
        self.forms.insert(at, form);
        Ok(())
    }

    /// A form without pivots and a positive scale, such that the form is `scale * form` on all
    /// solutions.
    pub fn reduced<'a>(&self, form: &'a Form) -> (Cow<'a, Form>, Int) {
        let (mut result, mut scale) = (Cow::Borrowed(form), Int::ONE);
        for dimension in form.dimensions() {
            if let Some(equality) = self.solving(dimension)
                && let Some(cancelled) = result.cancel(dimension, equality)
            {
                result = Cow::Owned(cancelled);
                scale *= equality.coefficient(dimension).unwrap_or(&Int::ONE);
            }
        }
        (result, scale)
    }

    /// Replaces `form` by one without pivots that has the same sign on all solutions.
    pub fn reduce(&self, form: &mut Form) {
        if let (Cow::Owned(reduced), scale) = self.reduced(form) {
            *form = reduced;
            if !scale.is_one() {
                form.normalise();
            }
        }
    }

    /// Drops the equalities that fail `keep`.
    pub fn retain(&mut self, keep: impl FnMut(&Form) -> bool) {
        self.forms.retain(keep);
        if self.forms.len() < self.pivots.len() {
            self.pivots.clear();
            self.pivots.extend(self.forms.iter().filter_map(Form::highest));
        }
    }
}
