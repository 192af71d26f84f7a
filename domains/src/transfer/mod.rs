//! The built-in transfer function, which needs no SMT solver.
//!
//! A clause is compiled when it is first needed: [`translate`] makes its terms linear, [`cases`]
//! splits its disjunctions, and each case becomes a [`Rule`].

mod cases;
mod rule;
mod translate;

use pihorn_clauses::{Budget, ClauseId, IdVec, PredicateId, Program, Sort, Stop, Terms};

pub(crate) use self::rule::Rule;
use self::translate::is_tracked;
use crate::domain::cover;
use crate::{Constraint, Domain, Form, Options, Space, Transfer, Values};

/// The most thresholds for one predicate. Each costs a test at every widening while it holds.
const MOST_THRESHOLDS: usize = 200;

/// The meaning of clauses as far as their linear arithmetic goes.
pub struct LinearTransfer<'a, D> {
    terms: &'a Terms,
    program: &'a Program,
    options: &'a Options,
    rules: IdVec<ClauseId, Option<Vec<Rule>>>,
    /// Rules keep only what this domain can say of their local variables.
    domain: std::marker::PhantomData<D>,
}

impl<'a, D: Domain> LinearTransfer<'a, D> {
    /// The transfer function of `program`.
    pub fn new(terms: &'a Terms, program: &'a Program, options: &'a Options) -> Self {
        let rules = program.clauses.map(|_| None);
        LinearTransfer { terms, program, options, rules, domain: std::marker::PhantomData }
    }

    fn rules(&mut self, id: ClauseId, budget: &Budget) -> Result<&[Rule], Stop> {
        Ok(match &mut self.rules[id] {
            Some(rules) => rules,
            missing => {
                let clause = &self.program.clauses[id];
                let parts = (&clause.head.args[..], clause.constraint, &clause.body[..]);
                missing.insert(Rule::compile::<D>(self.terms, parts, self.options, budget)?)
            }
        })
    }
}

impl<D: Domain> Transfer<D> for LinearTransfer<'_, D> {
    fn apply(
        &mut self,
        clause: ClauseId,
        values: &Values<D>,
        known: &D,
        budget: &Budget,
    ) -> Result<D, Stop> {
        let body = self.program.clauses[clause].body.iter().map(|atom| &values[atom.predicate]);
        let mut derived = D::bottom(known.space());
        for (at, rule) in self.rules(clause, budget)?.iter().enumerate() {
            if at > 0 {
                budget.check()?;
            }
            let case = rule.apply(body.clone(), known.space());
            derived = cover(&derived, case).unwrap_or(derived);
        }
        Ok(derived)
    }

    /// The conditions under which a clause derives or uses `predicate`. Those of a use also come
    /// negated, since a loop's exit and a failed assertion say where the values do *not* go.
    fn thresholds(
        &mut self,
        predicate: PredicateId,
        budget: &Budget,
    ) -> Result<Vec<Constraint>, Stop> {
        let program = self.program;
        let sorts = &program.predicates[predicate].sorts;
        let tracked: Vec<usize> = (0..sorts.len()).filter(|&at| is_tracked(sorts[at])).collect();
        let mut forms = Vec::new();
        for (id, clause) in program.clauses.entries() {
            if clause.head.predicate == predicate {
                let rules = self.rules(id, budget)?;
                forms.extend(rules.iter().flat_map(|rule| rule.head_conditions(sorts.len())));
            }
            for (at, _) in clause.body.iter().enumerate().filter(|(_, a)| a.predicate == predicate)
            {
                let rules = self.rules(id, budget)?;
                for form in rules.iter().flat_map(|rule| rule.body_conditions(at, &tracked)) {
                    forms.extend([-&form, (-&form).offset(-1), form]);
                }
            }
        }
        for flag in (0..sorts.len()).filter(|&at| sorts[at] == Sort::Bool).map(Form::variable) {
            forms.extend([(-&flag).offset(1), flag]);
        }
        let space = Space::of_sorts(sorts, self.options.limits);
        forms.iter_mut().for_each(|form| _ = space.tighten(form));
        forms.sort_unstable_by(|a, b| (a.summands().len(), a).cmp(&(b.summands().len(), b)));
        forms.dedup();
        Ok(forms.into_iter().take(MOST_THRESHOLDS).map(Constraint::non_negative).collect())
    }
}
