//! A lowered program: for each function, a list of simple instructions with jumps.
//!
//! A scalar variable whose address is never taken is a *register*: a bit-vector variable of the term
//! store. Expressions are terms over registers, and have no effects. All else is in memory.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::rc::Rc;

use pihorn_clauses::{IdVec, Term, TermSet, Terms};
use serde::{Deserialize, Serialize};

use crate::addresses::Addresses;
use crate::place::{Error, Location, Place};

/// A way in which a run can go wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Fault {
    /// An assertion fails.
    Assertion,
    /// `reach_error` or `__VERIFIER_error` is called.
    ErrorCall,
    /// An integer is divided by zero.
    DivisionByZero,
    /// A signed result does not fit its type.
    SignedOverflow,
    /// An unsigned result wraps around.
    UnsignedOverflow,
    /// A shift is by a negative amount, or by the width or more.
    Shift,
    /// An index is outside its array.
    Bounds,
    /// An access is outside every live object.
    Dereference,
    /// What is freed is not a live block of the heap.
    Free,
    /// No pointer leads to a block of the heap any more.
    Leak,
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(match self {
            Fault::Assertion => "failed assertion",
            Fault::ErrorCall => "call of the error function",
            Fault::DivisionByZero => "division by zero",
            Fault::SignedOverflow => "signed overflow",
            Fault::UnsignedOverflow => "unsigned overflow",
            Fault::Shift => "shift out of range",
            Fault::Bounds => "index out of bounds",
            Fault::Dereference => "invalid dereference",
            Fault::Free => "invalid free",
            Fault::Leak => "lost memory",
        })
    }
}

/// The faults that count as failures.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Checks(u16);

impl Checks {
    /// Whether `fault` is one of them.
    pub fn has(self, fault: Fault) -> bool {
        self.0 >> fault as u16 & 1 == 1
    }
}

impl FromIterator<Fault> for Checks {
    fn from_iter<Faults: IntoIterator<Item = Fault>>(faults: Faults) -> Checks {
        Checks(faults.into_iter().fold(0, |all, fault| all | 1 << fault as u16))
    }
}

pihorn_clauses::define_id! {
    /// A function of some [`Program`].
    pub FunctionId
}

#[derive(Clone, Debug)]
pub enum Instruction {
    Assign(Term, Term),
    /// Gives a register any value.
    Input(Term),
    Load {
        register: Term,
        from: Term,
    },
    Store {
        to: Term,
        value: Term,
    },
    Copy {
        to: Term,
        from: Term,
        size: Term,
    },
    Fill {
        to: Term,
        byte: Term,
        size: Term,
    },
    /// Leaves any values in `size` bytes, as far as the object goes.
    Scramble {
        to: Term,
        size: Term,
    },
    Allocate {
        register: Term,
        size: Term,
        on_heap: bool,
    },
    /// Gives a register the size of the object that starts at an address.
    Measure {
        register: Term,
        object: Term,
    },
    /// Ends the life of an object.
    Release {
        object: Term,
        on_heap: bool,
    },
    /// The fault happens unless the condition holds.
    Check(Fault, Term),
    /// The run ends quietly unless the condition holds.
    Assume(Term),
    /// Goes to a position if the condition holds. The position after the last returns.
    Jump(Term, usize),
    Call {
        result: Option<Term>,
        callee: Term,
        args: Vec<Term>,
    },
    /// Does nothing. The next instructions are a call of a function without a body: a `Scramble`
    /// for each of these arguments, and then an `Input` if it has a result. For a variable without
    /// a definition, they are its `Input`.
    External(Rc<str>, Rc<[usize]>),
    /// The program ends normally.
    Exit,
    Unsupported(Rc<Error>),
}

/// How to show a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notation {
    Signed,
    Unsigned,
    Float,
    Pointer,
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
pub struct Program {
    pub(crate) functions: IdVec<FunctionId, Function>,
    /// It sets the static variables, and calls the entry function.
    pub(crate) start: FunctionId,
    pub(crate) statics: BTreeMap<u64, Static>,
    /// The registers that all functions share.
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
            .filter(|name| !name.starts_with("__VERIFIER_") && !crate::lower::is_intrinsic(name))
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
    /// Whether a call with these arguments and this register for the result fits.
    pub fn accepts(&self, terms: &Terms, args: &[Term], result: Option<Term>) -> bool {
        let sort = |term: &Term| terms.sort(*term);
        self.parameters.iter().map(sort).eq(args.iter().take(self.parameters.len()).map(sort))
            && result.is_none_or(|result| self.result.as_ref().map(sort) == Some(sort(&result)))
    }
}

impl Instruction {
    /// The register that it sets.
    pub fn target(&self) -> Option<Term> {
        use Instruction::*;
        match self {
            Assign(register, _)
            | Input(register)
            | Load { register, .. }
            | Allocate { register, .. }
            | Measure { register, .. } => Some(*register),
            Call { result, .. } => *result,
            _ => None,
        }
    }

    /// The same instruction with each term replaced.
    pub fn map(&self, mut replace: impl FnMut(Term) -> Term) -> Instruction {
        use Instruction::*;
        let mut copy = self.clone();
        let terms: Vec<&mut Term> = match &mut copy {
            Exit | External(..) | Unsupported(_) => Vec::new(),
            Input(a) | Release { object: a, .. } | Check(_, a) | Assume(a) | Jump(a, _) => vec![a],
            Assign(a, b)
            | Load { register: a, from: b }
            | Store { to: a, value: b }
            | Scramble { to: a, size: b }
            | Allocate { register: a, size: b, .. }
            | Measure { register: a, object: b } => vec![a, b],
            Copy { to, from: other, size } | Fill { to, byte: other, size } => {
                vec![to, other, size]
            }
            Call { result, callee, args } => {
                args.iter_mut().chain(result).chain([callee]).collect()
            }
        };
        terms.into_iter().for_each(|term| *term = replace(*term));
        copy
    }

    /// The terms that it evaluates.
    pub fn operands(&self) -> Vec<Term> {
        use Instruction::*;
        match *self {
            Input(..) | Exit | External(..) | Unsupported(_) => Vec::new(),
            Assign(_, a)
            | Load { from: a, .. }
            | Allocate { size: a, .. }
            | Measure { object: a, .. }
            | Release { object: a, .. }
            | Check(_, a)
            | Assume(a)
            | Jump(a, _) => vec![a],
            Store { to, value: other } | Scramble { to, size: other } => vec![to, other],
            Copy { to, from: other, size } | Fill { to, byte: other, size } => {
                vec![to, other, size]
            }
            Call { callee, ref args, .. } => [&[callee], &args[..]].concat(),
        }
    }
}
