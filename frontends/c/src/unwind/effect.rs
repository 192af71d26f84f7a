//! What each instruction that neither jumps nor calls does to a state.

use std::rc::Rc;

use pihorn_clauses::Term;

use super::content::{LayerId, Source};
use super::memory::Access;
use super::threads::Role;
use super::{Choice, State, Unwinder};
use crate::libm::Computed;
use crate::place::{Error, LIBRARY_FILE};
use crate::program::{Caveat, Fault, Instruction, Statement};
use crate::replay::word;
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
        if self.program.threads.is_some() && self.is_about_threads(instruction) {
            return self.synchronise(state, statement, &operands);
        }
        self.note_step(&state, instruction);
        self.note_block(instruction);
        let result = match (instruction, &operands[..]) {
            (Instruction::Assign(..), &[value]) => value,
            (Instruction::Input(..), _) => self.choose(&state, Term::TRUE, arbitrary(), None),
            (Instruction::Load { register, is_atomic, .. }, &[from]) => {
                let count = u64::from(terms.width(*register) / 8);
                let (accesses, is_valid) = self.access(&state, from, terms.like(count, from));
                let otherwise = self.choose(&state, terms.not(is_valid), arbitrary(), None);
                accesses.iter().fold(otherwise, |other, own| {
                    terms.ite(own.holds, self.read(&state, own, count, Role::of(*is_atomic)), other)
                })
            }
            (Instruction::Allocate { register, on_heap, .. }, &[size]) => {
                let Some(address) = self.allocate(&mut state, *register, size, *on_heap) else {
                    self.refuse(
                        &state,
                        Term::TRUE,
                        *statement.place.unsupported("this much memory"),
                    );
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
            (Instruction::Compute { function, .. }, args) => {
                self.compute(*function, args, arbitrary())
            }
            (Instruction::Assume(_), &[condition]) => return state.given(terms, condition),
            (Instruction::Unsupported(error), _) => {
                self.refuse(&state, Term::TRUE, (**error).clone());
                return None;
            }
            (Instruction::Exit, _) => {
                if self.program.checks.has(Fault::Leak) {
                    let locals = self.world.callers.iter().chain([&state.locals]).flatten();
                    let variables = locals
                        .chain(&state.globals)
                        .filter(|(register, _)| terms.name(**register).is_some());
                    let leaks =
                        self.memory.may_leak(&state.store, variables.map(|(_, value)| *value));
                    self.require(&state, Fault::Leak, terms.not(leaks));
                }
                return None;
            }
            _ => {
                self.change(&mut state, statement, &operands);
                return Some(state);
            }
        };
        self.set(&mut state, instruction.target(), result);
        Some(state)
    }

    /// An instruction that sets no register.
    fn change(&mut self, state: &mut State, statement: &Statement, operands: &[Term]) {
        let terms = self.terms;
        match (&statement.instruction, operands) {
            (Instruction::Check(fault, _), &[holds]) => self.require(state, *fault, holds),
            (Instruction::External(..), _) => {}
            (Instruction::Approximate(caveat), _) => self.approximate(state, caveat),
            (Instruction::Store { is_atomic, .. }, &[to, value]) => {
                let accesses = self.targets(state, to, terms.like(terms.width(value) / 8, to));
                self.store(state, &accesses, value, Role::of(*is_atomic));
            }
            (Instruction::Fill { .. }, &[to, byte, size]) => {
                let accesses = self.targets(state, to, size);
                self.memory.set(&mut state.store, &accesses, size, &Source::Byte(byte));
                self.publish(state, &accesses, size, None, Role::Block);
            }
            (Instruction::Copy { .. }, &[to, from, size]) => {
                let (targets, (sources, is_valid)) =
                    (self.targets(state, to, size), self.access(state, from, size));
                let known: Vec<_> = sources
                    .iter()
                    .map(|own| {
                        (
                            own.holds,
                            Source::Bytes(
                                self.read_block(state, own, size, &statement.place),
                                own.offset,
                            ),
                        )
                    })
                    .collect();
                let unknown = (is_valid != Term::TRUE).then(|| {
                    (
                        terms.not(is_valid),
                        Source::Bytes(self.memory.layers.arbitrary(), terms.like(0, from)),
                    )
                });
                for (holds, source) in known.into_iter().chain(unknown) {
                    let both: Vec<Access> = targets
                        .iter()
                        .map(|own| Access { holds: terms.and([own.holds, holds]), ..*own })
                        .collect();
                    self.memory.set(&mut state.store, &both, size, &source);
                }
                self.publish(state, &targets, size, None, Role::Block);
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
                self.publish(state, &accesses, size, None, Role::Block);
            }
            (Instruction::Release { on_heap, .. }, &[object]) => {
                let mut hits = self.memory.release(&mut state.store, object, *on_heap);
                self.mind_lives(state, &mut hits);
                self.publish_ends(state, &hits);
                let is_valid = terms.or(hits.iter().map(|own| own.holds));
                self.require(
                    state,
                    Fault::Free,
                    terms.or([is_valid, terms.is_zero(object), (!on_heap).into()]),
                );
            }
            _ => unreachable!("jumps and calls are followed elsewhere"),
        }
    }

    pub(super) fn store(
        &mut self,
        state: &mut State,
        accesses: &[Access],
        value: Term,
        role: Role,
    ) {
        self.memory.update(&mut state.store, accesses, |layers, content, offset| {
            layers.write(content, offset, value)
        });
        self.publish(
            state,
            accesses,
            self.terms.word(self.terms.width(value) / 8, self.program.width),
            Some(value),
            role,
        );
    }

    /// The ways in which an access is valid, and whether it is. One of no bytes always is.
    pub(super) fn access(
        &mut self,
        state: &State,
        pointer: Term,
        size: Term,
    ) -> (Vec<Access>, Term) {
        let mut accesses =
            self.memory.accesses(&state.store, pointer, size, self.bound.is_optimistic);
        self.mind_lives(state, &mut accesses);
        let is_valid =
            self.terms.or(accesses.iter().map(|own| own.holds).chain([self.terms.is_zero(size)]));
        self.require(state, Fault::Dereference, is_valid);
        // A run that misses the only object has failed, so what it does from here on is of no account.
        if let [only] = &mut accesses[..]
            && only.holds == is_valid
            && self.program.checks.has(Fault::Dereference)
            && self.program.threads.is_none()
        {
            only.holds = Term::TRUE;
        }
        if self.bound.is_optimistic
            && !self.program.checks.has(Fault::Dereference)
            && self.memory.origins(pointer).is_none()
        {
            let is_stray = self.reached(state, self.terms.not(is_valid));
            self.strays.push(is_stray);
        }
        (accesses, is_valid)
    }

    /// The ways in which a write is valid. One to a literal is a failure too.
    pub(super) fn targets(&mut self, state: &State, pointer: Term, size: Term) -> Vec<Access> {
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
            let fails = self.reached(state, self.terms.not(holds));
            self.note_failure(fails);
        }
    }

    pub(super) fn note_failure(&mut self, fails: Term) {
        self.failures.push(fails);
        self.exact_failures.push(self.terms.and([fails, self.terms.not(self.is_approximate)]));
    }

    fn approximate(&mut self, state: &State, caveat: &Rc<Caveat>) {
        let (terms, is_met) = (self.terms, self.reached(state, Term::TRUE));
        let caveat = match &**caveat {
            Caveat::DependsOn(location, what) if location.file == LIBRARY_FILE => {
                Rc::new(Caveat::DependsOn(self.place.location(), what.clone()))
            }
            _ => Rc::clone(caveat),
        };
        let earlier = self.found.caveats.entry(caveat).or_insert(Term::FALSE);
        *earlier = terms.or([*earlier, is_met]);
        self.is_approximate = terms.or([self.is_approximate, is_met]);
    }

    /// The real result for constants. Otherwise it is `new`, unless an earlier call had the same arguments.
    fn compute(&mut self, function: Computed, args: &[Term], new: Term) -> Term {
        let terms = self.terms;
        let known: Option<Vec<u128>> =
            args.iter().map(|&arg| Some(word(terms.as_bits(arg)?.unsigned()))).collect();
        let earlier = self.found.computed.entry(function).or_default();
        if let Some(known) = known {
            return terms.wide_word(function.evaluate(&known), function.width());
        }
        let result = earlier.iter().rfold(new, |later, (others, result)| {
            let are_equal = others.iter().zip(args).map(|(&other, &arg)| terms.eq(other, arg));
            terms.ite(terms.and(are_equal), *result, later)
        });
        earlier.push((args.to_vec(), result));
        result
    }

    /// Notes that where `condition` holds, the run meets what is not modelled.
    pub(super) fn refuse(&mut self, state: &State, condition: Term, mut error: Error) {
        if error.location.file == LIBRARY_FILE {
            error.location = self.place.location();
        }
        let is_met = self.reached(state, condition);
        self.found.unsupported.push((is_met, error));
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
                thread: self.world.number(),
                is_made: self.terms.and([state.guard.formula(), condition]),
                value,
                bytes,
            });
        }
        value
    }
}
