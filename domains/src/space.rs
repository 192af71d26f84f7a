//! The variables that an abstract element is about, and the effort to spend on it.

use std::rc::Rc;

use num_integer::Integer;
use num_traits::One;
use pihorn_clauses::Sort;

use crate::{Dimension, Form};

/// The sizes at which an operation gives up exactness for a cheaper, weaker answer. Together they
/// bound the time of every operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The most vertices and rays in one block of a polyhedron. A larger block is handled by
    /// linear programming, with weaker joins.
    pub generators: usize,
    /// The most inequalities that a join or a projection makes in one block, and that a block
    /// with too many generators keeps.
    pub inequalities: usize,
    /// The most bits in a coefficient. A constraint with a larger one is dropped.
    pub coefficient_bits: u64,
}

impl Limits {
    /// How many times longer than a coefficient a constant or a coordinate may be. Those of a
    /// vertex are determinants of coefficients, so they need the room.
    const HEADROOM: u64 = 16;

    /// The most bits in any number.
    pub(crate) fn number_bits(&self) -> u64 {
        self.coefficient_bits.saturating_mul(Limits::HEADROOM)
    }

    /// Whether the numbers of `form` are short enough to keep.
    pub(crate) fn admit(&self, form: &Form) -> bool {
        form.constant.bits() <= self.number_bits()
            && form.summands().iter().all(|(_, c)| c.bits() <= self.coefficient_bits)
    }
}

impl Default for Limits {
    fn default() -> Limits {
        Limits { generators: 300, inequalities: 100, coefficient_bits: 72 }
    }
}

/// A list of variables, each integer or real. It is cheap to clone.
#[derive(Clone, Debug)]
pub struct Space(Rc<Shared>);

#[derive(Debug)]
struct Shared {
    integer: Vec<bool>,
    limits: Limits,
}

impl Space {
    /// A dimension for each of `integer`, which says whether it takes whole values only.
    pub fn new(integer: Vec<bool>, limits: Limits) -> Space {
        Space(Rc::new(Shared { integer, limits }))
    }

    /// A dimension for each argument of a predicate. A truth value is the integer 0 or 1, and an
    /// argument that is neither that nor a number is never constrained.
    pub fn of_sorts(sorts: &[Sort], limits: Limits) -> Space {
        Space::new(sorts.iter().map(|&sort| sort != Sort::Real).collect(), limits)
    }

    /// The number of dimensions.
    pub fn size(&self) -> usize {
        self.0.integer.len()
    }

    /// The limits of operations in this space.
    pub fn limits(&self) -> &Limits {
        &self.0.limits
    }

    /// Whether `dimension` takes whole values only.
    pub fn is_integer(&self, dimension: Dimension) -> bool {
        self.0.integer[dimension]
    }

    /// Whether all dimensions of `form` do.
    pub fn is_integral(&self, form: &Form) -> bool {
        form.dimensions().all(|dimension| self.is_integer(dimension))
    }

    /// Brings `form >= 0` to lowest terms, moving it inwards to the next integer point if it is
    /// integral. Returns whether it moved.
    pub(crate) fn tighten(&self, form: &mut Form) -> bool {
        let content = form.content();
        if content.is_one() || form.is_constant() {
            return false;
        }
        let moves = self.is_integral(form) && !form.constant.is_multiple_of(&content);
        form.divide(&if moves { content } else { content.gcd(&form.constant) });
        moves
    }
}
