//! Random clause sets, nondeterministic and recursive, against their least models.

use itertools::Itertools;
use pihorn_clauses::{Atom, Clause, PredicateId, Program, Sort, Term, Terms, prolog};
use pihorn_testing::{Random, Shape, least_model, seeds};

use crate::regions::{Inputs, Observed};
use crate::{infer, options};

/// The bound on the variables in brute force, and the one on facts that follows from it.
const RADIUS: i64 = 2;
const FACT_RADIUS: i64 = RADIUS + 2;

struct Case {
    program: Program,
    init: PredicateId,
    safe: PredicateId,
}

impl Case {
    fn draw(random: &mut Random, shape: Shape) -> Case {
        let mut program = Program::default();
        let mut declare = |name, random: &mut Random| {
            program.declare(name, vec![Sort::Int; random.rng.usize(1..=2)])
        };
        let [init, p, q] = ["init", "p", "q"].map(|name| declare(name, random));
        let (failure, safe) = (program.goal, program.declare("safe", Vec::new()));
        for (head, callees, counts) in [
            (init, &[][..], 1..=3),
            (p, &[init], 1..=1),
            (p, &[p, p, q, init], 1..=2),
            (q, &[p, p, q], 1..=2),
            (failure, &[p, q], 1..=2),
            (safe, &[p, q], 0..=2),
        ] {
            for _ in 0..random.rng.usize(counts) {
                // A target that needs no input would make the question trivial.
                loop {
                    random.add_clause(&mut program, head, callees, shape);
                    if callees.is_empty() || !program.clauses.last().unwrap().body.is_empty() {
                        break;
                    }
                    let kept = program.clauses.len() - 1;
                    program = program.with_clauses(program.clauses.iter().take(kept).cloned());
                }
            }
        }
        Case { program, init, safe }
    }

    /// Whether `false` and `safe` have derivations when `init` holds of just `inputs`.
    fn reaches(&self, terms: &Terms, inputs: &Inputs) -> [bool; 2] {
        let fact = |input: &Vec<i64>| {
            let args = input.iter().map(|&value| terms.int(value)).collect();
            let head = Atom { predicate: self.init, args };
            Clause { head, constraint: Term::TRUE, body: Vec::new() }
        };
        let rules = self.program.clauses.iter().filter(|c| c.head.predicate != self.init).cloned();
        let program = self.program.with_clauses(rules.chain(inputs.iter().map(fact)));
        let facts = least_model(terms, &program, RADIUS);
        [program.goal, self.safe].map(|target| !facts[target].is_empty())
    }

    fn observe(&self, terms: &Terms, is_bounded: bool) -> Observed {
        let arity = self.program.predicates[self.init].sorts.len();
        let initial = &least_model(terms, &self.program, RADIUS)[self.init];
        let mut observed = Observed::default();
        for input in (0..arity).map(|_| -FACT_RADIUS..=FACT_RADIUS).multi_cartesian_product() {
            if initial.contains(&input.iter().map(|&value| value.into()).collect_vec()) {
                let [fails, exits] = self.reaches(terms, &Inputs::from([input.clone()]));
                observed.failed.extend(fails.then(|| input.clone()));
                observed.exited.extend(exits.then(|| input.clone()));
                observed.exhausted.extend(is_bounded.then(|| input.clone()));
                observed.initial.insert(input.clone());
            }
            observed.tried.insert(input);
        }
        observed
    }
}

#[test]
fn every_claim_agrees_with_brute_force() {
    let mut mixed = 0;
    for seed in seeds(100) {
        let terms = Terms::new();
        let mut random = Random::new(&terms, seed);
        let radius = random.pick(&[Some(RADIUS), Some(RADIUS), None]);
        let shape = Shape { goal_arity: 0, max_body: random.pick(&[1, 2]), radius };
        let case = Case::draw(&mut random, shape);
        let text = prolog::write(&terms, &case.program);
        if !text.lines().any(|line| line.starts_with("init(")) {
            continue;
        }
        let found = infer(&text, &options(seed));
        let observed = case.observe(&terms, radius.is_some());
        observed.assert_agrees(&found, &format!("seed {seed}:\n{text}"));
        assert!(
            found.exact || radius.is_none() || shape.max_body > 1 || seed % 2 == 1,
            "not exact, seed {seed}:\n{text}"
        );
        mixed += usize::from(!observed.failed.is_empty() && observed.failed != observed.initial);

        // A derivation may use several inputs, and a precondition must withstand that.
        for (target, region) in [&found.never_fails, &found.never_exits].into_iter().enumerate() {
            let inputs = &observed.within(&found, region) & &observed.initial;
            let reached = !inputs.is_empty() && case.reaches(&terms, &inputs)[target];
            assert!(!reached, "`{region}` as a whole, seed {seed}:\n{text}");
        }
    }
    assert!(mixed >= 15, "only {mixed} programs have both failing and other inputs");
}
