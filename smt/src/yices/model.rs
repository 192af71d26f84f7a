//! Reading values out of a Yices model.

use std::ffi::CStr;
use std::ptr;

use pihorn_clauses::{ArrayValue, Bits, Constructor, DataSort, Int, Rational, Sort, Terms, Value};
use pihorn_yices_sys::{self as sys, yval_t, yval_tag};
use rustc_hash::FxHashMap;

use super::{Native, Yices, is_enumeration};

const NO_VALUE: yval_t = yval_t { node_id: -1, node_tag: yval_tag::YVAL_UNKNOWN };

/// What Yices has in place of a value of a data type.
pub type Element = (DataSort, i32);
type Elements<'e> = &'e mut dyn FnMut(Element) -> Option<Value>;

pub struct Model<'y> {
    yices: &'y Yices,
    raw: *mut sys::model_t,
    /// The values of the elements that the assertions are about.
    pub elements: FxHashMap<Element, Value>,
}

/// GMP's `mpz_t`. The bindings leave out the functions that take GMP's types.
#[repr(C)]
struct GmpInteger {
    allocated: i32,
    size: i32,
    limbs: *mut std::ffi::c_void,
}

unsafe extern "C" {
    fn yices_val_get_mpq(
        model: *mut sys::model_t,
        value: *const yval_t,
        out: *mut [GmpInteger; 2],
    ) -> i32;
    fn __gmpq_init(number: *mut [GmpInteger; 2]);
    fn __gmpq_clear(number: *mut [GmpInteger; 2]);
    fn __gmpz_sizeinbase(number: *const GmpInteger, base: i32) -> usize;
    fn __gmpz_get_str(text: *mut u8, base: i32, number: *const GmpInteger) -> *mut u8;
}

impl<'y> Model<'y> {
    /// # Safety
    /// `raw` must be null, or a live model that nothing else frees.
    pub unsafe fn from_raw(yices: &'y Yices, raw: *mut sys::model_t) -> Option<Model<'y>> {
        (!raw.is_null()).then(|| Model { yices, raw, elements: FxHashMap::default() })
    }

    /// The value of `term`, which has `sort`.
    pub fn value(&self, terms: &Terms, term: Native, sort: Sort) -> Option<Value> {
        self.value_with(terms, term, sort, &mut |element| self.elements.get(&element).cloned())
    }

    /// The same, where `elements` gives the values of data. One that it does not know is zero.
    pub fn value_with(
        &self,
        terms: &Terms,
        term: Native,
        sort: Sort,
        elements: Elements,
    ) -> Option<Value> {
        self.read(terms, self.node(term.id)?, sort, elements)
    }

    /// The element that `term`, which has `sort`, stands for.
    pub fn element(&self, term: Native, sort: DataSort) -> Option<Element> {
        Some((sort, self.index(term)?))
    }

    /// Which value of an uninterpreted type `term` has.
    pub(super) fn index(&self, term: Native) -> Option<i32> {
        self.scalar(self.node(term.id)?)
    }

    /// The constructor that the tag of `term`, which has `sort`, names.
    pub fn constructor(&self, terms: &Terms, term: Native, sort: DataSort) -> Option<Constructor> {
        let tag = self.scalar(self.node(self.yices.tag(terms, sort, term.id))?)?;
        terms.constructors(sort).get(tag as usize).copied()
    }

    fn node(&self, term: sys::term_t) -> Option<yval_t> {
        let mut node = NO_VALUE;
        // SAFETY: the model is alive, and Yices validates the term.
        let code = unsafe { sys::yices_get_value(self.raw, term, &mut node) };
        (code >= 0).then_some(node)
    }

    fn scalar(&self, node: yval_t) -> Option<i32> {
        let (mut index, mut sort) = (0, 0);
        // SAFETY: the model is alive, and Yices validates the node.
        let code = unsafe { sys::yices_val_get_scalar(self.raw, &node, &mut index, &mut sort) };
        (code >= 0).then_some(index)
    }

    fn data(
        &self,
        terms: &Terms,
        node: yval_t,
        sort: DataSort,
        elements: Elements,
    ) -> Option<Value> {
        let index = self.scalar(node)?;
        if is_enumeration(terms, sort) {
            return Some(Value::data(
                terms,
                *terms.constructors(sort).get(index as usize)?,
                Vec::new(),
            ));
        }
        Some(elements((sort, index)).unwrap_or_else(|| Value::zero(terms, Sort::Data(sort))))
    }

    fn read(&self, terms: &Terms, node: yval_t, sort: Sort, elements: Elements) -> Option<Value> {
        match node.node_tag {
            yval_tag::YVAL_BOOL => {
                let mut truth = 0;
                // SAFETY: the model is alive, and Yices validates the node.
                let code = unsafe { sys::yices_val_get_bool(self.raw, &node, &mut truth) };
                (code >= 0).then_some(Value::Bool(truth != 0))
            }
            yval_tag::YVAL_RATIONAL => self.number(node).map(Value::Number),
            yval_tag::YVAL_BV => self.bits(node).map(Value::Bits),
            yval_tag::YVAL_FUNCTION => self.array(terms, node, sort, elements).map(Value::from),
            yval_tag::YVAL_SCALAR => self.data(terms, node, sort.data()?, elements),
            // Yices leaves open what no assertion depends on.
            yval_tag::YVAL_UNKNOWN => Some(Value::zero(terms, sort)),
            _ => None,
        }
    }

    fn bits(&self, node: yval_t) -> Option<Bits> {
        // SAFETY: the model is alive, Yices validates the node, and there is a slot for each bit.
        let (code, bits) = unsafe {
            let mut bits = vec![0; sys::yices_val_bitsize(self.raw, &node) as usize];
            (sys::yices_val_get_bv(self.raw, &node, bits.as_mut_ptr()), bits)
        };
        let value = bits.iter().rfold(Int::ZERO, |high, &bit| &high + &high + Int::from(bit));
        (code >= 0).then(|| Bits::wrapping(value, bits.len() as u32))
    }

    fn number(&self, node: yval_t) -> Option<Rational> {
        let (mut numerator, mut denominator) = (0, 1);
        // SAFETY: the model is alive, and Yices validates the node.
        if unsafe {
            sys::yices_val_get_rational64(self.raw, &node, &mut numerator, &mut denominator)
        } >= 0
        {
            return Some(Rational::new_raw(numerator.into(), denominator.into()));
        }
        let mut parts =
            [0, 1].map(|_| GmpInteger { allocated: 0, size: 0, limbs: ptr::null_mut() });
        // SAFETY: an `mpq_t` is two `mpz_t`. It is initialised before use and cleared after, and
        // each buffer has the room that GMP documents: the digits, a sign and a NUL.
        let (code, [numerator, denominator]) = unsafe {
            __gmpq_init(&mut parts);
            let code = yices_val_get_mpq(self.raw, &node, &mut parts);
            let digits = parts.each_ref().map(|part| {
                let mut text = vec![0_u8; __gmpz_sizeinbase(part, 10) + 2];
                __gmpz_get_str(text.as_mut_ptr(), 10, part);
                text
            });
            __gmpq_clear(&mut parts);
            (code, digits)
        };
        let parse =
            |text: &[u8]| CStr::from_bytes_until_nul(text).ok()?.to_str().ok()?.parse::<Int>().ok();
        (code >= 0).then_some(Rational::new_raw(parse(&numerator)?, parse(&denominator)?))
    }

    fn array(
        &self,
        terms: &Terms,
        node: yval_t,
        sort: Sort,
        elements: Elements,
    ) -> Option<ArrayValue> {
        let (index_sort, element_sort) = terms.array_parts(sort)?;
        let mut default = NO_VALUE;
        let mut vector = sys::yval_vector_t { capacity: 0, size: 0, data: ptr::null_mut() };
        // SAFETY: the vector is initialised as Yices does it, is read within its size, and is
        // freed.
        let (code, mappings) = unsafe {
            let code = sys::yices_val_expand_function(self.raw, &node, &mut default, &mut vector);
            let mappings: Vec<_> =
                (0..vector.size as usize).map(|at| *vector.data.add(at)).collect();
            sys::yices_delete_yval_vector(&mut vector);
            (code, mappings)
        };
        let mut array = ArrayValue::constant(
            self.read(terms, default, element_sort, elements).filter(|_| code >= 0)?,
        );
        for mapping in mappings {
            let (mut index, mut element) = (NO_VALUE, NO_VALUE);
            // SAFETY: every function here takes one argument, so one slot for it is enough.
            if unsafe {
                sys::yices_val_expand_mapping(self.raw, &mapping, &mut index, &mut element)
            } < 0
            {
                return None;
            }
            array.set(
                terms,
                self.read(terms, index, index_sort, elements)?,
                self.read(terms, element, element_sort, elements)?,
            );
        }
        Some(array)
    }
}

impl Drop for Model<'_> {
    fn drop(&mut self) {
        // SAFETY: this value owns the model, and its borrow keeps Yices initialised.
        unsafe { sys::yices_free_model(self.raw) };
    }
}
