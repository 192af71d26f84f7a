//! The third round: the code and the annotations of every declaration.

use pihorn_clauses::{Id, IdVec};

use super::body::{Body, Formula};
use super::names::{ModuleId, Space, Symbol};
use super::signatures::{Pending, generics, has_mark};
use super::spec::SpecKind::{Ensures, Local, ObjInv, Overlaps, Requires, Role, Succeeds};
use super::spec::{Spec, SpecKind, unqualified};
use super::types::is_reference;
use super::{Checker, Entry};
use crate::message::Result;
use crate::model::{
    Action, ClassId, Contract, FieldId, Frame, FunctionId, Main, Owner, Scheduler, Statement, Type,
};
use crate::syntax::ast::{self, Item};

impl<'a> Checker<'a> {
    pub(super) fn define(
        &mut self,
        modules: &IdVec<ModuleId, ast::Module>,
        entries: &[Entry<'a>],
        methods: &[Pending<'a>],
    ) {
        for &Entry { module, source, ref symbol } in entries {
            let result = match (&source.item, symbol) {
                (Item::Function(function), &Symbol::Function(id)) => {
                    self.define_function(module, id, &source.notes, function)
                }
                (Item::Class(class), &Symbol::Class(id)) => {
                    self.define_class(module, id, &source.notes, class)
                }
                (Item::Function(_), _) => {
                    let specs =
                        self.specs(module, &source.notes, &[Requires, Ensures], "a function");
                    refuse_contract(&specs, "a partial function")
                }
                _ => {
                    self.allow_no_specs(module, &source.notes, "this declaration");
                    Ok(())
                }
            };
            self.report(result);
        }
        for method in methods {
            let result = self.define_method(method);
            self.report(result);
        }
        for (module, source) in modules.entries() {
            let result = source.main.as_ref().map_or(Ok(()), |main| self.define_main(module, main));
            self.report(result);
        }
    }

    pub(super) fn note_schedulers(&mut self, module: ModuleId, notes: &[ast::Note]) {
        let is_scheduler = |label: &ast::Word| unqualified(label) == "Scheduler";
        for note in notes.iter().filter(|note| note.label.as_ref().is_some_and(is_scheduler)) {
            let call = self.scheduler_call(module, &note.value);
            self.model.schedulers.push(Scheduler { call, place: note.value.place });
        }
    }

    fn scheduler_call(
        &self,
        module: ModuleId,
        source: &ast::Expression,
    ) -> Option<(FunctionId, Option<usize>)> {
        let ast::Form::Call(name, arguments) = &source.form else { return None };
        let Symbol::Function(id) = self.names.find(module, Space::Function, &name.text)? else {
            return None;
        };
        let forms = || arguments.iter().map(|argument| &argument.form);
        let is_plain = arguments.len() == self.model.functions[id].frame.arity
            && forms().all(|form| matches!(form, ast::Form::Variable(_) | ast::Form::Field(_)));
        let queue =
            forms().position(|form| matches!(form, ast::Form::Variable(name) if name == "queue"));
        is_plain.then_some((id, queue))
    }

    fn define_function(
        &mut self,
        module: ModuleId,
        id: FunctionId,
        notes: &[ast::Note],
        source: &ast::Function,
    ) -> Result<()> {
        let specs = self.specs(module, notes, &[Requires, Ensures], "a function");
        if !source.generics.is_empty() {
            refuse_contract(&specs, "a generic function")?;
        }
        let function = self.model.functions[id].clone();
        let mut body = Body::new(self, module, function.frame);
        body.generics = function.parameters;
        body.type_names = generics(&source.generics);
        let value =
            source.body.as_ref().map(|value| body.check(value, &function.result)).transpose()?;
        let contract = body.contract(&specs, function.result);
        let frame = body.frame;
        let function = &mut self.model.functions[id];
        (function.frame, function.body, function.contract) = (frame, value, contract);
        Ok(())
    }

    fn define_class(
        &mut self,
        module: ModuleId,
        id: ClassId,
        notes: &[ast::Note],
        source: &ast::Class,
    ) -> Result<()> {
        let specs = self.specs(module, notes, &[Requires, ObjInv, Role], "a class");
        self.note_schedulers(module, notes);
        let mut body = Body::new(self, module, Frame::default());
        body.class = Some(id);
        body.initialised = source.parameters.len();
        let timeless = Formula { is_timeless: true, ..Formula::default() };
        let requires = body.formulas(&specs, Requires, timeless.clone());
        for (variable, value) in &source.fields {
            let field = FieldId::new(body.initialised);
            let ty = body.checker.model.classes[id].fields[field].ty.clone();
            if value.is_none() && !is_reference(&ty) {
                return Err(body.needs_value(&variable.name, &ty));
            }
            let value = value.as_ref().map(|value| body.check(value, &ty)).transpose()?;
            body.checker.model.classes[id].fields[field].value = value;
            body.initialised += 1;
        }
        let invariants = body.formulas(&specs, ObjInv, timeless);
        body.checker.model.classes[id].roles = body.roles(&specs);
        body.atomic = Some("an init block");
        let mut init = body.scoped(|body| body.statements(&source.init, None))?;
        if has_mark(notes, "Foreign") {
            let action =
                Action::Unsupported("a `[Foreign]` class, whose code is not in ABS".into());
            init.insert(0, Statement { action, place: body.checker.model.classes[id].keyword });
        }
        body.atomic = Some("a recovery block");
        let recover = body.branches(&source.recover, &body.exception())?;
        let frame = body.frame;
        let class = &mut self.model.classes[id];
        (class.requires, class.invariants) = (requires, invariants);
        (class.frame, class.init, class.recover) = (frame, init, recover);
        Ok(())
    }

    fn define_method(&mut self, &Pending { id, module, source, original }: &Pending) -> Result<()> {
        let mut method = self.model.methods[id].clone();
        let (class, allowed, site): (_, &[SpecKind], _) = match method.owner {
            Owner::Class(class) => {
                (Some(class), &[Requires, Ensures, Succeeds, Overlaps, Local], "a method")
            }
            Owner::Interface(_) => (None, &[Requires, Ensures], "a method of an interface"),
        };
        let specs = self.specs(module, &source.head.notes, allowed, site);
        let is_unit = method.result == self.standard_type("Unit", Vec::new());
        let mut body = Body::new(self, module, method.frame);
        (body.class, body.original, body.is_readonly) = (class, original, method.is_readonly);
        body.atomic = has_mark(&source.head.notes, "Atomic").then_some("an `[Atomic]` method");
        method.body = body.statements(&source.body, Some(&method.result))?;
        let returns =
            method.body.last().is_some_and(|last| matches!(last.action, Action::Return(_)));
        if class.is_some() && !is_unit && !returns {
            let cause = format!("`{}` must end with a `return`", source.head.name.text);
            return Err(source.head.name.place.message(cause));
        }
        method.contract = body.contract(&specs, method.result.clone());
        method.succeeds = body.context_set(&specs, Succeeds);
        method.overlaps = body.context_set(&specs, Overlaps);
        method.protocol = body.protocol(&specs, &method.result);
        method.frame = body.frame;
        self.model.methods[id] = method;
        Ok(())
    }

    fn define_main(&mut self, module: ModuleId, source: &ast::Statement) -> Result<()> {
        let mut checked = Body::new(self, module, Frame::default());
        let (body, frame) = (checked.block(source)?, checked.frame);
        let module = self.names.name(module).to_owned();
        self.model.mains.push(Main { module, frame, body, place: source.place });
        Ok(())
    }
}

impl Body<'_, '_> {
    /// The contract of code that has been checked. Only the parameters stay in scope.
    fn contract(&mut self, specs: &[Spec], result: Type) -> Contract {
        let extra = self.scope.split_off(self.frame.arity);
        Contract {
            requires: self.formulas(specs, Requires, Formula::default()),
            ensures: self.formulas(
                specs,
                Ensures,
                Formula { result: Some(result), extra, ..Formula::default() },
            ),
        }
    }
}

fn refuse_contract(specs: &[Spec], what: &str) -> Result<()> {
    let cause = || format!("{what} cannot have a contract; its definition is used instead of one");
    specs.first().map_or(Ok(()), |spec| Err(spec.place.message(cause())))
}
