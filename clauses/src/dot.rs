//! The dependency graph of a program, in the language of Graphviz.

use itertools::Itertools;

use crate::{Id, PredicateId, Program, Terms, smtlib};

/// A graph with a box for each predicate and an arrow from body to head for each clause, labelled
/// with the clause's number from 1. A clause with no atom, or with several, is a small circle.
pub fn write(terms: &Terms, program: &Program) -> String {
    let node = |predicate: PredicateId| format!("p{}", predicate.index());
    let mut lines = vec!["node [shape=box]".to_owned()];
    for (id, predicate) in program.predicates.entries() {
        let sorts = predicate.sorts.iter().map(|&sort| smtlib::write_sort(terms, sort)).join(" ");
        let [name, sorts] = [&predicate.name, &sorts].map(|text| quoted(text));
        let border = if id == program.goal { ", peripheries=2" } else { "" };
        lines.push(format!("{} [label={name}, tooltip={sorts}{border}]", node(id)));
    }
    for (clause, number) in program.clauses.iter().zip(1..) {
        let head = node(clause.head.predicate);
        if let [only] = &clause.body[..] {
            lines.push(format!("{} -> {head} [label={number}]", node(only.predicate)));
            continue;
        }
        lines.push(format!("c{number} [label={number}, shape=circle, margin=0, width=0.3]"));
        let premises = clause.body.iter().map(|atom| node(atom.predicate));
        lines.extend(premises.map(|premise| format!("{premise} -> c{number} [arrowhead=none]")));
        lines.push(format!("c{number} -> {head}"));
    }
    format!("digraph clauses {{\n  {};\n}}\n", lines.join(";\n  "))
}

/// `text` as a string that Graphviz shows as it is.
fn quoted(text: &str) -> String {
    let escaped = text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
    format!("\"{}\"", escaped.replace(char::is_control, " "))
}
