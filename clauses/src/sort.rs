//! The sorts of terms.

crate::define_id! {
    /// An index sort paired with an element sort; see [`crate::Terms::array_parts`].
    pub ArraySort
}

/// What kind of value a term has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Sort {
    /// Truth values.
    Bool,
    /// Mathematical integers.
    Int,
    /// Rationals, which linear arithmetic cannot tell from the reals.
    Real,
    /// Total functions from one sort to another.
    Array(ArraySort),
}

impl Sort {
    /// Whether this is `Int` or `Real`.
    pub fn is_number(self) -> bool {
        matches!(self, Sort::Int | Sort::Real)
    }
}
