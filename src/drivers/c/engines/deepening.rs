//! Bounded search: unwinds a program further and further, until it fails or no run is cut short.
//!
//! It is incremental. Each bound has the variables of the last, so the runs' common beginning has
//! the same formulas. Those keep their gates, and the failures among them that were refuted are not
//! asked about again.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::time::Duration;

use pihorn_clauses::events::Node;
use pihorn_clauses::{Budget, Share, Stop, Term, TermSet, Terms, Valuation};
use pihorn_engines::portfolio::{Engine, Link};
use pihorn_imperative::bounded::{Bound, Unwound, Variables, unwind};
use pihorn_imperative::ir::{Fault, Program, PropertyId, Treatment};
use pihorn_imperative::replay::replay;
use pihorn_smt::{Circuit, Smt};
use tracing::debug;

use super::{Coverage, Entrant, Finding, Message, caveats};
use crate::drivers::c::{CProgram, Proof, Reason};
use crate::drivers::job;
use crate::schedule::Scheduler;

/// The bound rises more slowly once a step makes the program this many times longer, as recursion
/// does.
const STEEP_GROWTH: u64 = 6;
/// How many models that do not replay are put aside at one bound.
const MOST_SPURIOUS_MODELS: usize = 8;
/// The gates that a bound may have for each second of the time limit, unless the user has chosen it.
/// More could hardly be searched in time, and would take 60 MB for each second.
const GATES_PER_SECOND: u64 = 150_000;
/// The same for the terms of its unwinding, for each gate.
const TERMS_PER_GATE: usize = 2;
/// A shorter limit counts as this many seconds.
const FEWEST_SECONDS: u64 = 10;
pub const NO_REPLAY: &str = "a run may fail, and none that was found does so when it is replayed";

struct Deepening<'d> {
    smt: &'d Smt<'d>,
    program: Cow<'d, Program>,
    coverage: Coverage,
    /// The user's bound, if there is one.
    limit: Option<&'d Bound>,
    /// The next bound to try, and how far it is from the last.
    next: u32,
    step: u32,
    /// The instructions within the last bound.
    length: u64,
    /// See [`Bound::assumes_provenance`].
    assumes_provenance: bool,
    variables: Variables,
    circuit: Circuit<'d>,
    /// The ways to fail that have no model. With threads, that would depend on the events too.
    refuted: TermSet,
}

pub fn entrant<'p>(
    name: &'static str,
    share: u32,
    program: &'p Program,
    coverage: Coverage,
    limit: Option<&'p Bound>,
) -> Entrant<'p> {
    Entrant::new(name, share, move |smt| {
        let (program, circuit, (variables, refuted)) =
            (Cow::Borrowed(program), Circuit::new(smt.terms()), Default::default());
        Box::new(Deepening {
            smt,
            program,
            coverage,
            limit,
            next: 2,
            step: 1,
            length: u64::MAX,
            assumes_provenance: true,
            variables,
            circuit,
            refuted,
        })
    })
}

fn most_gates(budget: &Budget) -> usize {
    let seconds = budget.share(Share::one_in(1)).as_secs().max(FEWEST_SECONDS);
    usize::try_from(seconds.saturating_mul(GATES_PER_SECOND)).unwrap_or(usize::MAX)
}

impl Engine<Message> for Deepening<'_> {
    fn run(&mut self, link: &mut dyn Link<Message>) -> Result<(), Stop> {
        let last = self.limit.map_or(u32::MAX, |limit| limit.passes);
        loop {
            while let Some(message) = link.receive() {
                if let Message::Answer(Finding::Discharged(discharged)) = message {
                    discharged
                        .proved
                        .into_iter()
                        .for_each(|id| self.program.to_mut().treat(id, Treatment::Proved));
                }
            }
            let (passes, assumes_provenance) = (self.next.min(last), self.assumes_provenance);
            let budget = self.smt.budget();
            let most_terms = (self.limit.is_none() && budget.left().is_some()).then(|| {
                let more = most_gates(&budget).saturating_mul(TERMS_PER_GATE);
                self.smt.terms().count().saturating_add(more)
            });
            let is_over = self.search(
                &Bound {
                    passes,
                    assumes_provenance,
                    most_terms,
                    ..self.limit.cloned().unwrap_or_default()
                },
                link,
            )?;
            if is_over || (passes == last && assumes_provenance == self.assumes_provenance) {
                return Ok(());
            }
        }
    }
}

impl Deepening<'_> {
    /// Reports on the runs within `bound`, and says whether there is no need for another.
    fn search(&mut self, bound: &Bound, link: &mut dyn Link<Message>) -> Result<bool, Stop> {
        let (terms, program, budget) = (self.smt.terms(), &*self.program, self.smt.budget());
        let unwound = unwind(terms, program, bound, &self.variables, &budget)?;
        let (old, new): (Vec<Term>, Vec<Term>) = terms
            .disjuncts(unwound.failing_exactly)
            .into_iter()
            .partition(|way| self.refuted.contains(way));
        debug!(
            "bound {} has {} instructions, and {} new ways to fail of {}",
            bound.passes,
            unwound.length,
            new.len(),
            old.len() + new.len()
        );
        if old.is_empty() {
            self.circuit = match self.limit {
                None if budget.left().is_some() => Circuit::with_limit(terms, most_gates(&budget)),
                _ => Circuit::new(terms),
            };
        }
        let mut runs = Runs {
            unwound: &unwound,
            circuit: &mut self.circuit,
            uses_clocks: bound.uses_clocks,
            budget: &budget,
        };
        let mut report = |finding: Finding| link.send(Message::Answer(finding));
        let is_spurious = match runs.failure(terms, program, new.clone())? {
            Search::Fails(failure) => {
                report(failure);
                return Ok(true);
            }
            Search::Spurious => true,
            Search::Refuted => false,
        };
        self.refuted.extend(new.into_iter().filter(|_| !is_spurious && program.threads.is_none()));
        if bound.assumes_provenance
            && (is_spurious || runs.find(unwound.unmodelled_access)?.is_some())
        {
            self.assumes_provenance = false;
            return Ok(false);
        }
        let is_complete = runs.find(unwound.beyond)?.is_none();
        if self.coverage == Coverage::All {
            let unsupported = runs.unsupported(terms)?;
            let is_modelled = unsupported.is_none();
            // Single loops may have bounds of their own.
            let (least, greatest) = bound
                .loops
                .values()
                .fold((bound.passes, bound.passes), |(least, greatest), &passes| {
                    (least.min(passes), greatest.max(passes))
                });
            match runs.obstacle(terms, is_spurious.then(|| NO_REPLAY.into()).or(unsupported))? {
                None if is_complete => report(Finding::Safe(Proof::Bound(greatest))),
                None => report(Finding::SafeUpTo(least)),
                Some(obstacle) => {
                    report(Finding::Obstacle(obstacle));
                    if is_modelled && program.open_properties().nth(1).is_some() {
                        report(Finding::Unaffected(
                            runs.unaffected(terms, program, bound)?,
                            (!is_complete).then_some(least),
                        ));
                    }
                }
            }
        }
        self.step = if unwound.length / STEEP_GROWTH > self.length {
            self.step.div_ceil(2)
        } else {
            self.step.saturating_mul(2)
        };
        (self.next, self.length) = (bound.passes.saturating_add(self.step), unwound.length);
        Ok(is_complete)
    }
}

/// The runs within a bound.
pub struct Runs<'r, 't> {
    pub unwound: &'r Unwound,
    circuit: &'r mut Circuit<'t>,
    uses_clocks: bool,
    budget: &'r Budget,
}

/// How a search for a failure ends.
enum Search {
    Fails(Finding),
    /// The formulas have models, and none that was found replays.
    Spurious,
    Refuted,
}

impl Runs<'_, '_> {
    /// One of which `formula` holds, and the order of its events.
    pub fn find(&mut self, formula: Term) -> Result<Option<(Valuation, Vec<Node>)>, Stop> {
        let solve = if self.uses_clocks { Circuit::solve_with_clocks } else { Circuit::solve_with };
        solve(self.circuit, formula, &self.unwound.events, self.budget)
    }

    fn failure(
        &mut self,
        terms: &Terms,
        program: &Program,
        mut ways: Vec<Term>,
    ) -> Result<Search, Stop> {
        let (unwound, mut facts, mut result) = (self.unwound, Term::TRUE, Search::Refuted);
        for attempt in 1..=MOST_SPURIOUS_MODELS {
            let Some((mut model, order)) =
                self.find(terms.and([facts, terms.or(ways.iter().copied())]))?
            else {
                break;
            };
            if let Some(failure) =
                replay(terms, program, &unwound.choices(terms, &mut model, &order), self.budget)
            {
                return Ok(Search::Fails(Finding::Fails(failure.into())));
            }
            self.budget.check()?;
            let real = unwound.real_results(terms, &mut model);
            if attempt == MOST_SPURIOUS_MODELS || model.holds(terms, real) {
                ways.retain(|&way| !model.holds(terms, way));
                result = Search::Spurious;
            }
            facts = terms.and([facts, real]);
        }
        Ok(result)
    }

    /// Something that a run meets, and that is not modelled.
    fn unsupported(&mut self, terms: &Terms) -> Result<Option<Reason>, Stop> {
        let unsupported = &self.unwound.unsupported;
        let Some((mut model, _)) =
            self.find(terms.or(unsupported.iter().map(|(is_reached, _)| *is_reached)))?
        else {
            return Ok(None);
        };
        Ok(unsupported
            .iter()
            .find(|(is_reached, _)| model.holds(terms, *is_reached))
            .map(|(_, error)| error.clone().into()))
    }

    /// What keeps the runs from being called safe: `known`, or else a caveat.
    fn obstacle(&mut self, terms: &Terms, known: Option<Reason>) -> Result<Option<Reason>, Stop> {
        if known.is_some() || self.unwound.failing == self.unwound.failing_exactly {
            Ok(known)
        } else {
            caveats::blame(terms, self)
        }
    }

    /// The open checks that no run fails, whether it is approximate or not.
    fn unaffected(
        &mut self,
        terms: &Terms,
        program: &Program,
        bound: &Bound,
    ) -> Result<Vec<PropertyId>, Stop> {
        let (mut ways, mut affected) = (self.unwound.failures.clone(), BTreeSet::new());
        while let Some((mut model, _)) =
            self.find(terms.or(ways.iter().map(|&(_, fails)| fails)))?
        {
            for &(property, _) in ways.iter().filter(|&&(_, fails)| model.holds(terms, fails)) {
                // Where provenance is assumed, an access that seems invalid may be to any object.
                match property.filter(|&id| {
                    !bound.assumes_provenance || program.properties[id].fault != Fault::Dereference
                }) {
                    Some(id) => affected.insert(Some(id)),
                    None => return Ok(Vec::new()),
                };
            }
            ways.retain(|(property, _)| !affected.contains(property));
        }
        Ok(program.open_properties().filter(|&id| !affected.contains(&Some(id))).collect())
    }
}

/// The least bound that covers all runs, if one is found within `limit`.
pub fn least_bound(
    subject: &CProgram,
    limit: Duration,
    scheduler: &mut impl Scheduler,
) -> Option<u32> {
    scheduler.shorten(limit);
    let search = |smt: &Smt| {
        let (terms, budget, variables) = (smt.terms(), smt.budget(), Variables::default());
        let (mut too_low, mut enough) = (0_u32, None);
        while enough != Some(too_low + 1) {
            let passes =
                enough.map_or(too_low.saturating_mul(2).max(1), |enough| too_low.midpoint(enough));
            let unwound = unwind(
                terms,
                &subject.program,
                &Bound { passes, is_strict: true, ..Bound::default() },
                &variables,
                &budget,
            )?;
            match Circuit::new(terms).solve_with(unwound.beyond, &unwound.events, &budget)? {
                Some(_) => too_low = passes,
                None => enough = Some(passes),
            }
        }
        Ok(too_low + 1)
    };
    job::run(scheduler, &subject.terms, "unwinding", &search).ok()
}
