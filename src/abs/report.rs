//! The result for an ABS model, as text for a person, as JSON and as CSV.

use std::path::PathBuf;
use std::time::Duration;

use itertools::Itertools;
use pihorn_abs::{Binding, Failure, Inferred, Location, Move};
use serde::Serialize;
use serde_json::{Value, json};

use super::{Condition, ConditionStatus, Freedom, Outcome, findings, page};
use crate::Ending;
use crate::input::file_name;
use crate::report::{NoResult, count, duration, ending, milliseconds, sarif};

/// How many of the last steps of a run are shown unless all are asked for.
const LAST_STEPS: usize = 12;

/// Whether obligations hold, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// All hold.
    Safe,
    /// None is known to fail, but one is not decided.
    Unknown,
    /// One fails.
    Unsafe,
}

impl Verdict {
    fn word(self) -> &'static str {
        match self {
            Verdict::Safe => "safe",
            Verdict::Unknown => "unknown",
            Verdict::Unsafe => "unsafe",
        }
    }
}

/// How much the text says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Verbosity {
    /// Only the verdict.
    Quiet,
    /// Each obligation, with the last steps of a failing run.
    #[default]
    Normal,
    /// Every step of a failing run too.
    Full,
}

/// What an obligation belongs to.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Owner {
    /// The class of this name, as a method or as its init block.
    Class(String),
    /// A function.
    Function,
    /// A main block.
    MainBlock,
}

/// One piece of code with its contract, and what became of it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Obligation {
    /// Its full name.
    pub name: String,
    /// What it belongs to.
    pub owner: Owner,
    /// Where it starts.
    pub location: Location,
    /// Whether it holds.
    pub outcome: Outcome,
    /// Whether it is only shown to hold for the calls that the model makes.
    pub given_calls: bool,
}

/// The result for a model, in every form.
#[derive(Clone, Debug)]
pub struct Report {
    /// The obligations, a class at a time.
    pub obligations: Vec<Obligation>,
    /// The annotations that make those hold that need any.
    pub inferred: Vec<Inferred>,
    /// Those that are true of the model's own calls, but are not shown to verify as contracts.
    pub observed: Vec<Inferred>,
    /// The static nodes: what the obligations assume and no other obligation proves.
    pub conditions: Vec<Condition>,
    /// What may deadlock, if that was asked for and found out.
    pub freedom: Option<Freedom>,
    /// How many checks there were.
    pub checks: usize,
    /// Why the work ended.
    pub ending: Ending,
    /// The warnings about the model, and then what went wrong on the way.
    pub warnings: Vec<String>,
    /// The files that the report is to name, to which the caller has written [`Failure::program`]s.
    pub counterexample_files: Vec<PathBuf>,
    /// The time that the report gives.
    pub elapsed: Duration,
    /// Each file's name and text.
    pub(super) files: Vec<(String, String)>,
    pub(super) solver: Option<PathBuf>,
    /// Why not even the obligations are known.
    pub(super) no_result: Option<String>,
}

impl std::fmt::Display for Condition {
    /// The condition as Crowbar names it.
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{:?} {} {{{}}}", self.kind, self.owner, self.methods.join(", "))
    }
}

fn deadlocks(freedom: &Freedom) -> String {
    let world =
        if freedom.closed_world { "from the main block" } else { "whatever other code does" };
    let mut text =
        if freedom.deadlock_free { format!("\nno deadlock, {world}\n") } else { String::new() };
    for risk in &freedom.risks {
        text += &format!("\n{} may wait for ever\n", risk.name);
        text.extend(risk.waits.iter().map(|wait| format!("  {}  {}\n", wait.location, wait.text)));
    }
    text
}

/// The code of one step, and what came of it.
pub fn step(Move { code, outcome, values: changed }: &Move) -> String {
    match outcome.map_or_else(|| values(changed), |outcome| outcome.to_string()) {
        effect if effect.is_empty() => code.text.clone(),
        effect => format!("{}  // {effect}", code.text),
    }
}

pub fn values(bindings: &[Binding]) -> String {
    bindings.iter().map(|binding| format!("{} = {}", binding.name, binding.value)).join(", ")
}

impl Obligation {
    /// Its outcome in a word.
    pub fn verdict(&self) -> Verdict {
        match self.outcome {
            Outcome::Holds | Outcome::HoldsByInference | Outcome::HoldsBySolver => Verdict::Safe,
            Outcome::Fails(_) => Verdict::Unsafe,
            Outcome::Unknown(_) => Verdict::Unknown,
        }
    }

    /// Why it does not hold, unless it does.
    pub fn details(&self, verbosity: Verbosity) -> Option<String> {
        let name = &self.name;
        match &self.outcome {
            Outcome::Fails(failure) => {
                let Failure { violation, location, .. } = &**failure;
                Some(format!("{name}: {violation} at {location}\n{}", run(failure, verbosity)))
            }
            Outcome::Unknown(cause) => Some(format!("{name}: {cause}\n")),
            Outcome::Holds | Outcome::HoldsByInference | Outcome::HoldsBySolver => None,
        }
    }
}

impl Report {
    /// The report on a model about which nothing is known.
    pub fn without_result(NoResult { cause, ending, elapsed }: &NoResult) -> Report {
        Report {
            obligations: Vec::new(),
            inferred: Vec::new(),
            observed: Vec::new(),
            conditions: Vec::new(),
            freedom: None,
            checks: 0,
            ending: *ending,
            warnings: vec![cause.clone()],
            counterexample_files: Vec::new(),
            elapsed: *elapsed,
            files: Vec::new(),
            solver: None,
            no_result: Some(cause.clone()),
        }
    }

    /// The worst verdict of any obligation.
    pub fn verdict(&self) -> Verdict {
        let verdicts = self.obligations.iter().map(Obligation::verdict);
        verdicts
            .chain(self.no_result.as_ref().map(|_| Verdict::Unknown))
            .max()
            .unwrap_or(Verdict::Safe)
    }

    /// The findings in SARIF 2.1.0.
    pub fn sarif(&self) -> String {
        sarif::log(&findings::of(self), &self.warnings)
    }

    /// A page with the findings in the source, and failing runs to step through.
    pub fn html(&self) -> String {
        page::of(self).html()
    }

    /// The static nodes that stay open, each with the reason.
    pub fn open_conditions(&self) -> impl Iterator<Item = (&Condition, &str)> {
        self.conditions.iter().filter_map(|condition| match &condition.status {
            ConditionStatus::Open(cause) => Some((condition, &**cause)),
            _ => None,
        })
    }

    fn closed_conditions(&self) -> impl Iterator<Item = (&Condition, &str)> {
        self.conditions.iter().filter_map(|condition| match &condition.status {
            ConditionStatus::ClosedWorld(cause) => Some((condition, &**cause)),
            _ => None,
        })
    }

    fn is_closed_world(&self) -> bool {
        self.closed_conditions().next().is_some()
            || self.obligations.iter().any(|obligation| obligation.given_calls)
    }

    pub(super) fn headline(&self) -> String {
        if let Some(cause) = &self.no_result {
            return format!("unknown: {cause} ({})\n", duration(self.elapsed));
        }
        let (all, verdict) = (&self.obligations, self.verdict());
        let alike = all.iter().filter(|obligation| obligation.verdict() == verdict).count();
        let mut text = match (verdict, &all[..]) {
            (_, []) => "there is no obligation".into(),
            (Verdict::Safe, [only]) => format!("{} holds", only.name),
            (Verdict::Unsafe, [only]) => format!("{} fails", only.name),
            (Verdict::Unknown, [only]) => {
                format!("{} is not decided", only.name)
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
        if let Some(solver) = self.solver.as_ref().filter(|_| {
            all.iter().all(|obligation| matches!(obligation.outcome, Outcome::HoldsBySolver))
        }) {
            text += &format!(", says {}", solver.display());
        }
        if let (Verdict::Safe, open @ 1..) = (verdict, self.open_conditions().count()) {
            text += &format!(", conditional on {}", count(open, "static node"));
        } else if verdict == Verdict::Safe && self.is_closed_world() {
            text += match all.iter().any(|obligation| obligation.owner == Owner::MainBlock)
                || self.closed_conditions().next().is_some()
            {
                true => ", if the main block is the whole program",
                false => ", if other code keeps the inferred preconditions",
            };
        }
        text += match self.ending {
            Ending::OutOfTime => "; out of time",
            Ending::Interrupted => "; interrupted",
            Ending::Finished => "",
        };
        format!("{}: {text} ({})\n", verdict.word(), duration(self.elapsed))
    }

    /// The result for a person to read.
    pub fn text(&self, verbosity: Verbosity) -> String {
        let (mut text, all) = (self.headline(), &self.obligations);
        if verbosity == Verbosity::Quiet {
            return text;
        }
        for Obligation { name, outcome, given_calls, .. } in all.iter().filter(|_| all.len() > 1) {
            let (word, remark) = match outcome {
                Outcome::Holds => ("holds", ""),
                Outcome::HoldsBySolver => ("holds", ", says the other solver"),
                Outcome::HoldsByInference if *given_calls => {
                    ("holds", ", for the model's own calls")
                }
                Outcome::HoldsByInference => ("holds", ", by inference"),
                Outcome::Fails(_) => ("FAILS", ""),
                Outcome::Unknown(_) => ("unknown", ""),
            };
            text += &format!("  {word:<8} {name}{remark}\n");
        }
        text.extend(
            all.iter()
                .filter_map(|obligation| obligation.details(verbosity))
                .map(|details| format!("\n{details}")),
        );
        text += &self.inferred_text();
        for (condition, cause) in self.open_conditions() {
            text += &format!("\nstatic node at {}: {}\n  {cause}\n", condition.location, condition);
        }
        for (condition, cause) in self.closed_conditions() {
            text += &format!(
                "\nshown for the main block, at {}: {}\n  other code could break it: {cause}\n",
                condition.location, condition
            );
        }
        text.extend(self.freedom.iter().map(deadlocks));
        text.extend(
            self.counterexample_files.iter().map(|path| format!("wrote {}\n", path.display())),
        );
        text
    }

    /// `location`, with its column unless it begins its line.
    fn paste_point(&self, location: &Location) -> String {
        let texts = self.files.iter().filter(|(name, _)| *name == location.file);
        let mut lines = texts.filter_map(|(_, text)| text.lines().nth(location.line - 1));
        match lines.any(|line| line.chars().take(location.column - 1).all(char::is_whitespace)) {
            true => location.to_string(),
            false => format!("{location}:{}", location.column),
        }
    }

    /// The part of the text that has the inferred annotations.
    pub fn inferred_text(&self) -> String {
        let each = self.inferred.iter().map(|inferred| match &inferred.annotation {
            Some(annotation) => format!(
                "\ninferred for {}, to paste before {}\n  {annotation}\n",
                inferred.owner, self.paste_point(&inferred.location)
            ),
            None => format!(
                "\nthe invariant for {} at {} speaks of something that ABS cannot name, such as the rest of the list in a `foreach`\n",
                inferred.owner, inferred.location
            ),
        });
        let heading = "\ntrue of the model's own calls, but not shown to verify as contracts:\n";
        let observed =
            self.observed.iter().sorted_by_key(|observed| &observed.location).map(|observed| {
                let Inferred { location, owner, annotation } = observed;
                format!("  {location}  {owner}  {}\n", annotation.as_deref().unwrap_or_default())
            });
        each.chain((!self.observed.is_empty()).then(|| heading.into())).chain(observed).collect()
    }

    /// A line of CSV for each obligation, under a heading.
    pub fn csv(&self) -> String {
        let line = |obligation: &Obligation| {
            format!("{},{}\n", obligation.name, obligation.verdict().word())
        };
        std::iter::once("obligation,verdict\n".into())
            .chain(self.obligations.iter().map(line))
            .collect()
    }

    /// The object that `verify-abs --json` prints.
    pub fn json(&self) -> String {
        let obligation = |obligation @ Obligation { outcome, .. }: &Obligation| {
            let (failure, reason) = match outcome {
                Outcome::Fails(failure) => {
                    let mut failure = json!(failure);
                    failure.as_object_mut().map(|keys| keys.shift_remove("program"));
                    (failure, None)
                }
                Outcome::Unknown(cause) => (Value::Null, Some(cause)),
                _ => (Value::Null, None),
            };
            json!({
                "name": obligation.name,
                "location": obligation.location,
                "verdict": obligation.verdict(),
                "by_inference": matches!(outcome, Outcome::HoldsByInference),
                "given_calls": obligation.given_calls,
                "reason": reason,
                "failure": failure,
            })
        };
        let object = json!({
            "verdict": self.verdict(),
            "conditional": self.open_conditions().next().is_some(),
            "obligations": self.obligations.iter().map(obligation).collect_vec(),
            "inferred": self.inferred,
            "observed": self.observed,
            "static_nodes": self.conditions,
            "freedom": self.freedom,
            "counterexamples": self.counterexample_files.iter().map(file_name::text).collect_vec(),
            "milliseconds": milliseconds(self.elapsed),
            "ending": ending(self.ending),
            "warnings": self.warnings,
        });
        format!("{object:#}\n")
    }
}

fn run(failure: &Failure, verbosity: Verbosity) -> String {
    let mut rows: Vec<(String, String)> = Vec::new();
    rows.extend(
        failure
            .annotation
            .iter()
            .map(|annotation| (annotation.location.to_string(), annotation.text.clone())),
    );
    rows.extend(failure.false_conjuncts.iter().map(|conjunct| ("false".into(), conjunct.clone())));
    rows.extend(failure.replayed.then(|| ("replayed".into(), "from the main block".into())));
    // The fields at the start and those at a resumption each have their own history.
    let lives = failure.history.chunk_by(|_, next| !next.starts_with("new "));
    rows.extend(
        lives.enumerate().map(|(at, calls)| {
            (if at == 0 { "after" } else { "and after" }.into(), calls.join(", "))
        }),
    );
    rows.push((
        failure.from.as_ref().map_or("at the start".into(), |place| format!("at {place}")),
        values(&failure.before),
    ));
    let omitted = if verbosity == Verbosity::Full {
        0
    } else {
        failure.trace.len().saturating_sub(LAST_STEPS)
    };
    rows.extend((omitted > 0).then(|| ("...".into(), format!("-v 2 shows {} more", omitted))));
    rows.extend(
        failure.trace[omitted..].iter().map(|taken| (taken.code.location.to_string(), step(taken))),
    );
    rows.extend(
        (failure.after != failure.before).then(|| ("at the end".into(), values(&failure.after))),
    );
    rows.retain(|(_, text)| !text.is_empty());
    let width = rows.iter().map(|(label, _)| label.chars().count()).max().unwrap_or(0);
    rows.iter().map(|(label, text)| format!("  {label:<width$}  {text}\n")).collect()
}
