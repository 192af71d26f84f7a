//! A thread that interrupts a search when its budget is spent.
//!
//! It polls, because waking it for each of a million short searches would cost more than they do.

use std::cell::RefCell;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use pihorn_clauses::Budget;
use yices2_sys as sys;

/// How late an interruption may come, against how often the search loses its core.
const POLL: Duration = Duration::from_millis(2);

#[derive(Default)]
pub struct Watchdog {
    shared: Arc<Mutex<Shared>>,
    thread: RefCell<Option<JoinHandle<()>>>,
}

#[derive(Default)]
struct Shared {
    search: Option<Search>,
    dismissed: bool,
}

struct Search {
    context: *mut sys::context_t,
    budget: Budget,
    interrupted: bool,
}

// SAFETY: the other thread only passes the pointer to `yices_stop_search`, which is made for
// that, and only while `watch` keeps the context alive.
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
            lock(&shared).dismissed = false;
            *thread =
                Some(thread::Builder::new().stack_size(1 << 16).spawn(move || poll(&shared)).ok()?);
        }
        lock(&self.shared).search =
            Some(Search { context, budget: budget.clone(), interrupted: false });
        let result = search();
        lock(&self.shared).search.take().filter(|search| !search.interrupted).map(|_| result)
    }

    pub fn dismiss(&self) {
        if let Some(thread) = self.thread.take() {
            lock(&self.shared).dismissed = true;
            thread.thread().unpark();
            // The thread has nothing to report, and nothing in it can panic.
            let _ = thread.join();
        }
    }
}

fn poll(shared: &Mutex<Shared>) {
    loop {
        thread::park_timeout(POLL);
        let mut shared = lock(shared);
        if shared.dismissed {
            return;
        }
        // A request that comes before the search has begun is lost, so it is repeated.
        if let Some(search) = shared.search.as_mut().filter(|search| !search.budget.remains()) {
            search.interrupted = true;
            // SAFETY: `watch` clears `search` under this lock before the context can be freed.
            unsafe { sys::yices_stop_search(search.context) };
        }
    }
}
