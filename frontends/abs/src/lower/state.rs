//! Symbolic states, and the run of one unit that they belong to.

use pihorn_clauses::{Atom, Term, Terms};

use super::exceptions::Thrown;
use super::protocol::Automaton;
use super::{Check, Claim, Entry, Lowered, Plan, Premise, Segment, Step, Unit};
use crate::findings::Violation;
use crate::meaning::{Evaluation, Fault, Scope, Semantics, Shown, Slot, Unsupported, Values};
use crate::model::{Annotation, Class, Expression, Form, Frame, Model, Operator, Place, Type};

/// The runs that get from one start to a point in the code.
#[derive(Clone)]
pub struct State {
    pub values: Values,
    /// What they all satisfy. Two states of one start exclude each other.
    pub path: Vec<Term>,
    /// When the path assumes less than it should, so that a failure on it means nothing.
    pub imprecise: Term,
    pub premises: Vec<Premise>,
    /// The entry of the log at which they start.
    pub origin: usize,
}

impl State {
    pub fn assume(&mut self, formula: Term) {
        self.path.extend((formula != Term::TRUE).then_some(formula));
    }

    pub fn assuming(&self, formula: Term) -> State {
        let mut state = self.clone();
        state.assume(formula);
        state
    }

    pub fn is_dead(&self) -> bool {
        self.path.contains(&Term::FALSE)
    }

    /// The values of the slots that `wanted` accepts.
    pub fn part(&self, wanted: impl Fn(Slot) -> bool) -> Values {
        self.values
            .iter()
            .filter(|&(&slot, _)| wanted(slot))
            .map(|(&slot, &value)| (slot, value))
            .collect()
    }

    pub fn fields(&self) -> Values {
        self.part(|slot| matches!(slot, Slot::Field(_)))
    }

    /// The runs of both states, which have the same origin.
    pub fn merged(mut self, terms: &Terms, other: State) -> State {
        let shared = self.path.iter().zip(&other.path).take_while(|(a, b)| a == b).count();
        let (suffix, others) = (self.path.split_off(shared), &other.path[shared..]);
        let [is_self, is_other] = [&suffix, others].map(|path| terms.and(path.iter().copied()));
        let test = suffix
            .first()
            .copied()
            .filter(|&first| others.first() == Some(&terms.not(first)))
            .unwrap_or(is_self);
        self.assume(if is_other == terms.not(is_self) {
            Term::TRUE
        } else {
            terms.or([is_self, is_other])
        });
        self.values.retain(|slot, value| {
            other.values.get(slot).map(|&other| *value = terms.ite(test, *value, other)).is_some()
        });
        self.imprecise = terms.ite(test, self.imprecise, other.imprecise);
        // A premise from one branch only constrains variables that the other does not use.
        for premise in other.premises {
            if !self.premises.contains(&premise) {
                self.premises.push(premise);
            }
        }
        self
    }
}

/// Which failures of a unit are failures of the plan.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Checks {
    All,
    Invariants,
    None,
}

/// The part that a unit plays in a plan.
#[derive(Clone, Copy)]
pub struct Duty {
    pub is_target: bool,
    pub checks: Checks,
    /// Whether it assumes the written invariants.
    pub trusts: bool,
    /// Whether its states go into the unknown object invariant.
    pub feeds: bool,
}

/// The symbolic run of one unit.
pub struct Run<'r, 'm> {
    pub out: &'r mut Lowered<'m>,
    pub model: &'m Model,
    pub terms: &'m Terms,
    pub plan: &'r Plan,
    /// Whether this is the run without predicates.
    pub is_predicate_free: bool,
    pub unit: Unit,
    pub duty: Duty,
    pub frame: &'m Frame,
    pub class: Option<&'m Class>,

    /// The types of the ghosts.
    pub ghosts: Vec<Type>,
    /// For each `try` around this point, what has been thrown in it.
    pub handlers: Vec<Vec<Thrown<'m>>>,
    pub automaton: Option<Automaton<'m>>,
    /// The ghost that says whether what must be preserved held at the last resumption.
    pub held: Option<Slot>,
    /// The ghosts for the clock and the deadline.
    pub clock: Option<[Slot; 2]>,
}

impl<'m> Run<'_, 'm> {
    pub fn semantics(&self) -> Semantics {
        self.out.theory.model_properties.semantics
    }

    pub fn slot_type(&self, slot: Slot) -> Type {
        match slot {
            Slot::Ghost(at) => self.ghosts[at].clone(),
            _ => self.unit.slot_type(self.model, slot),
        }
    }

    /// Any value for `slot`.
    pub fn fresh(&mut self, slot: Slot) -> Result<Term, Unsupported> {
        let name = crate::write::slot(self.frame, self.class, slot).unwrap_or_default();
        self.out.theory.fresh(&name, &self.slot_type(slot))
    }

    pub fn fresh_values(&mut self, like: &Values) -> Result<Values, Unsupported> {
        like.keys().map(|&slot| Ok((slot, self.fresh(slot)?))).collect()
    }

    pub fn ghost(&mut self, ty: Type) -> Slot {
        self.ghosts.push(ty);
        Slot::Ghost(self.ghosts.len() - 1)
    }

    pub fn scope(&self, state: &State) -> Scope<'m> {
        Scope::new(self.frame, state.values.clone())
    }

    pub fn note(&mut self, state: &State, step: Step<'m>) {
        let path = self.terms.and(state.path.iter().copied());
        self.out.log.push(Entry { origin: state.origin, path, step });
    }

    /// Lets what stands at `place` give slots these values.
    pub fn give(&mut self, state: &mut State, place: Place, values: Values) {
        state.values.extend(&values);
        self.note(state, Step::Gives(place, values));
    }

    /// The value of code, in the runs in which it has one.
    pub fn evaluate(
        &mut self,
        state: &mut State,
        expression: &'m Expression,
        ty: &Type,
    ) -> Result<(Term, Shown), Unsupported> {
        let (mut scope, mut evaluation) = (self.scope(state), Evaluation::default());
        self.out.theory.moment = self.moment(state);
        let value = self.out.theory.evaluate_as(expression, ty, &mut scope, &mut evaluation);
        self.out.theory.moment = None;
        let value = value?;
        for fault in Fault::ALL {
            self.fault_if(state, evaluation.throws.when(fault), fault, expression.place)?;
        }
        state.assume(evaluation.ends);
        Ok((value, evaluation.shown))
    }

    /// Adds the clause from `state` to `head`.
    pub fn emit(
        &mut self,
        state: &State,
        head: Atom,
        exports: Vec<Term>,
        check: Option<Check<'m>>,
    ) {
        let path = self.terms.and(state.path.iter().copied());
        if path != Term::FALSE {
            self.out.segments.push(Segment {
                unit: self.unit,
                is_target: self.duty.is_target,
                premises: state.premises.clone(),
                path,
                imprecise: state.imprecise,
                head,
                exports,
                check,
                log: state.origin..self.out.log.len(),
                values: state.values.clone(),
            });
        }
    }

    /// Makes it a failure to reach `state`, if this unit answers for such checks.
    pub fn fail(&mut self, state: &State, check: Check<'m>) {
        let is_invariant = matches!(
            check.violation,
            Violation::ObjectInvariant
                | Violation::NullField
                | Violation::LoopEntry
                | Violation::LoopStep
        );
        let counts = match self.duty.checks {
            Checks::All => true,
            Checks::Invariants => is_invariant,
            Checks::None => check.violation == Violation::SideCondition,
        };
        let is_excluded = self.out.theory.model_properties.alarms.as_ref().is_some_and(|alarms| {
            check.violation.is_exception()
                && !self.unit.has_precondition(self.model)
                && !alarms.cover(self.unit, check.violation, check.place)
        });
        if (counts || self.is_predicate_free) && !is_excluded {
            self.emit(
                state,
                Atom { predicate: self.out.signature.goal, args: Vec::new() },
                Vec::new(),
                Some(check),
            );
        }
    }

    /// Checks each of `annotations` in `scope`, where `given` holds.
    pub fn check(
        &mut self,
        state: &State,
        given: Term,
        annotations: &'m [Annotation],
        scope: &Scope<'m>,
        (violation, place): (Violation, Place),
    ) -> Result<(), Unsupported> {
        for annotation in annotations {
            let (mut scope, mut evaluation, mut parts) =
                (scope.clone(), Evaluation::default(), Vec::new());
            for part in conjuncts(&annotation.formula) {
                parts.push((
                    part.place,
                    self.out.theory.evaluate(part, &mut scope, &mut evaluation)?,
                ));
            }
            let fails = self.terms.and([
                given,
                self.terms.not(self.terms.and(parts.iter().map(|&(_, holds)| holds))),
            ]);
            let is_unit_frame = std::ptr::eq(scope.frame, self.frame);
            let mut fixed = Values::new();
            for (&slot, &value) in &scope.values {
                match slot {
                    Slot::Entry(id) if scope.is_at_entry => {
                        _ = fixed.insert(Slot::Local(id), value)
                    }
                    _ if state.values.get(&slot) == Some(&value)
                        && (is_unit_frame || !matches!(slot, Slot::Local(_))) => {}
                    _ => _ = fixed.insert(slot, value),
                }
            }
            let claim = Claim::Holds {
                expression: &annotation.formula,
                frame: scope.frame,
                fixed,
                shown: evaluation.shown,
                parts,
            };
            self.fail(
                &state.assuming(fails),
                Check { violation, place, annotation: Some(annotation.place), claim },
            );
        }
        Ok(())
    }
}

fn conjuncts(formula: &Expression) -> Vec<&Expression> {
    let (mut open, mut parts) = (vec![formula], Vec::new());
    while let Some(next) = open.pop() {
        match &next.form {
            Form::Binary(Operator::And, both) => open.extend(both.iter().rev()),
            _ => parts.push(next),
        }
    }
    parts
}
