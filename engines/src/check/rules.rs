//! The clauses that a proof's rules stand for.

use pihorn_clauses::{Atom, Clause, Id, IdVec, Program, Rule, RuleId, Term, Terms};
use pihorn_smt::{Smt, reduce};

use super::Rejection;

/// The most atoms in the body of a rule. Resolution can double them at each step.
const MAX_BODY: usize = 1 << 12;

pub type Derived = IdVec<RuleId, Clause>;

pub fn derive(
    smt: &Smt,
    program: &Program,
    rules: &IdVec<RuleId, Rule>,
) -> Result<Derived, Rejection> {
    let mut clauses = Derived::default();
    for (id, &rule) in rules.entries() {
        smt.check_budget()?;
        let is_in_order = rule.parts().all(|part| part < id);
        let clause = is_in_order.then(|| clause(smt.terms(), program, &clauses, rule)).flatten();
        clauses.push(clause.ok_or(Rejection::Rule(id.index()))?);
    }
    Ok(clauses)
}

/// The clause that `rule` stands for, if its parts fit.
fn clause(terms: &Terms, program: &Program, earlier: &Derived, rule: Rule) -> Option<Clause> {
    match rule {
        Rule::Clause(id) => Some(solved(terms, &program.clauses[id])),
        Rule::Resolved { outer, position, inner } => {
            let (outer, inner) = (&earlier[outer], &earlier[inner]);
            let fits = outer.body.get(position)?.predicate == inner.head.predicate
                && outer.body.len() + inner.body.len() <= MAX_BODY;
            fits.then(|| solved(terms, &outer.resolved(terms, position, inner)))
        }
        Rule::Either([a, b]) => {
            let (a, b, predicate) = (&earlier[a], &earlier[b], |atom: &Atom| atom.predicate);
            a.atoms().map(predicate).eq(b.atoms().map(predicate)).then(|| {
                // Places that hold the same term within each clause share a variable.
                let pairs: Vec<(Term, Term)> = a.args().zip(b.args()).collect();
                let fresh: Vec<Term> =
                    pairs.iter().map(|pair| terms.fresh(terms.sort(pair.0))).collect();
                let first = |pair: &(Term, Term)| pairs.iter().position(|other| other == pair);
                let args: Vec<Term> = pairs.iter().filter_map(first).map(|at| fresh[at]).collect();
                let case = |clause: &Clause| {
                    reduce(terms, clause.relation(terms, &args), &|v| args.contains(&v), &[])
                        .formula
                };
                let mut parts = args.iter().copied().chain([terms.or([case(a), case(b)])]);
                a.map(|old| parts.next().unwrap_or(old))
            })
        }
    }
}

/// `clause` without the variables that its equations define.
fn solved(terms: &Terms, clause: &Clause) -> Clause {
    let reduced = reduce(terms, clause.constraint, &|_| false, &clause.args().collect::<Vec<_>>());
    let mut parts = reduced.observed.into_iter().chain([reduced.formula]);
    clause.map(|old| parts.next().unwrap_or(old))
}
