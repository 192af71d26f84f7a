//! Array sorts, and constructors for reads and writes.

use super::{Op, Term, Terms};
use crate::Sort;

impl Terms {
    /// The sort of arrays from `index` to `element`.
    pub fn array_sort(&self, index: Sort, element: Sort) -> Sort {
        let mut sorts = self.array_sorts.borrow_mut();
        let known =
            sorts.entries().find(|(_, parts)| **parts == (index, element)).map(|(id, _)| id);
        Sort::Array(known.unwrap_or_else(|| sorts.push((index, element))))
    }

    /// The index and element sorts, if `sort` is an array sort.
    pub fn array_parts(&self, sort: Sort) -> Option<(Sort, Sort)> {
        match sort {
            Sort::Array(id) => Some(self.array_sorts.borrow()[id]),
            _ => None,
        }
    }

    /// `array[index]`, looking past the writes whose index is plainly the same or different.
    pub fn select(&self, mut array: Term, index: Term) -> Term {
        loop {
            match (self.op(array), self.args(array)) {
                (Op::ConstArray, &[element]) => return element,
                (Op::Store, &[_, written, element]) if written == index => return element,
                (Op::Store, &[older, written, _]) if self.eq(written, index) == Term::FALSE => {
                    array = older
                }
                _ => break,
            }
        }
        let (_, element) = self.array_parts(self.sort(array)).expect("only arrays are read");
        self.intern(Op::Select, element, &[array, index])
    }

    /// `array` with `element` at `index`.
    pub fn store(&self, array: Term, index: Term, element: Term) -> Term {
        match (self.op(array), self.args(array)) {
            _ if (self.op(element), self.args(element)) == (&Op::Select, &[array, index]) => array,
            (Op::Store, &[older, written, _]) if written == index => {
                self.store(older, index, element)
            }
            _ => self.intern(Op::Store, self.sort(array), &[array, index, element]),
        }
    }

    /// The array of `sort` that holds `element` everywhere.
    pub fn const_array(&self, sort: Sort, element: Term) -> Term {
        self.intern(Op::ConstArray, sort, &[element])
    }
}
