//! What code outside the program can reach, by Andersen's analysis: flow-insensitive inclusion of
//! the objects that each register and each object may point to.

use std::collections::{BTreeMap, BTreeSet};

use pihorn_clauses::{Sort, Term, TermMap, Terms};

use crate::program::{FunctionId, Instruction, Program};
use crate::words::Words;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    /// A static object, or a function.
    At(u64),
    /// The objects whose addresses an `Allocate` gives to this register.
    AllocatedTo(Term),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Holder {
    Register(Term),
    Contents(Target),
    /// The results of threads.
    Results,
}

type Targets = BTreeSet<Target>;

pub struct PointsTo<'p> {
    terms: &'p Terms,
    program: &'p Program,
    held: BTreeMap<Holder, Targets>,
    has_grown: bool,
}

impl<'p> PointsTo<'p> {
    pub fn new(terms: &'p Terms, program: &'p Program) -> PointsTo<'p> {
        let mut analysis = PointsTo { terms, program, held: BTreeMap::new(), has_grown: true };
        while std::mem::take(&mut analysis.has_grown) {
            let statements = program.functions.iter().flat_map(|function| &function.body);
            statements.for_each(|statement| analysis.follow(&statement.instruction));
        }
        analysis
    }

    /// What `value` may point to. A condition is no pointer.
    pub fn targets(&self, value: Term) -> Targets {
        let (terms, mut found) = (self.terms, Targets::new());
        let (mut open, mut seen) = (vec![value], TermMap::default());
        while let Some(term) = open.pop() {
            if terms.sort(term) != Sort::Bool && seen.insert(term, ()).is_none() {
                let constant =
                    terms.small(term).and_then(|address| self.program.addresses.nearest(address));
                found.extend(constant.map(Target::At));
                found.extend(self.held.get(&Holder::Register(term)).into_iter().flatten());
                open.extend(terms.args(term));
            }
        }
        found
    }

    /// The functions that `callee` may point to.
    pub fn callees(&self, callee: Term) -> impl Iterator<Item = FunctionId> + use<'p> {
        let program = self.program;
        self.targets(callee).into_iter().filter_map(move |target| match target {
            Target::At(address) => program.function_at(address),
            Target::AllocatedTo(_) => None,
        })
    }

    /// What the objects at `pointer` may point to.
    pub fn contents(&self, pointer: Term) -> Targets {
        let objects = self.targets(pointer).into_iter();
        objects
            .filter_map(|object| self.held.get(&Holder::Contents(object)))
            .flatten()
            .copied()
            .collect()
    }

    /// `roots`, and all that they lead to.
    pub fn closure(&self, mut roots: Targets) -> Targets {
        let mut open: Vec<Target> = roots.iter().copied().collect();
        while let Some(object) = open.pop() {
            let next = self.held.get(&Holder::Contents(object)).into_iter().flatten();
            open.extend(next.filter(|&&target| roots.insert(target)));
        }
        roots
    }

    fn add(&mut self, holder: Holder, targets: &Targets) {
        if !targets.is_empty() {
            let held = self.held.entry(holder).or_default();
            let before = held.len();
            held.extend(targets);
            self.has_grown |= held.len() > before;
        }
    }

    fn store(&mut self, to: Term, targets: &Targets) {
        self.targets(to).into_iter().for_each(|object| self.add(Holder::Contents(object), targets));
    }

    fn pass(&mut self, function: FunctionId, args: &[Term]) {
        for (&parameter, &arg) in self.program.functions[function].parameters.iter().zip(args) {
            self.add(Holder::Register(parameter), &self.targets(arg));
        }
    }

    fn follow(&mut self, instruction: &Instruction) {
        use Instruction::*;
        match *instruction {
            Assign(register, value) => self.add(Holder::Register(register), &self.targets(value)),
            Allocate { register, .. } => {
                self.add(Holder::Register(register), &[Target::AllocatedTo(register)].into())
            }
            Load { register, from, .. } => {
                self.add(Holder::Register(register), &self.contents(from))
            }
            Store { to, value, .. } => self.store(to, &self.targets(value)),
            Copy { to, from, .. } => self.store(to, &self.contents(from)),
            Spawn { entry, ref args } => self.pass(entry, args),
            Finish(result) => self.add(Holder::Results, &self.targets(result)),
            Join { register, .. } => {
                let results = self.held.get(&Holder::Results).cloned().unwrap_or_default();
                self.add(Holder::Register(register), &results);
            }
            Call { result, callee, ref args } => {
                for function in self.callees(callee) {
                    self.pass(function, args);
                    if let Some((to, from)) = result.zip(self.program.functions[function].result) {
                        self.add(Holder::Register(to), &self.targets(from));
                    }
                }
            }
            Input(_)
            | Fill { .. }
            | Scramble { .. }
            | Measure { .. }
            | Release { .. }
            | Compute { .. }
            | Check(..)
            | Assume(_)
            | Jump(..)
            | External(..)
            | Exit
            | Unsupported(_)
            | Approximate(_)
            | NewThread(_)
            | Lock { .. }
            | Unlock(_)
            | Begin
            | End
            | Wait(_)
            | Fence { .. } => {}
        }
    }
}
