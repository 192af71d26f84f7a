//! Threads and atomic sections. The rest of pthreads is built on these, in `threads.c`.
//!
//! In a program that starts no thread, all of it becomes plain loads and stores.

use pihorn_clauses::Term;
use pihorn_imperative::ir::{
    Fault, FunctionId, Instruction, MAIN_THREAD, MemoryModel, Order, Words,
};

use super::code::Code;
use super::value::{Object, Site, Value};
use super::{Lowering, Outside};
use crate::place::Result;
use crate::syntax::ast::Initialiser;
use crate::types::{Signature, Type};

/// The functions that [`Lowering::thread_call`] knows.
pub const BUILT_IN: [&str; 21] = [
    "pthread_create",
    "thrd_create",
    "pthread_join",
    "pthread_exit",
    "pthread_self",
    "pthread_mutex_lock",
    "pthread_mutex_unlock",
    "pthread_spin_lock",
    "pthread_spin_unlock",
    "pthread_cond_wait",
    "pthread_cond_timedwait",
    "__VERIFIER_atomic_begin",
    "__VERIFIER_atomic_end",
    "__CPROVER_atomic_begin",
    "__CPROVER_atomic_end",
    "__ESBMC_atomic_begin",
    "__ESBMC_atomic_end",
    "__unlock",
    "__section_begin",
    "__section_end",
    "__section_wait",
];

const WOULD_DEADLOCK: u32 = 35;

/// What each thread runs first: it sets the thread-local variables.
#[derive(Default)]
pub struct Prologue<'a> {
    code: Code<'a>,
    /// Its function, and the global register for the thread's number.
    parts: Option<(FunctionId, Term)>,
}

impl Prologue<'_> {
    pub fn function(&self) -> Option<FunctionId> {
        self.parts.map(|(function, _)| function)
    }
}

/// Whether the whole body of a function of this name is one atomic section.
pub fn is_atomic_function(name: &str) -> bool {
    name.strip_prefix("__VERIFIER_atomic_").is_some_and(|rest| rest != "begin" && rest != "end")
}

/// What a trace calls the library's function `name`.
pub fn public_name(name: &str) -> &str {
    match name {
        "__lock_by_kind" => "pthread_mutex_lock",
        "__unlock_by_kind" => "pthread_mutex_unlock",
        "__abandon_onces" | "__destroy_specifics" => "pthread_exit",
        "__deadline_error" => "pthread_cond_timedwait",
        "__owner_error" | "__enqueue" | "__dequeue" => "pthread_cond_wait",
        "__signal_handling" => "the delivery of a signal",
        _ if name.starts_with("__") => "the C library",
        _ => name,
    }
}

/// What the user would call the object that the expression `pointer` leads to.
pub fn pointee(pointer: &str) -> String {
    let inner = pointer.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    let pointer = inner.filter(|inner| inner.starts_with('&')).unwrap_or(pointer);
    match pointer.strip_prefix('&') {
        Some(object) => object.trim().to_owned(),
        None if pointer.contains([' ', '+']) => format!("*({pointer})"),
        None => format!("*{pointer}"),
    }
}

/// The functions that can tell that a lock or a semaphore is taken, without synchronising.
const ATTEMPTS: &str = "pthread_mutex_trylock pthread_mutex_timedlock pthread_spin_trylock \
    pthread_rwlock_tryrdlock pthread_rwlock_trywrlock pthread_rwlock_timedrdlock \
    pthread_rwlock_timedwrlock sem_trywait sem_timedwait sem_getvalue mtx_trylock mtx_timedlock";

impl<'a> Lowering<'a> {
    /// Notes that code which can run calls the function, or reads the constant, `name`.
    pub(super) fn note_use(&mut self, name: &str) {
        let is_kind = name == "mtx_recursive"
            || name.starts_with("PTHREAD_MUTEX_")
                && ["RECURSIVE", "ERRORCHECK"].iter().any(|kind| name.contains(kind));
        self.used_features.mutex_kinds |=
            self.entry.is_some() && (is_kind || name == "pthread_mutexattr_settype");
        self.used_features.keys |= name == "pthread_key_create";
        self.used_features.once |= name == "pthread_once";
        self.used_features.destroys_barriers |= name == "pthread_barrier_destroy";
        self.used_features.exits |= name == "pthread_exit";
        self.used_features.at_exit |= name == "atexit";
        // An attempt that fails is a relaxed load, so what it shows may still race.
        self.used_features.attempts |= self.is_c11()
            && self.options.checks.has(Fault::Race)
            && self.options.outside != Outside::Competition
            && ATTEMPTS.split_whitespace().any(|attempt| attempt == name);
    }

    /// Whether there are threads, and C11 says what they see of each other.
    pub(super) fn is_c11(&self) -> bool {
        self.features.threads
            && self.options.memory_model.is_none_or(|model| model == MemoryModel::Rc11)
    }

    pub(super) fn has_buffers(&self) -> bool {
        self.program.threads.is_some_and(MemoryModel::buffers_stores)
    }

    pub(super) fn prepare_threads(&mut self) -> Result<()> {
        if self.features.threads {
            let identity = self.register(None, &Type::Void);
            self.program.globals.insert(identity);
            self.prologue.parts = Some((self.add_function()?, identity));
        }
        Ok(())
    }

    /// The number of the thread that runs the code.
    pub(super) fn identity(&self) -> Term {
        self.prologue.parts.map_or(self.size(MAIN_THREAD), |parts| parts.1)
    }

    fn run_prologue(&mut self, thread: Term) {
        if let Some((function, identity)) = self.prologue.parts {
            self.emit(Instruction::Assign(identity, thread));
            let callee = self.size(self.program.functions[function].address);
            self.emit(Instruction::Call { result: None, callee, args: Vec::new() });
        }
    }

    /// Completes the prologue, and runs it.
    pub(super) fn start_main_thread(&mut self) -> Result<()> {
        if let Some((function, _)) = self.prologue.parts {
            let outer_code =
                std::mem::replace(&mut self.code, std::mem::take(&mut self.prologue.code));
            self.complete_helper(function, Vec::new(), outer_code)?;
        }
        self.run_prologue(self.size(MAIN_THREAD));
        Ok(())
    }

    /// Makes the current code the body of `function`, and goes on with `resumed`.
    fn complete_helper(
        &mut self,
        function: FunctionId,
        parameters: Vec<Term>,
        resumed: Code<'a>,
    ) -> Result<()> {
        let body = self.finish_code()?;
        let function = &mut self.program.functions[function];
        (function.name, function.parameters, function.body, function.is_library) =
            ("thread".into(), parameters, body, true);
        function.is_placeless = true;
        self.code = resumed;
        Ok(())
    }

    pub(super) fn initialise_per_thread(
        &mut self,
        object: &Object,
        name: &str,
        initialiser: Option<&'a Initialiser<'a>>,
    ) -> Result<()> {
        std::mem::swap(&mut self.code, &mut self.prologue.code);
        let outcome = self.catch_unsupported(|lowering| {
            match object.site {
                Site::Register(register) => {
                    lowering.emit(Instruction::Assign(register, lowering.like(0, register)))
                }
                Site::Memory { address, .. } => {
                    let size = lowering.size_of(&object.of)?;
                    lowering.emit(Instruction::Allocate {
                        register: address,
                        size,
                        on_heap: false,
                    });
                    lowering.emit(Instruction::Fill {
                        to: address,
                        byte: lowering.word(0, 8),
                        size,
                    });
                }
            }
            initialiser
                .map_or(Ok(()), |initialiser| lowering.initialise(object, name, initialiser, true))
        });
        std::mem::swap(&mut self.code, &mut self.prologue.code);
        outcome
    }

    /// Emits an instruction that only another thread could notice.
    pub(super) fn synchronise(&mut self, instruction: Instruction) {
        if self.features.threads {
            self.emit(instruction);
        }
    }

    /// Once the entry function returns, the program ends and no other thread moves.
    pub(super) fn end_alone(&mut self) {
        if self.code.is_entry {
            self.synchronise(Instruction::Begin);
        }
    }

    /// The value of a call of `name`, which has no body, if it is one of [`BUILT_IN`].
    pub(super) fn thread_call(&mut self, name: &str, args: &[Value]) -> Result<Option<Value>> {
        if !BUILT_IN.contains(&name) {
            return Ok(None);
        }
        let (address, success) = (Type::size_type(self.model, false), self.integer(0, Type::INT));
        let words: Vec<Term> = args
            .iter()
            .map(|argument| Ok(self.converted(argument.clone(), &address)?.term))
            .collect::<Result<_>>()?;
        match (name, &words[..]) {
            ("pthread_create", &[handle, attributes, function, argument]) => {
                let thread = self.spawn(handle, (function, Type::Void.pointer()), argument)?;
                if self.small(attributes) != Some(0) && self.counts(Fault::Pthread) {
                    self.call_with_words("__note_attributes", &[attributes, thread])?;
                }
            }
            ("thrd_create", &[handle, function, argument]) => {
                self.spawn(handle, (function, Type::INT), argument)?;
            }
            ("pthread_join", &[thread, result]) => {
                self.check_pthread("__note_reaped", thread)?;
                return Ok(Some(self.join(thread, result)));
            }
            ("pthread_exit", &[result]) => {
                if self.features.once {
                    self.call_library("__abandon_onces", &[])?;
                }
                self.finish(result)?
            }
            ("pthread_self", []) => return Ok(Some(Value { term: self.identity(), of: address })),
            ("pthread_mutex_lock", &[mutex]) => {
                return self.lock_mutex(mutex, &pointee(self.claim)).map(Some);
            }
            ("pthread_mutex_unlock", &[mutex]) => {
                return self.unlock_mutex(mutex, &pointee(self.claim)).map(Some);
            }
            ("pthread_spin_lock", &[lock]) => self.lock(lock, &pointee(self.claim))?,
            // glibc's is an ordinary store that releases.
            ("pthread_spin_unlock", &[to]) if self.has_buffers() => {
                self.check_pthread("__note_unlocked", to)?;
                self.emit(Instruction::Fence(Order::Release));
                self.emit(Instruction::Store {
                    to,
                    value: success.term,
                    order: Some(Order::Release),
                });
                self.show_last(&pointee(self.claim), &Type::INT);
            }
            ("pthread_spin_unlock" | "__unlock", &[lock]) => {
                self.unlock(lock, &pointee(self.claim))?
            }
            // The thread of a handler would hide its deadlock.
            ("pthread_cond_wait", _) if self.features.signals => {
                return self.unsupported("this wait in a program with signal handlers");
            }
            ("pthread_cond_wait" | "pthread_cond_timedwait", &[condition, mutex, ..]) => {
                return self.wait_for_signal(condition, mutex, args.get(2)).map(Some);
            }
            (_, []) if name.ends_with("_begin") => self.synchronise(Instruction::Begin),
            (_, []) if name.ends_with("_end") => self.synchronise(Instruction::End),
            ("__section_wait", [_]) => self.wait(self.truth(&args[0])?),
            _ => return self.unsupported(&format!("this call of `{name}`")),
        }
        Ok(Some(success))
    }

    pub(super) fn wait(&mut self, holds: Term) {
        if self.features.threads {
            return self.emit(Instruction::Wait(holds));
        }
        self.check(Fault::Deadlock, |_| holds);
        self.emit(Instruction::Assume(holds));
    }

    /// `result` is the type that `function` should return.
    fn spawn(
        &mut self,
        handle: Term,
        (function, result): (Term, Type),
        argument: Term,
    ) -> Result<Term> {
        self.used_features.threads = true;
        let (thread, entry) =
            (self.register(None, &Type::Void), self.thread_entry(function, result)?);
        self.emit(Instruction::NewThread(thread));
        self.emit(Instruction::Store { to: handle, value: thread, order: None });
        self.emit(Instruction::Spawn { entry, args: vec![thread, argument, function] });
        Ok(thread)
    }

    /// A function that is the whole life of a thread. Its parameters are the thread's number, the
    /// argument and `function`.
    fn thread_entry(&mut self, function: Term, result: Type) -> Result<FunctionId> {
        let pointer = Type::Void.pointer();
        let standard = Signature {
            result,
            parameters: vec![pointer.clone()],
            is_variadic: false,
            has_prototype: true,
        };
        // Programs often pass a function of another type.
        let declared = self.symbols.iter().find_map(|symbol| symbol.signature_at(function));
        let signature = declared.as_deref().unwrap_or(&standard);
        let (entry, parameters @ [thread, argument, passed]) =
            (self.add_function()?, [(); 3].map(|()| self.register(None, &Type::Void)));
        let outer_code = std::mem::take(&mut self.code);
        self.run_prologue(thread);
        let outcome = self.catch_unsupported(|lowering| {
            let args = signature
                .parameters
                .first()
                .map(|_| (Value { term: argument, of: pointer.clone() }, None));
            let result = lowering.invoke(
                if declared.is_some() { function } else { passed },
                signature,
                args.into_iter().collect(),
            )?;
            let result = if result.of == Type::Void {
                lowering.arbitrary(&pointer, "result")
            } else {
                result
            };
            lowering.finish(lowering.converted(result, &pointer)?.term)
        });
        self.complete_helper(entry, parameters.into(), outer_code).and(outcome).map(|()| entry)
    }

    fn join(&mut self, thread: Term, result: Term) -> Value {
        let is_itself = self.terms.eq(thread, self.identity());
        let (register, end) = (self.register(None, &Type::Void), self.code.label());
        self.emit(match self.features.threads {
            true => Instruction::Join { register, thread },
            false => Instruction::Assign(register, self.size(0)),
        });
        if self.small(result) != Some(0) {
            self.jump(self.terms.or([is_itself, self.is_zero(result)]), end);
            self.emit(Instruction::Store { to: result, value: register, order: None });
        }
        self.code.place(end);
        let term = self.terms.ite(is_itself, self.word(WOULD_DEADLOCK, 32), self.word(0, 32));
        Value { term, of: Type::INT }
    }

    fn finish(&mut self, result: Term) -> Result<()> {
        let result = self.kept(result, &Type::Void);
        if self.features.keys {
            self.call_library("__destroy_specifics", &[])?;
        }
        if !self.features.threads {
            return self.exit();
        } else if self.features.at_exit && self.code.has_caller {
            self.block_proof("the handlers of `atexit` after the last thread");
        }
        self.doubt_cleanup();
        self.emit(Instruction::Finish(result));
        Ok(())
    }
}
