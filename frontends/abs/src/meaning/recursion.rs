//! What the text of each function shows: whether it recurs, ends, throws, or is random.

use itertools::Itertools;
use petgraph::graph::{DiGraph, NodeIndex};
use pihorn_clauses::{Id, IdVec, Int, Rational, with_stack};

use super::collections::WellFormed;
use super::{Fault, Semantics, builtins, faults, floats, walk};
use crate::analysis::Alarms;
use crate::lower::Unit;
use crate::model::{
    Action, Effect, Expression, Form, Function, FunctionId, LocalId, Model, Operator, Pattern, Type,
};

/// What is known about the recursion of a function, from most to least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ending {
    /// Every call ends.
    Always,
    /// A call may not, but finitely many instances of its equation never contradict each other:
    /// no call depends on itself, or all are tail calls.
    Harmless,
    /// Its equation may be a contradiction where it does not end.
    Unknown,
}

/// What the analysis of the call graph finds out about one function.
#[derive(Clone, Debug)]
pub struct FunctionProperties {
    /// The functions that call each other share this number.
    pub group: usize,
    pub is_recursive: bool,
    pub has_contract: bool,
    pub ending: Ending,
    /// The parameter of which each recursive call gets a part.
    pub shrinks: Option<usize>,
    /// A bound on its values.
    pub least: Option<i64>,
    pub faults: Vec<Fault>,
    /// The function that says exactly when it fails to match, which is its only fault.
    pub fails: Option<FunctionId>,
    /// The functions that state laws about it.
    pub laws: Vec<FunctionId>,
    pub is_random: bool,
    /// Whether it leads to a function that is not simply unfolded.
    pub is_opaque: bool,
}

/// What every lowering of a model needs to know about the whole of it.
#[derive(Clone)]
pub struct ModelProperties {
    /// If the calls of the model are known, the exceptions that those leave possible.
    pub alarms: Option<Alarms>,
    /// If preconditions are to be inferred, all the units that may run.
    pub callers: Option<Vec<Unit>>,
    /// Whether a handler must expect exceptions from callees, which otherwise owe that there are none.
    pub callees_may_throw: bool,
    /// Whether it asks for the time, a deadline or its deployment component.
    pub(crate) reads_clock: bool,
    pub(crate) functions: IdVec<FunctionId, FunctionProperties>,
    pub(crate) semantics: Semantics,
    /// `None` if a set or a map can be any chain of constructors.
    pub(super) well_formed: Option<WellFormed>,
    /// The `Float`s that rounded values are compared with.
    pub(super) landmarks: Vec<Rational>,
    pub(crate) has_casts: bool,
    /// Whether two objects ever share a cog.
    pub(crate) has_local_objects: bool,
    /// Who mentions whom, in bodies and in contracts.
    mentions: DiGraph<(), ()>,
}

fn node(id: FunctionId) -> NodeIndex {
    NodeIndex::new(id.index())
}

fn callees<'e>(
    roots: impl IntoIterator<Item = &'e Expression>,
) -> impl Iterator<Item = FunctionId> {
    walk::expressions(roots).filter_map(|expression| {
        if let Form::Call(id, ..) = expression.form { Some(id) } else { None }
    })
}

impl ModelProperties {
    /// Studies `model`.
    pub fn of(model: &Model, semantics: Semantics) -> ModelProperties {
        let well_formed = (semantics == Semantics::Manual).then(|| WellFormed::of(model));
        let mut calls = DiGraph::new();
        model.functions.iter().for_each(|_| _ = calls.add_node(()));
        for (id, function) in model.functions.entries() {
            calls.extend_with_edges(
                callees(&function.body).unique().map(|callee| (node(id), node(callee))),
            );
        }
        let mut functions = model.functions.map(|function| {
            let name = &*function.name.unqualified;
            let known = well_formed.filter(|_| model.is_standard(&function.name));
            FunctionProperties {
                group: 0,
                is_recursive: false,
                has_contract: function.contract.requires.len() + function.contract.ensures.len()
                    > 0,
                ending: Ending::Always,
                shrinks: None,
                least: (known.is_some() && name == "random").then_some(0),
                faults: faults::written(model, function, semantics),
                fails: known.and_then(|_| model.standard_function(&format!("{name}_fails"))),
                laws: known.map_or(Vec::new(), |known| known.laws(model, name)),
                is_random: builtins::is_random(model, function),
                is_opaque: function.body.is_none() && name != "abs",
            }
        });
        let mut groups = Vec::new();
        for (group, nodes) in petgraph::algo::kosaraju_scc(&calls).into_iter().enumerate() {
            let id = |node: NodeIndex| FunctionId::new(node.index());
            let members = nodes.iter().copied().map(id).collect_vec();
            let below = nodes.iter().flat_map(|&node| calls.neighbors(node)).map(id).collect_vec();
            let any = |test: fn(&FunctionProperties) -> bool| {
                members.iter().chain(&below).any(|&function| test(&functions[function]))
            };
            let is_random = any(|properties| properties.is_random);
            let floor =
                if any(|properties| properties.has_contract || properties.ending != Ending::Always)
                {
                    Ending::Harmless
                } else {
                    Ending::Always
                };
            let is_recursive = below.iter().any(|callee| members.contains(callee));
            let is_opaque =
                is_recursive || any(|properties| properties.is_opaque || properties.has_contract);
            let (ending, positions) =
                if is_recursive { descent(model, &members) } else { (Ending::Always, Vec::new()) };
            for (at, &id) in members.iter().enumerate() {
                let (ending, shrinks) = (ending.max(floor), positions.get(at).copied());
                functions[id] = FunctionProperties {
                    group,
                    is_recursive,
                    ending,
                    shrinks,
                    is_random,
                    is_opaque,
                    ..functions[id].clone()
                };
            }
            if let [only] = members[..] {
                bound(&model.functions[only], only, &mut functions);
            }
            groups.push((members, below));
        }
        for (id, function) in model.functions.entries() {
            let contract = function.contract.requires.iter().chain(&function.contract.ensures);
            calls.extend_with_edges(
                callees(contract.map(|annotation| &annotation.formula))
                    .map(|callee| (node(id), node(callee))),
            );
        }
        let is_local = |action: &Action| {
            matches!(walk::effect(action), Some(Effect::New { is_local: true, .. }))
        };
        let mut model_properties = ModelProperties {
            alarms: None,
            callers: None,
            callees_may_throw: false,
            reads_clock: false,
            functions,
            semantics,
            well_formed,
            landmarks: floats::landmarks(model),
            has_casts: walk::expressions(walk::all_expressions(model))
                .any(|expression| matches!(expression.form, Form::As(..) | Form::Implements(..))),
            has_local_objects: walk::all_statements(model)
                .any(|statement| is_local(&statement.action)),
            mentions: calls,
        };
        groups
            .iter()
            .for_each(|(members, below)| model_properties.gather_faults(model, members, below));
        let written =
            walk::all_expressions(model).filter(|root| !model.files[root.place.file].is_library);
        let contextual = builtins::CONTEXTUAL.map(|name| model.standard_function(name));
        model_properties.reads_clock = callees(written).unique().any(|callee| {
            contextual.iter().flatten().any(|&function| model_properties.leads_to(callee, function))
        });
        model_properties
    }

    /// Whose reading of ABS they are for.
    pub fn semantics(&self) -> Semantics {
        self.semantics
    }

    pub(crate) fn has_well_formed_sets(&self) -> bool {
        self.well_formed.is_some_and(|well_formed| well_formed.sets)
    }

    /// Gives `members`, which call each other, the faults of them all and of their callees `below`.
    fn gather_faults(&mut self, model: &Model, members: &[FunctionId], below: &[FunctionId]) {
        let all = members.iter().chain(below).flat_map(|&id| &self.functions[id].faults);
        let all = all.copied().sorted().dedup().collect_vec();
        let others = all.iter().copied().filter(|&fault| fault != Fault::Unmatched).collect_vec();
        let needs_induction = self.functions[members[0]].is_recursive && others != all;
        members.iter().for_each(|&id| self.functions[id].faults.clone_from(&others));
        if !(needs_induction && faults::always_match(model, self, members)) {
            members.iter().for_each(|&id| self.functions[id].faults.clone_from(&all));
        }
    }

    /// Whether `from` is `to`, or depends on it.
    pub(crate) fn leads_to(&self, from: FunctionId, to: FunctionId) -> bool {
        petgraph::algo::has_path_connecting(&self.mentions, node(from), node(to), None)
    }
}

fn number(expression: &Expression) -> Option<&pihorn_clauses::Rational> {
    if let Form::Number(value) = &expression.form { Some(value) } else { None }
}

fn is_positive(expression: &Expression) -> bool {
    number(expression).is_some_and(|value| *value.numer() > Int::ZERO)
}

/// Finds out, by induction on its calls, whether a function is at least 1 or at least 0.
fn bound(
    function: &Function,
    id: FunctionId,
    functions: &mut IdVec<FunctionId, FunctionProperties>,
) {
    fn least(
        expression: &Expression,
        functions: &IdVec<FunctionId, FunctionProperties>,
    ) -> Option<i64> {
        let of = |part| with_stack(|| least(part, functions));
        match &expression.form {
            Form::Number(value) => {
                value.floor().numer().small().filter(|bound| *bound >= 0).map(|bound| bound.min(1))
            }
            Form::Binary(Operator::Add, both) => Some(of(&both[0])?.max(of(&both[1])?)),
            Form::Binary(Operator::Multiply, both) => Some(of(&both[0])?.min(of(&both[1])?)),
            Form::When(parts) => of(&parts[1]).min(of(&parts[2])),
            Form::Let(_, parts) => of(&parts[1]),
            Form::Case(_, branches) => branches.iter().map(|(_, body)| of(body)).min()?,
            Form::Call(id, ..) => functions[*id].least,
            _ => None,
        }
    }
    let Some(body) = function.body.as_ref().filter(|_| {
        matches!(function.result, Type::Int | Type::Rat) && !functions[id].has_contract
    }) else {
        return;
    };
    for guess in [Some(1), Some(0), None] {
        functions[id].least = guess;
        if least(body, functions) >= guess {
            return;
        }
    }
}

/// How an argument relates to the caller's measured parameter.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Change {
    /// A pattern has taken it out of that.
    Part,
    /// A selector has, which gives anything on another constructor.
    Selected,
    /// It is less by a constant, and a test bounds it from below.
    DownToBound,
    Down,
    Up,
    Other,
}

/// What holds on the way to a call.
#[derive(Clone)]
struct PathFacts {
    measured: Option<LocalId>,
    parts: Vec<LocalId>,
    is_bounded: bool,
    is_tail: bool,
}

/// The best that some choice of one parameter for each function shows, and the choice if those
/// shrink.
fn descent(model: &Model, members: &[FunctionId]) -> (Ending, Vec<usize>) {
    let frames = members.iter().map(|&member| &model.functions[member].frame).collect_vec();
    let data = frames.iter().map(|frame| {
        frame
            .locals
            .iter()
            .take(frame.arity)
            .position(|local| matches!(local.ty, Type::Data(..)))
            .unwrap_or(0)
    });
    let widest = frames.iter().map(|frame| frame.arity).max().unwrap_or(0);
    let choices = (0..widest).map(|at| vec![at; members.len()]).chain([data.collect()]);
    let judge = |choice: Vec<usize>| {
        let mut calls = Vec::new();
        for ((&id, frame), &at) in members.iter().zip(&frames).zip(&choice) {
            let path = PathFacts {
                measured: frame.locals.ids().take(frame.arity).nth(at),
                parts: Vec::new(),
                is_bounded: false,
                is_tail: true,
            };
            let position =
                |callee| members.iter().position(|&member| member == callee).map(|at| choice[at]);
            model.functions[id]
                .body
                .iter()
                .for_each(|body| follow(body, path.clone(), &position, &mut calls));
        }
        let are = |allowed: &[Change]| calls.iter().all(|(change, _)| allowed.contains(change));
        match () {
            () if are(&[Change::Part]) => (Ending::Always, choice),
            () if are(&[Change::DownToBound]) => (Ending::Always, Vec::new()),
            () if are(&[Change::Part, Change::Selected]) => (Ending::Harmless, choice),
            () if are(&[Change::Down, Change::DownToBound])
                || are(&[Change::Up])
                || calls.iter().all(|&(_, is_tail)| is_tail) =>
            {
                (Ending::Harmless, Vec::new())
            }
            () => (Ending::Unknown, Vec::new()),
        }
    };
    choices
        .map(judge)
        .min_by_key(|(ending, choice)| (*ending, choice.is_empty()))
        .unwrap_or((Ending::Unknown, Vec::new()))
}

/// Lists the recursive calls in `expression`, each with whether it is a tail call.
fn follow(
    expression: &Expression,
    path: PathFacts,
    position: &dyn Fn(FunctionId) -> Option<usize>,
    calls: &mut Vec<(Change, bool)>,
) {
    if let Form::Call(callee, _, arguments) = &expression.form
        && let Some(at) = position(*callee)
    {
        calls.push((
            arguments.get(at).map_or(Change::Other, |argument| path.change(argument)),
            path.is_tail,
        ));
    }
    let mut visit = |part, path| with_stack(|| follow(part, path, position, calls));
    let inner = PathFacts { is_tail: false, ..path.clone() };
    let after = |test, outcome| PathFacts {
        is_bounded: path.is_bounded || path.bounds(test, outcome),
        ..path.clone()
    };
    match &expression.form {
        Form::When(parts) => {
            visit(&parts[0], inner);
            visit(&parts[1], after(&parts[0], true));
            visit(&parts[2], after(&parts[0], false));
        }
        Form::Binary(operator @ (Operator::And | Operator::Or), both) => {
            visit(&both[0], inner);
            visit(&both[1], after(&both[0], *operator == Operator::And));
        }
        Form::Let(id, parts) => {
            visit(&parts[0], inner);
            visit(&parts[1], path.without(*id));
        }
        Form::Case(subject, branches) => {
            visit(subject, inner);
            for (pattern, body) in branches {
                let bound = walk::bound_by(pattern);
                let mut within = bound.iter().fold(path.clone(), |path, &id| path.without(id));
                if path.change(subject) == Change::Part
                    || (path.is_measured(subject) && matches!(pattern, Pattern::Construct(..)))
                {
                    within.parts.extend(bound);
                }
                visit(body, within);
            }
        }
        _ => walk::children(expression).into_iter().for_each(|child| visit(child, inner.clone())),
    }
}

impl PathFacts {
    fn without(&self, id: LocalId) -> PathFacts {
        let parts = self.parts.iter().copied().filter(|&local| local != id).collect();
        PathFacts { measured: self.measured.filter(|&local| local != id), parts, ..*self }
    }

    fn is_measured(&self, expression: &Expression) -> bool {
        matches!(expression.form, Form::Local(id) if Some(id) == self.measured)
    }

    fn change(&self, argument: &Expression) -> Change {
        match &argument.form {
            Form::Local(id) if self.parts.contains(id) => Change::Part,
            Form::Select(_, whole)
                if self.is_measured(whole)
                    || matches!(self.change(whole), Change::Part | Change::Selected) =>
            {
                Change::Selected
            }
            Form::Binary(operator, both) if self.is_measured(&both[0]) && is_positive(&both[1]) => {
                match operator {
                    Operator::Subtract if self.is_bounded => Change::DownToBound,
                    Operator::Subtract => Change::Down,
                    Operator::Add => Change::Up,
                    _ => Change::Other,
                }
            }
            _ => Change::Other,
        }
    }

    /// Whether the measured parameter is above some constant if `test` has `outcome`.
    fn bounds(&self, test: &Expression, outcome: bool) -> bool {
        let is_above =
            |high: &Expression, low: &Expression| self.is_measured(high) && number(low).is_some();
        match &test.form {
            Form::Not(inner) => self.bounds(inner, !outcome),
            Form::Binary(operator, both) => match (operator, outcome) {
                (Operator::And, true) | (Operator::Or, false) => {
                    both.iter().any(|operand| self.bounds(operand, outcome))
                }
                (Operator::Greater | Operator::AtLeast, true)
                | (Operator::Less | Operator::AtMost, false) => is_above(&both[0], &both[1]),
                (Operator::Greater | Operator::AtLeast, false)
                | (Operator::Less | Operator::AtMost, true) => is_above(&both[1], &both[0]),
                _ => false,
            },
            _ => false,
        }
    }
}
