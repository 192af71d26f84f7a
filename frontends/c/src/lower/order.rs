//! The order of evaluation, where C leaves it open and it matters.
//!
//! The usual runs follow the compiler. Their lowering notes what each operand does, within each
//! *region*: an expression up to its sequence points. Where operands of a region conflict, the lowering
//! of all runs evaluates those first, in an order that the run chooses.

use pihorn_clauses::Term;
use rustc_hash::FxHashMap;

use super::effects::Summaries;
use super::expression::Node;
use super::value::Value;
use super::{Lowering, Outside, Runs};
use crate::place::Result;
use crate::program::Instruction;
use crate::syntax::ast::Form;
use crate::types::Type;
use crate::words::Words;

/// The most operands of one region whose orders are covered. The code grows with their square.
const MOST_OPERANDS: usize = 16;

/// An expression that is evaluated for its value, with what it does besides evaluating its operands.
struct Operand<'a> {
    expression: Node<'a>,
    /// The operands from here up to itself are within it.
    first_within: usize,
    instructions: Vec<Instruction>,
    variables: Vec<Term>,
}

#[derive(Default)]
pub struct Tracker<'a> {
    /// Whether the code is not going to run.
    is_idle: bool,
    /// The expressions that are being lowered, the outermost first.
    open: Vec<Operand<'a>>,
    /// The finished operands of the open regions, each after those within it.
    finished: Vec<Operand<'a>>,
    regions: Vec<Vec<Operand<'a>>>,
    /// The operands that have been evaluated ahead.
    evaluated: FxHashMap<usize, Value>,
}

/// How to evaluate the conflicting operands of a region.
pub struct Plan<'a> {
    /// Each after those within it, with the position of the first of those.
    operands: Vec<(Node<'a>, usize)>,
    /// In how many rounds over them every order can be had.
    rounds: usize,
}

/// By the [`key`] of a region's expression.
pub type Plans<'a> = FxHashMap<usize, Plan<'a>>;

fn key(expression: Node) -> usize {
    std::ptr::from_ref(expression).addr()
}

/// Whether each operand of `expression` is a region of its own.
pub fn has_sequence_points(expression: Node) -> bool {
    matches!(
        expression.form,
        Form::Binary("," | "&&" | "||", ..)
            | Form::Conditional(..)
            | Form::Block(_)
            | Form::Literal(..)
    )
}

impl<'a> Tracker<'a> {
    pub fn idle() -> Self {
        Tracker { is_idle: true, ..Tracker::default() }
    }

    pub fn note(&mut self, instruction: &Instruction) {
        if let Some(operand) = self.open.last_mut() {
            operand.instructions.push(instruction.clone());
        }
    }

    pub fn note_read(&mut self, variable: Term) {
        if let Some(operand) = self.open.last_mut() {
            operand.variables.push(variable);
        }
    }

    pub fn is_open(&self, expression: Node) -> bool {
        self.open.last().is_some_and(|operand| std::ptr::eq(operand.expression, expression))
    }

    pub fn evaluated(&self, expression: Node) -> Option<Value> {
        self.evaluated.get(&key(expression)).cloned()
    }

    fn close(&mut self) {
        let Some(operand) = self.open.pop() else { return };
        let first = operand.first_within;
        self.finished.push(operand);
        if self.open.last().is_some_and(|outer| !has_sequence_points(outer.expression)) {
            return;
        }
        let region = self.finished.split_off(first);
        if let Some(outer) = self.open.last_mut() {
            outer
                .instructions
                .extend(region.iter().flat_map(|operand| operand.instructions.iter().cloned()));
            outer.variables.extend(region.iter().flat_map(|operand| &operand.variables));
        }
        let may_write = |operand: &Operand| {
            operand.instructions.iter().any(|instruction| {
                !matches!(
                    instruction,
                    Instruction::Check(..) | Instruction::Load { is_atomic: false, .. }
                )
            })
        };
        if region.len() > 2 && region[..region.len() - 1].iter().any(may_write) {
            let rebased = |operand: Operand<'a>| Operand {
                first_within: operand.first_within - first,
                ..operand
            };
            self.regions.push(region.into_iter().map(rebased).collect());
        }
    }
}

impl<'a> Lowering<'a> {
    /// Runs `work`, which evaluates `expression`.
    pub(super) fn operand<T>(
        &mut self,
        expression: Node<'a>,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if self.order.is_idle
            || self.unit == 0
            || self.options.outside == Outside::Competition
            || self.order.is_open(expression)
        {
            return work(self);
        }
        let first_within = self.order.finished.len();
        self.order.open.push(Operand {
            expression,
            first_within,
            instructions: Vec::new(),
            variables: Vec::new(),
        });
        let plan = match self.runs {
            Runs::All(unusual) if self.order.evaluated(expression).is_none() => {
                unusual.orders.get(&key(expression))
            }
            _ => None,
        };
        let outcome =
            plan.map_or(Ok(()), |plan| self.evaluate_ahead(plan)).and_then(|()| work(self));
        for (operand, _) in plan.iter().flat_map(|plan| &plan.operands) {
            self.order.evaluated.remove(&key(operand));
        }
        self.order.close();
        outcome
    }

    pub(super) fn orders_that_matter(&self) -> Plans<'a> {
        if self.order.regions.is_empty() {
            return Plans::default();
        }
        let summaries = Summaries::new(self);
        let plan = |region: &Vec<Operand<'a>>| {
            Some((key(region.last()?.expression), plan(&summaries, region)?))
        };
        self.order.regions.iter().filter_map(plan).collect()
    }

    fn evaluate_ahead(&mut self, Plan { operands, rounds }: &Plan<'a>) -> Result<()> {
        if operands.len() > MOST_OPERANDS {
            self.doubt("the order of evaluation of so many operands with side effects");
            return Ok(());
        }
        let (terms, byte) =
            (self.terms, Type::Integer { rank: crate::types::Rank::Char, signed: false });
        // The last operand can always share the round of the one that is evaluated before it.
        let last_round = |nth: usize| {
            (rounds - 1).min(operands.len() - 1 - usize::from(nth + 1 == operands.len()))
        };
        let mut chosen: Vec<Term> = Vec::new();
        for (nth, &(_, first_within)) in operands.iter().enumerate() {
            let (choice, last) = (self.register(None, &byte), self.word(last_round(nth) as u32, 8));
            self.emit(Instruction::Input(choice));
            let round = if last_round(nth) == 0 {
                last
            } else {
                terms.ite(self.below(choice, last, false), choice, last)
            };
            let are_earlier = chosen[first_within..]
                .iter()
                .map(|&inner| terms.not(terms.below(round, inner, false)));
            self.emit(Instruction::Assume(terms.and(are_earlier)));
            chosen.push(round);
        }
        let mut results: Vec<Option<Value>> = vec![None; operands.len()];
        for round in 0..*rounds {
            for (nth, &(operand, _)) in
                operands.iter().enumerate().filter(|(nth, _)| round <= last_round(*nth))
            {
                self.order.evaluated.remove(&key(operand));
                self.only_if(terms.eq(chosen[nth], self.word(round as u32, 8)), |lowering| {
                    let Value { term, of } = lowering.value(operand)?;
                    let result = results[nth]
                        .get_or_insert_with(|| Value { term: lowering.register(None, &of), of });
                    if result.of != Type::Void {
                        lowering.emit(Instruction::Assign(result.term, term));
                    }
                    Result::Ok(())
                })
                .transpose()?;
                self.order
                    .evaluated
                    .extend(results[nth].clone().map(|result| (key(operand), result)));
            }
        }
        Ok(())
    }
}

/// The plan for a region, if the order in it matters.
fn plan<'a>(summaries: &Summaries, region: &[Operand<'a>]) -> Option<Plan<'a>> {
    let effects: Vec<_> = region
        .iter()
        .map(|operand| summaries.of(operand.instructions.iter(), &operand.variables))
        .collect();
    let active: Vec<usize> = (0..region.len()).filter(|&nth| !effects[nth].is_passive()).collect();
    let mut conflicts = vec![false; region.len()];
    for (&a, b) in active.iter().flat_map(|a| (0..region.len()).map(move |b| (a, b))) {
        let is_nested = region[a.max(b)].first_within <= a.min(b);
        if !is_nested && summaries.conflict(&effects[a], &effects[b]) {
            (conflicts[a], conflicts[b]) = (true, true);
        }
    }
    // A compound literal is an object, which has no value to keep.
    let is_moved =
        |&nth: &usize| conflicts[nth] && !matches!(region[nth].expression.form, Form::Literal(..));
    let moved: Vec<usize> = (0..region.len()).filter(is_moved).collect();
    let placed = |&nth: &usize| {
        (region[nth].expression, moved.partition_point(|&inner| inner < region[nth].first_within))
    };
    let writers = moved.iter().filter(|nth| active.contains(nth)).count();
    (moved.len() > 1).then(|| Plan {
        operands: moved.iter().map(placed).collect(),
        rounds: moved.len().min(2 * writers + 1),
    })
}
