//! Signal handlers, which `library/signals.c` runs as threads.
//!
//! That is exact for a handler that shares only memory with a program of one thread. Anything else
//! allows no proof.

use pihorn_imperative::ir::{CallGraph, Words};

use super::call::Argument;
use super::symbols::SymbolId;
use super::value::{Object, Site};
use super::{Lowering, Outside};
use crate::place::Result;
use crate::types::{Rank, Type};

/// The functions outside the program that a handler may call. POSIX allows some more.
const SAFE_IN_HANDLERS: &str = "_exit _Exit abort read write close getpid alarm signal sigaction \
    sigemptyset sigfillset sigaddset sigdelset sigismember memcpy memmove memset strlen strcmp \
    __assert_fail reach_error";

/// What keeps a program with handlers from a proof.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Obstacle {
    /// A handler uses this function or this thread-local variable.
    Symbol(SymbolId),
    Threads,
    WeakOrders,
}

impl Lowering<'_> {
    /// The function that a call of `callee` means where there are handlers.
    pub(super) fn with_handlers(
        &mut self,
        callee: SymbolId,
        args: &[Argument],
    ) -> Result<SymbolId> {
        let name = self.symbols[callee].name;
        if self.unit == 0
            || self.symbols[callee].has_body()
            || self.options.outside == Outside::Competition
        {
            return Ok(callee);
        }
        let is_handler =
            |(handler, _): &Argument| self.small(handler.term).is_none_or(|address| address > 1);
        self.used_features.signals |=
            name == "sigaction" || (name == "signal" && args.get(1).is_some_and(is_handler));
        if self.features.signals && matches!(name, "pthread_create" | "thrd_create") {
            self.used_features.beside_handlers.get_or_insert(Obstacle::Threads);
        }
        if !self.features.signals
            || !(name.starts_with("sig") || name == "raise")
            || name.ends_with("jmp")
        {
            return Ok(callee);
        }
        let is_system_v = self.symbols[callee].label == "__sysv_signal";
        let modelled =
            self.in_library(&format!("__{}", if is_system_v { "signal_once" } else { name }));
        modelled.map_or_else(
            || self.unsupported(&format!("`{name}` in a program with signal handlers")),
            Ok,
        )
    }

    /// Whether `object` is a `volatile sig_atomic_t` that handlers may use.
    pub(super) fn is_signal_flag(&self, object: &Object) -> bool {
        self.features.signals
            && object.of.qualifiers().is_volatile
            && matches!(object.of.bare(), Type::Integer { rank: Rank::Int, .. })
    }

    pub(super) fn block_proof_beside_handlers(&mut self) {
        let what = match self.features.beside_handlers {
            None => return,
            Some(Obstacle::Symbol(id)) => {
                format!("`{}` in a signal handler", self.symbols[id].name)
            }
            Some(Obstacle::Threads) => "a signal handler in a program with threads".into(),
            Some(Obstacle::WeakOrders) => {
                "a signal handler in a program with weak memory orders".into()
            }
        };
        self.block_proof(&what);
    }

    /// Looks at the handlers, once the whole program is lowered.
    pub(super) fn note_obstacles_in_handlers(&mut self) {
        let function_of = |id: SymbolId| {
            let Some(Site::Memory { address, .. }) = self.symbols[id].site else { return None };
            self.program.function_at(self.small(address)?)
        };
        let Some(handling) = self.in_library("__signal_handling").and_then(function_of) else {
            return;
        };
        let reached: Vec<_> = CallGraph::new(self.terms, &self.program).closure(handling).collect();
        let is_reached =
            |&id: &SymbolId| function_of(id).is_some_and(|function| reached.contains(&function));
        let used = self.symbols.ids().filter(is_reached).flat_map(|user| self.mentioned_by(user));
        let obstacles = used.filter(|&id| {
            let symbol = &self.symbols[id];
            let is_outside =
                matches!(symbol.of, Type::Function(_)) && (!symbol.has_body() || symbol.unit == 0);
            let is_safe = super::is_input(symbol.name)
                || SAFE_IN_HANDLERS.split_whitespace().any(|safe| safe == symbol.name);
            symbol.is_thread_local || (is_outside && !is_safe)
        });
        let found = obstacles
            .min()
            .map(Obstacle::Symbol)
            .or(self.used_features.weak_orders.then_some(Obstacle::WeakOrders));
        self.used_features.beside_handlers = self.used_features.beside_handlers.or(found);
    }
}
