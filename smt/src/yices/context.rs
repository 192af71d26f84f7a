//! One Yices context: a stack of assertions and a search over them.

use std::ptr;

use pihorn_clauses::{Budget, Stop};
use yices2_sys::{self as sys, smt_status};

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
        if raw.is_null() { Err(REJECTED) } else { Ok(Context { yices, raw, theories }) }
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

    pub fn check(&mut self, assumptions: &[Native], budget: &Budget) -> Result<Status, Stop> {
        let ids: Vec<sys::term_t> = assumptions.iter().map(|assumption| assumption.id).collect();
        // SAFETY: `self` keeps the context alive, the array has the stated length, and C code does
        // not unwind.
        let status = unsafe {
            self.yices.watchdog.watch(self.raw, budget, || match ids.len() as u32 {
                0 => sys::yices_check_context(self.raw, ptr::null()),
                n => sys::yices_check_context_with_assumptions(
                    self.raw,
                    ptr::null(),
                    n,
                    ids.as_ptr(),
                ),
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
        // SAFETY: the vector is initialised as Yices does it, is read within its size, and is freed.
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
        unsafe { Model::own(self.yices, sys::yices_get_model(self.raw, 1)).ok_or(REJECTED) }
    }
}

fn accepted(code: i32) -> Result<(), Stop> {
    if code < 0 { Err(REJECTED) } else { Ok(()) }
}

impl Drop for Context<'_> {
    fn drop(&mut self) {
        // SAFETY: the context is alive, and the watchdog only holds it during `check`.
        unsafe { sys::yices_free_context(self.raw) };
    }
}
