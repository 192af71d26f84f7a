//! What each instruction does to a thread's context and state.

use std::cmp::Ordering;

use pihorn_clauses::{Stop, Term};

use super::memory::State;
use super::range::{Range, Span};
use super::value::{ObjectId, Origin, Value, is_allocated};
use super::{Access, Context, Node, Role, Surveyor, bit, locks};
use crate::cyclic::objects::{is_live, reaches};
use crate::program::{Fault, Instruction, MAIN_THREAD};
use crate::words::Words;

/// The deepest nesting of atomic sections.
const MOST_SECTIONS: u32 = 16;
const WILD: Stop = Stop::GaveUp("a thread writes through a pointer that may lead anywhere");

pub struct Successor {
    pub condition: Term,
    pub at: usize,
    pub context: Context,
    pub state: State,
}

impl Surveyor<'_> {
    /// Fills in `node`, but for its edges, and returns what may follow it.
    pub fn step(&mut self, node: &mut Node, state: State) -> Result<Vec<Successor>, Stop> {
        use Instruction::*;
        let (evaluator, threads, context) = (self.evaluator, self.threads, node.context.clone());
        let instruction = &threads[context.kind].body[node.at].instruction;
        let mut next = Successor { condition: Term::TRUE, at: node.at + 1, context, state };
        let branch = |from: &Successor, test: Term, holds: bool, at: usize| {
            let registers = evaluator.refined(&from.state.registers, test, holds)?;
            let (condition, context) = (evaluator.terms.signed(test, holds), from.context.clone());
            Some(Successor {
                condition,
                at,
                context,
                state: State { registers, ..from.state.clone() },
            })
        };
        let value = |term: Term| evaluator.value(&next.state.registers, term);
        let result = match *instruction {
            Jump(test, to) => {
                let ways = [(false, next.at), (true, to)].into_iter();
                return Ok(ways.filter_map(|(holds, at)| branch(&next, test, holds, at)).collect());
            }
            Check(_, test) | Assume(test) | Wait(test) => {
                node.constant = branch(&next, test, false, 0).is_none().then_some(Term::TRUE);
                node.may_fail = matches!(instruction, Check(..)) && node.constant.is_none();
                return Ok(Vec::from_iter(branch(&next, test, true, next.at)));
            }
            Unsupported(_) | Exit => {
                node.may_fail = !matches!(instruction, Exit) || self.may_leak();
                return Ok(Vec::new());
            }
            Finish(result) => {
                return self.finish(node, &value(result), next.state).map(|()| Vec::new());
            }
            Call { .. } => return Err(Stop::GaveUp("a thread calls a recursive function")),
            Load { register, from, is_atomic } => {
                return Ok(self.load(node, register, &value(from), is_atomic, next));
            }
            Assign(_, term) => Some(value(term)),
            NewThread(_) => {
                let child = threads[node.context.kind].children.range(node.at..).next();
                let origin = child.map(|own| Origin::Handle(*own.1));
                next.state.forget(|own| Some(own) == origin);
                Some(Value {
                    origin,
                    ..Range::between(i128::from(MAIN_THREAD) + 1, i32::MAX.into()).into()
                })
            }
            Join { thread, .. } => self.join(node, &value(thread), &mut next.context),
            Allocate { size, .. } => Some(self.allocate(node, &value(size), &mut next.state)),
            Input(_)
            | Measure { .. }
            | Compute { .. }
            | Approximate(_)
            | External(..)
            | Fence { .. } => None,
            _ => self.perform(node, instruction, &mut next).map(|()| None)?,
        };
        match (instruction.target(), result) {
            (Some(register), Some(value)) => _ = next.state.registers.insert(register, value),
            (Some(register), None) => _ = next.state.registers.remove(&register),
            _ => {}
        }
        Ok(vec![next])
    }

    /// Carries out an instruction that sets no register.
    fn perform(
        &mut self,
        node: &mut Node,
        instruction: &Instruction,
        next: &mut Successor,
    ) -> Result<(), Stop> {
        use Instruction::*;
        let (evaluator, width) = (self.evaluator, self.program.width);
        let values: Vec<Value> = instruction
            .operands()
            .into_iter()
            .map(|own| evaluator.value(&next.state.registers, own))
            .collect();
        let word = Range::just(4);
        match (instruction, &values[..]) {
            (&Store { value: stored, is_atomic, .. }, [to, value]) => {
                let bytes = Range::just((evaluator.terms.width(stored) / 8).into());
                self.store(node, (to, bytes), value, is_atomic, next)?
            }
            (Lock { .. }, [to, owner]) => self.store(node, (to, word), owner, true, next)?,
            (Unlock(_), [to]) => {
                self.store(node, (to, word), &Range::just(0).into(), true, next)?
            }
            (Copy { .. } | Fill { .. } | Scramble { .. }, [to, .., size]) => {
                let mut bytes = size.numbers(width).unsigned(width);
                if let (Copy { .. }, [_, from, _]) = (instruction, &values[..]) {
                    node.is_wild = from.is_wild();
                    self.touch(node, &next.state, (from, bytes), Role::Read, false);
                } else if let Scramble { .. } = instruction {
                    bytes = Range::between(0, bytes.high);
                }
                // The addresses that are copied are in memory already, and are wild from here on.
                (!to.is_wild()).then_some(()).ok_or(WILD)?;
                for access in self.touch(node, &next.state, (to, bytes), Role::Write, false) {
                    let offsets = Range::between(
                        access.span.offsets.low,
                        access.span.offsets.high + access.span.bytes.max(1) - 1,
                    );
                    let access =
                        Access { span: Span { offsets, bytes: 1 }, is_exact: false, ..access };
                    self.write(
                        (&node.context, node.at),
                        &mut next.state,
                        &access,
                        Some(&Value::any(8)),
                    );
                }
            }
            (&Release { on_heap, .. }, [object]) => {
                self.release(node, object, on_heap, &mut next.state)?
            }
            (Spawn { .. }, _) => self.spawn(node, &values, next),
            (Begin, _) if node.context.depth == MOST_SECTIONS => {
                return Err(Stop::GaveUp("atomic sections nest too deeply"));
            }
            (Begin, _) => next.context.depth += 1,
            (End, _) => {
                next.context.depth = next.context.depth.saturating_sub(1);
                if next.context.depth == 0 {
                    next.state.loaded = None;
                    locks::unsee(&mut next.context, &mut next.state);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Adds to `node` the accesses of so many bytes at a pointer, and returns them.
    fn touch(
        &self,
        node: &mut Node,
        state: &State,
        (pointer, bytes): (&Value, Range),
        role: Role,
        is_atomic: bool,
    ) -> Vec<Access> {
        let (spans, is_valid) = self.spans(node.context.kind, state, pointer, bytes);
        let is_literal =
            role != Role::Read && spans.iter().any(|own| self.program.is_literal(own.0));
        node.may_fail |= self.program.checks.has(Fault::Dereference) && (!is_valid || is_literal);
        let is_exact =
            is_valid && pointer.place().is_some_and(|own| !self.facts.summaries.contains(&own.0));
        let is_atomic = is_atomic || node.context.depth > 0;
        let accesses: Vec<Access> = spans
            .into_iter()
            .map(|(object, span)| Access { object, span, role, is_atomic, is_exact })
            .collect();
        node.accesses.extend(&accesses);
        accesses
    }

    fn load(
        &self,
        node: &mut Node,
        register: Term,
        from: &Value,
        is_atomic: bool,
        mut next: Successor,
    ) -> Vec<Successor> {
        let (terms, kind) = (self.evaluator.terms, node.context.kind);
        let (width, bytes) =
            (terms.width(register), Range::just((terms.width(register) / 8).into()));
        let accesses = self.touch(node, &next.state, (from, bytes), Role::Read, is_atomic);
        let invalid = (!self.spans(kind, &next.state, from, bytes).1).then(|| Value::any(width));
        let values = accesses.iter().map(|own| self.read(kind, &next.state, own.object, own.span));
        let mut value =
            values.chain(invalid).reduce(|a, b| a.join(&b)).unwrap_or_else(|| Value::any(width));
        node.is_wild = from.is_wild();
        node.constant = value.constant(width).map(|own| terms.word(own as i64, width));
        let word = accesses
            .first()
            .and_then(Access::word)
            .filter(|own| node.context.depth > 0 && self.facts.is_shared(own.0));
        next.state.loaded = word.map(|own| (own.0, own.1)).or(next.state.loaded);
        let Some((word, numbers)) =
            word.filter(|own| self.facts.candidates.contains(own)).zip(value.plain())
        else {
            next.state.registers.insert(register, value);
            return vec![next];
        };
        locks::unsee(&mut next.context, &mut next.state);
        value.origin = Some(Origin::Seen(0));
        let zero = terms.like(0, register);
        let signs = [
            (Ordering::Equal, numbers.within(0, 0), terms.eq(register, zero)),
            (Ordering::Less, numbers.within(numbers.low, -1), terms.below(register, zero, true)),
            (Ordering::Greater, numbers.within(1, numbers.high), terms.below(zero, register, true)),
        ];
        let case = |(sign, number, condition): (Ordering, Option<Range>, Term)| {
            let (mut state, seen) = (next.state.clone(), Some((word, sign)));
            state.registers.insert(register, Value { number: Some(number?), ..value.clone() });
            Some(Successor {
                condition,
                at: next.at,
                context: Context { seen, ..next.context.clone() },
                state,
            })
        };
        signs.into_iter().filter_map(case).collect()
    }

    fn store(
        &mut self,
        node: &mut Node,
        to: (&Value, Range),
        value: &Value,
        is_atomic: bool,
        next: &mut Successor,
    ) -> Result<(), Stop> {
        (!to.0.is_wild()).then_some(()).ok_or(WILD)?;
        let instruction = &self.threads[node.context.kind].body[node.at].instruction;
        self.touch(node, &next.state, to, Role::Write, is_atomic);
        for access in &mut node.accesses {
            let is_lock = matches!(instruction, Instruction::Lock { .. });
            access.role = locks::write(&mut next.context, access, value, is_lock);
            let is_set =
                !is_lock && value.plain().and_then(Range::constant).is_some_and(|own| own != 0);
            let word =
                access.word().filter(|own| is_set && next.state.loaded == Some((own.0, own.1)));
            self.proposed.extend(word);
            if next.context.seen.is_some_and(|(word, _)| access.overlaps(word)) {
                locks::unsee(&mut next.context, &mut next.state);
            }
            let value = Value {
                origin: value.origin.filter(|own| matches!(own, Origin::Handle(_))),
                ..value.clone()
            };
            self.write((&node.context, node.at), &mut next.state, access, Some(&value));
        }
        Ok(())
    }

    fn is_on_heap(&self, object: ObjectId) -> bool {
        let (kind, at) = self.sites[object as usize];
        matches!(
            self.threads[kind].body[at].instruction,
            Instruction::Allocate { on_heap: true, .. }
        )
    }

    fn may_leak(&self) -> bool {
        self.program.checks.has(Fault::Leak)
            && self.facts.sizes.keys().any(|&own| self.is_on_heap(own))
    }

    fn allocate(&mut self, node: &Node, size: &Value, state: &mut State) -> Value {
        let (terms, kind, width) = (self.evaluator.terms, node.context.kind, self.program.width);
        let (object, body) = (
            self.sites.partition_point(|&own| own < (kind, node.at)) as ObjectId,
            &self.threads[kind].body,
        );
        let size = size.numbers(width).unsigned(width);
        let sizes = self.facts.sizes.entry(object).or_insert(size);
        if sizes.join(size) != *sizes {
            *sizes = Range::between(if size.low < sizes.low { 0 } else { sizes.low }, 1 << width);
        }
        let is_again = state.alive.insert(object, true).is_some();
        let is_held = |(&register, value): (&Term, &Value)| {
            value.objects.contains_key(&object) && is_live(terms, body, node.at, register)
        };
        let is_repeated = is_again || self.facts.repeated & bit(kind) != 0;
        if !self.facts.summaries.contains(&object)
            && ((is_repeated && self.facts.is_shared(object))
                || (is_again && state.registers.iter().any(is_held)))
        {
            self.facts.summaries.insert(object);
        }
        let old: Vec<_> =
            state.cells.range((object, 0)..(object + 1, 0)).map(|own| *own.0).collect();
        old.iter().for_each(|place| _ = state.cells.remove(place));
        Value::address(object, 0)
    }

    fn release(
        &mut self,
        node: &mut Node,
        pointer: &Value,
        on_heap: bool,
        state: &mut State,
    ) -> Result<(), Stop> {
        let (kind, body) = (node.context.kind, &self.threads[node.context.kind].body);
        let is_valid = |(&object, offsets): (&ObjectId, &Range)| {
            is_allocated(object)
                && self.is_on_heap(object)
                && *offsets == Range::just(0)
                && self.is_alive(kind, state, object)
        };
        let is_valid = pointer.number.is_none_or(|own| own == Range::just(0))
            && pointer.objects.iter().all(is_valid);
        node.may_fail |= on_heap && self.program.checks.has(Fault::Free) && !is_valid;
        (!on_heap || !pointer.is_wild()).then_some(()).ok_or(WILD)?;
        let mut objects: Vec<ObjectId> = pointer.objects.keys().copied().collect();
        if pointer.is_wild() {
            // A variable's address was lost where paths met. It is one of this thread's.
            objects.extend(state.alive.keys().filter(|&&own| self.sites[own as usize].0 == kind));
        }
        objects.retain(|&own| is_allocated(own) && self.is_on_heap(own) == on_heap);
        let ends_section =
            |at: usize| matches!(body[at].instruction, Instruction::End | Instruction::Finish(_));
        let is_seen = node.context.depth == 0 || reaches(body, node.at, &ends_section, None);
        for object in objects {
            state.alive.insert(object, false);
            let is_exact = !self.facts.summaries.contains(&object);
            if is_seen || !is_exact {
                let (span, is_atomic) =
                    (Span::at(0, 1 << self.program.width), node.context.depth > 0);
                let access = Access { object, span, role: Role::Release, is_atomic, is_exact };
                node.accesses.push(access);
                self.write((&node.context, node.at), state, &access, None);
            }
        }
        Ok(())
    }

    fn spawn(&mut self, node: &Node, args: &[Value], next: &mut Successor) {
        let child = self.threads[node.context.kind].children[&node.at];
        let (family, running) = (self.threads[child].family, node.context.running);
        for (kind, others) in self.facts.overlaps.iter_mut().enumerate() {
            *others |= if family & bit(kind) != 0 { running } else { 0 };
            *others |= if running & bit(kind) != 0 { family } else { 0 };
        }
        self.facts.repeated |= next.state.started & family;
        args.iter().for_each(|arg| self.escape(arg));
        let args = args.iter().map(|arg| Value { origin: None, ..arg.clone() });
        let registers = self.threads[child].parameters.iter().copied().zip(args).collect();
        let new = State { registers, started: 0, loaded: None, ..next.state.clone() };
        let entry = self.entries.get(&child).map(|old| self.merged(old, &new, false));
        self.entries.insert(child, entry.unwrap_or(new));
        next.state.started |= family;
        next.context.running |= family;
    }

    fn join(&mut self, node: &mut Node, handle: &Value, context: &mut Context) -> Option<Value> {
        let Some(Origin::Handle(child)) = handle.origin else { return None };
        let is_own = self.threads[context.kind].children.values().any(|&own| own == child);
        (is_own && context.running & bit(child) != 0 && !self.facts.is_multiple(child))
            .then_some(())?;
        context.running &= !self.threads[child].family | self.facts.orphans[child];
        node.joins = Some(child);
        Some(self.facts.results.get(&child).cloned().unwrap_or_else(|| Range::just(0).into()))
    }

    fn finish(&mut self, node: &mut Node, result: &Value, mut state: State) -> Result<(), Stop> {
        let (kind, width) = (node.context.kind, self.program.width);
        self.escape(result);
        let result = Value { origin: None, ..result.clone() };
        let old = self.facts.results.entry(kind).or_insert_with(|| result.clone());
        *old = old.widen(&result, width);
        self.facts.orphans[kind] |= node.context.running;
        // Once the first thread has finished, the program may end with any other.
        node.may_fail = kind == 0 && self.may_leak();
        let own = state
            .alive
            .keys()
            .filter(|&&own| self.sites[own as usize].0 == kind && self.facts.is_shared(own));
        let variables = own.fold(Value::default(), |all, &own| all.join(&Value::address(own, 0)));
        let depth = std::mem::take(&mut node.context.depth);
        self.release(node, &variables, false, &mut state)?;
        node.context.depth = depth;
        Ok(())
    }
}
