//! The constraints through which all domains are told facts and tell theirs.

use num_integer::Integer;
use num_traits::{Signed, Zero};
use pihorn_clauses::Int;

use crate::Form;

/// What a [`Constraint`] says of its form.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Test {
    /// It is zero.
    Zero,
    /// It is zero or more.
    NonNegative,
    /// It is a multiple of this positive number. The form has integer dimensions only.
    MultipleOf(Int),
}

impl Test {
    /// Whether `value` passes.
    pub fn holds(&self, value: &Int) -> bool {
        match self {
            Test::Zero => value.is_zero(),
            Test::NonNegative => !value.is_negative(),
            Test::MultipleOf(modulus) => value.is_multiple_of(modulus),
        }
    }
}

/// A linear equality, inequality or congruence.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Constraint {
    /// What is tested.
    pub form: Form,
    /// The test.
    pub test: Test,
}

impl Constraint {
    /// `form = 0`.
    pub fn zero(form: Form) -> Constraint {
        Constraint { form, test: Test::Zero }
    }

    /// `form >= 0`.
    pub fn non_negative(form: Form) -> Constraint {
        Constraint { form, test: Test::NonNegative }
    }

    /// `form = 0 (mod modulus)`.
    pub fn multiple_of(modulus: Int, form: Form) -> Constraint {
        Constraint { form, test: Test::MultipleOf(modulus) }
    }

    /// The constraint that nothing satisfies.
    pub fn contradiction() -> Constraint {
        Constraint::zero(Form::constant(Int::ONE))
    }

    /// The truth value, if no dimension occurs.
    pub fn decided(&self) -> Option<bool> {
        self.form.is_constant().then(|| self.test.holds(&self.form.constant))
    }

    /// The same test of another form.
    pub(crate) fn map(&self, change: impl FnOnce(&Form) -> Form) -> Constraint {
        Constraint { form: change(&self.form), test: self.test.clone() }
    }

    /// The forms that this says are non-negative: two for an equality, none for a congruence.
    pub(crate) fn half_spaces(&self) -> impl Iterator<Item = Form> + use<> {
        let lower = (!matches!(self.test, Test::MultipleOf(_))).then(|| self.form.clone());
        lower.into_iter().chain((self.test == Test::Zero).then(|| -&self.form))
    }
}
