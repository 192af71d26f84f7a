//! The only code that calls Yices.
//!
//! Yices keeps its terms in global tables and is not thread-safe. Every call therefore goes
//! through a [`Yices`] value, which holds a process-wide lock and can be neither sent to nor
//! shared with another thread. Contexts and models borrow it.

mod bits;
mod context;
mod data;
mod equalities;
mod model;
mod translation;
mod watchdog;

use std::cell::{Cell, RefCell};
use std::sync::{Mutex, MutexGuard, PoisonError};

use pihorn_clauses::{DataSort, TermMap};
use pihorn_yices_sys as sys;
use rustc_hash::FxHashMap;

pub use context::{Context, Status};
pub use data::is_enumeration;
pub use model::{Element, Model};
pub use translation::{Native, Theories};
use watchdog::Watchdog;

/// How many terms Yices may keep between contexts. Each new context and each model takes time for
/// every term in its tables, and with fewer the same terms are built more often.
pub const MAX_IDLE_TERMS: usize = 5_000;

static LOCK: Mutex<()> = Mutex::new(());

/// Exclusive use of an initialised Yices.
pub struct Yices {
    translated: RefCell<TermMap<Native>>,
    data_types: RefCell<FxHashMap<DataSort, [sys::type_t; 2]>>,
    functions: RefCell<FxHashMap<data::Function, sys::term_t>>,
    contexts: Cell<usize>,
    watchdog: Watchdog,
    _lock: MutexGuard<'static, ()>,
}

impl Yices {
    /// Waits until no other thread uses Yices, and initialises it.
    pub fn acquire() -> Yices {
        // A holder that panicked has still run `drop`, so the tables are gone and not half-made.
        let lock = LOCK.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the lock is held, and the last holder called `yices_exit`.
        unsafe { sys::yices_init() };
        let (translated, data_types, functions, contexts, watchdog) = Default::default();
        Yices { translated, data_types, functions, contexts, watchdog, _lock: lock }
    }

    /// Empties the tables if they have more than `most_terms` and no context uses them. The caller
    /// must hold no [`Native`] and no [`Model`] other than those of a context that is alive.
    pub fn sweep(&self, most_terms: usize) {
        if self.contexts.get() == 0 && self.translated.borrow().len() > most_terms {
            self.translated.take();
            self.data_types.take();
            self.functions.take();
            // SAFETY: the lock is held, and there is no context, and so no model, to be freed.
            unsafe { sys::yices_reset() };
        }
    }

    /// Ends the watchdog's thread. The next search starts another.
    pub fn rest(&self) {
        self.watchdog.shut_down();
    }
}

impl Drop for Yices {
    fn drop(&mut self) {
        self.rest();
        // SAFETY: the lock is still held, and all contexts and models borrowed `self`.
        unsafe { sys::yices_exit() };
    }
}
