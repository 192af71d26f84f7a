//! Grouping dimensions that constraints link, by union-find.

use smallvec::SmallVec;

use crate::{Dimension, Form};

pub(super) struct Partition {
    parents: SmallVec<[Dimension; 32]>,
}

impl Partition {
    /// Each of `size` dimensions on its own.
    pub fn new(size: usize) -> Partition {
        Partition { parents: (0..size).collect() }
    }

    /// The lowest dimension in the group of `dimension`.
    pub fn find(&mut self, mut dimension: Dimension) -> Dimension {
        let parents = self.parents.as_mut_slice();
        while parents[dimension] != dimension {
            parents[dimension] = parents[parents[dimension]];
            dimension = parents[dimension];
        }
        dimension
    }

    /// Puts `dimensions` in one group.
    pub fn link(&mut self, mut dimensions: impl Iterator<Item = Dimension>) {
        let Some(first) = dimensions.next() else { return };
        for other in dimensions {
            let (a, b) = (self.find(first), self.find(other));
            self.parents[a.max(b)] = a.min(b);
        }
    }
}

/// Splits `forms`, none of them constant, into the most lists that share no dimension. Each list
/// keeps the order of `forms`.
pub(super) fn independent_groups(forms: Vec<Form>) -> Vec<Vec<Form>> {
    let size = forms.iter().filter_map(Form::highest).max().map_or(0, |highest| highest + 1);
    let mut partition = Partition::new(size);
    forms.iter().for_each(|form| partition.link(form.dimensions()));
    let roots: SmallVec<[Dimension; 32]> =
        forms.iter().map(|form| partition.find(form.summands()[0].0)).collect();
    let mut distinct = roots.clone();
    distinct.sort_unstable();
    distinct.dedup();
    if distinct.len() == 1 {
        return vec![forms];
    }
    let members = |root: &Dimension| roots.iter().filter(|other| *other == root).count();
    let mut groups: Vec<_> = distinct.iter().map(|r| Vec::with_capacity(members(r))).collect();
    for (form, root) in forms.into_iter().zip(roots) {
        groups[distinct.partition_point(|&other| other < root)].push(form);
    }
    groups
}
