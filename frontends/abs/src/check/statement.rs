//! The types of statements.

use pihorn_clauses::{Id, with_stack};

use super::body::{Body, Formula};
use super::signatures::marks;
use super::spec::{Spec, SpecKind, unqualified};
use super::types::is_reference;
use crate::message::{Message, Result};
use crate::model::{
    Action, Branch, Directive, Effect, Form, Guard, Local, LocalId, Marks, Place, Statement,
    Target, Type,
};
use crate::syntax::ast::{self, Word};

/// The labels of the annotations that a run evaluates before their statement.
/// Directives come last, so that they stand right before it.
const EVALUATED: [(&str, Option<Directive>); 6] = [
    ("Critical", None),
    ("HTTPName", None),
    ("Cost", Some(Directive::Cost)),
    ("DataSize", Some(Directive::DataSize)),
    ("Deadline", Some(Directive::Deadline)),
    ("DC", Some(Directive::Component)),
];

impl Body<'_, '_> {
    /// Statements whose variables stay in scope. If they have a `result`, the last may return it.
    pub fn statements(
        &mut self,
        sources: &[ast::Statement],
        result: Option<&Type>,
    ) -> Result<Vec<Statement>> {
        let mut statements = Vec::new();
        for (at, source) in sources.iter().enumerate() {
            statements.extend(self.evaluated_notes(source)?);
            statements.push(self.statement(source, result.filter(|_| at + 1 == sources.len()))?);
        }
        Ok(statements)
    }

    /// A statement for each annotation of `source` that a run evaluates, since that may throw.
    fn evaluated_notes(&mut self, source: &ast::Statement) -> Result<Vec<Statement>> {
        self.checker.note_schedulers(self.module, &source.notes);
        let mut statements = Vec::new();
        for (wanted, directive) in EVALUATED {
            let is_wanted = |label: &Word| unqualified(label) == wanted;
            for note in
                source.notes.iter().filter(|note| note.label.as_ref().is_some_and(is_wanted))
            {
                let operand = match directive {
                    Some(Directive::Deadline) => self
                        .check(&note.value, &self.checker.standard_type("Duration", Vec::new()))?,
                    _ => self.alone(&note.value)?,
                };
                let action = match directive {
                    Some(Directive::Component) if !is_reference(&operand.ty) => {
                        return Err(self.mismatch(
                            "a deployment component",
                            &operand.ty,
                            operand.place,
                        ));
                    }
                    Some(directive) => Action::Directive(directive, operand),
                    None => Action::Do(Effect::Pure(operand)),
                };
                statements.push(Statement { action, place: note.value.place });
            }
        }
        Ok(statements)
    }

    /// A block or a single statement, in a scope of its own.
    pub fn block(&mut self, source: &ast::Statement) -> Result<Vec<Statement>> {
        let mut statements = self.evaluated_notes(source)?;
        match self.scoped(|body| body.statement(source, None))? {
            Statement { action: Action::Block(inner), .. } => statements.extend(inner),
            single => statements.push(single),
        }
        Ok(statements)
    }

    fn optional(&mut self, source: &Option<Box<ast::Statement>>) -> Result<Vec<Statement>> {
        source.as_ref().map_or(Ok(Vec::new()), |source| self.block(source))
    }

    pub fn branches(&mut self, sources: &[ast::Branch], ty: &Type) -> Result<Vec<Branch>> {
        let branches = sources.iter().map(|(pattern, source)| {
            self.scoped(|body| {
                Ok(Branch { pattern: body.pattern(pattern, ty)?, body: body.block(source)? })
            })
        });
        branches.collect()
    }

    fn statement(&mut self, source: &ast::Statement, result: Option<&Type>) -> Result<Statement> {
        use ast::Action::{Assign, Declare, Do, Foreach, Return, While};
        use ast::Effect::Get;
        let allowed: &[SpecKind] = match &source.action {
            While(..) | Foreach { .. } => &[SpecKind::WhileInv],
            Declare(_, _, Some(Get(_))) | Assign(_, Get(_)) | Do(Get(_)) | Return(Get(_)) => {
                &[SpecKind::Resolves]
            }
            _ => &[],
        };
        let specs = self.checker.specs(self.module, &source.notes, allowed, "this statement");
        let mut action = with_stack(|| self.action(source, &specs, result))?;
        if let Action::Declare(_, Some(effect))
        | Action::Assign(_, effect)
        | Action::Do(effect)
        | Action::Return(effect) = &mut action
            && let Effect::Get { resolves, .. } = effect
        {
            *resolves = self.resolves(&specs);
        }
        Ok(Statement { action, place: source.place })
    }

    fn action(
        &mut self,
        source: &ast::Statement,
        specs: &[Spec],
        result: Option<&Type>,
    ) -> Result<Action> {
        let place = source.place;
        Ok(match &source.action {
            ast::Action::Skip => Action::Skip,
            ast::Action::Block(inner) => {
                Action::Block(self.scoped(|body| body.statements(inner, None))?)
            }
            ast::Action::Declare(ty, name, value) => {
                let ty = self.resolve_type(ty)?;
                let value = value.as_ref().map(|v| self.effect(v, Some(&ty), place)).transpose()?;
                if value.is_none() && !is_reference(&ty) {
                    return Err(self.needs_value(name, &ty));
                }
                Action::Declare(self.declare(name, marks(&source.notes, &ty), ty)?, value)
            }
            ast::Action::Assign(target, value) => {
                let written = self.infer(target)?;
                let target = match written.form {
                    Form::Local(local) => Target::Local(local),
                    Form::Field(field) => Target::Field(field),
                    _ => {
                        return Err(target
                            .place
                            .message("only a variable or a field can be assigned"));
                    }
                };
                self.may_assign(target, written.place)?;
                Action::Assign(target, self.effect(value, Some(&written.ty), place)?)
            }
            ast::Action::Do(effect) => Action::Do(self.effect(effect, None, place)?),
            ast::Action::Return(_) if result.is_none() => {
                return Err(place.message("`return` can only be the last statement of a method"));
            }
            ast::Action::Return(effect) => Action::Return(self.effect(effect, result, place)?),
            ast::Action::If(condition, then, otherwise) => Action::If(
                self.check(condition, &Type::Bool)?,
                self.block(then)?,
                self.optional(otherwise)?,
            ),
            ast::Action::While(condition, body) => Action::While {
                invariants: self.formulas(specs, SpecKind::WhileInv, Formula::default()),
                condition: self.check(condition, &Type::Bool)?,
                body: self.block(body)?,
            },
            ast::Action::Foreach { element, index, list, body } => {
                self.scoped(|this| this.foreach(specs, element, index.as_ref(), list, body))?
            }
            ast::Action::Switch(subject, branches) => {
                let subject = self.alone(subject)?;
                let branches = self.branches(branches, &subject.ty)?;
                Action::Switch(subject, branches)
            }
            ast::Action::Await(guards) => {
                self.may_wait(place)?;
                Action::Await(guards.iter().map(|guard| self.guard(guard)).collect::<Result<_>>()?)
            }
            ast::Action::Suspend => self.may_wait(place).map(|()| Action::Suspend)?,
            ast::Action::Assert(condition) => Action::Assert(self.check(condition, &Type::Bool)?),
            ast::Action::Throw(thrown) => Action::Throw(self.check(thrown, &self.exception())?),
            ast::Action::Die(thrown) => Action::Die(self.check(thrown, &self.exception())?),
            ast::Action::Try(body, handlers, finally) => Action::Try {
                body: self.block(body)?,
                handlers: self.branches(handlers, &self.exception())?,
                finally: self.optional(finally)?,
            },
            ast::Action::Duration(bounds) => {
                let bounds = bounds.iter().map(|bound| self.check(bound, &Type::Rat));
                Action::Duration(bounds.collect::<Result<_>>()?)
            }
            ast::Action::MoveCog(target) => {
                self.check(target, &Type::Object(Vec::new()))?;
                Action::Unsupported("`movecogto`".into())
            }
        })
    }

    pub fn exception(&self) -> Type {
        self.checker.standard_type("Exception", Vec::new())
    }

    pub fn needs_value(&self, name: &Word, ty: &Type) -> Message {
        let ty = self.spell(ty);
        name.place.message(format!("`{}` needs an initial value, as {ty} has no `null`", name.text))
    }

    fn may_assign(&self, target: Target, place: Place) -> Result<()> {
        let (marks, is_declared_field) = match (target, self.class) {
            (Target::Local(id), _) => (self.frame.locals[id].marks, false),
            (Target::Field(id), Some(class)) => {
                let class = &self.checker.model.classes[class];
                (class.fields[id].marks, id.index() >= class.arity)
            }
            (Target::Field(_), None) => return Ok(()),
        };
        if marks.is_final {
            return Err(place.message("this is `[Final]`, and cannot be assigned"));
        }
        // The ABS compiler lets such a method assign the parameters of its class.
        if self.is_readonly && is_declared_field {
            return Err(place.message("a `[Readonly]` method cannot assign a field"));
        }
        Ok(())
    }

    fn declare(&mut self, name: &Word, marks: Marks, ty: Type) -> Result<LocalId> {
        if self.among(&self.scope, &name.text).is_some() {
            return Err(name.place.message(format!("`{}` is declared already", name.text)));
        }
        let earlier = self.declared.iter().copied().find(|&id| {
            let local = &self.frame.locals[id];
            local.name == name.text && local.ty == ty && local.marks == marks
        });
        let local = earlier.unwrap_or_else(|| {
            let local = self.frame.locals.push(Local { name: name.text.clone(), ty, marks });
            self.declared.push(local);
            local
        });
        self.scope.push(local);
        Ok(local)
    }

    fn foreach(
        &mut self,
        specs: &[Spec],
        element: &Word,
        index: Option<&Word>,
        list: &ast::Expression,
        body: &ast::Statement,
    ) -> Result<Action> {
        super::distinct([element].into_iter().chain(index))?;
        let list = self.alone(list)?;
        let ty = match list.ty.arguments() {
            [ty] if list.ty == self.checker.standard_type("List", vec![ty.clone()]) => ty.clone(),
            _ => return Err(self.mismatch("a list", &list.ty, list.place)),
        };
        let index = index.map(|index| self.bind(&index.text, Type::Int));
        let invariants = self.formulas(specs, SpecKind::WhileInv, Formula::default());
        let element = self.bind(&element.text, ty);
        Ok(Action::Foreach { invariants, element, index, list, body: self.block(body)? })
    }

    fn guard(&mut self, source: &ast::Guard) -> Result<Guard> {
        Ok(match source {
            ast::Guard::Holds(condition) => Guard::Holds(self.check(condition, &Type::Bool)?),
            ast::Guard::Resolved(future) => Guard::Resolved(self.future(future)?.0),
            ast::Guard::Duration(bounds) => {
                let bounds = bounds.iter().map(|bound| self.check(bound, &Type::Rat));
                Guard::Duration(bounds.collect::<Result<_>>()?)
            }
        })
    }
}
