//! The memory of a concrete run: bytes at addresses.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use crate::place::Place;

pub struct Object {
    pub size: u64,
    pub written: FxHashMap<u64, u8>,
    /// The choice that has the other bytes, unless those are zeros.
    pub choice: Option<usize>,
    /// For a block of the heap, where it was allocated.
    pub allocated: Option<Place>,
}

/// The live objects, by address.
#[derive(Default)]
pub struct Objects(pub BTreeMap<u64, Object>);

impl Objects {
    /// The object that has `size` bytes at `address`, and their offset in it.
    pub fn find(&mut self, address: u64, size: u64) -> Option<(&mut Object, u64)> {
        let (base, object) = self.0.range_mut(..=address).next_back()?;
        ((address - base).checked_add(size)? <= object.size).then_some((object, address - base))
    }

    /// The blocks that none of `roots` and no variable leads to, through words of `bytes` at any
    /// offset, each with where it was allocated.
    pub fn lost_blocks(
        &self,
        roots: impl Iterator<Item = u64>,
        bytes: u64,
    ) -> impl Iterator<Item = (u64, &Place)> {
        let variables = self.0.iter().filter(|(_, object)| object.allocated.is_none());
        let (mut open, mut found): (Vec<u64>, _) =
            (roots.chain(variables.map(|(base, _)| *base)).collect(), BTreeSet::new());
        while let Some(address) = open.pop() {
            let Some((base, object)) = self.0.range(..=address).next_back() else { continue };
            if address - base <= object.size && found.insert(*base) {
                let byte = |at: u64| u64::from(*object.written.get(&at).unwrap_or(&0));
                open.extend(
                    object
                        .written
                        .keys()
                        .map(|&at| (at..at + bytes).rfold(0, |high, at| high << 8 | byte(at))),
                );
            }
        }
        let lost = self.0.iter().filter(move |(base, _)| !found.contains(*base));
        lost.filter_map(|(&base, object)| Some((base, object.allocated.as_ref()?)))
    }
}
