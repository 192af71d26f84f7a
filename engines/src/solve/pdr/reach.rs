//! The way towards a counterexample: new obligations, reached sets, and their derivations.

use pihorn_clauses::{ClauseId, Derivation, Step, StepId, Stop, Term, Valuation};
use rustc_hash::FxHashMap;

use super::Pdr;
use super::obligation::{Obligation, ObligationId};
use super::summaries::{ALWAYS, Level, Reached, ReachedId};

const LOST: Stop = Stop::GaveUp("a reached set has a fact with no derivation");

impl Pdr<'_> {
    /// Follows a model of `clause`, whose solver holds one, for an obligation that it may meet.
    pub(super) fn descend(&mut self, id: ObligationId, clause: ClauseId) -> Result<(), Stop> {
        let terms = self.smt.terms();
        let Obligation { cube, level, guess, .. } = self.agenda.get(id).clone();
        let mut valuation = self.rules[clause].valuation()?;
        if let Some(better) = self.most_reached(clause, cube.literals(), level)? {
            valuation = better;
        }
        let premises = self.premises(clause, &mut valuation);
        let Some(next) = self.order(clause).find(|&position| premises[position].is_none()) else {
            return self.climb(id, clause, valuation);
        };
        let rule = &mut self.rules[clause];
        let mut parts = [cube.literals(), &[rule.formula]].concat();
        for (position, premise) in premises.iter().enumerate().filter(|(at, _)| *at != next) {
            parts.push(match premise {
                Some(set) => {
                    rule.calls[position].apply(terms, self.summaries.reached[*set].formula)
                }
                None => rule.frame(&self.summaries, position, level),
            });
        }
        let call = &self.rules[clause].calls[next];
        let cube = self.project(terms.and(parts), &call.args, &mut valuation)?;
        let (predicate, parent) = (call.predicate, Some((id, clause)));
        self.agenda.add(Obligation { predicate, cube, level: level - 1, parent, guess });
        Ok(())
    }

    /// The positions of a body, in the order in which they become obligations.
    fn order(&self, clause: ClauseId) -> impl Iterator<Item = usize> + use<> {
        let (count, backwards) = (self.rules[clause].calls.len(), self.style.is_backwards);
        (0..count).map(move |at| if backwards { count - 1 - at } else { at })
    }

    /// A model in which the longest possible prefix of the body is reached, if any atom can be.
    fn most_reached(
        &mut self,
        clause: ClauseId,
        cube: &[Term],
        level: Level,
    ) -> Result<Option<Valuation>, Stop> {
        let switches = self.order(clause).map(|at| self.rules[clause].calls[at].within_reached);
        let mut wanted: Vec<bool> = switches.map(|switch| switch != Term::FALSE).collect();
        while wanted.contains(&true) {
            // The switches change when the solver is made anew.
            self.rules[clause].catch_up(&self.summaries);
            let switches: Vec<Term> =
                self.order(clause).map(|at| self.rules[clause].calls[at].within_reached).collect();
            let on = switches.iter().zip(&wanted).filter(|(_, wanted)| **wanted).map(|(on, _)| on);
            let assumptions: Vec<Term> = on.chain(cube).copied().collect();
            let Some(refutation) = self.refute(clause, &assumptions, level)? else {
                return self.rules[clause].valuation().map(Some);
            };
            let Some(last) = switches.iter().rposition(|on| refutation.core.contains(on)) else {
                break;
            };
            wanted[last] = false;
        }
        Ok(None)
    }

    /// For each atom of the body, a reached set that its values are in.
    fn premises(&mut self, clause: ClauseId, valuation: &mut Valuation) -> Vec<Option<ReachedId>> {
        let (terms, summaries) = (self.smt.terms(), &self.summaries);
        let premise = |call: &mut super::rule::Call| {
            let mut sets = summaries.of[call.predicate].reached.iter().copied();
            sets.find(|&set| {
                valuation.holds(terms, call.apply(terms, summaries.reached[set].formula))
            })
        };
        self.rules[clause].calls.iter_mut().map(premise).collect()
    }

    /// Records that `clause` meets an obligation from reached premises, and does the same for its
    /// ancestors as far as that goes.
    fn climb(
        &mut self,
        mut id: ObligationId,
        mut clause: ClauseId,
        mut valuation: Valuation,
    ) -> Result<(), Stop> {
        let terms = self.smt.terms();
        loop {
            let premises: Vec<ReachedId> = self
                .premises(clause, &mut valuation)
                .into_iter()
                .collect::<Option<_>>()
                .ok_or(LOST)?;
            let (formula, head) = (self.step_formula(clause, &premises), self.rules[clause].head);
            let parameters = terms.parameters(&self.program.predicates[head].sorts);
            let facts = self.project(formula, &parameters, &mut valuation)?;
            let formula = terms.and(facts.literals().iter().copied());
            let set = self.summaries.reached.push(Reached { formula, clause, premises });
            self.summaries.of[head].reached.push(set);
            self.agenda.close(id);

            let Some(parent) = self.agenda.get(id).parent else { return Ok(()) };
            (id, clause) = parent;
            self.rules[clause].catch_up(&self.summaries);
            let all_reached = self.rules[clause].calls.iter().map(|call| call.within_reached);
            let cube = self.agenda.get(id).cube.with(all_reached);
            if cube.has(Term::FALSE) || self.refute(clause, cube.literals(), ALWAYS)?.is_some() {
                return Ok(());
            }
            valuation = self.rules[clause].valuation()?;
        }
    }

    /// That `clause` applies to facts from `premises`.
    fn step_formula(&mut self, clause: ClauseId, premises: &[ReachedId]) -> Term {
        let (terms, rule) = (self.smt.terms(), &mut self.rules[clause]);
        let calls = rule.calls.iter_mut().zip(premises);
        let within =
            calls.map(|(call, &set)| call.apply(terms, self.summaries.reached[set].formula));
        terms.and(within.chain([rule.formula]))
    }

    /// A derivation of the goal, from a reached set of it.
    pub(super) fn derivation(&mut self, goal: ReachedId) -> Result<Derivation, Stop> {
        let mut derivation = Derivation::default();
        self.derive((goal, Vec::new()), &mut derivation, &mut FxHashMap::default())?;
        Ok(derivation)
    }

    fn derive(
        &mut self,
        wanted: (ReachedId, Vec<Term>),
        derivation: &mut Derivation,
        done: &mut FxHashMap<(ReachedId, Vec<Term>), StepId>,
    ) -> Result<StepId, Stop> {
        if let Some(&step) = done.get(&wanted) {
            return Ok(step);
        }
        let (terms, (set, fact)) = (self.smt.terms(), &wanted);
        let (clause, sets) =
            (self.summaries.reached[*set].clause, self.summaries.reached[*set].premises.clone());
        let formula = terms.instantiate(self.step_formula(clause, &sets), fact);
        let mut valuation = self.smt.solve(formula)?.ok_or(LOST)?;
        let mut premises = Vec::new();
        for (position, set) in sets.into_iter().enumerate() {
            let args = self.rules[clause].calls[position].args.iter();
            let values = args.map(|&arg| valuation.constant(terms, arg)).collect::<Option<_>>();
            premises.push(self.derive((set, values.ok_or(LOST)?), derivation, done)?);
        }
        let step = derivation.steps.push(Step { clause, fact: fact.clone(), premises });
        done.insert(wanted, step);
        Ok(step)
    }
}
