//! From a model to its report, or to its clauses.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use itertools::Itertools;
use pihorn_abs::{Semantics, Unit};

use super::{Model, Obligation, Owner, Report, Target, solver, targets};
use crate::drivers::abs::{self as driver, Options, Solver};
use crate::schedule::{Scheduler, Turns};
use crate::{Error, Exported, Format, Limits, Unfinished};

/// What to verify, and how. The defaults prove all contracts, and infer the invariants and preconditions they need.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct VerifyOptions {
    /// Whose obligations are meant.
    pub target: Target,
    /// Check the local session types, and not the contracts.
    pub protocols: bool,
    /// Use only the invariants that are written.
    pub no_inference: bool,
    /// Know callers by their written contracts alone, as every target but [`Target::All`] does.
    pub modular: bool,
    /// Also look for the methods that may deadlock.
    pub freedom: bool,
    /// A Horn solver, such as `z3`, to run on the clauses. Its `sat` is trusted.
    pub solver: Option<PathBuf>,
}

impl VerifyOptions {
    fn is_whole_program(&self) -> bool {
        let is_modular =
            self.modular || self.protocols || self.no_inference || self.solver.is_some();
        self.target == Target::All && !is_modular
    }

    fn for_driver(&self) -> Options<'static> {
        Options { protocols: self.protocols, infers: !self.no_inference, solver: None }
    }
}

impl Model {
    /// Decides the obligations. When `limits` end the work early, those that are left are unknown.
    ///
    /// # Errors
    ///
    /// If the model does not have the target.
    pub fn verify(&self, options: &VerifyOptions, limits: &Limits) -> Result<Report, Error> {
        self.verify_with(options, &mut Turns::new(limits))
    }

    /// [`Model::verify`] under any scheduler.
    pub fn verify_with(
        &self,
        options: &VerifyOptions,
        scheduler: &mut impl Scheduler,
    ) -> Result<Report, Error> {
        let (began, model) = (Instant::now(), &self.subject.model);
        let (units, budget) = (targets::units(model, &options.target)?, scheduler.budget());
        let ask = options.solver.as_ref().map(|path| {
            |clauses: &str, limit: Duration| solver::ask(path, clauses, &budget.at_most(limit))
        });
        let method =
            Options { solver: ask.as_ref().map(|ask| ask as Solver), ..options.for_driver() };
        let freedom =
            options.freedom.then(|| driver::freedom(&self.subject, scheduler)).transpose();
        let result =
            match options.is_whole_program() && self.subject.semantics() == Semantics::Manual {
                true => driver::verify_program(&self.subject, &units, method, scheduler),
                false => driver::verify(&self.subject, &units, method, scheduler),
            };
        let unfinished = (freedom.as_ref().err())
            .map(|cause| format!("the search for deadlocks did not finish: {cause}"));
        let obligation = |(unit, outcome): (Unit, _)| {
            let (name, location) = (model.unit_name(unit), model.locate(model.unit_place(unit)));
            let owner = match (unit, unit.class(model)) {
                (_, Some(class)) => Owner::Class(targets::class_name(model, class)),
                (Unit::Main(_), None) => Owner::MainBlock,
                (_, None) => Owner::Function,
            };
            Obligation {
                name,
                owner,
                location,
                outcome,
                given_calls: result.given_calls.contains(&unit),
            }
        };
        Ok(Report {
            obligations: result.outcomes.into_iter().map(obligation).collect(),
            inferred: result.inferred,
            observed: result.observed,
            conditions: result.conditions,
            checks: result.checks,
            ending: result.ending,
            warnings: self
                .warning_lines()
                .chain(result.warnings)
                .chain(unfinished)
                .unique()
                .collect(),
            freedom: freedom.unwrap_or(None),
            counterexample_files: Vec::new(),
            elapsed: began.elapsed(),
            files: model.files.iter().map(|file| (file.name.clone(), file.text.clone())).collect(),
            solver: options.solver.clone(),
            no_result: None,
        })
    }

    /// The clauses of the obligations, or why there are none.
    pub fn export(
        &self,
        options: &VerifyOptions,
        format: Format,
        limits: &Limits,
    ) -> Result<Result<Exported, Unfinished>, Error> {
        let units = targets::units(&self.subject.model, &options.target)?;
        let written =
            driver::export(&self.subject, &units, options.for_driver(), format, limits.budget());
        let exported = |(text, is_exact)| Exported { text, is_exact, warnings: Vec::new() };
        Ok(written.map(exported).map_err(Unfinished))
    }
}
