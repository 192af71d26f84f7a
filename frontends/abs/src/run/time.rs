//! The clock, deadlines and deployment components.
//!
//! The clock moves only when no process can (maximal progress), and then to the first moment at
//! which a `duration` must end. Limited resources are not simulated: a run stops where it uses one.

use num_traits::Signed;
use pihorn_clauses::{Int, Rational};

use super::evaluate::Scope;
use super::machine::{CogId, Fault, Machine, Object, Result};
use super::statement::Task;
use super::value::Value;
use crate::model::{Directive, Expression, Place};

/// When a `duration` may end, and when it must.
#[derive(Clone)]
pub struct Window {
    pub earliest: Rational,
    pub latest: Rational,
}

/// What annotations say about the next statement.
#[derive(Clone, Default)]
pub struct Directives {
    pub component: Option<Value>,
    pub due: Option<Rational>,
}

impl Machine<'_> {
    /// Creates the deployment component of the main block, which has no limits.
    pub fn create_initial_component(&mut self) -> Result<()> {
        let Some(class) = self.model.component_class() else { return Ok(()) };
        let arguments =
            vec![Value::String("Initial DC".into()), self.standard("EmptyMap", Vec::new())];
        let cog = self.new_cog(Value::Null);
        let (object, init) = self.create(class, cog, arguments)?;
        self.holders[cog] = Some(self.spawn(cog, init));
        (self.components[cog], self.initial_component) = (object.clone(), object);
        Ok(())
    }

    fn is_initial(&self, component: &Value) -> bool {
        match (component, &self.initial_component) {
            (Value::Object(this), Value::Object(initial)) => this == initial,
            _ => true,
        }
    }

    /// Stops a run that uses `cog` after its component has shut down. The manual calls that an
    /// error, and does not say what follows.
    pub fn need_running(&self, cog: CogId, place: Place) -> Result<()> {
        let (true, &Value::Object(component)) = (self.has_shutdown, &self.components[cog]) else {
            return Ok(());
        };
        let Object { class, fields, .. } = &self.objects[component];
        let mut named = self.model.classes[*class].fields.iter().zip(fields.iter());
        match named
            .any(|(field, value)| field.name == "isRunning" && matches!(value, Value::Bool(false)))
        {
            true => Err(Fault::Unsupported("a component that has shut down".into(), place)),
            false => Ok(()),
        }
    }

    pub fn new_cog(&mut self, component: Value) -> CogId {
        self.components.push(component);
        self.holders.push(None)
    }

    /// The window in which all of `durations` are over, if there are any.
    pub fn window<'e>(
        &mut self,
        durations: impl Iterator<Item = &'e [Expression]>,
        scope: &mut Scope,
    ) -> Result<Option<Window>> {
        let mut window: Option<Window> = None;
        for bounds in durations {
            let now = || Window { earliest: self.clock.clone(), latest: self.clock.clone() };
            let Window { earliest, latest } = window.get_or_insert_with(now);
            for (at, bound) in self.values(bounds, scope)?.into_iter().enumerate() {
                let Value::Number(bound) = bound else { continue };
                let end = &self.clock + bound;
                if at == 0 && end > *earliest {
                    earliest.clone_from(&end);
                }
                *latest = end.max(latest.clone());
            }
            self.is_partial |= earliest != latest;
        }
        Ok(window)
    }

    /// Moves the clock, and says whether a process waits for that.
    pub fn advance_clock(&mut self) -> bool {
        let windows =
            self.waiting.iter().filter_map(|process| match process.stack.last()?.tasks.last()? {
                Task::Await(_, Some(window)) if window.earliest > self.clock => {
                    Some(&window.latest)
                }
                _ => None,
            });
        windows.min().cloned().map(|next| self.clock = next).is_some()
    }

    /// What `lowlevelDeadline()` is.
    pub fn time_left(&self) -> Rational {
        let whole = |number: i64| Rational::from(Int::from(number));
        self.due.as_ref().map_or(whole(-1), |due| (due - &self.clock).max(whole(0)))
    }

    /// Follows an annotation of the next statement, whose operand has `value`.
    pub fn direct(
        &mut self,
        directive: Directive,
        value: Value,
        place: Place,
    ) -> Result<Directives> {
        let mut directives = std::mem::take(&mut self.directives);
        match (directive, value) {
            (Directive::Component, Value::Null) => return Err(self.raise("NullPointerException")),
            (Directive::Component, component) => directives.component = Some(component),
            (Directive::Deadline, Value::Data(duration)) => {
                if let [Value::Number(amount)] = &duration.arguments[..] {
                    directives.due = Some(&self.clock + amount);
                }
            }
            (Directive::Cost | Directive::DataSize, Value::Number(amount))
                if !amount.is_positive() => {}
            (Directive::Cost, _) if self.is_initial(&self.component) => {}
            (Directive::DataSize, _)
                if self.components.iter().all(|other| self.is_initial(other)) => {}
            (Directive::Cost | Directive::DataSize | Directive::Deadline, _) => {
                return Err(Fault::Unsupported("limited resources".into(), place));
            }
        }
        Ok(directives)
    }
}
