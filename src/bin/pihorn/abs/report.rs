//! The result for an ABS model, as text for a person, as JSON and as CSV.

use std::path::PathBuf;
use std::time::Duration;

use itertools::Itertools;
use pihorn::Ending;
use pihorn::unstable::abs::{Condition, Freedom, Outcome, Standing, Verification};
use pihorn_abs::model::Model;
use pihorn_abs::{Binding, Failure, Move, Unit};
use serde::Serialize;
use serde_json::{Value, json};

use super::arguments::Verify;
use crate::report::{count, duration, milliseconds};
use crate::summary;

/// How many of the last steps of a run are shown unless all are asked for.
const LAST_STEPS: usize = 12;

/// From best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Safe,
    Unknown,
    Unsafe,
}

impl Verdict {
    pub fn of(outcome: &Outcome) -> Verdict {
        match outcome {
            Outcome::Holds | Outcome::HoldsByInference | Outcome::HoldsBySolver => Verdict::Safe,
            Outcome::Fails(_) => Verdict::Unsafe,
            Outcome::Unknown(_) => Verdict::Unknown,
        }
    }

    fn word(self) -> &'static str {
        match self {
            Verdict::Safe => "safe",
            Verdict::Unknown => "unknown",
            Verdict::Unsafe => "unsafe",
        }
    }
}

pub struct Report<'r> {
    pub model: &'r Model,
    pub result: &'r Verification,
    pub arguments: &'r Verify,
    pub freedom: Option<Freedom>,
    /// The files with counterexamples.
    pub written: Vec<PathBuf>,
    pub elapsed: Duration,
}

pub fn well_typed(model: &Model, warnings: &[String], is_json: bool, elapsed: Duration) -> String {
    match is_json {
        true => format!(
            "{:#}\n",
            json!({ "modules": model.modules, "milliseconds": milliseconds(elapsed), "warnings": warnings })
        ),
        false => format!(
            "well typed: {} ({})\n",
            count(model.modules.len(), "module"),
            duration(elapsed)
        ),
    }
}

/// A side condition as Crowbar names it.
pub fn node(condition: &Condition) -> String {
    format!("{:?} {} {{{}}}", condition.kind, condition.owner, condition.methods.join(", "))
}

fn deadlocks(freedom: &Freedom) -> String {
    let world =
        if freedom.closed_world { "from the main block" } else { "whatever other code does" };
    let mut text =
        if freedom.deadlock_free { format!("\nno deadlock, {world}\n") } else { String::new() };
    for risk in &freedom.risks {
        text += &format!("\n{} may wait for ever\n", risk.name);
        text.extend(risk.waits.iter().map(|own| format!("  {}  {}\n", own.location, own.text)));
    }
    text
}

/// The code of one step, and what came of it.
pub fn step(Move { code, outcome, values: changed }: &Move) -> String {
    match outcome.map_or_else(|| values(changed), |own| own.to_string()) {
        effect if effect.is_empty() => code.text.clone(),
        effect => format!("{}  // {effect}", code.text),
    }
}

pub fn values(bindings: &[Binding]) -> String {
    bindings.iter().map(|own| format!("{} = {}", own.name, own.value)).join(", ")
}

impl Report<'_> {
    pub fn verdict(&self) -> Verdict {
        self.result.outcomes.iter().map(|own| Verdict::of(&own.1)).max().unwrap_or(Verdict::Safe)
    }

    pub fn open_conditions(&self) -> impl Iterator<Item = (&Condition, &str)> {
        self.result.conditions.iter().filter_map(|own| match &own.standing {
            Standing::Open(cause) => Some((own, &**cause)),
            _ => None,
        })
    }

    fn closed_conditions(&self) -> impl Iterator<Item = (&Condition, &str)> {
        self.result.conditions.iter().filter_map(|own| match &own.standing {
            Standing::ClosedWorld(cause) => Some((own, &**cause)),
            _ => None,
        })
    }

    pub fn headline(&self) -> String {
        let (all, verdict) = (&self.result.outcomes, self.verdict());
        let alike = all.iter().filter(|own| Verdict::of(&own.1) == verdict).count();
        let mut text = match (verdict, &all[..]) {
            (_, []) => "there is no obligation".into(),
            (Verdict::Safe, [(unit, _)]) => format!("{} holds", self.model.unit_name(*unit)),
            (Verdict::Unsafe, [(unit, _)]) => format!("{} fails", self.model.unit_name(*unit)),
            (Verdict::Unknown, [(unit, _)]) => {
                format!("{} is not decided", self.model.unit_name(*unit))
            }
            (Verdict::Safe, _) => format!("all {alike} obligations hold"),
            (Verdict::Unsafe, _) => format!(
                "{alike} of {} obligations {}",
                all.len(),
                if alike == 1 { "fails" } else { "fail" }
            ),
            (Verdict::Unknown, _) => format!(
                "{alike} of {} obligations {} not decided",
                all.len(),
                if alike == 1 { "is" } else { "are" }
            ),
        };
        if let Some(solver) = self
            .arguments
            .smt
            .as_ref()
            .filter(|_| all.iter().all(|own| matches!(own.1, Outcome::HoldsBySolver)))
        {
            text += &format!(", says {}", solver.display());
        }
        if let (Verdict::Safe, open @ 1..) = (verdict, self.open_conditions().count()) {
            text += &format!(", conditional on {}", count(open, "static node"));
        } else if verdict == Verdict::Safe && self.closed_conditions().next().is_some() {
            text += ", if the main block is the whole program";
        }
        text += match self.result.ending {
            Ending::OutOfTime => "; out of time",
            Ending::Interrupted => "; interrupted",
            _ => "",
        };
        format!("{}: {text} ({})\n", verdict.word(), duration(self.elapsed))
    }

    pub fn text(&self) -> String {
        let (mut text, all) = (self.headline(), &self.result.outcomes);
        if self.arguments.verbosity == 0 {
            return text;
        }
        for (unit, outcome) in all.iter().filter(|_| all.len() > 1) {
            let (word, remark) = match outcome {
                Outcome::Holds => ("holds", ""),
                Outcome::HoldsBySolver => ("holds", ", says the other solver"),
                Outcome::HoldsByInference => ("holds", ", by inference"),
                Outcome::Fails(_) => ("FAILS", ""),
                Outcome::Unknown(_) => ("unknown", ""),
            };
            text += &format!("  {word:<8} {}{remark}\n", self.model.unit_name(*unit));
        }
        text.extend(
            all.iter()
                .filter_map(|(unit, outcome)| self.details(*unit, outcome))
                .map(|own| format!("\n{own}")),
        );
        text += &self.inferred();
        for (condition, cause) in self.open_conditions() {
            text += &format!(
                "\nstatic node at {}: {}\n  {cause}\n",
                condition.location,
                node(condition)
            );
        }
        for (condition, cause) in self.closed_conditions() {
            text += &format!(
                "\nshown for the main block, at {}: {}\n  other code could break it: {cause}\n",
                condition.location,
                node(condition)
            );
        }
        text.extend(self.freedom.iter().map(deadlocks));
        text.extend(self.written.iter().map(|own| format!("wrote {}\n", own.display())));
        text
    }

    pub fn inferred(&self) -> String {
        let each = self.result.inferred.iter().map(|own| match &own.annotation {
            Some(annotation) => format!(
                "\ninferred for {}, to paste before {}\n  {annotation}\n",
                own.owner, own.location
            ),
            None => format!(
                "\nthe invariant for {} at {} speaks of something that ABS cannot name, such as the rest of the list in a `foreach`\n",
                own.owner, own.location
            ),
        });
        each.collect()
    }

    /// Why an obligation does not hold, unless it does.
    pub fn details(&self, unit: Unit, outcome: &Outcome) -> Option<String> {
        let name = self.model.unit_name(unit);
        match outcome {
            Outcome::Fails(own) => {
                Some(format!("{name}: {} at {}\n{}", own.violation, own.location, self.run(own)))
            }
            Outcome::Unknown(cause) => Some(format!("{name}: {cause}\n")),
            _ => None,
        }
    }

    fn run(&self, failure: &Failure) -> String {
        let mut rows: Vec<(String, String)> = Vec::new();
        rows.extend(
            failure.annotation.iter().map(|own| (own.location.to_string(), own.text.clone())),
        );
        rows.extend(failure.false_conjuncts.iter().map(|own| ("false".into(), own.clone())));
        // The fields at the start and those at a resumption each have their own history.
        let lives = failure.history.chunk_by(|_, next| !next.starts_with("new "));
        rows.extend(
            lives.enumerate().map(|(at, own)| {
                (if at == 0 { "after" } else { "and after" }.into(), own.join(", "))
            }),
        );
        rows.push((
            failure.from.as_ref().map_or("at the start".into(), |own| format!("at {own}")),
            values(&failure.before),
        ));
        let omitted = if self.arguments.verbosity > 1 {
            0
        } else {
            failure.trace.len().saturating_sub(LAST_STEPS)
        };
        rows.extend((omitted > 0).then(|| ("...".into(), format!("-v 2 shows {} more", omitted))));
        rows.extend(
            failure.trace[omitted..].iter().map(|own| (own.code.location.to_string(), step(own))),
        );
        rows.extend(
            (failure.after != failure.before)
                .then(|| ("at the end".into(), values(&failure.after))),
        );
        rows.retain(|own| !own.1.is_empty());
        let width = rows.iter().map(|own| own.0.chars().count()).max().unwrap_or(0);
        rows.iter().map(|(label, text)| format!("  {label:<width$}  {text}\n")).collect()
    }

    pub fn csv(&self) -> String {
        let line = |(unit, outcome): &(Unit, Outcome)| {
            format!("{},{}\n", self.model.unit_name(*unit), Verdict::of(outcome).word())
        };
        std::iter::once("obligation,verdict\n".into())
            .chain(self.result.outcomes.iter().map(line))
            .collect()
    }

    pub fn json(&self) -> String {
        let obligation = |(unit, outcome): &(Unit, Outcome)| {
            let (failure, reason) = match outcome {
                Outcome::Fails(failure) => {
                    let mut failure = json!(failure);
                    failure.as_object_mut().map(|own| own.shift_remove("program"));
                    (failure, None)
                }
                Outcome::Unknown(cause) => (Value::Null, Some(cause)),
                _ => (Value::Null, None),
            };
            json!({
                "name": self.model.unit_name(*unit),
                "location": self.model.locate(self.model.unit_place(*unit)),
                "verdict": Verdict::of(outcome),
                "by_inference": matches!(outcome, Outcome::HoldsByInference),
                "reason": reason,
                "failure": failure,
            })
        };
        let object = json!({
            "verdict": self.verdict(),
            "conditional": self.open_conditions().next().is_some(),
            "obligations": self.result.outcomes.iter().map(obligation).collect_vec(),
            "inferred": self.result.inferred,
            "static_nodes": self.result.conditions,
            "freedom": self.freedom,
            "counterexamples": self.written.iter().map(crate::file_name::text).collect_vec(),
            "milliseconds": milliseconds(self.elapsed),
            "ending": summary::ending(self.result.ending),
            "warnings": self.result.warnings,
        });
        format!("{object:#}\n")
    }
}
