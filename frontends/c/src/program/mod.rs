//! A lowered program: for each function, a list of simple instructions with jumps.
//!
//! A scalar variable whose address is never taken is a *register*: a bit-vector variable of the term
//! store. Expressions are terms over registers, and have no effects. All else is in memory.
//! In a program with threads, each thread has its own registers, and all that is shared is in memory.

mod fault;
mod instruction;
mod vacuity;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use pihorn_clauses::{IdVec, Term, TermSet, Terms};

use crate::addresses::Addresses;
use crate::place::{Location, Place};
pub use fault::{Checks, Fault};
pub use instruction::{Caveat, Instruction};

/// The number of the thread that a program starts in. No thread has the number 0.
pub const MAIN_THREAD: u64 = 1;
/// The name of the value that a function with no body leaves in `errno`.
pub const ERRNO_INPUT: &str = "errno";

/// When the other threads see a store.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum MemoryModel {
    /// At once.
    #[default]
    Sc,
    /// When it leaves its thread's buffer, which is a queue.
    Tso,
    /// The same, but a store may pass those to other bytes, unless a fence stands between them.
    Pso,
}

pihorn_clauses::define_id! {
    /// A function of some [`Program`].
    pub FunctionId
}

/// How to show a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notation {
    Signed,
    Unsigned,
    Float,
    Pointer,
    /// The result of an allocation that fails, which the run chooses.
    Null,
    /// Some of its bits, as an integer.
    Field {
        first: u32,
        count: u32,
        signed: bool,
    },
}

#[derive(Clone, Debug)]
pub struct Statement {
    pub instruction: Instruction,
    pub place: Place,
    /// What the user calls the thing that gets a value here.
    pub shown: Option<(Rc<str>, Notation)>,
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub name: Rc<str>,
    pub address: u64,
    pub parameters: Vec<Term>,
    pub result: Option<Term>,
    pub body: Vec<Statement>,
    /// Whether the project supplies it, so that its steps are the call's.
    pub is_library: bool,
    /// Whether the user has no body for it, so that its steps have the place of the call.
    pub is_placeless: bool,
}

/// An object that lives as long as the program.
#[derive(Clone, Debug)]
pub struct Static {
    pub size: u64,
    /// Its first bytes, after which come zeros, unless it starts with any values.
    pub start: Option<Vec<u8>>,
    /// Whether it is a string literal, which must not be written to.
    pub is_literal: bool,
}

/// How a value is passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Integer { width: u32, signed: bool },
    Float(u32),
    Pointer,
}

/// A function without a body, or a variable without a definition.
#[derive(Clone, Debug, Default)]
pub struct External {
    /// A variable has none. They end with the last that the function may write through.
    pub parameters: Option<Vec<Scalar>>,
    pub result: Option<Scalar>,
    /// The bytes of a variable.
    pub size: u64,
    /// Where a variable is, if that is in memory.
    pub address: Option<u64>,
    pub is_thread_local: bool,
    /// Whether a structure is passed or returned, which a harness cannot follow.
    pub has_structure: bool,
    /// Whether it returns a stream, which the real `fprintf` would not accept from a harness.
    pub gives_stream: bool,
}

/// A place where the program is checked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Property {
    /// For what.
    pub fault: Fault,
    /// The function that it is in.
    pub function: String,
    /// Where.
    pub location: Location,
    /// What an assertion says.
    pub text: String,
}

/// A whole C program.
#[derive(Clone)]
pub struct Program {
    pub(crate) functions: IdVec<FunctionId, Function>,
    /// It sets the static variables, and calls the entry function.
    pub(crate) start: FunctionId,
    pub(crate) statics: BTreeMap<u64, Static>,
    /// The memory model, if the program can start a thread.
    pub(crate) threads: Option<MemoryModel>,
    /// The registers that all functions of a thread share.
    pub(crate) globals: TermSet,
    /// The registers that hold no signed number.
    pub(crate) unsigned: TermSet,
    /// If the entry function is open, the registers for its parameters and the global variables.
    pub(crate) inputs: Option<(Vec<Term>, Vec<Term>)>,
    pub(crate) addresses: Addresses,
    pub(crate) width: u32,
    pub(crate) checks: Checks,
    pub(crate) properties: Vec<Property>,
    /// By the names that the linker knows.
    pub(crate) externals: BTreeMap<Rc<str>, External>,
    pub(crate) undefined: BTreeSet<Rc<str>>,
    /// The places of the user's assumptions.
    pub(crate) assumptions: BTreeSet<Location>,
    /// The address of the function that is called when an allocation fails.
    pub(crate) out_of_memory: Option<Term>,
    /// Whether a volatile read may give any value.
    pub(crate) reads_devices: bool,
    /// Whether it has the library read a number from text.
    pub(crate) parses_numbers: bool,
    pub(crate) usual: Option<Box<Program>>,
}

/// A loop of the user's.
pub struct Loop {
    /// Its function, a dot, and its number there. The loops are numbered by where they end, from 0.
    pub id: String,
    /// Its function.
    pub function: String,
    /// Where it is.
    pub location: Location,
    pub(crate) jump: (FunctionId, usize),
}

impl Program {
    /// The memory model, if the program can start a thread.
    pub fn threads(&self) -> Option<MemoryModel> {
        self.threads
    }

    /// The same program with only its usual runs, if it has others. Those follow the compiler's order
    /// of evaluation, have fixed addresses and a short command line, and functions without a body write
    /// only through their arguments. A failure is easier to find there, and a harness can repeat it.
    pub fn usual(&self) -> Option<&Program> {
        self.usual.as_deref()
    }

    /// The faults that count as failures.
    pub fn checks(&self) -> Checks {
        self.checks
    }

    /// The checks in the functions that can be reached, but for those on pointers and the heap.
    pub fn properties(&self) -> &[Property] {
        &self.properties
    }

    /// The loops in the functions that can be reached.
    pub fn loops(&self) -> impl Iterator<Item = Loop> {
        self.functions.entries().filter(|(_, own)| !own.is_library).flat_map(|(id, function)| {
            let goes_back = |(at, own): &(usize, &Statement)| matches!(own.instruction, Instruction::Jump(_, to) if to <= *at);
            function.body.iter().enumerate().filter(goes_back).enumerate().map(move |(nth, (at, own))| Loop {
                id: format!("{}.{nth}", function.name),
                function: function.name.to_string(),
                location: own.place.location(),
                jump: (id, at),
            })
        })
    }

    /// The functions that may be called and have no body, but for the verifier's own.
    pub fn undefined(&self) -> impl Iterator<Item = std::borrow::Cow<'_, str>> {
        self.undefined
            .iter()
            .map(|name| &**name)
            .filter(|name| !crate::lower::is_input(name) && !crate::lower::is_intrinsic(name))
            .map(crate::syntax::literal::spelled)
    }

    pub(crate) fn is_literal(&self, object: u64) -> bool {
        self.statics.get(&object).is_some_and(|own| own.is_literal)
    }

    pub(crate) fn function_at(&self, address: u64) -> Option<FunctionId> {
        self.functions
            .binary_search_by_key(&address, |function| function.address)
            .ok()
            .map(pihorn_clauses::Id::new)
    }
}

impl Function {
    /// Lets `more`, which is a whole body, follow its body.
    pub fn append(&mut self, more: Vec<Statement>) {
        let shift = self.body.len();
        self.body.extend(more.into_iter().map(|mut statement| {
            if let Instruction::Jump(_, target) = &mut statement.instruction {
                *target += shift;
            }
            statement
        }));
    }

    /// Puts `first`, none of which is a jump, before its body.
    pub fn prepend(&mut self, first: impl IntoIterator<Item = Instruction>, place: &Place) {
        let placed = |instruction| Statement { instruction, place: place.clone(), shown: None };
        let rest = std::mem::replace(&mut self.body, first.into_iter().map(placed).collect());
        self.append(rest);
    }

    /// Puts before and after each statement the instructions, none a jump, that `around` gives for it.
    pub fn instrument(&mut self, mut around: impl FnMut(&Instruction) -> [Vec<Instruction>; 2]) {
        let mut positions = Vec::new();
        for statement in std::mem::take(&mut self.body) {
            let ([before, after], place) =
                (around(&statement.instruction), statement.place.clone());
            let placed = |instruction| Statement { instruction, place: place.clone(), shown: None };
            positions.push(self.body.len());
            self.body.extend(before.into_iter().map(placed));
            self.body.push(statement);
            self.body.extend(after.into_iter().map(placed));
        }
        positions.push(self.body.len());
        for statement in &mut self.body {
            if let Instruction::Jump(_, target) = &mut statement.instruction {
                *target = positions[*target];
            }
        }
    }
    /// Whether a call with these arguments and this register for the result fits.
    pub fn accepts(&self, terms: &Terms, args: &[Term], result: Option<Term>) -> bool {
        let sort = |term: &Term| terms.sort(*term);
        self.parameters.iter().map(sort).eq(args.iter().take(self.parameters.len()).map(sort))
            && result.is_none_or(|result| self.result.as_ref().map(sort) == Some(sort(&result)))
    }
}
