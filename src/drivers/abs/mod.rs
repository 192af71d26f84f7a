//! The questions about ABS models.

mod conditions;
mod confirm;
mod export;
mod freedom;
mod lemmas;
mod pasting;
mod precondition;
mod program;
mod projection;
mod solving;
mod verify;
mod written;

use std::time::Duration;

use pihorn_abs::analysis::Alarms;
use pihorn_abs::model::Model;
use pihorn_abs::{Failure, Inferred, Lowered, ModelProperties, Plan, Semantics, Unit, Unsupported};
use pihorn_clauses::{Share, Term};
use pihorn_smt::Smt;
use serde::{Deserialize, Serialize};

use crate::Ending;
pub use conditions::{Condition, ConditionKind, ConditionStatus};
pub use export::export;
pub use freedom::{Freedom, Waiting, freedom};
pub use precondition::{Requirement, infer};
pub use program::verify_program;
pub use verify::verify;

/// The effort and the most cases for finding out when a postcondition can be met at all.
const ELIMINATING: Share = Share::one_in(100);
const MAX_CASES: usize = 16;

/// A model, and what all its obligations need to know about the whole.
pub struct Subject {
    /// The model.
    pub model: Model,
    model_properties: ModelProperties,
}

/// Another solver. It gets clauses in SMT-LIB and a time limit, and says whether they have a model.
pub type Solver<'s> = &'s dyn Fn(&str, Duration) -> Result<bool, String>;

/// How to verify.
#[derive(Clone, Copy)]
pub struct Options<'o> {
    /// Whether to check the local session types, and not the contracts.
    pub protocols: bool,
    /// Whether to strengthen the written invariants.
    pub infers: bool,
    /// The solver to ask, in place of the engines.
    pub solver: Option<Solver<'o>>,
}

/// What became of one obligation.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Outcome {
    /// It holds with the written annotations.
    Holds,
    /// It holds with the inferred ones too.
    HoldsByInference,
    /// Another solver says that it holds.
    HoldsBySolver,
    /// It is invalid.
    Fails(Box<Failure>),
    /// Neither was shown, for this reason.
    Unknown(String),
}

/// The result for some obligations.
#[derive(Clone, Debug)]
pub struct Verification {
    /// In the order in which they were asked for.
    pub outcomes: Vec<(Unit, Outcome)>,
    /// The units that are only shown to hold for the calls that the model makes.
    pub given_calls: Vec<Unit>,
    /// The annotations that make those hold that need any.
    pub inferred: Vec<Inferred>,
    /// Those that are true of the model's own calls, but are not shown to verify as contracts.
    pub observed: Vec<Inferred>,
    /// What the obligations assume and no other obligation proves.
    pub conditions: Vec<Condition>,
    /// How many checks there were.
    pub checks: usize,
    /// Why the work ended.
    pub ending: Ending,
    /// What went wrong on the way.
    pub warnings: Vec<String>,
}

/// For which values of its other variables `formula` has a solution in `variable`.
fn eliminate(smt: &Smt, formula: Term, variable: Term) -> Option<Term> {
    let mut others = smt.terms().variables([formula]);
    others.retain(|&other| other != variable);
    let cases = smt.attempt(smt.budget().share(ELIMINATING), || {
        let known = smt.terms().or(smt.eliminate(formula, &others, MAX_CASES)?);
        Ok(if smt.is_sat(smt.terms().not(known))? { known } else { Term::TRUE })
    });
    cases.ok().flatten()
}

impl Subject {
    /// Studies `model`.
    pub fn new(model: Model, semantics: Semantics) -> Subject {
        Subject { model_properties: ModelProperties::of(&model, semantics), model }
    }

    /// Whose reading of ABS counts.
    pub fn semantics(&self) -> Semantics {
        self.model_properties.semantics()
    }

    /// The same model, in which only the exceptions in `alarms` need to be excluded, and
    /// in which the `callers`, if they are given, make all the calls.
    fn given(&self, alarms: Option<Alarms>, callers: Option<Vec<Unit>>) -> Subject {
        let mut model_properties = self.model_properties.clone();
        (model_properties.alarms, model_properties.callers) = (alarms, callers);
        Subject { model: self.model.clone(), model_properties }
    }

    /// The same model, in which each handler must expect an exception from a callee.
    fn with_throwing_callees(&self) -> Subject {
        let mut subject = self.given(None, None);
        subject.model_properties.callees_may_throw = true;
        subject
    }

    /// Lowers `plan`, and does `work` with the result. An error says what is not supported.
    fn lowering<T>(
        &self,
        smt: &Smt,
        plan: &Plan,
        work: impl FnOnce(&mut Lowered) -> Result<T, Unsupported>,
    ) -> Result<T, String> {
        if let (Some(&place), Semantics::Manual) =
            (self.model.ignored.first(), self.model_properties.semantics())
        {
            // It may be an assumption or a duty, and of its callers too.
            return Err(format!("the annotation at {} cannot be used", self.model.locate(place)));
        }
        let eliminate = |formula, variable| eliminate(smt, formula, variable);
        let lowered =
            Lowered::new(&self.model, &self.model_properties, smt.terms(), &eliminate, plan);
        lowered
            .and_then(|mut lowered| work(&mut lowered))
            .map_err(|error| self.model.explain(&error))
    }
}
