//! Every pass on random programs: the goal keeps its facts, and witnesses find their way back.

use std::collections::BTreeSet;

use pihorn_clauses::{
    Atom, Budget, Derivation, Model, Program, Sort, Step, StepId, Stop, Term, Terms, prolog,
};
use pihorn_domains::{DomainKind, Options, analyse};
use pihorn_smt::Smt;
use pihorn_testing::{Random, Shape, least_model, seeds};
use pihorn_transforms::{
    EliminateTrace, Inline, Normalise, PartialEvaluation, Pass, Prune, QueryAnswer, RemoveCopies,
    RemoveUnconstrained, RemoveUnused, Restrict, Simplify, Specialise, SplitByClause,
    SplitDisjunctions, Stage, Trace, Translator,
};

/// The bound on the variables of a bounded program, and one on all its facts.
const RADIUS: i64 = 1;
const FACT_RADIUS: i64 = RADIUS + 2;

/// One step for each fact that can be derived without a fact beyond [`FACT_RADIUS`].
struct Facts<'a> {
    smt: &'a Smt<'a>,
    program: &'a Program,
    all: Derivation,
}

impl<'a> Facts<'a> {
    fn of(smt: &'a Smt<'a>, program: &'a Program) -> Facts<'a> {
        let mut facts = Facts { smt, program, all: Derivation::default() };
        while facts.grow() {}
        facts
    }

    fn grow(&mut self) -> bool {
        let (terms, before) = (self.smt.terms(), self.all.steps.len());
        for (id, clause) in self.program.clauses.entries() {
            let mut solver = self.smt.solver_with(clause.constraint);
            solver.assert(Random::new(terms, 0).within(&clause.head.args, FACT_RADIUS));
            solver.assert(terms.not(self.has(&clause.head)));
            clause.body.iter().for_each(|atom| solver.assert(self.has(atom)));
            while solver.is_sat(&[]).unwrap() {
                let mut values = solver.valuation(&clause.variables(terms)).unwrap();
                let ground = clause.map(|term| values.constant(terms, term).unwrap());
                let step_of = |atom: &Atom| {
                    self.about(atom).find(|(_, step)| step.fact == atom.args).unwrap().0
                };
                let premises = ground.body.iter().map(step_of).collect();
                solver.assert(terms.not(terms.all_equal(&clause.head.args, &ground.head.args)));
                self.all.steps.push(Step { clause: id, fact: ground.head.args, premises });
            }
        }
        self.all.steps.len() > before
    }

    fn about(&self, atom: &Atom) -> impl Iterator<Item = (StepId, &Step)> {
        let is_about =
            |step: &Step| self.program.clauses[step.clause].head.predicate == atom.predicate;
        self.all.steps.entries().filter(move |(_, step)| is_about(step))
    }

    fn has(&self, atom: &Atom) -> Term {
        let terms = self.smt.terms();
        terms.or(self.about(atom).map(|(_, step)| terms.all_equal(&atom.args, &step.fact)))
    }

    fn model(&self) -> Model {
        let formulas = self.program.predicates.entries().map(|(predicate, declared)| {
            self.has(&Atom { predicate, args: self.smt.terms().parameters(&declared.sorts) })
        });
        Model { formulas: formulas.collect() }
    }

    fn goals(&self) -> Vec<(StepId, Vec<Term>)> {
        let goal = Atom { predicate: self.program.goal, args: Vec::new() };
        self.about(&goal).map(|(id, step)| (id, step.fact.clone())).collect()
    }

    /// Copies the steps that `conclusion` needs into `derivation`, sharing them as here.
    fn derive(&self, conclusion: StepId, derivation: &mut Derivation) -> StepId {
        let mut step = self.all.steps[conclusion].clone();
        let same = |other: &Step| (other.clause, &other.fact) == (step.clause, &step.fact);
        if let Some((id, _)) = derivation.steps.entries().find(|(_, other)| same(other)) {
            return id;
        }
        step.premises.iter_mut().for_each(|premise| *premise = self.derive(*premise, derivation));
        derivation.steps.push(step)
    }
}

fn is_model(smt: &Smt, program: &Program, model: &Model) -> bool {
    program.clauses.iter().all(|clause| !smt.is_sat(model.violation(smt.terms(), clause)).unwrap())
}

fn derives(smt: &Smt, program: &Program, derivation: &Derivation, fact: &[Term]) -> bool {
    let head = |step: &Step| program.clauses[step.clause].head.predicate;
    let follows = |(id, step): (StepId, &Step)| {
        let clause = &program.clauses[step.clause];
        let premises = step.premises.iter().map(|&premise| &derivation.steps[premise]);
        let args: Vec<Term> =
            [step].into_iter().chain(premises.clone()).flat_map(|s| s.fact.clone()).collect();
        step.premises.iter().all(|&premise| premise < id)
            && premises.map(head).eq(clause.body.iter().map(|atom| atom.predicate))
            && args.len() == clause.args().count()
            && smt.terms().variables(args.iter().copied()).is_empty()
            && smt.is_sat(clause.relation(smt.terms(), &args)).unwrap()
    };
    derivation.steps.entries().all(follows)
        && derivation
            .steps
            .last()
            .is_some_and(|last| head(last) == program.goal && last.fact == fact)
}

/// Runs `transform`, which returns the region of the goal that it keeps, on random programs.
fn assert_correct(transform: impl Fn(&Smt, &mut Stage, &mut Random) -> Result<Term, Stop>) {
    let mut with_facts = 0;
    for seed in seeds(60) {
        let terms = Terms::new();
        let smt = Smt::new(&terms);
        let mut random = Random::new(&terms, seed);
        let radius = random.pick(&[None, Some(RADIUS)]);
        let shape = Shape { goal_arity: random.pick(&[0, 1, 2]), max_body: 2, radius };
        let source = random.program(shape);
        let mut stage = Stage::new(source.clone());
        let region = transform(&smt, &mut stage, &mut random).unwrap();
        let result = stage.program();
        let [before, after] = [&source, result].map(|program| prolog::write(&terms, program));
        let case = format!("seed {seed}:\n{before}became\n{after}");

        let facts = Facts::of(&smt, result);
        let kept = |fact: &Vec<Term>| terms.instantiate(region, fact) == Term::TRUE;
        let found: BTreeSet<_> = facts.goals().into_iter().map(|(_, f)| f).filter(kept).collect();
        let expected = &least_model(&terms, &source, RADIUS)[source.goal];
        let expected =
            expected.iter().map(|f| f.iter().map(|v| v.to_term(&terms, Sort::Int)).collect());
        let expected: BTreeSet<Vec<Term>> = expected.filter(kept).collect();
        assert!(expected.is_subset(&found), "a fact is lost, {case}");
        assert!(radius.is_none() || expected == found, "a fact is invented, {case}");
        with_facts += usize::from(!found.is_empty());

        for (conclusion, fact) in facts.goals().into_iter().rev().take(4) {
            let mut derivation = Derivation::default();
            facts.derive(conclusion, &mut derivation);
            let back = stage.derivation(&smt, derivation).unwrap_or_else(|e| panic!("{e}, {case}"));
            assert!(derives(&smt, &source, &back, &fact), "{back:?}, {case}");
        }

        let convex = analyse(&terms, result, &Options::default(), &Budget::unlimited()).unwrap();
        assert!(is_model(&smt, result, &convex), "the analysis is wrong, {case}");
        let least = Some(facts.model()).filter(|model| is_model(&smt, result, model));
        for model in least.into_iter().chain([convex]) {
            let goal = model.formulas[result.goal];
            let back = stage.model(&smt, model).unwrap_or_else(|e| panic!("{e}, {case}"));
            assert!(is_model(&smt, &source, &back), "the model is broken, {case}");
            let claim = terms.and([region, back.formulas[source.goal]]);
            assert!(smt.implies(claim, goal).unwrap(), "the model is weakened, {case}");
        }
    }
    assert!(with_facts >= 10, "only {with_facts} programs reach their goal");
}

fn assert_pass_correct(pass: &dyn Pass) {
    assert_correct(|smt, stage, _| stage.apply(smt, pass).map(|()| Term::TRUE));
}

#[test]
fn normalising_and_pruning() {
    assert_pass_correct(&Normalise);
    assert_pass_correct(&Prune);
}

#[test]
fn removing_arguments() {
    assert_pass_correct(&RemoveCopies);
    assert_pass_correct(&RemoveUnused);
    assert_pass_correct(&RemoveUnconstrained);
}

#[test]
fn inlining() {
    for (growth, disjunctive) in [(0, false), (20, false), (4, true)] {
        assert_pass_correct(&Inline { growth, disjunctive, keep: Vec::new() });
    }
}

#[test]
fn simplifying() {
    assert_pass_correct(&Simplify::default());
    assert_pass_correct(&Simplify { growth: 8, disjunctive: true, for_routes: false });
}

#[test]
fn query_answer() {
    assert_pass_correct(&QueryAnswer);
}

#[test]
fn partial_evaluation() {
    assert_pass_correct(&PartialEvaluation { max_clauses: 40 });
    assert_pass_correct(&PartialEvaluation { max_clauses: 3 });
}

#[test]
fn specialising() {
    for domain in [DomainKind::Polyhedra, DomainKind::Product] {
        assert_pass_correct(&Specialise { analysis: Options { domain, ..Options::default() } });
    }
}

#[test]
fn splitting() {
    assert_pass_correct(&SplitDisjunctions { max_cases: 4 });
    assert_pass_correct(&SplitByClause { max_clauses: 200 });
}

fn random_region(smt: &Smt, stage: &Stage, random: &mut Random) -> Term {
    let program = stage.program();
    match &smt.terms().parameters(&program.predicates[program.goal].sorts)[..] {
        [] => Term::TRUE,
        parameters => random.literal(parameters, 0),
    }
}

#[test]
fn restricting() {
    assert_correct(|smt, stage, random| {
        let cases = [(); 2].map(|()| random_region(smt, stage, random));
        stage.apply(smt, &Restrict { cases: &cases })?;
        Ok(smt.terms().or(cases))
    });
}

#[test]
fn eliminating_traces() {
    for generalise in [false, true] {
        let eliminated = std::cell::Cell::new(0);
        assert_correct(|smt, stage, random| {
            let within = random_region(smt, stage, random);
            for _ in 0..2 {
                let program = stage.program().clone();
                let is_infeasible = |trace: &Trace| {
                    let formula = trace.formula(smt.terms(), &program).whole(smt.terms());
                    !smt.is_sat(smt.terms().and([formula, within])).unwrap()
                };
                if let Some(trace) = &Trace::smallest(&program, 20).into_iter().find(is_infeasible)
                {
                    let pass = EliminateTrace { trace, within, generalise, max_clauses: 500 };
                    stage.apply(smt, &pass)?;
                    eliminated.set(eliminated.get() + 1);
                }
            }
            Ok(within)
        });
        assert!(eliminated.get() >= 10);
    }
}

#[test]
fn chains_of_passes() {
    let (simplify, specialise) =
        (Simplify { growth: 4, disjunctive: true, for_routes: false }, Specialise::default());
    let (evaluate, split) =
        (PartialEvaluation { max_clauses: 20 }, SplitDisjunctions { max_cases: 3 });
    let passes: [&dyn Pass; 6] = [&simplify, &specialise, &evaluate, &split, &RemoveCopies, &Prune];
    assert_correct(|smt, stage, random| {
        (0..4).try_for_each(|_| stage.apply(smt, random.pick(&passes))).map(|()| Term::TRUE)
    });
}

#[test]
fn simplifying_leaves_only_the_loop_and_the_arguments_that_matter() {
    let terms = Terms::new();
    let text =
        "a(0, 0, 7, _). b(X, Y, K, D) :- a(X, Y, K, D). c(X + 1, Y + 1, K, D + X) :- b(X, Y, K, D).
                a(X, Y, K, D) :- c(X, Y, K, D). dead(X) :- dead(X). false :- dead(_).
                false :- b(X, Y, K, _), X + Y < K - 7.";
    let mut stage = Stage::new(prolog::read(&terms, text, Sort::Int).unwrap().program);
    stage.apply(&Smt::new(&terms), &Simplify::default()).unwrap();
    let arities: Vec<_> = stage.program().predicates.iter().map(|p| p.sorts.len()).collect();
    assert!(matches!(arities[..], [0, 1 | 2]), "{}", prolog::write(&terms, stage.program()));
    assert_eq!(stage.program().clauses.len(), 3);
}
