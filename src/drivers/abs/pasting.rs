//! Which of the inferred annotations still verify once they are written into the model.
//!
//! Each is true of the model's own calls. But a written contract is all that a modular proof knows,
//! so one may need another that could not be inferred. Those that fail are dropped until the rest
//! verify together. Source: Flanagan and Leino, "Houdini, an Annotation Assistant for ESC/Java", 2001.

use itertools::Itertools;
use pihorn_abs::analysis::Alarms;
use pihorn_abs::model::Model;
use pihorn_abs::{Inferred, Unit};
use pihorn_clauses::Share;

use super::{Options, Outcome, Subject, Verification, verify};
use crate::schedule::Scheduler;

/// The time for one round.
const ROUND: Share = Share::one_in(100);

/// Moves the annotations that are not shown to verify from `result.inferred` to `result.observed`.
pub fn keep_verified(
    subject: &Subject,
    result: &mut Verification,
    mut options: Options,
    scheduler: &mut impl Scheduler,
) {
    let holding = result.outcomes.iter().filter(|(_, outcome)| holds(outcome));
    let units = holding.map(|(unit, _)| *unit).collect_vec();
    let is_excluded = |inferred: &mut Inferred| {
        // A written invariant would keep a search of the runs from excusing a caught exception.
        let is_invariant =
            inferred.annotation.as_ref().is_some_and(|text| text.starts_with("[Spec: ObjInv"));
        let mut others = result.outcomes.iter().filter(|(_, outcome)| !holds(outcome));
        (is_invariant && subject.model_properties.callees_may_throw)
            || others.any(|(unit, _)| is_on(&subject.model, *unit, inferred))
    };
    result.observed.extend(result.inferred.extract_if(.., is_excluded));
    while result.inferred.iter().any(|inferred| inferred.annotation.is_some()) {
        let Some(model) = pasted(&subject.model, &result.inferred) else { break };
        // An annotation changes no run, so code that has got no `Requires` still throws nothing.
        let mut annotated = Subject::new(model, subject.semantics());
        annotated.model_properties.alarms = Some(Alarms::default());
        annotated.model_properties.callees_may_throw = subject.model_properties.callees_may_throw;
        let limit = scheduler.budget().share(ROUND);
        let outcomes = scheduler
            .briefly(limit, |scheduler| verify(&annotated, &units, options, scheduler))
            .outcomes;
        let failing = outcomes.into_iter().filter(|(_, outcome)| !holds(outcome)).collect_vec();
        if failing.is_empty() {
            return;
        }
        if options.infers
            && failing.iter().any(|(_, outcome)| matches!(outcome, Outcome::Unknown(_)))
        {
            // Without inference a round is quick, and each failure names its annotation.
            options.infers = false;
            continue;
        }
        let is_blamed = |inferred: &mut Inferred| {
            failing.iter().any(|(unit, outcome)| blames(&subject.model, *unit, outcome, inferred))
        };
        let blamed = result.inferred.extract_if(.., is_blamed).collect_vec();
        let is_stuck = blamed.is_empty() || scheduler.reached_limit().is_some();
        result.observed.extend(blamed);
        if is_stuck {
            break;
        }
    }
    result
        .observed
        .extend(result.inferred.extract_if(.., |inferred| inferred.annotation.is_some()));
}

fn holds(outcome: &Outcome) -> bool {
    !matches!(outcome, Outcome::Fails(_) | Outcome::Unknown(_))
}

/// Whether `inferred` is the annotation that `unit` breaks or, if it breaks none, is on `unit`.
fn blames(model: &Model, unit: Unit, outcome: &Outcome, inferred: &Inferred) -> bool {
    let Some(annotation) = &inferred.annotation else { return false };
    if let Outcome::Fails(failure) = outcome
        && let Some(broken) = &failure.annotation
    {
        return (&broken.location.file, broken.location.line)
            == (&inferred.location.file, inferred.location.line)
            && annotation.contains(&broken.text);
    }
    is_on(model, unit, inferred)
}

/// Whether `inferred` is an annotation of `unit`, or of a method that it implements.
fn is_on(model: &Model, unit: Unit, inferred: &Inferred) -> bool {
    let declared = match unit {
        Unit::Method(id) => {
            model.methods[id].implements.iter().map(|&id| model.method_name(id)).collect()
        }
        Unit::Init(_) => vec![model.precondition_site(unit).0],
        Unit::Function(_) | Unit::Main(_) => Vec::new(),
    };
    inferred.annotation.is_some()
        && (inferred.owner == model.unit_name(unit) || declared.contains(&inferred.owner))
}

/// `model` with each of `annotations` in the line that it belongs before.
fn pasted(model: &Model, annotations: &[Inferred]) -> Option<Model> {
    let files = model.files.iter().filter(|file| !file.is_library).map(|file| {
        let mut lines = file.text.split('\n').map(String::from).collect_vec();
        let here = annotations.iter().filter(|inferred| inferred.location.file == file.name);
        for Inferred { location, annotation, .. } in
            here.sorted_by_key(|inferred| &inferred.location).rev()
        {
            let line = lines.get_mut(location.line - 1)?;
            let (at, _) = line.char_indices().nth(location.column - 1)?;
            line.insert_str(at, annotation.as_deref().unwrap_or_default());
        }
        Some((file.name.clone(), lines.join("\n")))
    });
    pihorn_abs::read(files.collect::<Option<_>>()?).ok().map(|(model, _)| model)
}
