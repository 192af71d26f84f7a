//! The literals that make a formula true in a model.

use pihorn_clauses::{Op, Sort, Stop, Term, TermMap, TermSet, Terms, Valuation, Value};

use super::UNDEFINED;

/// Literals without `ite` that hold in `valuation` and imply `formula`, which must hold in it.
pub fn implicant(
    terms: &Terms,
    formula: Term,
    valuation: &mut Valuation,
) -> Result<Vec<Term>, Stop> {
    if !valuation.holds(terms, formula) {
        return Err(Stop::GaveUp("a model does not satisfy its formula"));
    }
    let mut walk = Walk {
        terms,
        valuation,
        open: vec![formula],
        seen: TermSet::default(),
        chosen: TermMap::default(),
    };
    let mut literals = Vec::new();
    let mut choices = Vec::new();
    // Choices wait until all that is forced is known, so that they can reuse it.
    loop {
        while let Some(formula) = walk.open.pop() {
            let formula = terms.unsigned(formula).0;
            if !walk.seen.insert(formula) {
                continue;
            }
            let truth = walk.truth(formula)?;
            match (terms.op(formula), terms.args(formula)) {
                (Op::Bool(_), _) => {}
                (Op::And | Op::Or, _) if truth == (*terms.op(formula) == Op::Or) => {
                    choices.push((formula, truth))
                }
                (Op::And | Op::Or, parts) => walk.open.extend(parts),
                (Op::Eq, parts) if terms.sort(parts[0]) == Sort::Bool => walk.open.extend(parts),
                _ => match walk.without_ite(formula)? {
                    plain if plain == formula => literals.push(terms.signed(formula, truth)),
                    plain => walk.open.push(plain),
                },
            }
        }
        let Some((formula, truth)) = choices.pop() else { return Ok(literals) };
        walk.choose(formula, truth)?;
    }
}

struct Walk<'a> {
    terms: &'a Terms,
    valuation: &'a mut Valuation,
    /// Formulas whose truth value the literals must fix.
    open: Vec<Term>,
    seen: TermSet,
    chosen: TermMap<Term>,
}

impl Walk<'_> {
    fn truth(&mut self, formula: Term) -> Result<bool, Stop> {
        Ok(*self.valuation.value(self.terms, formula).ok_or(UNDEFINED)? == Value::Bool(true))
    }

    /// Opens one of the parts that give a connective its value `truth`.
    fn choose(&mut self, formula: Term, truth: bool) -> Result<(), Stop> {
        let mut first = None;
        for &part in self.terms.args(formula) {
            if self.truth(part) == Ok(truth) {
                if self.seen.contains(&self.terms.unsigned(part).0) {
                    return Ok(());
                }
                first = first.or(Some(part));
            }
        }
        self.open.push(first.ok_or(UNDEFINED)?);
        Ok(())
    }

    /// `term` with each `ite` replaced by the branch that the model takes.
    fn without_ite(&mut self, root: Term) -> Result<Term, Stop> {
        let terms = self.terms;
        let mut stack = vec![root];
        while let Some(&term) = stack.last() {
            if self.chosen.contains_key(&term) {
                stack.pop();
                continue;
            }
            let is_ite = *terms.op(term) == Op::Ite;
            let needed = match terms.args(term) {
                args if is_ite => {
                    std::slice::from_ref(&args[if self.truth(args[0])? { 1 } else { 2 }])
                }
                args => args,
            };
            let waiting = stack.len();
            stack.extend(needed.iter().filter(|arg| !self.chosen.contains_key(arg)));
            if stack.len() == waiting {
                self.open.extend(is_ite.then(|| terms.args(term)[0]));
                let plain = if is_ite {
                    self.chosen[&needed[0]]
                } else {
                    terms.map_args(term, |arg| self.chosen[&arg])
                };
                self.chosen.insert(term, plain);
            }
        }
        Ok(self.chosen[&root])
    }
}
