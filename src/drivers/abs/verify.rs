//! Deciding obligations: by the annotations where they suffice, and otherwise by the Horn solver.
//!
//! The obligations of one class are solved together. A failure takes its unit out. One in code that
//! only serves the object invariant makes that invariant rely on less, down to having none, so that
//! a broken class never lets a method pass vacuously. Where a class lacks its invariant for want of
//! time or of support, and not for a flaw, a failure that the invariant might exclude is undecided.
//!
//! Each obligation first gets a part of the time, so that a hard one starves no other. Those that
//! run out of it are taken up again, in rounds, for as long as time is left.

use std::time::Duration;

use itertools::Itertools;
use pihorn_abs::{Detail, Goal, Inferred, Plan, Semantics, Support, Unit};
use pihorn_clauses::Share;

use super::confirm::Confirmation;
use super::solving::{self, Culprit, Effort, Solved};
use super::written::{self, Judged, POSTPONED};
use super::{Condition, Options, Outcome, Subject, Verification, conditions, export};
use crate::Ending;
use crate::schedule::Scheduler;

/// The least time for one search, if that much is left.
const LEAST_SEARCH: Share = Share::one_in(10);
/// The time that searches leave for the side conditions.
const RESERVE: Share = Share::one_in(20);

/// Whether obligations are the user's, or serve a side condition.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Main,
    /// It leaves as much time as one search takes for the questions that follow.
    SideCondition,
}

/// Obligations with one goal, on their way to outcomes.
pub(super) struct Prover<'d, S> {
    subject: &'d Subject,
    scheduler: &'d mut S,
    units: &'d [Unit],
    judged: Vec<Judged>,
    outcomes: Vec<Option<Outcome>>,
    /// For each unit, why inference was denied an object invariant that may exist.
    denied: Vec<Option<String>>,
    /// For each unit, how its search starts.
    plans: Vec<Plan>,
    /// For each unit, whether a search for it alone has run out of its part of the time.
    postponed: Vec<bool>,
    purpose: Purpose,
    round: u32,
    inferred: Vec<Inferred>,
    /// The units whose assumptions an inferred object invariant shares.
    relied_on: Vec<Unit>,
    warnings: Vec<String>,
}

/// Verifies `units`.
pub fn verify(
    subject: &Subject,
    units: &[Unit],
    options: Options,
    scheduler: &mut impl Scheduler,
) -> Verification {
    let goal = if options.protocols { Goal::Protocols } else { Goal::Contracts };
    let mut prover = Prover::new(subject, units, Purpose::Main, scheduler);
    prover.decide(goal, options);
    let mut assuming = prover.assuming();
    let conditions = conditions::of(subject, &assuming, options, prover.scheduler);
    let mut result = prover.verification(conditions);
    while prover.retry() {
        let mut conditions = result.conditions.clone();
        if assuming != prover.assuming() {
            assuming = prover.assuming();
            conditions = conditions::of(subject, &assuming, options, prover.scheduler);
            if prover.scheduler.reached_limit().is_some() {
                // Conditions that are open for want of time would take earlier proofs back.
                break;
            }
        }
        result = prover.verification(conditions);
    }
    let is_postponed = |(_, outcome): &(Unit, Outcome)| matches!(outcome, Outcome::Unknown(_));
    let gave_up =
        (0..units.len()).any(|at| prover.postponed[at] && is_postponed(&result.outcomes[at]));
    let ending = if gave_up { Ending::OutOfTime } else { Ending::Finished };
    Verification { ending: scheduler.reached_limit().unwrap_or(ending), ..result }
}

impl<'d, S: Scheduler> Prover<'d, S> {
    pub fn new(
        subject: &'d Subject,
        units: &'d [Unit],
        purpose: Purpose,
        scheduler: &'d mut S,
    ) -> Prover<'d, S> {
        let (judged, inferred, relied_on, warnings) = Default::default();
        Prover {
            subject,
            scheduler,
            units,
            judged,
            outcomes: vec![None; units.len()],
            denied: vec![None; units.len()],
            inferred,
            relied_on,
            plans: Vec::new(),
            postponed: vec![false; units.len()],
            purpose,
            round: 0,
            warnings,
        }
    }

    pub fn decide(&mut self, goal: Goal, options: Options) -> Vec<Outcome> {
        let (model, units) = (&self.subject.model, self.units);
        let is_supported = options.infers && goal == Goal::Contracts;
        let classes = units
            .iter()
            .filter_map(|unit| unit.class(model))
            .filter(|_| is_supported)
            .unique()
            .collect_vec();
        let questions = units
            .iter()
            .map(|&unit| (unit, goal))
            .chain(classes.iter().map(|&class| (Unit::Init(class), Goal::Divergence)));
        self.judged = written::judge(self.subject, &questions.collect_vec(), self.scheduler);
        // Only a proof that its init block never ends takes a class's invariant away.
        let finishes = self.judged.split_off(units.len()).into_iter().map(|judged| {
            !judged.is_ok_and(|judgement| matches!(judgement.result, Confirmation::Impossible))
        });
        let living = classes
            .into_iter()
            .zip(finishes)
            .filter(|(_, finishes)| *finishes)
            .map(|(class, _)| class)
            .collect_vec();
        let plan = |unit: Unit| {
            let support = if unit.class(model).is_some_and(|class| living.contains(&class)) {
                Support::Trusting
            } else {
                Support::None
            };
            Plan { infers: options.infers, support, ..Plan::as_written(unit, goal) }
        };
        self.plans = units.iter().copied().map(plan).collect();
        for (at, &unit) in units.iter().enumerate() {
            self.postponed[at] = self.judged[at].as_ref().is_err_and(|cause| cause == POSTPONED);
            if is_supported
                && unit.class(model).is_some_and(|class| !model.classes[class].recover.is_empty())
            {
                self.denied[at] = Some("the class has a `recover` block".into());
            }
            self.outcomes[at] = match (&self.judged[at], options.solver) {
                (Err(cause), _) => Some(Outcome::Unknown(cause.clone())),
                (Ok(_), Some(solver)) => export::ask(
                    self.subject,
                    &plan(unit),
                    solver,
                    self.scheduler.budget().at_most(self.share()),
                ),
                (Ok(_), None) => None,
            };
        }
        let is_trusted = |at: &usize| matches!(self.outcomes[*at], Some(Outcome::HoldsBySolver));
        let classes = (0..units.len()).filter(is_trusted).filter_map(|at| units[at].class(model));
        self.relied_on.extend(
            classes
                .filter(|class| living.contains(class))
                .flat_map(|class| Unit::all_of(model, class))
                .collect_vec(),
        );
        for (_, group) in &(0..units.len()).chunk_by(|&at| units[at].class(model).ok_or(at)) {
            let group = group.collect_vec();
            self.settle(group.clone(), plan(units[group[0]]));
        }
        self.outcomes()
    }

    /// Gives the postponed obligations another round. Says whether there were any, and time for
    /// them.
    fn retry(&mut self) -> bool {
        let is_open = |&at: &usize| matches!(self.outcomes[at], Some(Outcome::Unknown(_)));
        let open =
            (0..self.units.len()).filter(|&at| self.postponed[at]).filter(is_open).collect_vec();
        let (whole, limit) = (self.scheduler.budget(), self.time_for_searches());
        if open.is_empty() || !whole.remains() || limit < whole.share(RESERVE) {
            return false;
        }
        self.round += 1;
        tracing::info!("round {} for {} undecided obligations", self.round + 1, open.len());
        let earlier = open.iter().map(|&at| self.outcomes[at].take()).collect_vec();
        self.scheduler.shorten(limit);
        for (at, earlier) in open.into_iter().zip(earlier) {
            let plan = self.plans[at].clone();
            if self.judged[at].is_err() {
                let (subject, question) = (self.subject, [(self.units[at], plan.goal)]);
                let judge = |scheduler: &mut S| written::judge(subject, &question, scheduler);
                self.judged[at] = self.scheduler.briefly(self.share(), judge).remove(0);
            }
            self.postponed[at] = self.judged[at].as_ref().is_err_and(|cause| cause == POSTPONED);
            self.outcomes[at] = self.judged[at].as_ref().err().cloned().map(Outcome::Unknown);
            self.settle(vec![at], plan);
            if matches!(self.outcomes[at], Some(Outcome::Unknown(_)))
                && !self.scheduler.budget().remains()
            {
                (self.outcomes[at], self.postponed[at]) = (earlier, true);
            }
        }
        self.scheduler.set_budget(whole);
        true
    }

    fn outcomes(&self) -> Vec<Outcome> {
        let outcomes = self.outcomes.iter().enumerate();
        outcomes.filter_map(|(at, outcome)| Some(self.qualified(at, outcome.clone()?))).collect()
    }

    /// The units whose side conditions the outcomes rest on.
    fn assuming(&self) -> Vec<Unit> {
        self.units.iter().chain(&self.relied_on).copied().unique().collect()
    }

    /// The result so far, given the `conditions` of the units that it is [`Prover::assuming`].
    fn verification(&self, conditions: Vec<Condition>) -> Verification {
        let inferred = self.inferred.iter().cloned().sorted_by(|a, b| a.location.cmp(&b.location));
        let mut outcomes = self.units.iter().copied().zip(self.outcomes()).collect_vec();
        if self.subject.model_properties.semantics() == Semantics::Manual {
            conditions::withdraw_proofs(&self.subject.model, &conditions, &mut outcomes);
        }
        Verification {
            outcomes,
            given_calls: Vec::new(),
            observed: Vec::new(),
            inferred: inferred.dedup().collect(),
            conditions,
            checks: self.judged.iter().flatten().map(|judgement| judgement.checks).sum(),
            ending: Ending::Finished,
            warnings: self.warnings.clone(),
        }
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

    fn time_for_searches(&self) -> Duration {
        let budget = self.scheduler.budget();
        budget.left().unwrap_or(Duration::MAX).saturating_sub(budget.share(RESERVE))
    }

    /// The time for one search.
    fn share(&self) -> Duration {
        let open = self.outcomes.iter().zip(&self.judged).filter(|(outcome, judged)| {
            outcome.is_none()
                && !judged
                    .as_ref()
                    .is_ok_and(|judgement| matches!(judgement.result, Confirmation::Impossible))
        });
        let parts = open.count() as u32 + u32::from(self.purpose == Purpose::SideCondition);
        let budget = self.scheduler.budget();
        let fair = (self.time_for_searches() / parts.max(1)).max(budget.share(LEAST_SEARCH));
        fair.min(budget.left().unwrap_or(Duration::MAX))
    }

    /// The outcome of the unit at `at`, if `plan` can add nothing to its annotations.
    fn as_written(&self, at: usize, plan: &Plan) -> Option<Outcome> {
        let (model, judgement) = (&self.subject.model, self.judged[at].as_ref().ok()?);
        let has_object =
            self.units[at].class(model).is_some_and(|class| plan.supports(model, class));
        let has_callers = plan.callers(&self.subject.model_properties).is_some();
        match &judgement.result {
            Confirmation::Impossible => Some(Outcome::Holds),
            Confirmation::Real(failure)
                if !(has_object || has_callers || (plan.infers && judgement.has_loops)) =>
            {
                Some(Outcome::Fails(failure.clone()))
            }
            _ => None,
        }
    }

    fn give_up(&mut self, at: usize, cause: &str) {
        self.outcomes[at] = Some(Outcome::Unknown(
            match &self.judged[at].as_ref().map(|judgement| &judgement.result) {
                Ok(Confirmation::Real(failure)) => format!(
                    "{cause}; with the written annotations, {} at {}",
                    failure.violation, failure.location
                ),
                _ => cause.into(),
            },
        ));
    }

    /// Gives an outcome to each of `open`, which are of one class or just one.
    fn settle(&mut self, mut open: Vec<usize>, mut plan: Plan) {
        let thorough = Effort::Thorough { round: self.round };
        let mut effort = thorough;
        loop {
            for &at in &open {
                self.outcomes[at] = self.outcomes[at].take().or_else(|| self.as_written(at, &plan));
            }
            open.retain(|&at| self.outcomes[at].is_none());
            let limit = self.scheduler.reached_limit();
            if open.is_empty() || limit.is_some() {
                let cause =
                    if limit == Some(Ending::Interrupted) { "interrupted" } else { "out of time" };
                return open.into_iter().for_each(|at| self.give_up(at, cause));
            }
            plan.targets = open.iter().map(|&at| self.units[at]).collect();
            let attempt = solving::solve(self.subject, &plan, effort, self.share(), self.scheduler);
            self.warnings.extend(attempt.warnings);
            if matches!(attempt.solved, Solved::Undecided)
                && self.scheduler.reached_limit().is_some()
            {
                continue;
            } else if let (&[at], true) = (&open[..], attempt.ran_out_of_time && effort == thorough)
            {
                self.postponed[at] = true;
            }
            match attempt.solved {
                Solved::Derived(Culprit::Target(at), Some(failure)) => {
                    self.outcomes[open[at]] = Some(Outcome::Fails(failure));
                    // One flaw in a class tends to break several of its methods.
                    if plan.detail == Detail::Unfolded {
                        effort = Effort::Quick;
                    }
                }
                // Only a confirmed failure counts from a quick search.
                _ if effort == Effort::Quick => effort = thorough,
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
                    "a counterexample may come from approximating data, recursion, rounding, time or a callee's exception",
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
                        self.give_up(at, "neither a proof nor a counterexample was found")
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
            .filter(|&class| plan.supports(model, class) && !inferred.is_empty());
        self.relied_on.extend(class.into_iter().flat_map(|class| Unit::all_of(model, class)));
        self.inferred.extend(inferred);
    }
}
