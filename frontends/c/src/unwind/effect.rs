//! What each instruction that neither jumps nor calls does to a state.

use pihorn_clauses::Term;

use super::content::{LayerId, Source};
use super::memory::Access;
use super::{Choice, State, Unwinder};
use crate::program::{Fault, Instruction, Statement};
use crate::words::Words;

impl Unwinder<'_> {
    /// The state after `statement`, unless the path ends there.
    pub(super) fn apply(&mut self, mut state: State, statement: &Statement) -> Option<State> {
        let (terms, instruction) = (self.terms, &statement.instruction);
        let operands: Vec<Term> =
            instruction.operands().into_iter().map(|term| self.value(&state, term)).collect();
        let arbitrary = || {
            instruction.target().map_or(Term::FALSE, |register| terms.fresh(terms.sort(register)))
        };
        let result = match (instruction, &operands[..]) {
            (Instruction::Assign(..), &[value]) => value,
            (Instruction::Input(..), _) => self.choose(&state, Term::TRUE, arbitrary(), None),
            (Instruction::Load { register, .. }, &[from]) => {
                let count = u64::from(terms.width(*register) / 8);
                let (accesses, is_valid) = self.access(&state, from, terms.like(count, from));
                let otherwise = self.choose(&state, terms.not(is_valid), arbitrary(), None);
                self.memory.load(&state.store, &accesses, count, otherwise)
            }
            (Instruction::Allocate { on_heap, .. }, &[size]) => {
                let Some(address) = self.memory.allocate(&mut state.store, size, *on_heap) else {
                    self.found.unsupported.push((
                        state.guard.formula(),
                        *statement.place.unsupported("this much memory"),
                    ));
                    return None;
                };
                self.choose(
                    &state,
                    Term::TRUE,
                    terms.like(address, size),
                    Some(state.store[&address].1.under),
                )
            }
            (Instruction::Measure { .. }, &[object]) => self.memory.measure(&state.store, object),
            (Instruction::Assume(_), &[condition]) => return state.given(terms, condition),
            (Instruction::Unsupported(error), _) => {
                self.found.unsupported.push((state.guard.formula(), (**error).clone()));
                return None;
            }
            (Instruction::Exit, _) => {
                if self.program.checks.has(Fault::Leak) {
                    let leaks = self.memory.may_leak(&state.store, state.globals.values().copied());
                    self.require(&state, Fault::Leak, terms.not(leaks));
                }
                return None;
            }
            _ => {
                self.change(&mut state, instruction, &operands);
                return Some(state);
            }
        };
        self.set(&mut state, instruction.target(), result);
        Some(state)
    }

    /// An instruction that sets no register.
    fn change(&mut self, state: &mut State, instruction: &Instruction, operands: &[Term]) {
        let terms = self.terms;
        match (instruction, operands) {
            (Instruction::Check(fault, _), &[holds]) => self.require(state, *fault, holds),
            (Instruction::External(..), _) => {}
            (Instruction::Store { .. }, &[to, value]) => {
                let accesses = self.targets(state, to, terms.like(terms.width(value) / 8, to));
                self.memory.update(&mut state.store, &accesses, |layers, content, offset| {
                    layers.write(content, offset, value)
                });
            }
            (Instruction::Fill { .. }, &[to, byte, size]) => {
                let accesses = self.targets(state, to, size);
                self.memory.set(&mut state.store, &accesses, size, &Source::Byte(byte));
            }
            (Instruction::Copy { .. }, &[to, from, size]) => {
                let (targets, (sources, is_valid), before) = (
                    self.targets(state, to, size),
                    self.access(state, from, size),
                    state.store.clone(),
                );
                let known = sources.iter().map(|own| {
                    (own.holds, Source::Bytes(before[&own.object].1.clone(), own.offset))
                });
                let unknown = (is_valid != Term::TRUE).then(|| {
                    (
                        terms.not(is_valid),
                        Source::Bytes(self.memory.layers.arbitrary(), terms.like(0, from)),
                    )
                });
                for (holds, source) in known.chain(unknown) {
                    let both: Vec<Access> = targets
                        .iter()
                        .map(|own| Access { holds: terms.and([own.holds, holds]), ..*own })
                        .collect();
                    self.memory.set(&mut state.store, &both, size, &source);
                }
            }
            (Instruction::Scramble { .. }, &[to, size]) => {
                let (accesses, unknown) = (
                    self.memory.accesses(&state.store, to, terms.like(1, to), false),
                    self.memory.layers.arbitrary(),
                );
                self.choose(state, Term::TRUE, to, Some(unknown.under));
                // No object is larger than half of the address space, and the range must not wrap around.
                let size = terms.ite(
                    terms.below(size, terms.like(0, size), true),
                    terms.like(pihorn_clauses::Int::power_of_two(terms.width(size) - 1), size),
                    size,
                );
                self.memory.set(
                    &mut state.store,
                    &accesses,
                    size,
                    &Source::Bytes(unknown, terms.like(0, to)),
                );
            }
            (Instruction::Release { on_heap, .. }, &[object]) => {
                let is_valid = self.memory.release(&mut state.store, object, *on_heap);
                self.require(
                    state,
                    Fault::Free,
                    terms.or([is_valid, terms.is_zero(object), (!on_heap).into()]),
                );
            }
            _ => unreachable!("jumps and calls are followed elsewhere"),
        }
    }

    /// The ways in which an access is valid, and whether it is. One of no bytes always is.
    fn access(&mut self, state: &State, pointer: Term, size: Term) -> (Vec<Access>, Term) {
        let accesses = self.memory.accesses(&state.store, pointer, size, self.bound.is_optimistic);
        let is_valid =
            self.terms.or(accesses.iter().map(|own| own.holds).chain([self.terms.is_zero(size)]));
        self.require(state, Fault::Dereference, is_valid);
        if self.bound.is_optimistic
            && !self.program.checks.has(Fault::Dereference)
            && self.memory.origins(pointer).is_none()
        {
            self.strays.push(self.terms.and([state.guard.formula(), self.terms.not(is_valid)]));
        }
        (accesses, is_valid)
    }

    /// The ways in which a write is valid. One to a literal is a failure too.
    fn targets(&mut self, state: &State, pointer: Term, size: Term) -> Vec<Access> {
        let (terms, (accesses, _)) = (self.terms, self.access(state, pointer, size));
        let literals = accesses.iter().filter(|own| self.program.is_literal(own.object));
        let is_allowed =
            terms.or([terms.not(terms.or(literals.map(|own| own.holds))), terms.is_zero(size)]);
        self.require(state, Fault::Dereference, is_allowed);
        accesses
    }

    /// Notes a failure unless `holds`. The path goes on either way, which keeps its guard short.
    pub(super) fn require(&mut self, state: &State, fault: Fault, holds: Term) {
        if self.program.checks.has(fault) {
            self.failures.push(self.terms.and([state.guard.formula(), self.terms.not(holds)]));
        }
    }

    /// Notes that a replay needs `value`, and the bytes of a layer, where `condition` holds.
    pub(super) fn choose(
        &mut self,
        state: &State,
        condition: Term,
        value: Term,
        bytes: Option<LayerId>,
    ) -> Term {
        if condition != Term::FALSE {
            self.found.choices.push(Choice {
                is_made: self.terms.and([state.guard.formula(), condition]),
                value,
                bytes,
            });
        }
        value
    }
}
