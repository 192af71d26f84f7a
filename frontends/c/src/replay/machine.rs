//! What each instruction does on one concrete run.

use pihorn_clauses::{Term, TermMap, Terms};
use rustc_hash::FxHashMap;

use super::choices::Chooser;
use super::evaluation::{Evaluator, truncated};
use super::leaks::Watch;
use super::objects::{Object, Objects};
use super::record::{Event, Record, Step};
use super::thread::{Change, Frame, Section, Thread, Touch, Wait};
use crate::harness::Response;
use crate::place::Place;
use crate::program::{
    Fault, Function, Instruction, MAIN_THREAD, Notation, Program, Scalar, Statement,
};
use crate::words::Words;

/// The most calls under way.
const MAX_FRAMES: usize = 1 << 20;

/// Why a thread, or the whole run, does not go on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum End {
    Fault(Fault),
    Quiet,
    Stuck(Wait),
    Cut,
}

pub struct Machine<'m> {
    pub terms: &'m Terms,
    pub program: &'m Program,
    pub chooser: Chooser<'m>,
    /// Whether to change the choices that a harness does not make.
    pub is_perturbed: bool,
    /// In the order of their starts.
    pub threads: Vec<Thread<'m>>,
    /// Their positions, by their numbers.
    pub positions: FxHashMap<u64, usize>,
    pub current: usize,
    /// The instruction that is under way, and how a trace shows it.
    pub now: (&'m Statement, Step<'m>),
    pub section: Option<Section<'m>>,
    /// The plain accesses that are their threads' last steps.
    pub in_flight: Vec<Touch<'m>>,
    pub objects: Objects,
    /// How often memory has changed, or a thread has finished.
    pub changes: u64,
    /// The block that is lost, and the place that is to blame.
    pub lost: Option<(u64, Place)>,
    /// The block whose loss is being placed.
    pub watch: Option<Watch<'m>>,
    pub record: Record<'m>,
    pub length: u64,
}

impl<'m> Machine<'m> {
    pub fn new(terms: &'m Terms, program: &'m Program, chooser: Chooser<'m>) -> Machine<'m> {
        let function = &program.functions[program.start];
        let (frame, first) =
            (Frame { function, at: 0, registers: TermMap::default() }, &function.body[0]);
        let step = Step {
            place: &first.place,
            thread: 0,
            event: Event::Write,
            name: "",
            is_in_call: false,
            value: None,
            is_input: false,
        };
        Machine {
            terms,
            program,
            chooser,
            is_perturbed: false,
            threads: vec![Thread::new(MAIN_THREAD, frame, &first.place)],
            positions: [(MAIN_THREAD, 0)].into_iter().collect(),
            current: 0,
            now: (first, step),
            section: None,
            in_flight: Vec::new(),
            objects: Objects::default(),
            changes: 0,
            lost: None,
            watch: None,
            record: Record::default(),
            length: 0,
        }
    }

    /// Where the run has failed.
    pub fn place(&self) -> &Place {
        self.lost.as_ref().map_or(self.threads[self.current].control.place, |(_, place)| place)
    }

    pub fn thread(&mut self) -> &mut Thread<'m> {
        &mut self.threads[self.current]
    }

    pub(super) fn start(&mut self) -> Option<()> {
        for (&address, own) in &self.program.statics {
            let choice = if own.start.is_none() { Some(self.chooser.bytes()?) } else { None };
            let mut written: rustc_hash::FxHashMap<u64, u8> =
                (0..).zip(own.start.iter().flatten().copied()).collect();
            let external =
                self.program.externals.iter().find(|(_, own)| own.address == Some(address));
            if let Some(((name, _), choice)) = external.zip(choice) {
                let known = self.chooser.made.values[choice]
                    .bytes
                    .keys()
                    .max()
                    .map_or(0, |last| own.size.min(last + 1));
                let value: Vec<u8> = (0..known).map(|at| self.chooser.byte(choice, at)).collect();
                written.extend((0..).zip(value.iter().copied()));
                self.record.responses.push(Response {
                    name: name.to_string(),
                    value,
                    writes: Vec::new(),
                });
            }
            self.objects
                .0
                .insert(address, Object { size: own.size, written, choice, allocated: None });
        }
        Some(())
    }

    fn get(&self, register: Term) -> u128 {
        let own = &self.threads[self.current].control;
        own.frame
            .registers
            .get(&register)
            .or_else(|| own.globals.get(&register))
            .copied()
            .unwrap_or(0)
    }

    fn set(&mut self, register: Term, value: u128) {
        let own = &mut self.threads[self.current].control;
        let registers = if self.program.globals.contains(&register) {
            &mut own.globals
        } else {
            &mut own.frame.registers
        };
        registers.insert(register, value);
    }

    pub(super) fn require(&self, fault: Fault, holds: bool) -> Result<(), End> {
        if holds || !self.program.checks.has(fault) { Ok(()) } else { Err(End::Fault(fault)) }
    }

    /// Whether the current instruction is the user's, and has a name.
    pub(super) fn is_shown(&self) -> bool {
        self.now.0.shown.is_some() && !self.threads[self.current].control.frame.function.is_library
    }

    fn show(&mut self, step: Step<'m>) {
        match &mut self.section {
            Some(section) => section.trace.push(step),
            None => self.record.add(step),
        }
    }

    pub(super) fn step(&mut self, evaluator: &mut Evaluator) -> Result<(), End> {
        let Some(statement @ Statement { instruction, place, shown }) = self.thread().next() else {
            return self.give_back();
        };
        let operands = instruction.operands();
        let values: Vec<u128> =
            operands.iter().map(|&term| evaluator.value(term, |own| self.get(own))).collect();
        let own = &mut self.threads[self.current].control;
        let function = own.frame.function;
        own.frame.at += 1;
        own.place = if function.is_placeless { own.place } else { place };
        let called =
            own.callers.iter().rev().map(|own| own.function).scan(function, |callee, caller| {
                Some(std::mem::replace(callee, caller)).filter(|own| own.is_library)
            });
        let is_failed_allocation = matches!(shown, Some((_, Notation::Null)));
        let (event, name) = match (instruction, shown) {
            _ if function.is_library && !is_failed_allocation => {
                (Event::Call, called.last().map_or(&*function.name, |own| &own.name))
            }
            (Instruction::Load { .. }, _) => {
                (Event::Read, shown.as_ref().map_or("memory", |own| &own.0))
            }
            _ => (Event::Write, shown.as_ref().map_or("memory", |own| &own.0)),
        };
        let valued = |terms: &Terms, (word, value): (Term, u128)| {
            Some((value, terms.width(word), shown.as_ref()?.1))
        };
        let stored = operands
            .last()
            .copied()
            .zip(values.last().copied())
            .filter(|_| matches!(instruction, Instruction::Store { .. }));
        let (value, is_input) = (
            stored.and_then(|own| valued(self.terms, own)),
            matches!(instruction, Instruction::Input(_)) || is_failed_allocation,
        );
        self.now = (
            statement,
            Step {
                place: own.place,
                thread: self.current,
                event,
                name,
                is_in_call: function.is_library && !is_failed_allocation,
                value,
                is_input,
            },
        );
        if self.program.threads.is_some() && instruction.is_step() {
            self.begin_step(instruction);
        }
        let result = instruction.target().zip(self.perform(instruction, &values)?);
        if let Some((register, value)) = result {
            self.set(register, value);
        }
        if self.is_shown()
            || is_failed_allocation
            || matches!(self.now.1.event, Event::Start | Event::Join)
        {
            self.show(Step {
                value: result.and_then(|own| valued(self.terms, own)).or(self.now.1.value),
                ..self.now.1
            });
        }
        self.follow_watched_block(instruction);
        Ok(())
    }

    fn begin_step(&mut self, instruction: &Instruction) {
        use Instruction::*;
        if matches!(
            instruction,
            Spawn { .. }
                | Join { .. }
                | Finish(_)
                | Lock { .. }
                | Unlock(_)
                | Begin
                | Fence { is_full: true }
        ) {
            self.drain();
        }
        self.in_flight.retain(|own| own.step.thread != self.current);
        let thread = &mut self.threads[self.current];
        thread.control.steps += 1;
        self.record.delays.extend(thread.stored_at.take().filter(|_| !thread.buffer.is_empty()));
    }

    fn give_back(&mut self) -> Result<(), End> {
        let function = self.thread().control.frame.function;
        let result = function.result.map(|own| self.get(own));
        let own = &mut self.threads[self.current].control;
        own.frame = own.callers.pop().ok_or(End::Quiet)?;
        let (target, place) =
            (own.frame.function.body[own.frame.at - 1].instruction.target(), own.place);
        let is_told = function.is_library
            && !own.frame.function.is_library
            && ["pthread_", "sem_"].iter().any(|own| function.name.starts_with(own));
        if is_told && self.program.threads.is_some() {
            self.show(Step {
                place,
                thread: self.current,
                event: Event::Call,
                name: &function.name,
                is_in_call: true,
                value: None,
                is_input: false,
            });
        }
        target.zip(result).into_iter().for_each(|(register, value)| self.set(register, value));
        Ok(())
    }

    /// Carries out `instruction`, and returns the value for its register.
    fn perform(&mut self, instruction: &Instruction, values: &[u128]) -> Result<Option<u128>, End> {
        let [first, second, third] =
            [0, 1, 2].map(|nth| values.get(nth).map_or(0, |&own| own as u64));
        match instruction {
            Instruction::Assign(..) => return Ok(Some(values[0])),
            Instruction::Input(register) => {
                return self.input(self.terms.width(*register)).map(Some);
            }
            Instruction::Load { register, .. } => {
                let width = self.terms.width(*register);
                return Ok(Some(match self.read(first, u64::from(width / 8))? {
                    Some(bytes) => {
                        bytes.into_iter().rfold(0, |high, byte| high << 8 | u128::from(byte))
                    }
                    None => self.input(width)?,
                }));
            }
            Instruction::Allocate { on_heap, .. } => {
                // A list of choices that belongs to another run may have anything in this place.
                let is_free = |&(_, address): &(usize, u64)| {
                    self.program.addresses.range().contains(&address)
                        && !self.objects.0.contains_key(&address)
                };
                let (choice, address) =
                    self.chooser.object(first).filter(is_free).ok_or(End::Quiet)?;
                let (written, allocated) =
                    (Default::default(), on_heap.then(|| self.now.1.place.clone()));
                if !on_heap && self.program.threads.is_some() {
                    self.thread().stack.insert(address);
                }
                self.objects.0.insert(
                    address,
                    Object { size: first, written, choice: Some(choice), allocated },
                );
                return Ok(Some(address.into()));
            }
            Instruction::Measure { .. } => {
                return Ok(Some(self.objects.0.get(&first).map_or(0, |own| own.size).into()));
            }
            Instruction::Store { value, .. } => {
                self.write(first, u64::from(self.terms.width(*value) / 8), |nth| {
                    (values[1] >> (8 * nth)) as u8
                })?;
            }
            Instruction::Copy { .. } => {
                let bytes = self.read(second, third)?;
                self.write(first, third, |nth| {
                    bytes.as_ref().map_or(0, |bytes| bytes[nth as usize])
                })?;
            }
            Instruction::Fill { .. } => self.write(first, third, |_| second as u8)?,
            Instruction::External(name, written) => {
                self.record
                    .responses
                    .push(Response { name: name.to_string(), ..Response::default() });
                self.thread().unwritten = written.iter().rev().copied().collect();
                self.threads[self.current].is_responding = self
                    .program
                    .externals
                    .get(name)
                    .is_some_and(|own| own.parameters.is_none() || own.result.is_some());
            }
            Instruction::Scramble { .. } => self.scramble(first, second)?,
            Instruction::Release { on_heap, .. } => {
                let is_valid = self
                    .objects
                    .0
                    .get(&first)
                    .is_some_and(|own| own.allocated.is_some() == *on_heap);
                self.require(Fault::Free, is_valid || first == 0 || !on_heap)?;
                let ended = is_valid.then(|| self.objects.0.remove(&first)).flatten();
                match &mut self.section {
                    Some(section) => {
                        section.changes.extend(ended.map(|own| Change::Ended(first, own)))
                    }
                    None => _ = self.thread().stack.remove(&first),
                }
            }
            Instruction::Check(fault, _) => self.require(*fault, first == 1)?,
            Instruction::Assume(_) if first == 1 => {}
            Instruction::Jump(_, target) => {
                let frame = &mut self.thread().control.frame;
                frame.at = if first == 1 { *target } else { frame.at };
            }
            Instruction::Call { args, result, .. } => {
                let function =
                    self.program.function_at(first).map(|id| &self.program.functions[id]);
                self.require(Fault::Dereference, function.is_some())?;
                let fits = |own: &&Function| {
                    own.accepts(self.terms, args, *result)
                        && self.threads[self.current].control.callers.len() < MAX_FRAMES
                };
                let function = function.filter(fits).ok_or(End::Quiet)?;
                let registers =
                    function.parameters.iter().copied().zip(values[1..].iter().copied()).collect();
                let own = &mut self.thread().control;
                own.callers
                    .push(std::mem::replace(&mut own.frame, Frame { function, at: 0, registers }));
            }
            Instruction::Exit => return self.look_for_leak().and(Err(End::Quiet)),
            Instruction::Compute { function, .. } => return Ok(Some(function.evaluate(values))),
            Instruction::Assume(_) | Instruction::Unsupported(_) | Instruction::Approximate(_) => {
                return Err(End::Quiet);
            }
            _ => return self.synchronise(instruction, values),
        }
        Ok(None)
    }

    fn input(&mut self, width: u32) -> Result<u128, End> {
        let value = self.chooser.value(width).ok_or(End::Quiet)?;
        match self
            .record
            .responses
            .last_mut()
            .filter(|_| std::mem::take(&mut self.threads[self.current].is_responding))
        {
            Some(response) => {
                response.value = value.to_le_bytes()[..width as usize / 8].to_vec();
                // A harness cannot know the real address of an object.
                let is_pointer = self
                    .program
                    .externals
                    .get(&*response.name)
                    .is_some_and(|own| own.result == Some(Scalar::Pointer));
                if self.is_perturbed && is_pointer && self.objects.find(value as u64, 0).is_some() {
                    return Ok(truncated(!value, width));
                }
            }
            None if self.is_perturbed => return Ok(truncated(!value, width)),
            None => {}
        }
        Ok(value)
    }
}
