//! Side conditions: what an obligation assumes although no caller is made to prove it.
//!
//! The proof of one may lean on other methods, and so brings in their side conditions too.

use itertools::Itertools;
use pihorn_abs::flow::{Answer, Flow, Resolution};
use pihorn_abs::model::{ClassId, MethodId, Model, Routine};
use pihorn_abs::{Goal, Location, Message, Unit};
use pihorn_clauses::Terms;
use serde::{Deserialize, Serialize};

use super::verify::Docket;
use super::{Options, Outcome, Subject};
use crate::drivers::job;
use crate::schedule::{Scheduler, Wire};

/// What a side condition is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum ConditionKind {
    /// One of some methods always completes before a method starts, and makes its `Requires` true.
    Succeeds,
    /// Only some methods run in between, and they keep it true.
    Overlaps,
    /// A future comes from one of some methods.
    Resolves,
    /// The local session types of a class fit a global one, and its contracts hold.
    Local,
}

/// How far a side condition is shown, from most to least.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(tag = "status", content = "reason", rename_all = "kebab-case")]
pub enum Standing {
    /// It holds whatever other code uses the model.
    Proved,
    /// It holds if the main block is the whole program, which is needed for this reason.
    ClosedWorld(String),
    /// It stays open, for this reason.
    Open(String),
}

/// A side condition.
#[derive(Clone, Debug, Serialize)]
pub struct Condition {
    /// What it is about.
    pub kind: ConditionKind,
    /// The unit or the class that assumes it.
    pub owner: String,
    /// That unit, unless it is a class.
    #[serde(skip)]
    pub unit: Option<Unit>,
    /// The methods that it lists.
    pub methods: Vec<String>,
    /// Where it is assumed.
    pub location: Location,
    /// Whether it holds.
    #[serde(flatten)]
    pub standing: Standing,
}

impl Standing {
    /// A listed postcondition is only owed to callers that prove the precondition beside it.
    fn of_resolution(model: &Model, found: &Resolution) -> Standing {
        let is_covered = |source: MethodId| {
            let mut listed = found
                .listed
                .iter()
                .filter(|&&own| own == source || model.methods[source].implements.contains(&own));
            listed.any(|&own| model.always_asks(source, own))
        };
        match (
            Standing::of(model, &found.answer),
            found.sources.iter().find(|&&own| !is_covered(own)),
        ) {
            (Standing::Proved | Standing::ClosedWorld(_), Some(&source)) => {
                Standing::Open(format!(
                    "`{}` can be called without the precondition of the method that is listed",
                    model.method_name(source)
                ))
            }
            (standing, _) => standing,
        }
    }

    fn of(model: &Model, answer: &Answer) -> Standing {
        let said = |own: &Message| format!("at {}, {}", model.locate(own.place), own.text);
        match answer {
            Answer::Always => Standing::Proved,
            Answer::InClosedWorld(reason) => Standing::ClosedWorld(said(reason)),
            Answer::Open(reason) => Standing::Open(said(reason)),
        }
    }
}

struct Inquiry<'i, S> {
    subject: &'i Subject,
    options: Options<'i>,
    scheduler: &'i mut S,
    /// The units whose side conditions count.
    units: Vec<Unit>,
    found: Vec<Condition>,
}

/// The side conditions of `units`.
pub fn of(
    subject: &Subject,
    units: &[Unit],
    options: Options,
    scheduler: &mut impl Scheduler,
) -> Vec<Condition> {
    let options = Options { solver: None, ..options };
    let mut inquiry =
        Inquiry { subject, options, scheduler, units: units.to_vec(), found: Vec::new() };
    if options.protocols {
        inquiry.protocols();
    }
    for at in 0.. {
        match inquiry.units.get(at).map(|&own| (own, own.class(&subject.model))) {
            Some((Unit::Method(method), Some(class))) if !options.protocols => {
                inquiry.context(method, class)
            }
            Some(_) => {}
            None => break,
        }
    }
    inquiry.resolutions();
    inquiry.found
}

/// Takes back each proof in `outcomes` that may rest on one of `conditions` that is open.
pub fn withdraw_proofs(model: &Model, conditions: &[Condition], outcomes: &mut [(Unit, Outcome)]) {
    for condition in conditions {
        let (Some(owner), Standing::Open(_)) = (condition.unit, &condition.standing) else {
            continue;
        };
        let class = owner.class(model);
        for (unit, outcome) in outcomes.iter_mut() {
            // An inferred invariant, and the proof of a side condition, use the whole class.
            let uses_class = match outcome {
                Outcome::Fails(_) | Outcome::Unknown(_) => continue,
                Outcome::HoldsByInference | Outcome::HoldsBySolver => true,
                Outcome::Holds => conditions.iter().any(|other| other.unit == Some(*unit)),
            };
            if *unit == owner || (uses_class && class.is_some() && unit.class(model) == class) {
                let Condition { kind, location, .. } = condition;
                *outcome = Outcome::Unknown(format!(
                    "it holds if the static node `{kind:?}` at {location} does, which stays open"
                ));
            }
        }
    }
}

impl<S: Scheduler> Inquiry<'_, S> {
    fn names(&self, methods: &[MethodId]) -> Vec<String> {
        methods.iter().map(|&own| self.subject.model.method_name(own)).collect()
    }

    /// The answer to `question`, within the limits.
    fn analyse<T: Wire>(&mut self, question: impl Fn(&Flow) -> T) -> Result<T, Standing> {
        let model = &self.subject.model;
        job::run(self.scheduler, &Terms::new(), "flow", &|_| Ok(question(&Flow::new(model))))
            .map_err(|cause| Standing::Open(cause.to_string()))
    }

    fn protocols(&mut self) {
        let model = &self.subject.model;
        let is_typed = |own: &MethodId| model.methods[*own].protocol.is_some();
        let typed = self.units.iter().filter(|own| matches!(own, Unit::Method(id) if is_typed(id)));
        for class in typed
            .filter_map(|own| own.class(model))
            .unique()
            .map(|own| &model.classes[own])
            .collect_vec()
        {
            self.found.push(Condition {
                kind: ConditionKind::Local,
                unit: None,
                owner: format!("{}.{}", class.name.module, class.name.own),
                methods: self.names(&class.methods.iter().copied().filter(is_typed).collect_vec()),
                location: model.locate(class.name.place),
                standing: Standing::Open(
                    "contracts are assumed, and the types are not compared with a global one"
                        .into(),
                ),
            });
        }
    }

    fn resolutions(&mut self) {
        let model = &self.subject.model;
        let gets = self
            .units
            .iter()
            .flat_map(|&unit| unit.resolved_gets(model).map(move |own| (unit, own)))
            .collect_vec();
        if gets.is_empty() {
            return;
        }
        let standings = self.analyse(|flow| {
            let all = flow.resolutions();
            let standing = |&(unit, (_, annotation)): &(Unit, _)| {
                let routine = match unit {
                    Unit::Init(id) => Some(Routine::Init(id)),
                    Unit::Method(id) => Some(Routine::Method(id)),
                    Unit::Main(at) => Some(Routine::Main(at)),
                    Unit::Function(_) => None,
                };
                let own = all
                    .iter()
                    .filter(|own| own.annotation == annotation && Some(own.routine) == routine);
                // The analysis leaves out what nothing leads to.
                own.map(|own| Standing::of_resolution(model, own)).max().unwrap_or(Standing::Proved)
            };
            gets.iter().map(standing).collect_vec()
        });
        let standings = standings.unwrap_or_else(|own| vec![own; gets.len()]);
        for ((unit, (listed, annotation)), standing) in gets.into_iter().zip(standings) {
            let (owner, methods, location) =
                (model.unit_name(unit), self.names(listed), model.locate(annotation));
            self.found.push(Condition {
                kind: ConditionKind::Resolves,
                unit: Some(unit),
                owner,
                methods,
                location,
                standing,
            });
        }
    }

    /// Whether each of `units` reaches `goal`. They can be said to `verb` the precondition.
    fn show(&mut self, units: &[Unit], goal: Goal, verb: &str) -> Standing {
        let outcomes = Docket::new(self.subject, units, self.scheduler).decide(goal, self.options);
        let failing = units
            .iter()
            .zip(outcomes)
            .filter(|own| matches!(own.1, Outcome::Fails(_) | Outcome::Unknown(_)));
        match failing.map(|own| self.subject.model.unit_name(*own.0)).join(", ") {
            names if names.is_empty() => Standing::Proved,
            names => Standing::Open(format!("{names} may not {verb} the precondition")),
        }
    }

    /// Callers from outside never prove a `Requires` that stands in the class.
    fn context(&mut self, id: MethodId, class: ClassId) {
        let model = &self.subject.model;
        let (method, all) = (&model.methods[id], &model.classes[class].methods);
        let Some(requires) = method.contract.requires.first() else { return };
        let lists = [&method.succeeds, &method.overlaps].map(|own| own.as_ref().unwrap_or(all));
        let [before, between] =
            lists.map(|own| own.iter().copied().map(Unit::Method).collect_vec());
        let order =
            self.analyse(|flow| flow.entry(id).map(|_| Standing::of(model, &flow.ordering(id))));
        let mut standings = [Standing::Proved, Standing::Proved];
        if let Some(order) = order.unwrap_or_else(Some)
            && self.show(&[Unit::Method(id)], Goal::Admission, "have") != Standing::Proved
        {
            let shown = [
                self.show(&before, Goal::Establishing(id), "establish"),
                self.show(&between, Goal::Preserving(id), "preserve"),
            ];
            standings = shown.map(|own| if own == Standing::Proved { order.clone() } else { own });
            let mut leaned_on = [before, between].concat();
            let whole = Unit::all_of(model, class);
            if standings.iter().any(|own| *own != Standing::Proved)
                && model.classes[class].recover.is_empty()
                && self.show(&whole[..1], Goal::Establishing(id), "establish") == Standing::Proved
                && self.show(&whole[1..], Goal::Preserving(id), "preserve") == Standing::Proved
            {
                // It is an invariant, so the order does not matter.
                (standings, leaned_on) = ([Standing::Proved, Standing::Proved], whole);
            }
            if standings.iter().any(|own| !matches!(own, Standing::Open(_))) {
                self.units = self.units.iter().copied().chain(leaned_on).unique().collect();
            }
        }
        for ((kind, listed), standing) in
            [ConditionKind::Succeeds, ConditionKind::Overlaps].into_iter().zip(lists).zip(standings)
        {
            let (owner, methods, location) =
                (model.method_name(id), self.names(listed), model.locate(requires.place));
            self.found.push(Condition {
                kind,
                unit: Some(Unit::Method(id)),
                owner,
                methods,
                location,
                standing,
            });
        }
    }
}
