//! A concrete interpreter, which runs a counterexample before anyone hears of it.
//!
//! It shares the instructions and the meaning of terms with the lowerings, and nothing else: it has
//! bytes at addresses, and follows one path.

use std::collections::{BTreeMap, BTreeSet};

use pihorn_clauses::{Bits, Budget, Int, Term, TermMap, Terms, Valuation, Value};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::harness::Response;
use crate::place::{Location, Place};
use crate::program::{Fault, FunctionId, Instruction, Notation, Program, Statement};
use crate::words::Words;

/// The most bytes that one instruction may copy or fill.
const MAX_BYTES: u64 = 1 << 24;

/// What one run chooses, in order: inputs, addresses, and the first bytes of objects.
#[derive(Clone, Debug)]
pub struct Choices(pub(crate) Vec<Chosen>);

#[derive(Clone, Debug)]
pub struct Chosen {
    pub value: Int,
    /// By offset. The others are zero.
    pub bytes: FxHashMap<u64, u8>,
}

/// A run that goes wrong.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    /// How.
    pub fault: Fault,
    /// Where. Lost memory has the place of its allocation.
    pub location: Location,
    /// The values on the way.
    pub trace: Vec<TraceStep>,
    /// Whether it also fails with other values in what is not initialised, which no harness can set.
    pub is_reproducible: bool,
    pub(crate) responses: Vec<Response>,
}

/// Something that gets a value.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TraceStep {
    /// Where.
    pub location: Location,
    /// What, in the user's words.
    pub name: String,
    /// The value.
    pub value: String,
    /// Whether the run chooses the value.
    #[serde(rename = "input")]
    pub is_input: bool,
}

struct Object {
    size: u64,
    bytes: FxHashMap<u64, u8>,
    /// For a block of the heap, where it was allocated.
    allocated: Option<Place>,
}

struct Frame {
    function: FunctionId,
    at: usize,
    registers: TermMap<Bits>,
}

struct Machine<'m> {
    terms: &'m Terms,
    program: &'m Program,
    choices: std::slice::Iter<'m, Chosen>,
    frames: Vec<Frame>,
    globals: TermMap<Bits>,
    objects: BTreeMap<u64, Object>,
    trace: Vec<TraceStep>,
    responses: Vec<Response>,
    /// The arguments that the function without a body has still to write through.
    unwritten: Vec<usize>,
    /// Whether the next input is its result.
    is_responding: bool,
    /// Whether to change the choices that a harness does not make.
    is_perturbed: bool,
    /// The place in the user's code.
    place: Place,
}

/// Why a run ends: a fault, or anything else.
type End = Option<Fault>;

/// The failure of the run that makes `choices`, if it has one and ends within `budget`.
pub fn replay(
    terms: &Terms,
    program: &Program,
    choices: &Choices,
    budget: &Budget,
) -> Option<Failure> {
    let (failure, steps) = run(terms, program, choices, None, budget)?;
    let other = run(terms, program, choices, Some(steps), budget);
    Some(Failure {
        is_reproducible: other.is_some_and(|(own, _)| own.location == failure.location),
        ..failure
    })
}

/// The failure, and the steps up to it. With a limit on those, the run is perturbed.
fn run(
    terms: &Terms,
    program: &Program,
    choices: &Choices,
    limit: Option<u64>,
    budget: &Budget,
) -> Option<(Failure, u64)> {
    let (globals, objects, trace, responses, unwritten, place) = Default::default();
    let frames = vec![Frame { function: program.start, at: 0, registers: TermMap::default() }];
    let (choices, is_perturbed) = (choices.0.iter(), limit.is_some());
    let mut machine = Machine {
        terms,
        program,
        choices,
        frames,
        globals,
        objects,
        trace,
        responses,
        unwritten,
        is_responding: false,
        is_perturbed,
        place,
    };
    for (&address, own) in &program.statics {
        let bytes: FxHashMap<u64, u8> = match &own.start {
            Some(bytes) => (0..).zip(bytes.iter().copied()).collect(),
            None => machine.choices.next()?.bytes.clone(),
        };
        for (name, _) in program.externals.iter().filter(|(_, own)| own.address == Some(address)) {
            let value = (0..bytes.keys().max().map_or(0, |last| own.size.min(last + 1)))
                .map(|at| *bytes.get(&at).unwrap_or(&0));
            machine.responses.push(Response {
                name: name.to_string(),
                value: value.collect(),
                writes: Vec::new(),
            });
        }
        machine.objects.insert(address, Object { size: own.size, bytes, allocated: None });
    }
    for steps in (0..=limit.unwrap_or(u64::MAX)).take_while(|_| budget.remains()) {
        if let Err(end) = machine.step() {
            let Machine { place, trace, responses, .. } = machine;
            return Some((
                Failure {
                    fault: end?,
                    location: place.location(),
                    trace,
                    is_reproducible: true,
                    responses,
                },
                steps,
            ));
        }
    }
    None
}

fn number(bits: &Bits) -> u64 {
    bits.unsigned().small().map_or(u64::MAX, i64::unsigned_abs)
}

fn show(bits: &Bits, notation: Notation) -> String {
    let raw = bits.signed().small().unwrap_or(0);
    match notation {
        Notation::Signed => bits.signed().to_string(),
        Notation::Unsigned => bits.unsigned().to_string(),
        Notation::Float if bits.width() == 32 => format!("{:?}", f32::from_bits(raw as u32)),
        Notation::Float => format!("{:?}", f64::from_bits(raw as u64)),
        Notation::Pointer => format!("{:#x}", bits.unsigned().big().as_ref()),
    }
}

impl<'m> Machine<'m> {
    fn frame(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("the first function ends the run before it returns")
    }

    /// A truth value is one bit.
    fn value(&mut self, term: Term) -> Bits {
        let (terms, mut valuation) = (self.terms, Valuation::default());
        for register in terms.variables([term]) {
            let held = self
                .frame()
                .registers
                .get(&register)
                .cloned()
                .or_else(|| self.globals.get(&register).cloned());
            held.into_iter().for_each(|bits| valuation.set(register, Value::Bits(bits)));
        }
        match valuation.value(terms, term) {
            Some(Value::Bits(bits)) => bits.clone(),
            truth => Bits::wrapping(u32::from(truth == Some(&Value::Bool(true))), 1),
        }
    }

    fn set(&mut self, register: Term, value: Int) {
        let bits = Bits::wrapping(value, self.terms.width(register));
        if self.program.globals.contains(&register) {
            &mut self.globals
        } else {
            &mut self.frame().registers
        }
        .insert(register, bits);
    }

    fn choose(&mut self) -> Result<&'m Chosen, End> {
        self.choices.next().ok_or(None)
    }

    fn require(&self, fault: Fault, holds: bool) -> Result<(), End> {
        if holds || !self.program.checks.has(fault) { Ok(()) } else { Err(Some(fault)) }
    }

    fn step(&mut self) -> Result<(), End> {
        let (program, Frame { function, at, .. }) = (self.program, self.frame());
        let function = &program.functions[*function];
        let Some(Statement { instruction, place, shown }) = function.body.get(*at) else {
            let result = function.result.map(|result| self.value(result));
            self.frames.pop();
            let Frame { function, at, .. } = *self.frame();
            let target = program.functions[function].body[at - 1].instruction.target();
            target
                .zip(result)
                .into_iter()
                .for_each(|(register, bits)| self.set(register, bits.unsigned().clone()));
            return Ok(());
        };
        *at += 1;
        if !function.is_library {
            self.place = place.clone();
        }
        let operands: Vec<Bits> =
            instruction.operands().into_iter().map(|term| self.value(term)).collect();
        if let Some((register, value)) =
            instruction.target().zip(self.perform(instruction, &operands)?)
        {
            self.set(register, value);
        }
        if let Some((name, notation)) = shown.as_ref().filter(|_| !function.is_library) {
            let bits = instruction
                .target()
                .map(|register| self.value(register))
                .or(operands.last().cloned())
                .ok_or(None)?;
            self.trace.push(TraceStep {
                location: place.location(),
                name: name.to_string(),
                value: show(&bits, *notation),
                is_input: matches!(instruction, Instruction::Input(_)),
            });
        }
        Ok(())
    }

    /// Carries out `instruction`, and returns the value for its register.
    fn perform(
        &mut self,
        instruction: &Instruction,
        operands: &[Bits],
    ) -> Result<Option<Int>, End> {
        let [first, second, third] = [0, 1, 2].map(|nth| operands.get(nth).map_or(0, number));
        match instruction {
            Instruction::Assign(..) => return Ok(Some(operands[0].unsigned().clone())),
            Instruction::Input(..) => {
                let value = self.choose()?.value.clone();
                match self.responses.last_mut().filter(|_| std::mem::take(&mut self.is_responding))
                {
                    Some(response) => response.value = value.big().to_bytes_le().1,
                    None if self.is_perturbed => return Ok(Some(-value - Int::ONE)),
                    None => {}
                }
                return Ok(Some(value));
            }
            Instruction::External(name, written) => {
                self.responses.push(Response { name: name.to_string(), ..Response::default() });
                self.unwritten = written.iter().rev().copied().collect();
                self.is_responding = self
                    .program
                    .externals
                    .get(name)
                    .is_some_and(|own| own.parameters.is_none() || own.result.is_some());
            }
            Instruction::Load { register, .. } => {
                return Ok(Some(
                    match self.read(first, u64::from(self.terms.width(*register) / 8))? {
                        Some(bytes) => bytes.into_iter().rfold(Int::ZERO, |high, byte| {
                            high * Int::from(256) + Int::from(u32::from(byte))
                        }),
                        None => self.choose()?.value.clone(),
                    },
                ));
            }
            Instruction::Allocate { on_heap, .. } => {
                let Chosen { value, bytes } = self.choose()?;
                let object = Object {
                    size: first,
                    bytes: bytes
                        .iter()
                        .map(|(&at, &byte)| (at, if self.is_perturbed { !byte } else { byte }))
                        .collect(),
                    allocated: on_heap.then(|| self.place.clone()),
                };
                self.objects.insert(value.small().ok_or(None)?.unsigned_abs(), object);
                return Ok(Some(value.clone()));
            }
            Instruction::Measure { .. } => {
                return Ok(Some(self.objects.get(&first).map_or(0, |object| object.size).into()));
            }
            Instruction::Store { .. } => {
                let mut bytes = operands[1].unsigned().big().to_bytes_le().1;
                bytes.resize(operands[1].width() as usize / 8, 0);
                self.write(first, bytes.len() as u64, |nth| bytes[nth as usize])?;
            }
            Instruction::Copy { .. } => {
                let bytes = self.read(second, third)?;
                self.write(first, third, |nth| {
                    bytes.as_ref().map_or(0, |bytes| bytes[nth as usize])
                })?;
            }
            Instruction::Fill { .. } => self.write(first, third, |_| second as u8)?,
            Instruction::Scramble { .. } => {
                let (chosen, argument) = (self.choose()?, self.unwritten.pop().ok_or(None)?);
                let Some((object, offset)) = self.find(first, 1) else { return Ok(None) };
                let size = second.min(object.size - offset);
                let bytes: BTreeMap<u64, u8> = chosen
                    .bytes
                    .iter()
                    .filter(|own| *own.0 < size)
                    .map(|(&at, &byte)| (at, byte))
                    .collect();
                object.bytes.retain(|at, _| !(offset..offset + size).contains(at));
                object.bytes.extend(bytes.iter().map(|(at, &byte)| (offset + at, byte)));
                self.responses
                    .last_mut()
                    .ok_or(None)?
                    .writes
                    .extend(bytes.into_iter().map(|(at, byte)| (argument, at, byte)));
            }
            Instruction::Release { on_heap, .. } => {
                let is_valid = self
                    .objects
                    .get(&first)
                    .is_some_and(|object| object.allocated.is_some() == *on_heap);
                self.require(Fault::Free, is_valid || first == 0 || !on_heap)?;
                is_valid.then(|| self.objects.remove(&first));
            }
            Instruction::Check(fault, _) => self.require(*fault, first == 1)?,
            Instruction::Assume(_) if first == 1 => {}
            Instruction::Jump(_, target) => {
                self.frame().at = if first == 1 { *target } else { self.frame().at }
            }
            Instruction::Call { args, result, .. } => {
                let function = self
                    .program
                    .function_at(first)
                    .filter(|&id| self.program.functions[id].accepts(self.terms, args, *result));
                self.require(Fault::Dereference, self.program.function_at(first).is_some())?;
                let function = function.ok_or(None)?;
                let registers = self.program.functions[function]
                    .parameters
                    .iter()
                    .copied()
                    .zip(operands[1..].iter().cloned())
                    .collect();
                self.frames.push(Frame { function, at: 0, registers });
            }
            Instruction::Exit => {
                self.place = self
                    .program
                    .checks
                    .has(Fault::Leak)
                    .then(|| self.lost_block())
                    .flatten()
                    .ok_or(None)?;
                return Err(Some(Fault::Leak));
            }
            Instruction::Assume(_) | Instruction::Unsupported(_) => return Err(None),
        }
        Ok(None)
    }

    /// The object that has `size` bytes at `address`, and their offset in it.
    fn find(&mut self, address: u64, size: u64) -> Option<(&mut Object, u64)> {
        let (base, object) = self.objects.range_mut(..=address).next_back()?;
        ((address - base).checked_add(size)? <= object.size).then_some((object, address - base))
    }

    fn is_valid(&mut self, address: u64, size: u64) -> Result<bool, End> {
        let is_valid = self.find(address, size).is_some();
        self.require(Fault::Dereference, is_valid || size == 0)?;
        if is_valid && size > MAX_BYTES { Err(None) } else { Ok(is_valid) }
    }

    fn read(&mut self, address: u64, size: u64) -> Result<Option<Vec<u8>>, End> {
        let found = self.is_valid(address, size)?.then(|| self.find(address, size)).flatten();
        Ok(found.map(|(object, offset)| {
            (offset..offset + size).map(|at| object.bytes.get(&at).copied().unwrap_or(0)).collect()
        }))
    }

    fn write(&mut self, address: u64, size: u64, byte: impl Fn(u64) -> u8) -> Result<(), End> {
        if let Some((object, offset)) =
            self.is_valid(address, size)?.then(|| self.find(address, size)).flatten()
        {
            object.bytes.extend((0..size).map(|nth| (offset + nth, byte(nth))));
        }
        Ok(())
    }

    /// Where a block was allocated that no variable leads to, through words at any offset.
    fn lost_block(&self) -> Option<Place> {
        let words = |object: &Object| -> Vec<u64> {
            let bytes = |at: u64| {
                (at..at + u64::from(self.program.width / 8))
                    .map(|at| object.bytes.get(&at).copied().unwrap_or(0))
            };
            object
                .bytes
                .keys()
                .map(|&at| bytes(at).rfold(0, |high, byte| high << 8 | u64::from(byte)))
                .collect()
        };
        let registers = self.frames.iter().flat_map(|frame| &frame.registers).chain(&self.globals);
        let mut open: Vec<u64> = registers
            .filter(|(register, _)| self.terms.name(**register).is_some())
            .map(|(_, bits)| number(bits))
            .collect();
        open.extend(
            self.objects
                .iter()
                .filter(|(_, object)| object.allocated.is_none())
                .map(|(base, _)| base),
        );
        let mut found = BTreeSet::new();
        while let Some(address) = open.pop() {
            let target = self
                .objects
                .range(..=address)
                .next_back()
                .filter(|(base, object)| address - **base <= object.size);
            open.extend(
                target
                    .filter(|(base, _)| found.insert(**base))
                    .into_iter()
                    .flat_map(|(_, object)| words(object)),
            );
        }
        self.objects.iter().find(|(base, _)| !found.contains(*base))?.1.allocated.clone()
    }
}
