//! Witnesses in the form for storing, which `docs/certificates.md` defines.
//!
//! Every release must read what any earlier one wrote. Numbers that refer to clauses, steps and
//! rules count from 1, and terms are SMT-LIB.

use pihorn_clauses::{
    ClauseId, Derivation, Id, Leg, Model, PredicateId, Route, Rule, RuleId, Sort, Span, Step, Term,
    Witness, smtlib,
};
use serde::{Deserialize, Serialize};

use crate::{Clauses, Diagnostic};

const FORMAT: &str = "pihorn-certificate";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(expecting = "a certificate from `pihorn solve --certificate`")]
struct Header {
    format: String,
    version: u32,
}

#[derive(Serialize, Deserialize)]
pub struct Certificate {
    format: String,
    version: u32,
    witness: Stored,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Stored {
    Model(Vec<Definition>),
    Derivation(Vec<StoredStep>),
    Route { rules: Vec<StoredRule>, legs: Vec<StoredLeg> },
}

#[derive(Serialize, Deserialize)]
struct Definition {
    predicate: String,
    arity: usize,
    formula: String,
}

#[derive(Serialize, Deserialize)]
struct StoredStep {
    clause: usize,
    fact: Vec<String>,
    premises: Vec<usize>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum StoredRule {
    Clause(usize),
    Resolve { outer: usize, atom: usize, inner: usize },
    Either([usize; 2]),
}

#[derive(Serialize, Deserialize)]
struct StoredLeg {
    rule: usize,
    times: String,
    reaches: String,
}

/// The variables of a formula about `predicate`, by name. A leg's formula also has `k`.
fn variables(clauses: &Clauses, predicate: PredicateId) -> Vec<(String, Term)> {
    let parameters = clauses.terms.parameters(&clauses.program.predicates[predicate].sorts);
    parameters.into_iter().enumerate().map(|(at, term)| (format!("x{at}"), term)).collect()
}

fn leg_variables(clauses: &Clauses, route: &Route, rule: RuleId) -> Vec<(String, Term)> {
    let mut all = variables(clauses, clauses.program.clauses[route.last_clause(rule)].head.predicate);
    all.push(("k".into(), Leg::counter(&clauses.terms)));
    all
}

/// `witness` as the text of a certificate.
pub fn write(clauses: &Clauses, witness: &Witness) -> String {
    let Clauses { terms, program, .. } = clauses;
    let text = |term: Term, names: &[(String, Term)]| smtlib::write_over(terms, term, names);
    let witness = match witness {
        Witness::Model(model) => {
            let definition = |id: PredicateId| Definition {
                predicate: program.predicates[id].name.clone(),
                arity: program.predicates[id].sorts.len(),
                formula: text(model.formulas[id], &variables(clauses, id)),
            };
            Stored::Model(program.predicates.ids().filter(|&id| id != program.goal).map(definition).collect())
        }
        Witness::Derivation(derivation) => {
            let step = |step: &Step| StoredStep {
                clause: number(step.clause),
                fact: step.fact.iter().map(|&value| text(value, &[])).collect(),
                premises: step.premises.iter().copied().map(number).collect(),
            };
            Stored::Derivation(derivation.steps.iter().map(step).collect())
        }
        Witness::Route(route) => {
            let rule = |&rule: &Rule| match rule {
                Rule::Clause(id) => StoredRule::Clause(number(id)),
                Rule::Resolved { outer, position, inner } => {
                    StoredRule::Resolve { outer: number(outer), atom: position + 1, inner: number(inner) }
                }
                Rule::Either(both) => StoredRule::Either(both.map(number)),
            };
            let leg = |leg: &Leg| StoredLeg {
                rule: number(leg.rule),
                times: leg.times.to_string(),
                reaches: text(leg.reaches, &leg_variables(clauses, route, leg.rule)),
            };
            Stored::Route { rules: route.rules.iter().map(rule).collect(), legs: route.parts.iter().map(leg).collect() }
        }
    };
    let certificate = Certificate { format: FORMAT.into(), version: VERSION, witness };
    serde_json::to_string_pretty(&certificate).expect("a certificate can be serialised") + "\n"
}

fn number(id: impl Id) -> usize {
    id.index() + 1
}

/// The id with this `number`, of which there are `count`.
fn id<I: Id>(number: usize, count: usize, what: &str) -> Result<I, String> {
    let is_known = (1..=count).contains(&number);
    is_known.then(|| I::new(number - 1)).ok_or_else(|| format!("there is no {what} {number}"))
}

impl Certificate {
    /// Reads a certificate, without regard to any clauses.
    pub fn read(text: &str) -> Result<Certificate, Diagnostic> {
        let json = text.trim_start_matches('\u{feff}');
        let refusal = |start: usize, message| Diagnostic::new(text, Span { start, end: start }, message);
        let malformed = |error: serde_json::Error| {
            let before: usize = text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
            let at = (0..=before + error.column().saturating_sub(1)).rfind(|&at| text.is_char_boundary(at));
            let cause = error.to_string();
            let cause = cause.rsplit_once(" at line ").map_or(&cause[..], |(cause, _)| cause);
            refusal(at.unwrap_or(0), format!("this is not a certificate: {cause}"))
        };
        match serde_json::from_str(json).map_err(malformed)? {
            Header { format, .. } if format != FORMAT => {
                Err(refusal(0, format!("this is not a certificate: its format is not `{FORMAT}`")))
            }
            Header { version: VERSION, .. } => serde_json::from_str(json).map_err(malformed),
            Header { version, .. } => Err(refusal(
                0,
                format!("this certificate has version {version}, and this release reads version {VERSION}"),
            )),
        }
    }

    /// The witness for `clauses`, well sorted, or why the certificate cannot be about them.
    pub fn witness(&self, clauses: &Clauses) -> Result<Witness, String> {
        match &self.witness {
            Stored::Model(definitions) => model(clauses, definitions).map(Witness::Model),
            Stored::Derivation(steps) => derivation(clauses, steps).map(Witness::Derivation),
            Stored::Route { rules, legs } => route(clauses, rules, legs).map(Witness::Route),
        }
    }
}

fn term(clauses: &Clauses, text: &str, names: &[(String, Term)], sort: Sort, owner: &str) -> Result<Term, String> {
    smtlib::read_term(&clauses.terms, text, names, sort).map_err(|error| format!("in {owner}: {}", error.message))
}

fn model(clauses: &Clauses, definitions: &[Definition]) -> Result<Model, String> {
    let program = &clauses.program;
    let by_name: std::collections::HashMap<_, _> =
        definitions.iter().map(|d| ((&d.predicate, d.arity), &d.formula)).collect();
    let formula = |id: PredicateId| {
        let (name, arity) = (&program.predicates[id].name, program.predicates[id].sorts.len());
        match by_name.get(&(name, arity)) {
            _ if id == program.goal => Ok(Term::FALSE),
            Some(text) => term(clauses, text, &variables(clauses, id), Sort::Bool, &format!("the formula for `{name}`")),
            None => Err(format!("the model says nothing of `{name}`")),
        }
    };
    Ok(Model { formulas: program.predicates.ids().map(formula).collect::<Result<_, _>>()? })
}

fn derivation(clauses: &Clauses, steps: &[StoredStep]) -> Result<Derivation, String> {
    let program = &clauses.program;
    let step = |(at, step): (usize, &StoredStep)| {
        let clause: ClauseId = id(step.clause, program.clauses.len(), "clause")?;
        let sorts = &program.predicates[program.clauses[clause].head.predicate].sorts;
        let owner = format!("step {}", at + 1);
        if sorts.len() != step.fact.len() {
            return Err(format!("{owner} does not fit the head of its clause"));
        }
        let fact = step.fact.iter().zip(sorts).map(|(text, &sort)| term(clauses, text, &[], sort, &owner));
        let premises = step.premises.iter().map(|&premise| id(premise, at, "earlier step"));
        Ok(Step { clause, fact: fact.collect::<Result<_, _>>()?, premises: premises.collect::<Result<_, _>>()? })
    };
    Ok(Derivation { steps: steps.iter().enumerate().map(step).collect::<Result<_, _>>()? })
}

fn route(clauses: &Clauses, rules: &[StoredRule], legs: &[StoredLeg]) -> Result<Route, String> {
    let mut route = Route::default();
    for (at, &rule) in rules.iter().enumerate() {
        let part = |number: usize| id(number, at, "earlier rule");
        route.rules.push(match rule {
            StoredRule::Clause(number) => Rule::Clause(id(number, clauses.program.clauses.len(), "clause")?),
            StoredRule::Resolve { outer, atom, inner } => {
                Rule::Resolved { outer: part(outer)?, position: atom.wrapping_sub(1), inner: part(inner)? }
            }
            StoredRule::Either([a, b]) => Rule::Either([part(a)?, part(b)?]),
        });
    }
    for (at, leg) in legs.iter().enumerate() {
        let (rule, owner) = (id(leg.rule, rules.len(), "rule")?, format!("leg {}", at + 1));
        let times = term(clauses, &leg.times, &[], Sort::Int, &owner)?;
        let times = clauses.terms.as_number(times).ok_or_else(|| format!("{owner} has no number of times"))?;
        let reaches = term(clauses, &leg.reaches, &leg_variables(clauses, &route, rule), Sort::Bool, &owner)?;
        route.parts.push(Leg { rule, times: times.to_integer(), reaches });
    }
    Ok(route)
}
