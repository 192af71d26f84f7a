//! Writes clauses in Prolog syntax.

use itertools::Itertools;

use super::formula::Writer;
use super::names::{VariableNames, predicate_names};
use crate::{Atom, Clause, IdVec, PredicateId, Program, Terms};

/// A clause that is longer than this gets a line for each goal.
const LINE_WIDTH: usize = 100;

/// `program` as text. It reads back to the same meaning, provided that the program's numbers are
/// all integers or all reals. A goal without arguments is called `false`.
pub fn write(terms: &Terms, program: &Program) -> String {
    let names = predicate_names(program);
    program.clauses.iter().map(|clause| write_clause(terms, clause, &names)).collect()
}

fn write_clause(terms: &Terms, clause: &Clause, predicates: &IdVec<PredicateId, String>) -> String {
    let variables = clause.variables(terms);
    let mut unused = VariableNames::default();
    let names = unused.grant(variables.iter().map(|&variable| terms.name(variable)).collect());
    let roots = clause.args().chain([clause.constraint]).collect_vec();
    let mut writer = Writer::new(terms, &roots, variables.into_iter().zip(names).collect(), unused);
    let constraints = writer.goals(clause.constraint);
    let mut write_atom = |atom: &Atom| match &predicates[atom.predicate] {
        name if atom.args.is_empty() => name.clone(),
        name => {
            format!("{name}({})", atom.args.iter().map(|&arg| writer.expression(arg)).join(", "))
        }
    };
    let head = write_atom(&clause.head);
    // In a body, `false` would be the goal that always fails.
    let calls = clause.body.iter().map(write_atom);
    let calls = calls.map(|call| if call == "false" { "unsafe".into() } else { call }).collect();
    let goals = [writer.definitions, constraints, calls].concat();
    match format!("{head} :- {}.\n", goals.join(", ")) {
        _ if goals.is_empty() => format!("{head}.\n"),
        line if line.len() <= LINE_WIDTH => line,
        _ => format!("{head} :-\n    {}.\n", goals.join(",\n    ")),
    }
}
