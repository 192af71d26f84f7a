//! One Yices context: a stack of assertions and a search over them.

use std::ffi::CString;
use std::ptr;

use pihorn_clauses::{Budget, Stop};
use pihorn_yices_sys::{self as sys, smt_status};

use super::{Model, Native, Theories, Yices};

const REJECTED: Stop = Stop::GaveUp("Yices rejected a formula");

/// The outcome of a search.
pub enum Status {
    Sat,
    /// With the positions of the assumptions that were needed.
    Unsat(Vec<usize>),
}

/// After any error, a context is in no known state and must be dropped.
pub struct Context<'y> {
    yices: &'y Yices,
    raw: *mut sys::context_t,
    theories: Theories,
}

impl<'y> Context<'y> {
    pub fn new(yices: &'y Yices, theories: Theories) -> Result<Context<'y>, Stop> {
        // SAFETY: `yices` proves that the lock is held. The configuration is freed after its use.
        let raw = unsafe {
            let config = sys::yices_new_config();
            if let Some(logic) = theories.logic() {
                sys::yices_default_config_for_logic(config, logic.as_ptr());
            }
            let raw = sys::yices_new_context(config);
            sys::yices_free_config(config);
            raw
        };
        if raw.is_null() {
            return Err(REJECTED);
        }
        yices.contexts.update(|count| count + 1);
        Ok(Context { yices, raw, theories })
    }

    pub fn theories(&self) -> Theories {
        self.theories
    }

    /// Says whether the assertions may still be satisfiable.
    pub fn assert(&mut self, formula: Native) -> Result<bool, Stop> {
        // SAFETY: the context is alive, and Yices validates the term.
        unsafe {
            accepted(sys::yices_assert_formula(self.raw, formula.id))?;
            Ok(sys::yices_context_status(self.raw) != smt_status::STATUS_UNSAT)
        }
    }

    pub fn push(&mut self) -> Result<(), Stop> {
        // SAFETY: the context is alive, and Yices validates its state.
        accepted(unsafe { sys::yices_push(self.raw) })
    }

    pub fn pop(&mut self) -> Result<(), Stop> {
        // SAFETY: the context is alive, and Yices validates its state.
        accepted(unsafe { sys::yices_pop(self.raw) })
    }

    /// Each `variation` searches in another order, and 0 in Yices' own.
    pub fn check(
        &mut self,
        assumptions: &[Native],
        variation: u32,
        budget: &Budget,
    ) -> Result<Status, Stop> {
        let parameters = (variation > 0).then(|| Parameters::new(self.raw, variation));
        let parameters =
            parameters.as_ref().map_or(ptr::null(), |parameters| parameters.0.cast_const());
        let ids: Vec<sys::term_t> = assumptions.iter().map(|assumption| assumption.id).collect();
        // SAFETY: `self` keeps the context alive, the array has the stated length, and C code does
        // not unwind.
        let status = unsafe {
            self.yices.watchdog.watch(self.raw, budget, || match ids.len() as u32 {
                0 => sys::yices_check_context(self.raw, parameters),
                n => {
                    sys::yices_check_context_with_assumptions(self.raw, parameters, n, ids.as_ptr())
                }
            })
        };
        match status.ok_or(Stop::OutOfTime)? {
            smt_status::STATUS_SAT => Ok(Status::Sat),
            smt_status::STATUS_UNSAT if ids.is_empty() => Ok(Status::Unsat(Vec::new())),
            smt_status::STATUS_UNSAT => self.core(&ids).map(Status::Unsat),
            _ => Err(REJECTED),
        }
    }

    fn core(&self, assumptions: &[sys::term_t]) -> Result<Vec<usize>, Stop> {
        let mut vector = sys::term_vector_t { capacity: 0, size: 0, data: ptr::null_mut() };
        // SAFETY: the vector is initialised as Yices does it, is read within its size, and is
        // freed.
        let (code, mut core) = unsafe {
            let code = sys::yices_get_unsat_core(self.raw, &mut vector);
            let core: Vec<_> = (0..vector.size as usize).map(|at| *vector.data.add(at)).collect();
            sys::yices_delete_term_vector(&mut vector);
            (code, core)
        };
        accepted(code)?;
        core.sort_unstable();
        Ok((0..assumptions.len())
            .filter(|&at| core.binary_search(&assumptions[at]).is_ok())
            .collect())
    }

    /// The model of the last search, if that found one and nothing was asserted since.
    pub fn model(&self) -> Result<Model<'y>, Stop> {
        // SAFETY: the context is alive, and a non-null result is a model that nothing else owns.
        unsafe { Model::from_raw(self.yices, sys::yices_get_model(self.raw, 1)).ok_or(REJECTED) }
    }
}

/// Settings for one search.
struct Parameters(*mut sys::param_t);

impl Parameters {
    fn new(context: *mut sys::context_t, variation: u32) -> Parameters {
        let seed = CString::new(variation.to_string()).unwrap_or_default();
        let branching = [c"default", c"theory", c"negative", c"positive"][variation as usize % 4];
        let adjusts = if variation % 2 == 1 { c"true" } else { c"false" };
        // SAFETY: the caller's context is alive, the record is new, and each text ends in NUL.
        unsafe {
            let record = sys::yices_new_param_record();
            sys::yices_default_params_for_context(context, record);
            for (name, value) in [
                (c"random-seed", &*seed),
                (c"randomness", c"0.1"),
                (c"branching", branching),
                (c"simplex-adjust", adjusts),
            ] {
                sys::yices_set_param(record, name.as_ptr(), value.as_ptr());
            }
            Parameters(record)
        }
    }
}

impl Drop for Parameters {
    fn drop(&mut self) {
        // SAFETY: this value owns the record.
        unsafe { sys::yices_free_param_record(self.0) };
    }
}

fn accepted(code: i32) -> Result<(), Stop> {
    if code < 0 { Err(REJECTED) } else { Ok(()) }
}

impl Drop for Context<'_> {
    fn drop(&mut self) {
        // SAFETY: the context is alive, and the watchdog only holds it during `check`.
        unsafe { sys::yices_free_context(self.raw) };
        self.yices.contexts.update(|count| count - 1);
    }
}
