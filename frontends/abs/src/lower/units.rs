//! What each kind of unit assumes at its start and owes at its end.

use itertools::Itertools;
use pihorn_clauses::{Id, Span, Term};

use super::state::{Checks, Duty, Run, State};
use super::{Check, Claim, Goal, Lowered, Plan, Start, Step, Support, Unit};
use crate::findings::Violation;
use crate::meaning::{Scope, Semantics, Slot, Unsupported, Values, walk};
use crate::model::{
    Action, Class, ClassId, Effect, Form, Frame, Function, Method, MethodId, Model, Owner, Place,
    Routine, Target, Type,
};

impl Unit {
    /// Its class, if it has one.
    pub fn class(self, model: &Model) -> Option<ClassId> {
        match self {
            Unit::Init(id) => Some(id),
            Unit::Method(id) => match model.methods[id].owner {
                Owner::Class(class) => Some(class),
                Owner::Interface(_) => None,
            },
            Unit::Function(_) | Unit::Main(_) => None,
        }
    }

    pub(crate) fn of(routine: Routine) -> Unit {
        match routine {
            Routine::Main(at) => Unit::Main(at),
            Routine::Init(class) | Routine::Recover(class) => Unit::Init(class),
            Routine::Method(id) => Unit::Method(id),
        }
    }

    /// Whether a written contract says which calls it must bear.
    pub fn has_precondition(self, model: &Model) -> bool {
        match self {
            Unit::Init(id) => !model.classes[id].requires.is_empty(),
            Unit::Method(id) => {
                let mut all = model.methods[id].implements.iter().chain([&id]);
                all.any(|&id| !model.methods[id].contract.requires.is_empty())
            }
            Unit::Function(_) => true,
            Unit::Main(_) => false,
        }
    }

    /// The init block and the methods of `class`.
    pub fn all_of(model: &Model, class: ClassId) -> Vec<Unit> {
        std::iter::once(Unit::Init(class))
            .chain(model.classes[class].methods.iter().copied().map(Unit::Method))
            .collect()
    }

    /// The methods and the place of each `Resolves` annotation in it.
    pub fn resolved_gets(self, model: &Model) -> impl Iterator<Item = (&[MethodId], Place)> {
        let body = match self {
            Unit::Init(id) => &model.classes[id].init[..],
            Unit::Method(id) => &model.methods[id].body,
            Unit::Main(at) => &model.mains[at].body,
            Unit::Function(_) => &[],
        };
        walk::statements(body).filter_map(|statement| match walk::effect(&statement.action)? {
            Effect::Get { resolves: Some((listed, place)), .. } => Some((&listed[..], *place)),
            _ => None,
        })
    }

    /// Whether an object invariant could matter to it.
    pub fn sees_fields(self, model: &Model) -> bool {
        let Unit::Method(id) = self else { return false };
        let (method, code) = (&model.methods[id], || walk::statements(&model.methods[id].body));
        let operands = code().flat_map(|statement| walk::operands(&statement.action));
        let mut parts = walk::expressions(operands.chain(walk::annotations(method)));
        // A pattern may name a field, and a written invariant is checked at the end.
        parts.any(|part| matches!(part.form, Form::Field(_) | Form::This))
            || code().any(|statement| {
                matches!(statement.action, Action::Switch(..) | Action::Try { .. })
            })
            || self.class(model).is_some_and(|class| !model.classes[class].invariants.is_empty())
    }

    pub(crate) fn frame(self, model: &Model) -> &Frame {
        match self {
            Unit::Init(id) => &model.classes[id].frame,
            Unit::Method(id) => &model.methods[id].frame,
            Unit::Function(id) => &model.functions[id].frame,
            Unit::Main(at) => &model.mains[at].frame,
        }
    }

    /// The type of `slot`, unless that is a ghost.
    pub(crate) fn slot_type(self, model: &Model, slot: Slot) -> Type {
        match (slot, self, self.class(model)) {
            (Slot::Local(id) | Slot::Entry(id), ..) => self.frame(model).locals[id].ty.clone(),
            (Slot::Field(id) | Slot::Old(id) | Slot::Last(id), _, Some(class)) => {
                model.classes[class].fields[id].ty.clone()
            }
            (Slot::Result, Unit::Method(id), _) => model.methods[id].result.clone(),
            (Slot::Result, Unit::Function(id), _) => model.functions[id].result.clone(),
            _ => Type::Bool,
        }
    }
}

/// Runs each unit that `plan` needs.
pub fn lower(out: &mut Lowered, plan: &Plan, is_predicate_free: bool) -> Result<(), Unsupported> {
    let model = out.theory.model;
    let checks = if matches!(plan.goal, Goal::Contracts | Goal::Protocols | Goal::Precondition) {
        Checks::All
    } else {
        Checks::None
    };
    let feeds = plan.support == Support::Trusting;
    let mut duties = plan
        .targets
        .iter()
        .map(|&unit| (unit, Duty { is_target: true, checks, trusts: true, feeds }))
        .collect_vec();
    let classes = plan
        .targets
        .iter()
        .filter_map(|unit| unit.class(model))
        .filter(|&class| plan.supports(model, class));
    out.theory.proving = plan
        .targets
        .iter()
        .filter_map(|unit| if let Unit::Function(id) = unit { Some(*id) } else { None })
        .collect();
    for unit in classes.unique().flat_map(|class| Unit::all_of(model, class)) {
        let checks = match unit {
            Unit::Init(_) => Checks::All,
            _ if feeds => Checks::Invariants,
            _ => Checks::None,
        };
        if !(feeds && plan.targets.contains(&unit)) {
            duties.push((
                unit,
                Duty { is_target: false, checks, trusts: checks != Checks::None, feeds: true },
            ));
        }
    }
    for &unit in plan.callers(out.theory.model_properties).into_iter().flatten() {
        if duties.iter().all(|(known, _)| *known != unit) {
            duties.push((
                unit,
                Duty { is_target: false, checks: Checks::None, trusts: false, feeds: true },
            ));
        }
    }
    for (unit, duty) in duties {
        let (terms, class) = (out.theory.terms, unit.class(model).map(|id| &model.classes[id]));
        let (frame, ghosts, handlers) = (unit.frame(model), Vec::new(), Vec::new());
        let mut run = Run {
            out,
            model,
            terms,
            plan,
            is_predicate_free,
            unit,
            duty,
            frame,
            class,
            ghosts,
            handlers,
            automaton: None,
            held: None,
            clock: None,
        };
        match unit {
            Unit::Init(id) => run.init(&model.classes[id])?,
            Unit::Method(id) => run.method(id)?,
            Unit::Function(id)
                if plan.goal == Goal::Precondition
                    && run.out.theory.model_properties.functions[id].is_recursive =>
            {
                return crate::meaning::unsupported("the precondition of a recursive function");
            }
            Unit::Function(id) => run.function(&model.functions[id])?,
            Unit::Main(at) => {
                let state = run.start(Start::Entry, Values::new());
                run.statements(&model.mains[at].body, state)?;
            }
        }
    }
    Ok(())
}

/// The closing brace of what stands at `place`.
fn end_of(place: Place) -> Place {
    Place { span: Span { start: place.span.end.saturating_sub(1), ..place.span }, ..place }
}

impl<'m> Run<'_, 'm> {
    fn parameters(&mut self) -> Result<Values, Unsupported> {
        self.frame
            .locals
            .ids()
            .take(self.frame.arity)
            .map(|id| Ok((Slot::Local(id), self.fresh(Slot::Local(id))?)))
            .collect()
    }

    pub(super) fn any_fields(&mut self) -> Result<Values, Unsupported> {
        self.class
            .into_iter()
            .flat_map(|class| class.fields.ids())
            .map(|id| Ok((Slot::Field(id), self.fresh(Slot::Field(id))?)))
            .collect()
    }

    fn init(&mut self, class: &'m Class) -> Result<(), Unsupported> {
        let fields = self.any_fields()?;
        let mut state = self.start(Start::Entry, fields);
        state.assume(self.out.theory.all(&class.requires, &mut self.scope(&state))?);
        let parameters =
            state.part(|slot| matches!(slot, Slot::Field(id) if id.index() < class.arity));
        state.assume(self.terms.not(self.null_field(class, &parameters)));
        self.assume_precondition(&mut state, &parameters.into_values().collect_vec());
        // Its creator cannot know the object yet.
        for (id, _) in class
            .fields
            .entries()
            .take(class.arity)
            .filter(|(_, field)| matches!(field.ty, Type::Object(_)))
        {
            state.assume(
                self.terms
                    .not(self.terms.eq(state.values[&Slot::Field(id)], self.out.theory.this())),
            );
        }
        for (id, field) in class.fields.entries() {
            if field.value.is_none()
                && id.index() >= class.arity
                && self.semantics() == Semantics::Manual
            {
                state.assume(self.terms.eq(state.values[&Slot::Field(id)], self.out.theory.null()));
            }
            if let Some(expression) = &field.value {
                let (value, shown) = self.evaluate(&mut state, expression, &field.ty)?;
                state.values.insert(Slot::Field(id), value);
                self.note(
                    &state,
                    Step::Assigns {
                        place: expression.place,
                        slot: Slot::Field(id),
                        value,
                        expression,
                        shown,
                    },
                );
            }
        }
        let state = self.statements(&class.init, state)?;
        if self.plan.goal == Goal::Divergence {
            self.fail(
                &state,
                Check {
                    violation: Violation::SideCondition,
                    place: class.name.place,
                    annotation: None,
                    claim: Claim::Unreachable,
                },
            );
        }
        self.establish(&state, class.name.place)?;
        self.release(&state, class.name.place)
    }

    /// Checks the `Requires` that the plan wants to hold at the end, if there is one.
    fn establish(&mut self, state: &State, place: Place) -> Result<(), Unsupported> {
        let Goal::Establishing(other) = self.plan.goal else { return Ok(()) };
        let other = &self.model.methods[other];
        let scope = Scope::new(&other.frame, state.fields());
        self.check(
            state,
            Term::TRUE,
            &other.contract.requires,
            &scope,
            (Violation::SideCondition, place),
        )
    }

    fn function(&mut self, function: &'m Function) -> Result<(), Unsupported> {
        let Some(body) = &function.body else {
            return crate::meaning::unsupported("a function without a definition");
        };
        if !function.parameters.is_empty() {
            return crate::meaning::unsupported("a generic function");
        }
        let parameters = self.parameters()?;
        let mut state = self.start(Start::Entry, parameters);
        match self.plan.goal {
            Goal::Precondition => self.take_inputs(&mut state)?,
            _ => state
                .assume(self.out.theory.all(&function.contract.requires, &mut self.scope(&state))?),
        }
        let (value, shown) = self.evaluate(&mut state, body, &function.result)?;
        state.values.insert(Slot::Result, value);
        self.note(
            &state,
            Step::Assigns { place: body.place, slot: Slot::Result, value, expression: body, shown },
        );
        self.check(
            &state,
            Term::TRUE,
            &function.contract.ensures,
            &self.scope(&state),
            (Violation::Postcondition, body.place),
        )
    }

    fn method(&mut self, id: MethodId) -> Result<(), Unsupported> {
        let (terms, method, goal) = (self.terms, &self.model.methods[id], self.plan.goal);
        if goal == Goal::Protocols && method.protocol.is_none() {
            return Ok(());
        }
        let mut state = self.enter(method)?;
        let (entry, args) = (
            self.scope(&state),
            state.part(|slot| matches!(slot, Slot::Local(_))).into_values().collect_vec(),
        );
        state.assume(terms.not(self.null_argument(id, &args)));
        self.assume_precondition(&mut state, &args);
        if goal == Goal::Precondition {
            self.take_inputs(&mut state)?;
        } else {
            let asked = self.asked(id, &args)?;
            state.assume(if asked.is_empty() { Term::TRUE } else { terms.or(asked) });
            if goal == Goal::Admission {
                return self.check(
                    &state,
                    Term::TRUE,
                    &method.contract.requires,
                    &entry,
                    (Violation::SideCondition, method.name.place),
                );
            }
            state.assume(self.out.theory.all(&method.contract.requires, &mut entry.clone())?);
        }
        self.begin_protocol(&mut state, method)?;
        let mut state = self.statements(&method.body, state)?;
        if state.is_dead() {
            return Ok(());
        }
        let place = match method.body.last() {
            Some(last) if matches!(last.action, Action::Return(_)) => last.place,
            _ => end_of(method.place),
        };
        if !state.values.contains_key(&Slot::Result) {
            let value = self.fresh(Slot::Result)?;
            self.give(&mut state, place, [(Slot::Result, value)].into());
        }
        let mut scope = self.scope(&state);
        scope.is_at_entry = true;
        match goal {
            Goal::Protocols => self.end_protocol(&mut state, place)?,
            Goal::Establishing(_) => self.establish(&state, place)?,
            _ => {
                self.check(
                    &state,
                    Term::TRUE,
                    &method.contract.ensures,
                    &scope,
                    (Violation::Postcondition, place),
                )?;
                self.check_inherited(&state, id, place)?;
                let is_null = self.null_result(id, state.values[&Slot::Result]);
                self.forbid_null(&state, is_null, Violation::Postcondition, place);
            }
        }
        self.release(&state, place)
    }

    /// The state in which `method` begins, before its preconditions.
    fn enter(&mut self, method: &'m Method) -> Result<State, Unsupported> {
        let mut values = self.parameters()?;
        for statement in walk::statements(&method.body) {
            if let Action::Assign(Target::Local(id), _) = statement.action
                && let Some(&value) = values.get(&Slot::Local(id))
            {
                values.insert(Slot::Entry(id), value);
            }
        }
        values.extend(self.any_fields()?);
        for outer in walk::expressions(walk::annotations(method)) {
            let (Form::Old(inner) | Form::Last(inner)) = &outer.form else { continue };
            let moment = if matches!(outer.form, Form::Old(_)) { Slot::Old } else { Slot::Last };
            for part in walk::expressions([&**inner]) {
                if let Form::Field(id) = part.form {
                    values.extend(values.get(&Slot::Field(id)).map(|&value| (moment(id), value)));
                }
            }
        }
        if matches!(self.plan.goal, Goal::Preserving(_)) {
            self.held = Some(self.ghost(Type::Bool));
        }
        let mut state = self.start(Start::Entry, values);
        self.resume(&mut state)?;
        Ok(state)
    }
}
