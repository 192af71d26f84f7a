//! A thread that interrupts a search when its budget is spent.
//!
//! It polls, because waking it for each of a million short searches would cost more than they do.
//!
//! Yices aborts the process if its simplex is interrupted just before it turns to integers. So the
//! Boolean search is stopped alone first, which nearly always ends the call. The simplex is stopped
//! only if the call then goes on, which means that it is in one long step past that point.

use std::cell::RefCell;
use std::ffi::c_void;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use pihorn_clauses::Budget;
use pihorn_yices_sys as sys;

/// The time between two looks at the budget, which limits no work. It trades how late an
/// interruption may come against how often the search loses its core.
const POLL_INTERVAL: Duration = Duration::from_millis(2);

/// The polls for which only the Boolean search is stopped.
const GENTLE_POLLS: u32 = 4;

/// The start of Yices 2.6.4's `context_t`, the version that the manifest pins.
#[repr(C)]
struct ContextHeader {
    _settings: [u32; 6],
    core: *mut c_void,
}

unsafe extern "C" {
    /// Marks a Boolean search as interrupted, if it is running.
    fn stop_search(core: *mut c_void);
}

#[derive(Default)]
pub struct Watchdog {
    shared: Arc<Mutex<Shared>>,
    thread: RefCell<Option<JoinHandle<()>>>,
}

#[derive(Default)]
struct Shared {
    search: Option<Search>,
    is_shut_down: bool,
}

struct Search {
    context: *mut sys::context_t,
    budget: Budget,
    interruptions: u32,
}

// SAFETY: the other thread only passes the pointer to functions that stop a search, which are
// made for that, and only while `watch` keeps the context alive.
unsafe impl Send for Search {}

fn lock(shared: &Mutex<Shared>) -> MutexGuard<'_, Shared> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Watchdog {
    /// Runs `search` on `context`. Gives `None` if it was interrupted, whatever it returned.
    ///
    /// # Safety
    /// `context` must be alive until this returns, and `search` must not unwind.
    pub unsafe fn watch<T>(
        &self,
        context: *mut sys::context_t,
        budget: &Budget,
        search: impl FnOnce() -> T,
    ) -> Option<T> {
        let mut thread = self.thread.borrow_mut();
        if thread.is_none() {
            let shared = Arc::clone(&self.shared);
            lock(&shared).is_shut_down = false;
            *thread =
                Some(thread::Builder::new().stack_size(1 << 16).spawn(move || poll(&shared)).ok()?);
        }
        lock(&self.shared).search =
            Some(Search { context, budget: budget.clone(), interruptions: 0 });
        let result = search();
        lock(&self.shared).search.take().filter(|search| search.interruptions == 0).map(|_| result)
    }

    pub fn shut_down(&self) {
        if let Some(thread) = self.thread.take() {
            lock(&self.shared).is_shut_down = true;
            thread.thread().unpark();
            // The thread has nothing to report, and nothing in it can panic.
            let _ = thread.join();
        }
    }
}

fn poll(shared: &Mutex<Shared>) {
    loop {
        thread::park_timeout(POLL_INTERVAL);
        let mut shared = lock(shared);
        if shared.is_shut_down {
            return;
        }
        // A request that comes before the search has begun is lost, so it is repeated.
        if let Some(search) = shared.search.as_mut().filter(|search| !search.budget.remains()) {
            search.interruptions += 1;
            // SAFETY: `watch` clears `search` under this lock before the context can be freed, and
            // every context here has a core.
            unsafe {
                if search.interruptions <= GENTLE_POLLS {
                    stop_search((*search.context.cast::<ContextHeader>()).core);
                } else {
                    sys::yices_stop_search(search.context);
                }
            }
        }
    }
}
