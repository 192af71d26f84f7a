//! A model as a whole program, in which the missing preconditions are what its own calls keep.
//!
//! The modular proof comes first, since it holds whatever other code does. Where it fails with an
//! exception in code that has no written `Requires`, it may have made up a call. Then the analysis
//! of the calls, or a search of all runs, can exclude the exception, and only a run from the main
//! block can confirm it.

use std::time::Duration;

use itertools::Itertools;
use pihorn_abs::analysis::{Alarms, Analysis, analyse};
use pihorn_abs::run::{Found, search};
use pihorn_abs::{Failure, Unit, Violation};
use pihorn_clauses::Share;

use super::{Condition, Options, Outcome, Subject, Verification, pasting, verify};
use crate::Ending;
use crate::schedule::Scheduler;

/// The time for analysing the calls.
const ANALYSING: Share = Share::one_in(5);
/// The time and the steps for a first search of the runs, and for a second that follows the modular
/// proof.
const QUICK_SEARCH: (Share, u64) = (Share::one_in(20), 200_000);
const LONG_SEARCH: (Share, u64) = (Share::one_in(2), 100_000_000);
/// The time for the modular proof if the verdict does not need it, and if it may.
const GENERALISING: Share = Share::one_in(20);
const MODULAR: Share = Share::one_in(4);
/// The same if there are written contracts, which nothing else proves.
const CONTRACTS: Share = Share::one_in(2);
/// The time for verifying the model again with the inferred annotations in it.
const PASTING: Share = Share::one_in(20);

/// What is known of the runs of a model.
struct Runs<'r> {
    subject: &'r Subject,
    analysis: Option<Analysis>,
    found: Found,
}

impl Runs<'_> {
    fn alarms(&self) -> Option<Alarms> {
        let analysed = || Some(self.analysis.as_ref()?.alarms.clone());
        self.found.is_proof.then(Alarms::default).or_else(analysed)
    }

    /// Whether no exception can leave `unit`.
    fn clears(&self, unit: Unit) -> bool {
        self.found.is_proof
            || self.analysis.as_ref().is_some_and(|analysis| !analysis.alarms.concern(unit))
    }

    /// A method of the library's classes for deployment that one of the model's calls may make fail.
    fn library_alarm(&self) -> Option<Unit> {
        let model = &self.subject.model;
        let classes = model
            .classes
            .entries()
            .filter(|(_, class)| model.is_standard(&class.name) && class.name.module == "ABS.DC");
        let mut units = classes.flat_map(|(id, _)| Unit::all_of(model, id));
        units.find(|&unit| !self.clears(unit))
    }

    /// What may go wrong outside all obligations, although more runs could exclude it.
    fn hazard(&self) -> Option<String> {
        let model = &self.subject.model;
        if let Some(place) = model.shutdown().filter(|_| !self.found.is_proof) {
            let place = model.locate(place);
            return Some(format!(
                "an object may be created or called after the shutdown at {place}"
            ));
        }
        self.library_alarm().map(|unit| format!("a call may make `{}` fail", model.unit_name(unit)))
    }

    /// The same for the functions that schedule, which no run calls.
    fn scheduler_hazard(&self) -> Option<String> {
        let model = &self.subject.model;
        let place = match &self.analysis {
            Some(analysis) => analysis.throwing_scheduler?,
            None => model.schedulers.first()?.place,
        };
        Some(format!("the scheduler at {} may throw", model.locate(place)))
    }

    /// The units whose calls give the others their preconditions, if there is a main block.
    fn callers(&self) -> Option<Vec<Unit>> {
        let model = &self.subject.model;
        let reached = self.analysis.as_ref().filter(|_| !model.mains.is_empty())?.reached.iter();
        let is_written = |unit: &Unit| {
            unit.class(model).is_none_or(|id| !model.is_standard(&model.classes[id].name))
        };
        Some(reached.copied().filter(is_written).collect())
    }

    fn search(&mut self, inputs: &[u64], (share, steps): (Share, u64), scheduler: &impl Scheduler) {
        let budget = scheduler.budget();
        let limit = budget.share(share).min(budget.left().unwrap_or(Duration::MAX) / 3 * 2);
        let alarms = self.analysis.as_ref().map(|analysis| &analysis.alarms);
        self.found = search(&self.subject.model, alarms, inputs, steps, &budget.at_most(limit));
    }

    /// Whether `failure` of `unit` stands without a run: it breaks what is written. Without a main
    /// block, an `assert`, a `throw` and a `die` count as written too.
    fn breaks_contract(&self, unit: Unit, failure: &Failure) -> bool {
        let model = &self.subject.model;
        let is_explicit =
            matches!(failure.violation, Violation::Assertion | Violation::Throw | Violation::Die);
        unit.has_precondition(model)
            || !failure.violation.is_exception()
            || (is_explicit && model.mains.is_empty())
    }

    fn is_open(&self, unit: Unit, outcome: &Outcome) -> bool {
        !unit.has_precondition(&self.subject.model)
            && match outcome {
                Outcome::Fails(failure) => {
                    !failure.replayed && !self.breaks_contract(unit, failure)
                }
                Outcome::Unknown(_) => true,
                Outcome::Holds | Outcome::HoldsByInference | Outcome::HoldsBySolver => false,
            }
    }

    /// The open units, and those with a written precondition that have had too little time.
    fn undecided(&self, result: &Verification) -> Vec<Unit> {
        let is_postponed = |outcome: &Outcome| {
            result.ending != Ending::Finished && matches!(outcome, Outcome::Unknown(_))
        };
        let undecided = result
            .outcomes
            .iter()
            .filter(|(unit, outcome)| self.is_open(*unit, outcome) || is_postponed(outcome));
        undecided.map(|(unit, _)| *unit).collect()
    }

    /// The units whose exceptions an inferred precondition may exclude. For a method with a written
    /// one, that would be of its class or of the class's other methods.
    fn lacking_preconditions(&self, result: &Verification, callers: &[Unit]) -> Vec<Unit> {
        let model = &self.subject.model;
        let lacking = result.outcomes.iter().filter(|(unit, outcome)| {
            let Outcome::Fails(failure) = outcome else { return false };
            let is_created = |class| callers.contains(&Unit::Init(class));
            let is_by_fields = unit.sees_fields(model) && unit.class(model).is_some_and(is_created);
            !failure.replayed
                && failure.violation.is_exception()
                && (is_by_fields || !unit.has_precondition(model))
        });
        lacking.map(|(unit, _)| *unit).collect()
    }

    /// Puts in the failing runs, and the proofs that need nothing more.
    fn decide(&self, result: &mut Verification) {
        let model = &self.subject.model;
        let is_plain = !model.has_contracts();
        for (unit, outcome) in &mut result.outcomes {
            let run = self.found.failures.iter().find(|(failing, _)| failing == unit);
            let is_open = self.is_open(*unit, outcome);
            if let Some((_, run)) =
                run.filter(|_| is_open || (is_plain && !matches!(outcome, Outcome::Fails(_))))
            {
                let mut run = run.clone();
                if let (Unit::Main(_), Outcome::Fails(modular)) = (*unit, &*outcome)
                    && modular.location.line == run.location.line
                {
                    // That program fails under every schedule.
                    run.program.clone_from(&modular.program);
                }
                *outcome = Outcome::Fails(Box::new(run));
            } else if is_open && is_plain && self.clears(*unit) {
                *outcome = Outcome::HoldsByInference;
                result.given_calls.push(*unit);
            }
        }
    }
}

/// The numbers in the modular failures, which may be the values of `random` that lead to them.
fn inputs(result: &Verification) -> Vec<u64> {
    let failures = result.outcomes.iter().filter_map(|(_, outcome)| match outcome {
        Outcome::Fails(failure) => Some(failure),
        _ => None,
    });
    let bindings = failures.flat_map(|failure| {
        failure.trace.iter().flat_map(|taken| &taken.values).chain(&failure.before)
    });
    bindings.filter_map(|binding| binding.value.parse().ok()).unique().collect()
}

/// Verifies `units`, which are all that the model has.
pub fn verify_program(
    subject: &Subject,
    units: &[Unit],
    options: Options,
    scheduler: &mut impl Scheduler,
) -> Verification {
    let (model, budget) = (&subject.model, scheduler.budget());
    let analysis = analyse(model, &budget.at_most(budget.share(ANALYSING)));
    let analysis = analysis
        .inspect_err(|error| tracing::info!("no analysis of the calls: {}", model.explain(error)));
    let may_catch = model.catches_from_callees()
        && !analysis.as_ref().is_ok_and(|analysis| !analysis.alarms.concern_callees());
    let catching = may_catch.then(|| subject.with_throwing_callees());
    let subject = catching.as_ref().unwrap_or(subject);
    let mut runs = Runs { subject, analysis: analysis.ok(), found: Found::default() };
    let is_clear =
        |runs: &Runs| runs.hazard().is_none() && units.iter().all(|&unit| runs.clears(unit));
    if !is_clear(&runs) {
        runs.search(&[], QUICK_SEARCH, scheduler);
    }
    let limit = if model.mains.is_empty() {
        Duration::MAX
    } else if model.has_contracts() {
        budget.share(CONTRACTS)
    } else if is_clear(&runs) || !runs.found.failures.is_empty() {
        budget.share(GENERALISING)
    } else {
        budget.share(MODULAR)
    };
    let mut result =
        scheduler.briefly(limit, |scheduler| verify(subject, units, options, scheduler));
    let inputs = inputs(&result);
    runs.decide(&mut result);
    let is_unsafe = |runs: &Runs| !runs.found.failures.is_empty();
    let is_settled = runs.undecided(&result).is_empty() && runs.hazard().is_none();
    if !(is_settled || is_unsafe(&runs) || is_clear(&runs)) {
        runs.search(&inputs, LONG_SEARCH, scheduler);
        runs.decide(&mut result);
    }
    let limit = if is_unsafe(&runs) { budget.share(GENERALISING) } else { Duration::MAX };
    scheduler.briefly(limit, |scheduler| {
        let undecided = runs.undecided(&result);
        prove_again(&runs, (&undecided, None), &mut result, options, scheduler);
        if let Some(callers) = runs.callers() {
            let failing = runs.lacking_preconditions(&result, &callers);
            prove_again(&runs, (&failing, Some(callers)), &mut result, options, scheduler);
        }
    });
    conclude(&runs, &mut result);
    let is_decided =
        !result.outcomes.iter().any(|(_, outcome)| matches!(outcome, Outcome::Unknown(_)));
    let ending = if is_decided || is_unsafe(&runs) { Ending::Finished } else { result.ending };
    result.ending = scheduler.reached_limit().unwrap_or(ending);
    if !result.given_calls.is_empty() {
        scheduler.briefly(budget.share(PASTING), |scheduler| {
            pasting::keep_verified(subject, &mut result, options, scheduler);
        });
    }
    result
}

/// Gives what is undecided to the Horn solver again, without the exceptions that are excluded, and
/// with unknown preconditions if there are `callers`.
fn prove_again(
    runs: &Runs,
    (undecided, callers): (&[Unit], Option<Vec<Unit>>),
    result: &mut Verification,
    options: Options,
    scheduler: &mut impl Scheduler,
) {
    if undecided.is_empty() || scheduler.reached_limit().is_some() {
        return;
    }
    let has_callers = callers.is_some();
    let again = verify(&runs.subject.given(runs.alarms(), callers), undecided, options, scheduler);
    for (unit, outcome) in &mut result.outcomes {
        let Some((_, new)) = again.outcomes.iter().find(|(other, _)| other == unit) else {
            continue;
        };
        *outcome = match new {
            // The failure is the better reason for that.
            Outcome::Unknown(_) if has_callers && runs.is_open(*unit, outcome) => continue,
            Outcome::Fails(_) | Outcome::Unknown(_) => new.clone(),
            _ if !has_callers && unit.has_precondition(&runs.subject.model) => new.clone(),
            _ => Outcome::HoldsByInference,
        };
        if !matches!(new, Outcome::Fails(_) | Outcome::Unknown(_)) && runs.alarms().is_some() {
            result.given_calls.push(*unit);
        }
    }
    for condition in again.conditions {
        let is_same = |known: &Condition| {
            (known.kind, &known.location) == (condition.kind, &condition.location)
        };
        match result.conditions.iter_mut().find(|known| is_same(known)) {
            Some(known) => known.status = condition.status.min(known.status.clone()),
            None => result.conditions.push(condition),
        }
    }
    result.inferred.extend(again.inferred);
    result.warnings.extend(again.warnings);
    result.ending = again.ending;
}

/// Takes back the failures that no run confirms, and adds the preconditions that proofs rest on.
fn conclude(runs: &Runs, result: &mut Verification) {
    let has_main = !runs.subject.model.mains.is_empty();
    // Without a main block, the library's calls are those of other code too.
    let is_judged = has_main || runs.subject.model.shutdown().is_some();
    let mut hazard = runs.scheduler_hazard().or_else(|| runs.hazard().filter(|_| is_judged));
    for (unit, outcome) in &mut result.outcomes {
        match &*outcome {
            Outcome::Fails(failure) if runs.is_open(*unit, outcome) => {
                let lack = match has_main {
                    true => "no run from the main block was found that ends so",
                    false => {
                        "there is no main block; write a `Requires`, or give `--full` to allow any call"
                    }
                };
                let Failure { violation, location, .. } = &**failure;
                *outcome = Outcome::Unknown(format!(
                    "for some calls, {violation} at {location}, but {lack}"
                ));
            }
            Outcome::Holds | Outcome::HoldsByInference
                if !has_main || matches!(unit, Unit::Main(_)) =>
            {
                if let Some(hazard) = hazard.take() {
                    *outcome = Outcome::Unknown(hazard);
                }
            }
            _ => {}
        }
    }
    if let Some(analysis) = runs.analysis.as_ref().filter(|_| !result.given_calls.is_empty()) {
        result.inferred.extend(analysis.contracts.iter().cloned());
    }
    let all = std::mem::take(&mut result.inferred).into_iter();
    let all = all.unique_by(|inferred| (inferred.location.clone(), inferred.annotation.clone()));
    result.inferred = all.sorted_by(|a, b| a.location.cmp(&b.location)).collect();
}
