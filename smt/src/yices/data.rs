//! Data types as uninterpreted sorts and functions.
//!
//! Each term brings a few axioms. A constructed value has its tag and its fields, and a greater
//! rank than its parts, which excludes cycles. A value is constructed from its fields if one of
//! them is used, or if its constructor builds finitely many values. That is complete: what stays
//! open has infinitely many values to choose from. A type without fields is a scalar type of Yices.
//!
//! Source: Hojjat and Rümmer, "Deciding and Interpolating Algebraic Data Types by Reduction",
//! SYNASC 2017.

use pihorn_clauses::{Constructor, DataSort, Measure, Op, Sort, Term, Terms};
use pihorn_yices_sys::{self as sys, term_t, type_t};

use super::{Native, Yices};

/// An uninterpreted function.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Function {
    Tag(DataSort),
    Rank(DataSort),
    Construct(Constructor),
    Field(Constructor, usize),
    Measure(Measure, Sort),
    Recursive(pihorn_clauses::Function),
}

pub fn is_enumeration(terms: &Terms, sort: DataSort) -> bool {
    terms
        .constructors(sort)
        .iter()
        .all(|&constructor| terms.constructor(constructor).fields.is_empty())
}

impl Yices {
    /// The types of the values of `sort`, and of their tags.
    pub(super) fn data_types(&self, terms: &Terms, sort: DataSort) -> [type_t; 2] {
        // SAFETY: the lock is held, and Yices validates the number of elements.
        *self.data_types.borrow_mut().entry(sort).or_insert_with(|| unsafe {
            let tags = sys::yices_new_scalar_type(terms.constructors(sort).len() as u32);
            let is_tag = is_enumeration(terms, sort);
            [if is_tag { tags } else { sys::yices_new_uninterpreted_type() }, tags]
        })
    }

    pub(super) fn call(&self, terms: &Terms, function: Function, args: &[term_t]) -> term_t {
        let of = |sort: Sort| self.sort(terms, sort);
        let built = |constructor: Constructor| of(Sort::Data(terms.constructor(constructor).sort));
        let declare = || {
            let (domain, range) = match function {
                Function::Tag(sort) => {
                    (vec![of(Sort::Data(sort))], self.data_types(terms, sort)[1])
                }
                Function::Rank(sort) => (vec![of(Sort::Data(sort))], of(Sort::Int)),
                Function::Construct(constructor) => {
                    (terms.field_sorts(constructor).map(of).collect(), built(constructor))
                }
                Function::Measure(measure, sort) => {
                    (vec![of(sort)], of(terms.measure_sort(measure)))
                }
                Function::Recursive(function) => {
                    let declared = terms.function(function);
                    (declared.sorts.iter().map(|&sort| of(sort)).collect(), of(declared.result))
                }
                Function::Field(constructor, at) => {
                    (vec![built(constructor)], of(terms.constructor(constructor).fields[at].1))
                }
            };
            // SAFETY: the lock is held, Yices validates types, and the array has the stated length.
            unsafe {
                sys::yices_new_uninterpreted_term(match domain.len() as u32 {
                    0 => range,
                    count => sys::yices_function_type(count, domain.as_ptr(), range),
                })
            }
        };
        let symbol = *self.functions.borrow_mut().entry(function).or_insert_with(declare);
        match args.len() as u32 {
            0 => symbol,
            // SAFETY: the lock is held, Yices validates terms, and the array has the stated length.
            count => unsafe { sys::yices_application(symbol, count, args.as_ptr()) },
        }
    }

    /// The tag of a value of `sort`.
    pub(super) fn tag(&self, terms: &Terms, sort: DataSort, value: term_t) -> term_t {
        if is_enumeration(terms, sort) {
            value
        } else {
            self.call(terms, Function::Tag(sort), &[value])
        }
    }

    fn tag_of(&self, terms: &Terms, constructor: Constructor) -> term_t {
        let declared = terms.constructor(constructor);
        let [_, tags] = self.data_types(terms, declared.sort);
        // SAFETY: the lock is held, and Yices validates the type and the position.
        unsafe { sys::yices_constant(tags, declared.position as i32) }
    }

    pub(super) fn construct(
        &self,
        terms: &Terms,
        constructor: Constructor,
        args: &[term_t],
    ) -> term_t {
        if is_enumeration(terms, terms.constructor(constructor).sort) {
            self.tag_of(terms, constructor)
        } else {
            self.call(terms, Function::Construct(constructor), args)
        }
    }

    pub(super) fn is(&self, terms: &Terms, constructor: Constructor, value: term_t) -> term_t {
        let tag = self.tag(terms, terms.constructor(constructor).sort, value);
        // SAFETY: the lock is held, and Yices validates terms.
        unsafe { sys::yices_eq(tag, self.tag_of(terms, constructor)) }
    }

    /// That `built`, whose arguments are `args`, has the tag, fields and rank that it should.
    pub fn construction(
        &self,
        terms: &Terms,
        constructor: Constructor,
        built: Native,
        args: &[Native],
    ) -> Native {
        let sort = terms.constructor(constructor).sort;
        let rank = |sort: DataSort, value: term_t| self.call(terms, Function::Rank(sort), &[value]);
        let mut parts = vec![self.is(terms, constructor, built.id)];
        // SAFETY: the lock is held, Yices validates terms, and the array has the stated length.
        let id = unsafe {
            for (at, (field, arg)) in terms.field_sorts(constructor).zip(args).enumerate() {
                let read = self.call(terms, Function::Field(constructor, at), &[built.id]);
                parts.push(sys::yices_eq(read, arg.id));
                if let Some(inner) = field.data().filter(|_| terms.can_hold(field, sort)) {
                    parts.push(sys::yices_arith_lt_atom(rank(inner, arg.id), rank(sort, built.id)));
                }
            }
            sys::yices_and(parts.len() as u32, parts.as_mut_ptr())
        };
        Native { id, ..built }
    }

    /// `measure` of `value`, which is of `sort`. [`Terms`] would unfold it for a constructed value.
    pub fn measure(&self, terms: &Terms, measure: Measure, sort: Sort, value: Native) -> Native {
        Native { id: self.call(terms, Function::Measure(measure, sort), &[value.id]), ..value }
    }

    /// That `a = b` where `condition` holds, which [`Terms`] would simplify.
    pub fn equal_if(&self, condition: Native, a: Native, b: Native) -> Native {
        // SAFETY: the lock is held, and Yices validates terms.
        let id = unsafe { sys::yices_implies(condition.id, sys::yices_eq(a.id, b.id)) };
        Native { id, ..a }
    }

    /// A field of a value, or for a selector some constant if the value has another constructor.
    pub(super) fn field(&self, terms: &Terms, term: Term, value: term_t) -> term_t {
        let (&Op::Field(constructor, at) | &Op::Selector(constructor, at)) = terms.op(term) else {
            return sys::NULL_TERM;
        };
        let field = self.call(terms, Function::Field(constructor, at as usize), &[value]);
        if matches!(terms.op(term), Op::Field(..)) {
            return field;
        }
        let other = self.constant(terms, terms.sort(term));
        // SAFETY: the lock is held, and Yices validates terms.
        unsafe { sys::yices_ite(self.is(terms, constructor, value), field, other) }
    }
}
