//! Calls of functions. Each is analysed for its own arguments, and a recursion is unrolled a few
//! times before one summary stands for all deeper calls.

use itertools::Itertools;
use pihorn_clauses::Rational;
use rustc_hash::FxHashMap;

use super::interval::{Bound, Interval};
use super::value::Value;
use super::{Analyser, State};
use crate::findings::Violation;
use crate::model::{Function, FunctionId, Place, Scheduler, Type};

/// How many calls of one function may nest. More follow longer literal lists, and cost more.
const UNROLLING: usize = 4;

/// A call that is being analysed.
struct Activation {
    function: FunctionId,
    arguments: Vec<Value>,
    result: Value,
    /// Whether a deeper call has been answered with `result`, and whether one has added arguments.
    is_summary: bool,
    has_grown: bool,
}

/// A function, its arguments, and what `thisDC()` is.
type Call = (FunctionId, Vec<Value>, Value);

#[derive(Default)]
pub struct Calls {
    stack: Vec<Activation>,
    /// The outermost activation whose unfinished result has been used.
    dependency: Option<usize>,
    finished: FxHashMap<Call, (Value, Vec<Violation>)>,
}

impl Analyser<'_> {
    pub fn apply(&mut self, id: FunctionId, arguments: Vec<Value>, place: Place) -> Value {
        let function = &self.model.functions[id];
        if self.model.is_standard(&function.name)
            && let Some(value) = self.library(function, &arguments)
        {
            return value;
        }
        let Some(body) = &function.body else {
            return self.refuse(&format!("`{}`", function.name.unqualified), place);
        };
        let call = (id, arguments, self.component());
        if let Some((value, faults)) = self.calls.finished.get(&call).cloned() {
            faults.into_iter().for_each(|fault| self.may_fault(fault));
            return value;
        }
        let mut active =
            self.calls.stack.iter_mut().enumerate().filter(|(_, other)| other.function == id);
        if let Some((at, summary)) = active.nth(UNROLLING - 1) {
            summary.has_grown |= super::grow(&mut summary.arguments, &call.1, Value::widen);
            summary.is_summary = true;
            self.calls.dependency = Some(self.calls.dependency.map_or(at, |other| other.min(at)));
            return summary.result.clone();
        }
        let (at, arguments) = (self.calls.stack.len(), call.1.clone());
        let (outer_faults, outer_dependency) =
            (std::mem::take(&mut self.faults), self.calls.dependency.take());
        let result = Value::Empty;
        self.calls.stack.push(Activation {
            function: id,
            arguments,
            result,
            is_summary: false,
            has_grown: false,
        });
        let value = loop {
            let state =
                State::new(&function.frame, self.calls.stack[at].arguments.clone(), Vec::new());
            let value = self.value(body, &state);
            let activation = &mut self.calls.stack[at];
            let widened = activation.result.widen(&value);
            let has_grown =
                std::mem::take(&mut activation.has_grown) || widened != activation.result;
            if !activation.is_summary || !has_grown {
                break value;
            }
            activation.result = widened;
        };
        self.calls.stack.pop();
        let dependency = self.calls.dependency.filter(|&other| other < at);
        if dependency.is_none() {
            self.calls.finished.insert(call, (value.clone(), self.faults.clone()));
        }
        self.calls.dependency = dependency.into_iter().chain(outer_dependency).min();
        self.faults = outer_faults.into_iter().chain(self.faults.drain(..)).unique().collect();
        value
    }

    /// Whether `scheduler` may throw, for a queue that is not empty and any fields.
    pub fn may_throw(&mut self, scheduler: &Scheduler) -> bool {
        let model = self.model;
        let Some(((id, queue), cons)) = scheduler.call.zip(model.standard_constructor("Cons"))
        else {
            return true;
        };
        let argument = |at| match queue == Some(at) {
            true => Value::Any.built_by(model, cons),
            false => Value::Any,
        };
        self.faults.clear();
        self.apply(
            id,
            (0..model.functions[id].frame.arity).map(argument).collect(),
            scheduler.place,
        );
        !self.faults.is_empty()
    }

    fn need(&mut self, holds: bool, fault: Violation) {
        if !holds {
            self.may_fault(fault);
        }
    }

    /// The value of a library function that is built in, or that is known better than by its body.
    fn library(&mut self, function: &Function, arguments: &[Value]) -> Option<Value> {
        let (zero, natural) = (Bound::of(0), Interval::at_least(Bound::of(0)));
        let number = arguments.first().map_or(Interval::ALL, Value::interval);
        let collection = || match function.frame.locals.iter().next()?.ty {
            Type::Data(ty, _) => Some(arguments.first()?.data(self.model, ty)),
            _ => None,
        };
        let collection = collection();
        Some(Value::Number(match (&*function.name.unqualified, arguments) {
            ("length" | "size", _) => collection?.size.clone(),
            ("nth", [_, index]) => {
                let (list, index) = (collection?, index.interval());
                self.need(index.low >= zero && index.high < list.size.low, Violation::Unmatched);
                return Some(
                    list.cases
                        .values()
                        .find_map(|parts| parts.first().cloned())
                        .unwrap_or_default(),
                );
            }
            ("max", [Value::Number(a), Value::Number(b)]) => {
                Interval { low: a.low.clone().max(b.low.clone()), ..a.join(b) }
            }
            ("min", [Value::Number(a), Value::Number(b)]) => {
                Interval { high: a.high.clone().min(b.high.clone()), ..a.join(b) }
            }
            _ if function.body.is_some() => return None,
            ("abs", _) => number.absolute(),
            ("truncate", _) => number.map(Rational::trunc),
            ("floor", _) => number.map(Rational::floor),
            ("ceil", _) => number.map(Rational::ceil),
            ("float", _) => return Some(self.number(number, &Type::Float)),
            ("numerator" | "rat", _) => Interval::ALL,
            ("denominator", _) => Interval::at_least(Bound::of(1)),
            ("random", _) => {
                self.need(number.low > zero, Violation::OutOfDomain);
                Interval { high: number.plus(&Interval::of(-1)).high.max(zero.clone()), low: zero }
            }
            ("sqrt", _) => {
                self.need(number.low >= zero, Violation::OutOfDomain);
                natural
            }
            ("log", _) => {
                self.need(number.low > zero, Violation::OutOfDomain);
                Interval::ALL
            }
            ("exp", _) => {
                self.need(
                    number.high <= Bound::of(crate::meaning::MAX_EXPONENT),
                    Violation::InfiniteFloat,
                );
                natural
            }
            ("strlen", [Value::Text(text)]) => Interval::of(text.chars().count() as i64),
            ("strlen" | "currentms" | "ms_since_model_start" | "measuredUse", _) => natural,
            ("lowlevelDeadline", _) => Interval::at_least(Bound::of(-1)),
            ("substr", _) => {
                self.may_fault(Violation::OutOfDomain);
                return Some(Value::Any);
            }
            ("toString" | "intToString" | "print" | "println" | "readln", _) => {
                return Some(Value::Any);
            }
            ("defaultscheduler" | "randomscheduler", _) => {
                self.need(!collection?.size.has_zero(), Violation::Unmatched);
                return Some(Value::Any);
            }
            _ if function.name.module == "ABS.Scheduler" => return Some(Value::Any),
            ("thisDC", _) => return Some(self.component()),
            _ => return None,
        }))
    }
}
