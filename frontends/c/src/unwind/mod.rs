//! The unwound lowering: symbolic execution of all paths up to a bound, exact to the bit.
//!
//! The instructions of a function are taken in order. A jump forwards leaves a state waiting at its
//! target, where it is merged with the others that arrive. A jump backwards is followed at once.
//! Invariant: the guards of any two states of one thread exclude each other.

mod content;
mod effect;
mod memory;
mod threads;

use std::collections::BTreeMap;
use std::rc::Rc;

use imbl::OrdMap;
use imbl::ordmap::DiffItem;
use pihorn_clauses::events::{Events, Node};
use pihorn_clauses::{Budget, Stop, Substitution, Term, Terms, Valuation, Value, with_stack};
use rustc_hash::FxHashMap;

use crate::guard::Guard;
use crate::libm::Computed;
use crate::place::{Error, Place};
use crate::program::{Caveat, Fault, FunctionId, Instruction, Program, Statement};
use crate::replay::{Choices, Chosen, word};
use crate::words::Words;
use content::LayerId;
use memory::{Memory, Store};
use threads::{Sharing, Standing, Timeline, Visits, World};

/// How many turns of a loop count as one, if no path leaves the loop during them.
const TURNS_WITHOUT_A_TEST: u64 = 64;

/// What a turn counts instead, if it has events. They are much dearer than instructions.
const COST_OF_A_TURN_WITH_EVENTS: u64 = 16;

/// How far to unwind.
#[derive(Clone, Debug, Default)]
pub struct Bound {
    /// How often a run may pass the head of a loop, and how many calls of a function may be under way.
    pub passes: u32,
    /// The same for single loops, by their [`Loop::id`](crate::Loop::id).
    pub loops: BTreeMap<String, u32>,
    /// Whether this also holds for a loop that no path can leave yet. Otherwise that may turn more often.
    pub is_strict: bool,
    /// Whether a pointer is taken to lead only to the objects that it is computed from, although it
    /// may also be unknown. The formulas are then much smaller, and exact unless a run is stray.
    pub is_optimistic: bool,
    /// Whether the events are to be ordered by clocks, and not by the ordering theory.
    pub uses_clocks: bool,
}

/// All runs of a program up to a bound, as formulas over their choices.
pub struct Unwound {
    /// That the run fails. A model may be spurious only for lost memory, invalid accesses, caveats and
    /// the uninterpreted functions of the C library.
    pub failing: Term,
    /// That it fails before it is approximate.
    pub failing_exactly: Term,
    /// That it becomes approximate, for each cause.
    pub caveats: BTreeMap<Rc<Caveat>, Term>,
    /// That it goes past the bound.
    pub beyond: Term,
    /// That it follows a pointer in a way that was left out, and does not count as failing for it.
    pub stray: Term,
    /// That it reaches each construct that is not modelled.
    pub unsupported: Vec<(Term, Error)>,
    /// What holds of the threads in every run. The formulas mean nothing without it.
    pub events: Events,
    /// How many instructions they have together.
    pub length: u64,
    choices: Vec<Choice>,
    timeline: Timeline,
    /// For each uninterpreted function, its arguments so far, with their results.
    computed: FxHashMap<Computed, Vec<(Vec<Term>, Term)>>,
    unknown: FxHashMap<LayerId, Vec<(Term, Term)>>,
}

/// Something that a run is free to choose.
struct Choice {
    thread: u64,
    is_made: Term,
    value: Term,
    bytes: Option<LayerId>,
}

impl Unwound {
    /// The real results of the uninterpreted functions, for the arguments that they have in `valuation`.
    pub fn real_results(&self, terms: &Terms, valuation: &mut Valuation) -> Term {
        let mut facts = Vec::new();
        for (function, (args, result)) in self
            .computed
            .iter()
            .flat_map(|(function, calls)| calls.iter().map(move |call| (function, call)))
        {
            let value = |&arg: &Term| match valuation.value(terms, arg) {
                Some(Value::Bits(bits)) => word(bits.unsigned()),
                _ => 0,
            };
            let values: Vec<u128> = args.iter().map(value).collect();
            let is_at = |(&arg, &value): (&Term, &u128)| {
                terms.eq(arg, terms.wide_word(value, terms.width(arg)))
            };
            let real = terms.wide_word(function.evaluate(&values), function.width());
            facts.push(
                terms.implies(
                    terms.and(args.iter().zip(&values).map(is_at)),
                    terms.eq(*result, real),
                ),
            );
        }
        terms.and(facts)
    }
    /// The choices of the run that `valuation` stands for, whose events happen in `order`.
    pub fn choices(&self, terms: &Terms, valuation: &mut Valuation, order: &[Node]) -> Choices {
        let schedule = self.timeline.schedule(terms, valuation, order);
        let mut bits = |term: Term| match valuation.value(terms, term) {
            Some(Value::Bits(bits)) => bits.unsigned().clone(),
            other => u32::from(other == Some(&Value::Bool(true))).into(),
        };
        let mut choices = Vec::new();
        for Choice { thread, is_made, value, bytes } in &self.choices {
            if bits(*is_made).bits() > 0 {
                let reads = bytes.and_then(|layer| self.unknown.get(&layer)).into_iter().flatten();
                let reads = reads.filter_map(|&(offset, byte)| {
                    Some((bits(offset).small()? as u64, bits(byte).small()? as u8))
                });
                // The first read of an offset decides, so it comes last here.
                let bytes = reads.rev().collect();
                choices.push(Chosen { thread: *thread, value: word(&bits(*value)), bytes });
            }
        }
        Choices { values: choices, schedule }
    }
}

type Registers = OrdMap<Term, Term>;

#[derive(Clone)]
struct State {
    guard: Guard,
    locals: Registers,
    globals: Registers,
    store: Store,
    standing: Standing,
}

impl State {
    fn given(mut self, terms: &Terms, condition: Term) -> Option<State> {
        self.guard = self.guard.and(terms, condition)?;
        Some(self)
    }
}

struct Unwinder<'u> {
    terms: &'u Terms,
    program: &'u Program,
    bound: &'u Bound,
    /// The passes of the loops that have their own bound, by their jump backwards.
    passes: FxHashMap<(FunctionId, usize), u32>,
    budget: &'u Budget,
    memory: Memory<'u>,
    /// How many calls of each function are under way.
    depths: FxHashMap<FunctionId, u64>,
    failures: Vec<Term>,
    /// The same, where the run is not approximate by then.
    exact_failures: Vec<Term>,
    is_approximate: Term,

    cut: Vec<Term>,
    strays: Vec<Term>,
    /// The place in the user's code: in the library, that of the call.
    place: &'u Place,
    world: World,
    found: Unwound,
}

/// The runs within `bound`.
pub fn unwind(
    terms: &Terms,
    program: &Program,
    bound: &Bound,
    budget: &Budget,
) -> Result<Unwound, Stop> {
    let mut sharing = Sharing::new(program);
    loop {
        match unwind_once(terms, program, bound, budget, sharing)? {
            Ok(unwound) => return Ok(unwound),
            Err(more) => sharing = *more,
        }
    }
}

/// The same, unless the threads turn out to share more than `sharing` says.
fn unwind_once(
    terms: &Terms,
    program: &Program,
    bound: &Bound,
    budget: &Budget,
    sharing: Sharing,
) -> Result<Result<Unwound, Box<Sharing>>, Stop> {
    let (memory, store) = Memory::new(terms, program);
    let (unsupported, choices, unknown, depths, failures, cut) = Default::default();
    let found = Unwound {
        failing: Term::FALSE,
        failing_exactly: Term::FALSE,
        caveats: BTreeMap::new(),
        beyond: Term::FALSE,
        stray: Term::FALSE,
        length: 0,
        events: Events::default(),
        timeline: Timeline::default(),
        computed: FxHashMap::default(),
        unsupported,
        choices,
        unknown,
    };
    let mut unwinder = Unwinder {
        terms,
        program,
        bound,
        passes: program
            .loops()
            .filter_map(|own| Some((own.jump, *bound.loops.get(&own.id)?)))
            .collect(),
        budget,
        memory,
        depths,
        failures,
        cut,
        exact_failures: Vec::new(),
        is_approximate: Term::FALSE,
        strays: Vec::new(),
        place: &program.functions[program.start].body[0].place,
        world: World::new(sharing),
        found,
    };
    let mut state = State {
        standing: Standing::default(),
        guard: Guard::default(),
        locals: Registers::new(),
        globals: Registers::new(),
        store,
    };
    for (address, _) in program.statics.iter().filter(|(_, own)| own.start.is_none()) {
        unwinder.choose(&state, Term::TRUE, Term::TRUE, Some(state.store[address].1.under));
    }
    unwinder.start_world(&mut state);
    unwinder.run(program.start, state)?;
    if program.threads.is_some() && !unwinder.end_world()? {
        return Ok(Err(Box::new(unwinder.world.sharing)));
    }
    let Unwinder { failures, exact_failures, cut, strays, found, memory, .. } = unwinder;
    Ok(Ok(Unwound {
        failing: terms.or(failures),
        failing_exactly: terms.or(exact_failures),
        beyond: terms.or(cut),
        stray: terms.or(strays),
        unknown: memory.layers.unknown,
        ..found
    }))
}

impl Unwinder<'_> {
    /// `term` in `state`. Only a register that nothing reads on this path can be without a value.
    fn value(&self, state: &State, term: Term) -> Term {
        let held =
            |register: Term| state.locals.get(&register).or(state.globals.get(&register)).copied();
        Substitution::default().apply_with(self.terms, term, |register| {
            held(register).unwrap_or_else(|| self.terms.like(0, register))
        })
    }

    fn set(&self, state: &mut State, register: Option<Term>, value: Term) {
        if let Some(register) = register {
            if self.program.globals.contains(&register) {
                &mut state.globals
            } else {
                &mut state.locals
            }
            .insert(register, value);
        }
    }

    /// The state in which `function` returns, if it can.
    fn run(&mut self, function: FunctionId, state: State) -> Result<Option<State>, Stop> {
        let (terms, body) = (self.terms, &self.program.functions[function].body);
        let call = self.program.functions[function].is_library.then_some(self.place);
        let mut waiting = BTreeMap::from([(0, state)]);
        // For each jump backwards, the cost of its turns so far, and the guard and the activity after the last.
        let (mut turns, mut visits) = (BTreeMap::<usize, (u64, Term, _)>::new(), Visits::default());
        while let Some((at, state)) = waiting.pop_first() {
            let Some(statement) = body.get(at) else { return Ok(Some(state)) };
            self.budget.check()?;
            self.found.length += 1;
            self.place = call.unwrap_or(&statement.place);
            let Some(state) = self.unless_idle(state, (function, at), &mut visits) else {
                continue;
            };
            while turns.first_key_value().is_some_and(|(&position, _)| position < at) {
                turns.pop_first();
            }
            let next = match statement.instruction {
                Instruction::Jump(condition, target) => {
                    let condition = self.value(&state, condition);
                    let mut taken = state.clone().given(terms, condition);
                    if let Some(guard) =
                        taken.as_ref().filter(|_| target <= at).map(|taken| taken.guard.formula())
                    {
                        let activity = self.world.activity();
                        let (count, last, earlier) =
                            turns.entry(at).or_insert((0, Term::FALSE, activity));
                        let passes =
                            *self.passes.get(&(function, at)).unwrap_or(&self.bound.passes);
                        *count += match () {
                            () if *last != guard
                                || (self.bound.is_strict
                                    && !self.program.functions[function].is_library)
                                || earlier.threads != activity.threads =>
                            {
                                TURNS_WITHOUT_A_TEST
                            }
                            () if earlier.events != activity.events => COST_OF_A_TURN_WITH_EVENTS,
                            () => 1,
                        };
                        (*last, *earlier) = (guard, activity);
                        if let Some(state) =
                            taken.take_if(|_| *count >= u64::from(passes) * TURNS_WITHOUT_A_TEST)
                        {
                            self.cut_short(&state);
                        }
                    }
                    self.queue(&mut waiting, target, taken);
                    state.given(terms, terms.not(condition))
                }
                Instruction::Call { .. } => with_stack(|| self.call(state, statement))?,
                Instruction::Spawn { entry, ref args } => {
                    with_stack(|| self.spawn(state, statement, entry, args))?
                }
                _ => self.apply(state, statement),
            };
            self.queue(&mut waiting, at + 1, next);
        }
        Ok(None)
    }

    fn cut_short(&mut self, state: &State) {
        let is_cut = self.reached(state, Term::TRUE);
        self.cut.push(is_cut);
        self.note_stop(state, Term::TRUE);
    }

    fn queue(&mut self, waiting: &mut BTreeMap<usize, State>, at: usize, state: Option<State>) {
        let merged = self.merge(state.is_some().then(|| waiting.remove(&at)).flatten(), state);
        waiting.extend(merged.map(|state| (at, state)));
    }

    fn merge(&mut self, a: Option<State>, b: Option<State>) -> Option<State> {
        let (Some(a), Some(b)) = (&a, &b) else { return a.or(b) };
        if let Some(kept) = self.refuse_uneven_sections(a, b) {
            return Some(kept.clone());
        }
        let (guard, condition) = a.guard.or(self.terms, &b.guard);
        let standing = self.either_standing(condition, a, b);
        let registers = |a: &Registers, b: &Registers| {
            let mut merged = a.clone();
            merged.extend(a.diff(b).filter_map(|difference| match difference {
                DiffItem::Add(&register, &value) => Some((register, value)),
                DiffItem::Update { old, new } => {
                    Some((*old.0, self.terms.ite(condition, *old.1, *new.1)))
                }
                DiffItem::Remove(..) => None,
            }));
            merged
        };
        let (locals, globals) =
            (registers(&a.locals, &b.locals), registers(&a.globals, &b.globals));
        Some(State {
            guard,
            standing,
            locals,
            globals,
            store: self.memory.either(condition, &a.store, &b.store),
        })
    }

    fn call(&mut self, state: State, statement: &Statement) -> Result<Option<State>, Stop> {
        let (terms, program, result) = (self.terms, self.program, statement.instruction.target());
        let operands: Vec<Term> = statement
            .instruction
            .operands()
            .into_iter()
            .map(|term| self.value(&state, term))
            .collect();
        let callees: Vec<FunctionId> = match self.memory.origins(operands[0]) {
            Some(addresses) => {
                addresses.iter().filter_map(|&address| program.function_at(address)).collect()
            }
            None => program.functions.ids().collect(),
        };
        let (mut after, mut others) = (None, Some(state));
        for id in callees
            .into_iter()
            .filter(|&id| program.functions[id].accepts(terms, &operands[1..], result))
        {
            let (function, Some(state)) = (&program.functions[id], others) else {
                return Ok(after);
            };
            let is_called = terms.eq(operands[0], terms.like(function.address, operands[0]));
            others = state.clone().given(terms, terms.not(is_called));
            let Some(mut state) = state.given(terms, is_called) else { continue };
            if *self.depths.entry(id).or_default() >= u64::from(self.bound.passes) {
                self.cut_short(&state);
                continue;
            }
            let locals = std::mem::replace(
                &mut state.locals,
                function.parameters.iter().copied().zip(operands[1..].iter().copied()).collect(),
            );
            self.depths.entry(id).and_modify(|depth| *depth += 1);
            self.world.callers.push(locals.clone());
            let returned = self.run(id, state)?.map(|mut state| {
                let value = function.result.map_or(Term::FALSE, |own| self.value(&state, own));
                state.locals = locals;
                self.set(&mut state, result, value);
                state
            });
            self.world.callers.pop();
            self.depths.entry(id).and_modify(|depth| *depth -= 1);
            after = self.merge(after, returned);
        }
        if let Some(state) = others {
            self.require(&state, Fault::Dereference, Term::FALSE);
            self.refuse(
                &state,
                Term::TRUE,
                *statement.place.unsupported("a call of what is no function of this type"),
            );
        }
        Ok(after)
    }
}
