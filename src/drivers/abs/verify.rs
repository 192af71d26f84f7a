//! Deciding obligations: by the annotations where they suffice, and otherwise by the Horn solver.
//!
//! The obligations of one class are solved together. A failure takes its unit out. One in code that
//! only serves the object invariant makes that invariant rely on less, down to having none, so that
//! a broken class never lets a method pass vacuously. Where a class lacks its invariant for want of
//! time or of support, and not for a flaw, a failure that the invariant might exclude is undecided.

use std::time::Duration;

use itertools::Itertools;
use pihorn_abs::{Detail, Goal, Inferred, Plan, Semantics, Support, Unit};

use super::confirm::Confirmation;
use super::solving::{self, Care, Culprit, Solved};
use super::written::{self, Judged};
use super::{Options, Outcome, Subject, Verification, conditions, export};
use crate::Ending;
use crate::schedule::Scheduler;

/// The least time for one search, if that much is left.
const LEAST_SHARE: Duration = Duration::from_secs(1);

/// Obligations with one goal, on their way to outcomes.
pub(super) struct Docket<'d, S> {
    subject: &'d Subject,
    scheduler: &'d mut S,
    units: &'d [Unit],
    judged: Vec<Judged>,
    outcomes: Vec<Option<Outcome>>,
    /// For each unit, why inference was denied an object invariant that may exist.
    denied: Vec<Option<String>>,
    pub inferred: Vec<Inferred>,
    /// The units whose assumptions an inferred object invariant shares.
    pub relied_on: Vec<Unit>,
    pub ending: Ending,
    pub warnings: Vec<String>,
}

/// Verifies `units`.
pub fn verify(
    subject: &Subject,
    units: &[Unit],
    options: Options,
    scheduler: &mut impl Scheduler,
) -> Verification {
    let goal = if options.protocols { Goal::Protocols } else { Goal::Contracts };
    let mut docket = Docket::new(subject, units, scheduler);
    let outcomes = docket.decide(goal, options);
    let Docket { judged, mut inferred, relied_on, mut ending, warnings, .. } = docket;
    inferred.sort_by(|a, b| a.location.cmp(&b.location));
    inferred.dedup();
    let assuming = units.iter().copied().chain(relied_on).unique().collect_vec();
    let conditions = conditions::of(subject, &assuming, options, scheduler);
    if ending == Ending::Finished && !scheduler.budget().remains() {
        ending = Ending::OutOfTime;
    }
    let checks = judged.iter().flatten().map(|own| own.checks).sum();
    let mut outcomes = units.iter().copied().zip(outcomes).collect_vec();
    if subject.habits.semantics() == Semantics::Manual {
        conditions::withdraw_proofs(&subject.model, &conditions, &mut outcomes);
    }
    Verification { outcomes, inferred, conditions, checks, ending, warnings }
}

impl<'d, S: Scheduler> Docket<'d, S> {
    pub fn new(subject: &'d Subject, units: &'d [Unit], scheduler: &'d mut S) -> Docket<'d, S> {
        let (judged, inferred, relied_on, warnings) = Default::default();
        Docket {
            subject,
            scheduler,
            units,
            judged,
            outcomes: vec![None; units.len()],
            denied: vec![None; units.len()],
            inferred,
            relied_on,
            ending: Ending::Finished,
            warnings,
        }
    }

    pub fn decide(&mut self, goal: Goal, options: Options) -> Vec<Outcome> {
        let (model, units) = (&self.subject.model, self.units);
        let is_supported = options.infers && goal == Goal::Contracts;
        let classes = units
            .iter()
            .filter_map(|own| own.class(model))
            .filter(|_| is_supported)
            .unique()
            .collect_vec();
        let questions = units
            .iter()
            .map(|&own| (own, goal))
            .chain(classes.iter().map(|&own| (Unit::Init(own), Goal::Divergence)));
        (self.judged, self.ending) =
            written::judge(self.subject, &questions.collect_vec(), self.scheduler);
        // Only a proof that its init block never ends takes a class's invariant away.
        let finishes = self
            .judged
            .split_off(units.len())
            .into_iter()
            .map(|own| !own.is_ok_and(|own| matches!(own.result, Confirmation::Impossible)));
        let living =
            classes.into_iter().zip(finishes).filter(|own| own.1).map(|own| own.0).collect_vec();
        let plan = |unit: Unit| {
            let support = if unit.class(model).is_some_and(|own| living.contains(&own)) {
                Support::Trusting
            } else {
                Support::None
            };
            Plan { infers: options.infers, support, ..Plan::as_written(unit, goal) }
        };
        for (at, &unit) in units.iter().enumerate() {
            if is_supported
                && unit.class(model).is_some_and(|class| !model.classes[class].recover.is_empty())
            {
                self.denied[at] = Some("the class has a `recover` block".into());
            }
            self.outcomes[at] = match (&self.judged[at], options.solver) {
                (Err(cause), _) => Some(Outcome::Unknown(cause.clone())),
                (Ok(_), Some(solver)) => {
                    export::ask(self.subject, &plan(unit), solver, self.share())
                }
                (Ok(_), None) => None,
            };
        }
        let is_trusted = |at: &usize| matches!(self.outcomes[*at], Some(Outcome::HoldsBySolver));
        let classes = (0..units.len()).filter(is_trusted).filter_map(|at| units[at].class(model));
        self.relied_on.extend(
            classes
                .filter(|own| living.contains(own))
                .flat_map(|own| Unit::all_of(model, own))
                .collect_vec(),
        );
        for (_, group) in &(0..units.len()).chunk_by(|&at| units[at].class(model).ok_or(at)) {
            let group = group.collect_vec();
            self.settle(group.clone(), plan(units[group[0]]));
        }
        let outcomes = self.outcomes.iter().enumerate();
        outcomes.filter_map(|(at, outcome)| Some(self.qualified(at, outcome.clone()?))).collect()
    }

    /// `outcome`, unless it is a failure that the unit at `at` need not have.
    fn qualified(&self, at: usize, outcome: Outcome) -> Outcome {
        let Outcome::Fails(failure) = &outcome else { return outcome };
        let what = format!("{} at {}", failure.violation, failure.location);
        match &self.denied[at] {
            _ if failure.violation.is_unspecified() => Outcome::Unknown(what),
            Some(cause) if self.units[at].sees_fields(&self.subject.model) => Outcome::Unknown(
                format!("no object invariant was inferred ({cause}); without one, {what}"),
            ),
            _ => outcome,
        }
    }

    /// The time for one search.
    fn share(&self) -> Duration {
        let open = self.outcomes.iter().zip(&self.judged).filter(|own| {
            own.0.is_none()
                && !own.1.as_ref().is_ok_and(|own| matches!(own.result, Confirmation::Impossible))
        });
        let left = self.scheduler.budget().left().unwrap_or(Duration::MAX);
        (left / (open.count() as u32 + 1)).max(LEAST_SHARE).min(left)
    }

    /// The outcome of the unit at `at`, if `plan` can add nothing to its annotations.
    fn as_written(&self, at: usize, plan: &Plan) -> Option<Outcome> {
        let (model, judgement) = (&self.subject.model, self.judged[at].as_ref().ok()?);
        let has_object = self.units[at].class(model).is_some_and(|own| plan.supports(model, own));
        match &judgement.result {
            Confirmation::Impossible => Some(Outcome::Holds),
            Confirmation::Real(failure)
                if !(has_object || (plan.infers && judgement.has_loops)) =>
            {
                Some(Outcome::Fails(failure.clone()))
            }
            _ => None,
        }
    }

    fn give_up(&mut self, at: usize, cause: &str) {
        self.outcomes[at] =
            Some(Outcome::Unknown(match &self.judged[at].as_ref().map(|own| &own.result) {
                Ok(Confirmation::Real(failure)) => format!(
                    "{cause}; with the written annotations, {} at {}",
                    failure.violation, failure.location
                ),
                _ => cause.into(),
            }));
    }

    /// Gives an outcome to each of `open`, which are of one class or just one.
    fn settle(&mut self, mut open: Vec<usize>, mut plan: Plan) {
        let mut care = Care::Thorough;
        loop {
            for &at in &open {
                self.outcomes[at] = self.outcomes[at].take().or_else(|| self.as_written(at, &plan));
            }
            open.retain(|&at| self.outcomes[at].is_none());
            if open.is_empty()
                || self.ending == Ending::Interrupted
                || !self.scheduler.budget().remains()
            {
                let cause =
                    if self.ending == Ending::Interrupted { "interrupted" } else { "out of time" };
                return open.into_iter().for_each(|at| self.give_up(at, cause));
            }
            plan.targets = open.iter().map(|&at| self.units[at]).collect();
            let attempt = solving::solve(self.subject, &plan, care, self.share(), self.scheduler);
            self.warnings.extend(attempt.warnings);
            if attempt.is_interrupted {
                self.ending = Ending::Interrupted;
                continue;
            }
            match attempt.solved {
                Solved::Derived(Culprit::Target(at), Some(failure)) => {
                    self.outcomes[open[at]] = Some(Outcome::Fails(failure));
                    // One flaw in a class tends to break several of its methods.
                    if plan.detail == Detail::Unfolded {
                        care = Care::Glance;
                    }
                }
                // Only a confirmed failure counts from a glance.
                _ if care == Care::Glance => care = Care::Thorough,
                Solved::Holds(inferred) => return self.accept(&open, &plan, inferred),
                Solved::Undecided if open.len() > 1 => {
                    return open.into_iter().for_each(|at| self.settle(vec![at], plan.clone()));
                }
                Solved::Derived(_, None) | Solved::Undecided if attempt.can_be_finer => {
                    plan.detail = if plan.detail == Detail::Unfolded {
                        Detail::Summarised
                    } else {
                        Detail::Raw
                    };
                }
                Solved::Derived(Culprit::Target(at), None) => self.give_up(
                    open[at],
                    "a counterexample may come from approximating data, recursion or rounding",
                ),
                Solved::Derived(Culprit::Method, _) if plan.support == Support::Trusting => {
                    plan.support = Support::Wary
                }
                Solved::Derived(_, Some(failure))
                    if plan.support != Support::None && !failure.violation.is_unspecified() =>
                {
                    plan.support = Support::None
                }
                Solved::Derived(..) if plan.support != Support::None => {
                    self.deny(&open, &mut plan, "the init block is not decided")
                }
                Solved::Unsupported(cause) if plan.support != Support::None => {
                    self.deny(&open, &mut plan, &cause)
                }
                Solved::Unsupported(cause) => {
                    return open.into_iter().for_each(|at| self.give_up(at, &cause));
                }
                Solved::Derived(..) | Solved::Undecided => {
                    return open.into_iter().for_each(|at| {
                        self.give_up(at, "neither a proof nor a counterexample was found in its share of the time")
                    });
                }
            }
        }
    }

    /// Goes on without an object invariant, although there may be one.
    fn deny(&mut self, open: &[usize], plan: &mut Plan, cause: &str) {
        plan.support = Support::None;
        open.iter().for_each(|&at| self.denied[at] = Some(cause.into()));
    }

    fn accept(&mut self, open: &[usize], plan: &Plan, mut inferred: Vec<Inferred>) {
        let model = &self.subject.model;
        inferred.retain(|_| plan.infers && (plan.goal != Goal::Protocols));
        for &at in open {
            self.outcomes[at] =
                Some(if inferred.is_empty() { Outcome::Holds } else { Outcome::HoldsByInference });
        }
        let class = plan.targets[0]
            .class(model)
            .filter(|&own| plan.supports(model, own) && !inferred.is_empty());
        self.relied_on.extend(class.into_iter().flat_map(|own| Unit::all_of(model, own)));
        self.inferred.extend(inferred);
    }
}
