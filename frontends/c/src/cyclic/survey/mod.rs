//! The survey of a program with threads: an abstract interpretation of one thread at a time.
//!
//! Each place where a thread is started is a *kind* of thread. A kind's instructions are split by
//! their [`Context`], so that each [`Node`] knows which locks are held and which threads may run.
//! Rounds go on until no thread writes anything new. Invariant: under every memory model, each run
//! of a thread is a path of its nodes, and accesses only what they list.

mod conflicts;
mod deadlocks;
mod evaluation;
mod locks;
mod memory;
mod range;
mod step;
mod value;

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use petgraph::graphmap::DiGraphMap;
use petgraph::visit::{DfsPostOrder, Walker};
use pihorn_clauses::{Budget, Stop, Term, TermSet, Terms};

use super::flatten::{Thread, flatten_threads};
use crate::program::{Fault, Instruction, Program};
pub use conflicts::Conflict;
use evaluation::Evaluator;
use memory::{State, Write};
use range::{Range, Span};
pub use value::ObjectId;
use value::Value;
use value::is_allocated;

/// The most nodes of one kind of thread. Each lock that is taken or not may double them.
const MOST_NODES: usize = 200_000;

/// A set of kinds of threads, a bit for each.
pub type Kinds = u64;
/// An object, an offset and a number of bytes.
pub type Word = (ObjectId, i128, i128);

pub fn bit(kind: usize) -> Kinds {
    1 << kind
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Context {
    pub kind: usize,
    /// The descendants that may be running.
    pub running: Kinds,
    /// The locks that are held, each with whether that is only for reading.
    pub locks: BTreeMap<Word, bool>,
    /// How many atomic sections are open.
    pub depth: u32,
    /// A lock's word that this section has loaded, and how it compares with zero.
    seen: Option<(Word, Ordering)>,
}

/// What an access does, as far as a lock in its word is concerned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Read,
    /// It atomically replaces zero by something else.
    Acquire {
        is_negative: bool,
    },
    /// It atomically adds one to a number that is not negative.
    Share,
    /// The holder lets go.
    Surrender,
    /// It writes a word that is not zero.
    Raise,
    Write,
    /// It ends the object's life.
    Release,
}

#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub object: ObjectId,
    span: Span,
    pub role: Role,
    pub is_atomic: bool,
    /// Whether it is surely at this one place.
    pub is_exact: bool,
}

/// An instruction in a context.
#[derive(Clone, Debug, Default)]
pub struct Node {
    pub at: usize,
    pub context: Context,
    /// The nodes that may follow, each with its condition. One of those holds, if any node follows.
    pub next: Vec<(Term, usize)>,
    pub accesses: Vec<Access>,
    /// Whether it may fail by itself, or is not modelled.
    pub may_fail: bool,
    /// Whether it may read anywhere.
    pub is_wild: bool,
    /// What it loads or assumes, if that is always the same.
    pub constant: Option<Term>,
    /// The child whose end it waits for, if that is known.
    pub joins: Option<usize>,
}

/// What all threads have found. It only grows.
#[derive(Clone, Default, PartialEq)]
pub struct Facts {
    /// For each kind, those that may run beside it, other than as its own descendants.
    pub overlaps: Vec<Kinds>,
    /// The kinds that may start more than once.
    repeated: Kinds,
    /// For each kind, the descendants that may outlive it.
    orphans: Vec<Kinds>,
    /// The allocated objects whose address goes to memory or to another thread.
    escaped: BTreeSet<ObjectId>,
    /// Those that stand for several objects at once.
    pub summaries: BTreeSet<ObjectId>,
    sizes: BTreeMap<ObjectId, Range>,
    /// The words that may be hand-made locks.
    candidates: BTreeSet<Word>,
    results: BTreeMap<usize, Value>,
}

impl Facts {
    pub fn is_shared(&self, object: ObjectId) -> bool {
        !is_allocated(object) || self.escaped.contains(&object)
    }

    /// Whether two threads of this kind may run at once.
    pub fn is_multiple(&self, kind: usize) -> bool {
        self.overlaps[kind] & bit(kind) != 0
    }
}

/// What is known of each thread of a program, without a solver.
pub struct Survey {
    pub(super) threads: Vec<Thread>,
    pub(super) unsigned: TermSet,
    /// By kind, and within a kind in reverse postorder. Their contexts hold only locks that work.
    pub(super) nodes: Vec<Node>,
    pub(super) facts: Facts,
    /// The kind and the position of each allocating instruction, in the order of their objects.
    pub(super) sites: Vec<(usize, usize)>,
    /// The pairs of nodes that may be about to access the same byte at once, not both to read it.
    pub(super) conflicts: Vec<Conflict>,
}

struct Surveyor<'s> {
    program: &'s Program,
    evaluator: Evaluator<'s>,
    threads: &'s [Thread],
    sites: &'s [(usize, usize)],
    facts: Facts,
    /// By object, kind and position.
    writes: BTreeMap<(ObjectId, usize, usize), Write>,
    /// The state in which each kind starts, in this round.
    entries: BTreeMap<usize, State>,
    /// The words that look like locks in this round.
    proposed: BTreeSet<Word>,
    has_changed: bool,
    round: usize,
}

/// The survey of `program`, which has threads.
pub fn survey(terms: &Terms, program: &Program, budget: &Budget) -> Result<Survey, Stop> {
    let (threads, unsigned) = flatten_threads(terms, program)?;
    let sites = threads.iter().enumerate().flat_map(|(kind, thread)| {
        let allocates =
            |&at: &usize| matches!(thread.body[at].instruction, Instruction::Allocate { .. });
        (0..thread.body.len()).filter(allocates).map(move |at| (kind, at))
    });
    let (sites, none): (Vec<_>, _) = (sites.collect(), vec![0; threads.len()]);
    let mut surveyor = Surveyor {
        program,
        evaluator: Evaluator { terms, addresses: &program.addresses, pointer_width: program.width },
        threads: &threads,
        sites: &sites,
        facts: Facts { overlaps: none.clone(), orphans: none, ..Facts::default() },
        writes: BTreeMap::new(),
        entries: BTreeMap::new(),
        proposed: BTreeSet::new(),
        has_changed: true,
        round: 0,
    };
    let mut nodes = Vec::new();
    while std::mem::take(&mut surveyor.has_changed) {
        let before = surveyor.facts.clone();
        (nodes, surveyor.entries) = (Vec::new(), BTreeMap::from([(0, State::default())]));
        while let Some((kind, entry)) = surveyor.entries.pop_first() {
            let own = surveyor.thread(kind, entry, budget)?;
            append_in_order(own, &mut nodes);
        }
        // In an early round, any value may look like a constant.
        let proposed = std::mem::take(&mut surveyor.proposed);
        if !surveyor.has_changed && surveyor.facts == before {
            surveyor.facts.candidates.extend(proposed);
        }
        surveyor.has_changed |= surveyor.facts != before;
        surveyor.round += 1;
    }
    let facts = surveyor.facts;
    locks::drop_broken(&mut nodes, &facts);
    let conflicts = conflicts::find(&nodes, &facts, budget)?;
    let survey = Survey { threads, unsigned, nodes, facts, sites, conflicts };
    if program.checks.has(Fault::Deadlock) && !survey.excludes_deadlock() {
        return Err(Stop::GaveUp("the order of its locks and joins does not rule out a deadlock"));
    }
    Ok(survey)
}

impl Survey {
    /// Whether it shows by itself that no run fails.
    pub fn proves(&self, program: &Program) -> bool {
        let has_race = self.conflicts.iter().any(|own| own.is_race)
            || self.nodes.iter().any(|own| own.is_wild);
        !(self.nodes.iter().any(|own| own.may_fail)
            || (has_race && program.checks.has(Fault::Race)))
    }

    pub(super) fn object_at(&self, kind: usize, at: usize) -> ObjectId {
        self.sites.partition_point(|&own| own < (kind, at)) as ObjectId
    }

    pub(super) fn allocated_by(&self, object: ObjectId) -> &Instruction {
        let (kind, at) = self.sites[object as usize];
        &self.threads[kind].body[at].instruction
    }

    pub(super) fn instruction(&self, node: usize) -> &Instruction {
        let Node { at, context, .. } = &self.nodes[node];
        &self.threads[context.kind].body[*at].instruction
    }
}

impl Surveyor<'_> {
    /// The nodes of one kind, the first of which is its start.
    fn thread(&mut self, kind: usize, entry: State, budget: &Budget) -> Result<Vec<Node>, Stop> {
        let context = Context { kind, ..Context::default() };
        let (mut nodes, mut states) = (vec![Node { context, ..Node::default() }], vec![entry]);
        let (mut numbers, mut open) = (BTreeMap::new(), BTreeSet::from([(0, 0)]));
        let mut steps = 0_usize;
        while let Some((at, number)) = open.pop_first() {
            steps += 1;
            if steps.is_multiple_of(64) {
                budget.check()?;
            }
            if nodes.len() > MOST_NODES {
                return Err(Stop::GaveUp("a thread can hold too many sets of locks"));
            }
            let mut node = Node { at, context: nodes[number].context.clone(), ..Node::default() };
            for step::Successor { condition, at: to, context, state } in
                self.step(&mut node, states[number].clone())?
            {
                let next = *numbers.entry((to, context.clone())).or_insert(nodes.len());
                node.next.push((condition, next));
                if next == nodes.len() {
                    nodes.push(Node { at: to, context, ..Node::default() });
                    states.push(state);
                } else {
                    let new = self.merged(&states[next], &state, to <= at);
                    if std::mem::replace(&mut states[next], new) == states[next] {
                        continue;
                    }
                }
                open.insert((to, next));
            }
            nodes[number] = node;
        }
        Ok(nodes)
    }

    fn escape(&mut self, value: &Value) {
        for &object in value.objects.keys().filter(|&&own| is_allocated(own)) {
            self.facts.escaped.insert(object);
        }
    }
}

/// Appends those of a thread's nodes that can be reached, in reverse postorder.
fn append_in_order(mut own: Vec<Node>, all: &mut Vec<Node>) {
    let edges = own
        .iter()
        .enumerate()
        .flat_map(|(from, node)| node.next.iter().map(move |to| (from, to.1)));
    let mut graph = DiGraphMap::<usize, ()>::from_edges(edges);
    graph.add_node(0);
    let order: Vec<usize> = DfsPostOrder::new(&graph, 0).iter(&graph).collect();
    let mut numbers = vec![0; own.len()];
    order.iter().rev().zip(all.len()..).for_each(|(&old, new)| numbers[old] = new);
    for &old in order.iter().rev() {
        let mut node = std::mem::take(&mut own[old]);
        node.next.iter_mut().for_each(|to| to.1 = numbers[to.1]);
        all.push(node);
    }
}
