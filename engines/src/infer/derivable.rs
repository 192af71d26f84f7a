//! Sets of facts that all have derivations, with the argument for each.

use pihorn_clauses::{
    Argument, Clause, ClauseId, Derivation, Id, IdVec, Lemma, Model, PredicateId, Program, Rule,
    RuleId, StepId, Stop, Substitution, Term, Terms, Valuation,
};
use pihorn_smt::{Smt, project};

pihorn_clauses::define_id! {
    /// A cube of some [`Derivable`]. It is also the position of its lemma.
    pub CubeId
}

/// A conjunction over one predicate's parameters.
pub struct Cube {
    pub predicate: PredicateId,
    pub formula: Term,
}

pub struct Derivable<'p> {
    pub program: &'p Program,
    pub cubes: IdVec<CubeId, Cube>,
    /// The cubes of each predicate.
    pub of: IdVec<PredicateId, Vec<CubeId>>,
    /// Its first rules are the program's clauses, in order.
    pub argument: Argument,
}

/// The lemma that every fact in `pre` follows by `rule` from the lemmas at `uses`.
pub fn plain_lemma(rule: RuleId, arity: usize, pre: Term, uses: Vec<usize>, group: usize) -> Lemma {
    Lemma {
        rules: vec![rule],
        inputs: vec![true; arity],
        ranks: Vec::new(),
        pre,
        post: Term::TRUE,
        uses,
        group,
    }
}

pub fn rule_of(clause: ClauseId) -> RuleId {
    RuleId::new(clause.index())
}

impl<'p> Derivable<'p> {
    pub fn new(program: &'p Program) -> Derivable<'p> {
        let argument = Argument {
            rules: program.clauses.ids().map(Rule::Clause).collect(),
            parts: Vec::new(),
        };
        Derivable {
            program,
            cubes: IdVec::default(),
            of: program.predicates.map(|_| Vec::new()),
            argument,
        }
    }

    /// All that is known of `predicate`.
    pub fn formula(&self, terms: &Terms, predicate: PredicateId) -> Term {
        terms.or(self.of[predicate].iter().map(|&id| self.cubes[id].formula))
    }

    pub fn table(&self, terms: &Terms) -> Model {
        Model {
            formulas: self.program.predicates.ids().map(|id| self.formula(terms, id)).collect(),
        }
    }

    /// That `clause`, whose head is over parameters, applies to facts from `premises`.
    pub fn step(&self, terms: &Terms, clause: &Clause, premises: &[CubeId]) -> Term {
        let atoms = clause.body.iter().zip(premises);
        terms.and(
            atoms
                .map(|(atom, &id)| terms.instantiate(self.cubes[id].formula, &atom.args))
                .chain([clause.constraint]),
        )
    }

    /// Adds the cube around `valuation` that `formula` projects to, with the lemma that `rule`
    /// derives it from `premises`.
    pub fn add(
        &mut self,
        smt: &Smt,
        (predicate, rule): (PredicateId, RuleId),
        formula: Term,
        premises: &[CubeId],
        valuation: &mut Valuation,
    ) -> Result<CubeId, Stop> {
        let terms = smt.terms();
        let is_parameter = |variable: Term| terms.parameter_position(variable).is_some();
        let mut literals = project(terms, formula, &is_parameter, valuation)?;
        if literals.len() > terms.variables(literals.iter().copied()).len() + 1 {
            // Bounds that others imply would pile up from cube to cube.
            literals.sort_by_cached_key(|&literal| std::cmp::Reverse(terms.size(literal)));
            let mut outside = smt.solver_with(terms.not(terms.and(literals.iter().copied())));
            literals = outside.minimal_core(&literals)?.unwrap_or(literals);
        }
        let formula = terms.and(literals);
        let id = self.cubes.push(Cube { predicate, formula });
        let (arity, uses) =
            (self.program.predicates[predicate].sorts.len(), premises.iter().map(|id| id.index()));
        self.argument.parts.push(plain_lemma(rule, arity, formula, uses.collect(), id.index()));
        self.of[predicate].push(id);
        Ok(id)
    }

    /// Adds a cube around each fact of `derivation`.
    pub fn generalise(&mut self, smt: &Smt, derivation: &Derivation) -> Result<(), Stop> {
        let terms = smt.terms();
        let mut placed: IdVec<StepId, CubeId> = IdVec::default();
        for step in derivation.steps.iter() {
            let head = self.program.clauses[step.clause].head.predicate;
            let parameters = terms.parameters(&self.program.predicates[head].sorts);
            let premises: Vec<CubeId> =
                step.premises.iter().map(|&premise| placed[premise]).collect();
            let formula = self.step(
                terms,
                &self.program.clauses[step.clause].with_head(terms, &parameters),
                &premises,
            );
            let at_fact = terms.and([formula, terms.all_equal(&parameters, &step.fact)]);
            let mut valuation =
                smt.solve(at_fact)?.ok_or(Stop::GaveUp("a derivation does not fit its clauses"))?;
            placed.push(self.add(
                smt,
                (head, rule_of(step.clause)),
                formula,
                &premises,
                &mut valuation,
            )?);
        }
        Ok(())
    }

    /// The goal's facts, and the argument for them.
    pub fn conclusion(&self, terms: &Terms) -> (Term, Argument) {
        let goal = self.program.goal;
        (
            self.formula(terms, goal),
            self.argument.supporting(self.of[goal].iter().map(|id| id.index())),
        )
    }
}

/// The renaming of `variables` to the parameters at their positions.
pub fn to_parameters(terms: &Terms, variables: &[Term]) -> Substitution {
    variables.iter().enumerate().map(|(at, &v)| (v, terms.parameter(at, terms.sort(v)))).collect()
}
