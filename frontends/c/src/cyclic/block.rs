//! Symbolic execution from one cut to the next. The cuts of a routine are its start, the heads of
//! its loops, and its calls. In a block's terms, a register stands for its value at the cut.

use std::collections::{BTreeMap, BTreeSet};

use imbl::OrdMap;
use imbl::ordmap::DiffItem;
use pihorn_clauses::{Budget, Stop, Substitution, Term, TermSet, Terms};

use super::flatten::twin;
use super::objects::Objects;
use crate::guard::Guard;
use crate::program::{Function, FunctionId, Instruction, Program};
use crate::words::Words;

pub type Registers = OrdMap<Term, Term>;

#[derive(Clone)]
pub struct State {
    /// `None` once the path has ended.
    guard: Option<Guard>,
    /// The others are as they were at the cut.
    pub registers: Registers,
}

impl State {
    pub fn get(&self, register: Term) -> Term {
        self.registers.get(&register).copied().unwrap_or(register)
    }

    pub fn set(&mut self, register: Term, value: Term) {
        self.registers.insert(register, value);
    }

    pub fn update(&mut self, terms: &Terms, register: Term, condition: Term, value: Term) {
        if condition != Term::FALSE {
            self.set(register, terms.ite(condition, value, self.get(register)));
        }
    }

    pub fn assume(&mut self, terms: &Terms, condition: Term) {
        self.guard = self.guard.take().and_then(|guard| guard.and(terms, condition));
    }

    pub fn condition(&self) -> Term {
        self.guard.as_ref().map_or(Term::FALSE, Guard::formula)
    }
}

/// The call with which a block starts.
pub struct Call {
    pub callee: FunctionId,
    pub args: Vec<Term>,
    pub before: State,
    /// The variables for the callee's result and for the globals that it may change.
    pub results: Vec<Term>,
}

/// An access that a block may get to.
pub struct Probe {
    pub at: usize,
    pub guard: Term,
    pub address: Term,
}

pub struct Block {
    pub call: Option<Call>,
    /// That it fails, once the call has returned.
    pub failing: Term,
    /// The state at each cut that it reaches, and at the routine's end.
    pub exits: BTreeMap<usize, State>,
    pub probes: Vec<Probe>,
}

pub struct Executor<'e> {
    pub terms: &'e Terms,
    pub program: &'e Program,
    pub routines: &'e BTreeMap<FunctionId, Function>,
    pub objects: &'e Objects,
    /// The global registers that a call may change.
    pub changed: Vec<Term>,
    pub unsigned: TermSet,
    /// The variables that are no registers.
    pub choices: TermSet,
    /// Whether every run of the blocks so far is one of the program.
    pub is_exact: bool,
    pub failures: Vec<Term>,
    /// The positions of the accesses for which blocks have probes.
    pub watched: BTreeSet<usize>,
}

pub fn is_constant(terms: &Terms, value: Term) -> bool {
    terms.as_bits(value).is_some() || value <= Term::TRUE
}

pub fn cuts(routine: &Function) -> BTreeSet<usize> {
    let cut = |(at, own): (usize, &crate::program::Statement)| match own.instruction {
        Instruction::Jump(_, target) => (target <= at).then_some(target),
        Instruction::Call { .. } => Some(at),
        _ => None,
    };
    routine.body.iter().enumerate().filter_map(cut).chain([0, routine.body.len()]).collect()
}

impl<'e> Executor<'e> {
    pub fn new(
        terms: &'e Terms,
        program: &'e Program,
        routines: &'e BTreeMap<FunctionId, Function>,
        objects: &'e Objects,
        unsigned: TermSet,
    ) -> Self {
        let (changed, choices, failures, watched) = Default::default();
        Executor {
            terms,
            program,
            routines,
            objects,
            changed,
            unsigned,
            choices,
            is_exact: true,
            failures,
            watched,
        }
    }

    /// The block at `start`, where `constants` are known.
    pub fn block(
        &mut self,
        (id, start): (FunctionId, usize),
        cuts: &BTreeSet<usize>,
        constants: Registers,
        budget: &Budget,
    ) -> Result<Block, Stop> {
        let (terms, body) = (self.terms, &self.routines[&id].body);
        let mut state = State { guard: Some(Guard::default()), registers: constants };
        if (id, start) == (self.program.start, 0) {
            self.initialise(&mut state);
        }
        let (mut waiting, mut exits, mut call) =
            (BTreeMap::from([(start, state)]), BTreeMap::new(), None);
        let mut probes = Vec::new();
        while let Some((at, mut state)) = waiting.pop_first() {
            budget.check()?;
            let (instruction, mut taken) = (&body[at].instruction, None);
            if self.watched.contains(&at) {
                let address = self.value(&state, instruction.operands()[0]);
                probes.push(Probe { at, guard: state.condition(), address });
            }
            match *instruction {
                Instruction::Jump(condition, target) => {
                    // A run that never ends can lose memory too.
                    if target <= at && id == self.program.start && self.program.threads.is_none() {
                        self.look_for_leak(&mut state);
                    }
                    let (condition, mut other) = (self.value(&state, condition), state.clone());
                    other.assume(terms, condition);
                    state.assume(terms, terms.not(condition));
                    taken = Some((target, other));
                }
                Instruction::Call { .. } => call = self.call(&mut state, instruction),
                _ => {
                    self.apply(&mut state, instruction, self.objects.sites.get(&(id, at)).copied())
                }
            }
            for (next, state) in
                taken.into_iter().chain([(at + 1, state)]).filter(|(_, own)| own.guard.is_some())
            {
                let states = if cuts.contains(&next) { &mut exits } else { &mut waiting };
                let merged = states
                    .remove(&next)
                    .into_iter()
                    .fold(state, |new, old| merge(terms, &old, &new));
                states.insert(next, merged);
            }
        }
        Ok(Block { call, failing: terms.or(std::mem::take(&mut self.failures)), exits, probes })
    }

    pub fn value(&self, state: &State, term: Term) -> Term {
        Substitution::default().apply_with(self.terms, term, |register| state.get(register))
    }

    /// Any value for `register`, where the program has any.
    pub fn arbitrary(&mut self, register: Term) -> Term {
        let choice = twin(self.terms, &mut self.unsigned, register);
        self.choices.insert(choice);
        choice
    }

    /// Any value for `register`, where the program has one that is not kept track of.
    pub fn unknown(&mut self, register: Term) -> Term {
        self.is_exact = false;
        self.arbitrary(register)
    }

    /// The run fails unless `holds`.
    pub fn require(&mut self, state: &mut State, holds: Term) {
        self.failures.push(self.terms.and([state.condition(), self.terms.not(holds)]));
        state.assume(self.terms, holds);
    }

    /// The run is not known to be safe unless `holds`.
    pub fn doubt(&mut self, state: &mut State, holds: Term) {
        self.is_exact &= holds == Term::TRUE;
        self.require(state, holds);
    }

    fn apply(&mut self, state: &mut State, instruction: &Instruction, site: Option<u64>) {
        match *instruction {
            Instruction::Assign(register, value) => state.set(register, self.value(state, value)),
            Instruction::Input(register) => state.set(register, self.arbitrary(register)),
            Instruction::Check(_, holds) => self.require(state, self.value(state, holds)),
            Instruction::Assume(holds) => state.assume(self.terms, self.value(state, holds)),
            Instruction::Unsupported(_) => self.doubt(state, Term::FALSE),
            Instruction::Approximate(_) => self.is_exact = false,
            Instruction::Compute { register, .. } => state.set(register, self.unknown(register)),
            Instruction::Exit => {
                self.look_for_leak(state);
                state.guard = None;
            }
            _ => {
                let value = self.access(state, instruction, site);
                state.registers.extend(instruction.target().zip(value));
            }
        }
    }

    fn call(&mut self, state: &mut State, instruction: &Instruction) -> Option<Call> {
        let (operands, before) = (instruction.operands(), state.clone());
        let callee = self.program.function_at(self.terms.small(operands[0])?)?;
        let routine = &self.routines[&callee];
        let args = operands[1..=routine.parameters.len()]
            .iter()
            .map(|&arg| self.value(state, arg))
            .collect();
        let outputs: Vec<Term> = self.changed.iter().copied().chain(routine.result).collect();
        let results: Vec<Term> = outputs.into_iter().map(|own| self.arbitrary(own)).collect();
        let targets = self.changed.iter().copied().chain(instruction.target());
        state.registers.extend(targets.zip(results.iter().copied()));
        Some(Call { callee, args, before, results })
    }
}

fn merge(terms: &Terms, a: &State, b: &State) -> State {
    let Some((guard, condition)) =
        a.guard.as_ref().zip(b.guard.as_ref()).map(|(a, b)| a.or(terms, b))
    else {
        return a.clone();
    };
    let mut registers = a.registers.clone();
    registers.extend(a.registers.diff(&b.registers).map(|difference| {
        let (DiffItem::Add(&register, _)
        | DiffItem::Remove(&register, _)
        | DiffItem::Update { old: (&register, _), .. }) = difference;
        (register, terms.ite(condition, a.get(register), b.get(register)))
    }));
    State { guard: Some(guard), registers }
}
