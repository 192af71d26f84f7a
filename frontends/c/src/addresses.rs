//! The addresses of objects. They stand far apart, so that a pointer which has run off one object
//! is still nearest to it.

use std::collections::BTreeMap;

#[derive(Clone, Debug)]
pub struct Addresses {
    /// For each object's address, the end of the room that it was given.
    ends: BTreeMap<u64, u64>,
    next: u64,
    gap: u64,
    limit: u64,
}

impl Addresses {
    /// The address space for pointers of `width` bits. Small numbers are never addresses.
    pub fn new(width: u32) -> Addresses {
        let (next, gap, limit) = if width == 64 {
            (1 << 44, 1 << 34, 1 << 62)
        } else {
            (1 << 27, 1 << 16, (1 << 32) - (1 << 20))
        };
        Addresses { ends: BTreeMap::new(), next, gap, limit }
    }

    /// The room for an object whose size is not known.
    pub fn open_room(width: u32) -> u64 {
        16 * Addresses::new(width).gap
    }

    /// A new address with room for `size` bytes, or for many if that is not known. `None` if the
    /// space is full.
    pub fn reserve(&mut self, size: Option<u64>) -> Option<u64> {
        let (base, end) = (
            self.next,
            self.next.checked_add(size.unwrap_or(16 * self.gap)).filter(|&end| end < self.limit)?,
        );
        self.next = (end + self.gap).next_multiple_of(self.gap);
        self.ends.insert(base, end);
        Some(base)
    }

    /// The object that `address` is in or near.
    pub fn nearest(&self, address: u64) -> Option<u64> {
        let (&base, &end) = self.ends.range(..=address.saturating_add(self.gap / 2)).next_back()?;
        (address < end + self.gap / 2).then_some(base)
    }
}
