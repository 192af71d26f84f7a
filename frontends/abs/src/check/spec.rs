//! `Spec` annotations. They are known by their names, whatever the user's files declare. One that
//! cannot be used gives a warning, never an error.

use super::body::{Body, Formula};
use super::names::{ModuleId, Space};
use super::{Checker, nearest, suggestion};
use crate::message::{Message, Result};
use crate::model::{Annotation, Expression, Form, MethodId, Owner, Place, Role, Type};
use crate::syntax::ast::{self, Word};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SpecKind {
    Requires,
    Ensures,
    ObjInv,
    WhileInv,
    Resolves,
    Succeeds,
    Overlaps,
    Role,
    Local,
}

/// Each annotation, and where it belongs.
const KINDS: [(&str, SpecKind, &str); 9] = [
    ("Requires", SpecKind::Requires, "a class, a method or a function"),
    ("Ensures", SpecKind::Ensures, "a method or a function"),
    ("ObjInv", SpecKind::ObjInv, "a class"),
    ("WhileInv", SpecKind::WhileInv, "a loop"),
    ("Resolves", SpecKind::Resolves, "a statement with `get`"),
    ("Succeeds", SpecKind::Succeeds, "a method of a class"),
    ("Overlaps", SpecKind::Overlaps, "a method of a class"),
    ("Role", SpecKind::Role, "a class"),
    ("Local", SpecKind::Local, "a method of a class"),
];

pub struct Spec<'s> {
    pub kind: SpecKind,
    pub arguments: &'s [ast::Expression],
    pub place: Place,
}

impl Spec<'_> {
    /// The error for arguments that are not of this shape.
    pub fn malformed(&self, shape: &str) -> Message {
        self.place.message(format!("expected `{:?}({shape})`", self.kind))
    }
}

pub fn unqualified(name: &Word) -> &str {
    name.text.rsplit('.').next().unwrap_or_default()
}

impl Checker<'_> {
    /// The `Spec` annotations among `notes` that are `allowed` on `site`.
    pub(super) fn specs<'s>(
        &mut self,
        module: ModuleId,
        notes: &'s [ast::Note],
        allowed: &[SpecKind],
        site: &str,
    ) -> Vec<Spec<'s>> {
        let mut specs = Vec::new();
        for note in notes {
            let place = note.value.place;
            let (name, arguments) = match &note.value.form {
                ast::Form::Construct(name, arguments) | ast::Form::Call(name, arguments) => {
                    (unqualified(name), arguments.as_slice())
                }
                _ => ("", [].as_slice()),
            };
            let is_labelled = note.label.as_ref().map(|label| unqualified(label) == "Spec");
            let known = KINDS.iter().find(|kind| kind.0 == name);
            let accepted = specs.len();
            let warning =
                match known.filter(|_| is_labelled == Some(true) || !arguments.is_empty()) {
                    Some(&(_, kind, _)) if allowed.contains(&kind) => {
                        specs.push(Spec { kind, arguments, place });
                        let label = note.label.as_ref().filter(|label| {
                            is_labelled == Some(false)
                                && self.names.find(module, Space::Type, &label.text).is_none()
                        });
                        label.map(|label| {
                            label.place.message(format!("`{}` is read as `Spec`", label.text))
                        })
                    }
                    Some((_, _, home)) => Some(place.message(format!(
                        "`{name}` is ignored on {site}; it belongs before {home}"
                    ))),
                    None => self.misspelt(module, note, name, arguments.len()),
                };
            self.model
                .ignored
                .extend((warning.is_some() && specs.len() == accepted).then_some(place));
            self.warnings.extend(warning);
        }
        specs
    }

    pub(super) fn allow_no_specs(&mut self, module: ModuleId, notes: &[ast::Note], site: &str) {
        self.specs(module, notes, &[], site);
    }

    /// The warning for an annotation that looks like a `Spec` and is none.
    fn misspelt(
        &self,
        module: ModuleId,
        note: &ast::Note,
        name: &str,
        arity: usize,
    ) -> Option<Message> {
        let names = KINDS.map(|kind| kind.0);
        let is_declared = |space| self.names.find(module, space, name).is_some();
        let hint = suggestion(name, names);
        let cause = match note.label.as_ref().map(unqualified) {
            Some("Spec") if hint.is_empty() => {
                format!("this is ignored; a `Spec` is one of {}", names.join(", "))
            }
            Some("Spec") => format!("`{name}` is no `Spec` and is ignored{hint}"),
            Some(label) if self.names.find(module, Space::Type, label).is_some() => return None,
            Some(label) => {
                let meant = nearest(label, names)?;
                format!("this is ignored; did you mean `[Spec: {meant}(..)]`?")
            }
            None if arity == 0 || hint.is_empty() => return None,
            None if is_declared(Space::Constructor) || is_declared(Space::Function) => return None,
            None => format!("`{name}` is no `Spec` and is ignored{hint}"),
        };
        Some(note.value.place.message(cause))
    }
}

impl Body<'_, '_> {
    /// Checks an expression of an annotation.
    pub fn within<T>(
        &mut self,
        formula: Formula,
        check: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.formula = Some(Formula { outside: self.scope.len(), ..formula });
        let (locals, functions) = (self.frame.locals.len(), self.checker.model.functions.len());
        let result = self.scoped(check);
        self.formula = None;
        if result.is_err() {
            self.frame.locals.truncate(locals);
            self.checker.model.functions.truncate(functions);
        }
        result
    }

    /// Warns that an annotation is of no use, and what comes of that.
    pub fn warn(&mut self, error: &Message, outcome: &str) {
        self.checker.warnings.push(error.place.message(format!("{outcome}: {}", error.text)));
    }

    fn or_ignored<T>(&mut self, kind: SpecKind, result: Result<T>) -> Option<T> {
        if let Err(error) = &result {
            self.warn(error, &format!("this `{kind:?}` is ignored"));
            self.checker.model.ignored.push(error.place);
        }
        result.ok()
    }

    /// The conditions of the annotations of one kind.
    pub fn formulas(
        &mut self,
        specs: &[Spec],
        kind: SpecKind,
        formula: Formula,
    ) -> Vec<Annotation> {
        let annotations = specs.iter().filter(|spec| spec.kind == kind).map(|spec| {
            let checked = self.within(formula.clone(), |body| match spec.arguments {
                [condition] => body.check(condition, &Type::Bool),
                _ => Err(spec.malformed("condition")),
            });
            let formula = checked.unwrap_or_else(|error| {
                self.warn(&error, &format!("this `{kind:?}` cannot be verified"));
                let cause = format!("an annotation that does not type-check ({})", error.text);
                Expression { form: Form::Unsupported(cause), ty: Type::Bool, place: error.place }
            });
            Annotation { formula, place: spec.place }
        });
        annotations.collect()
    }

    pub fn roles(&mut self, specs: &[Spec]) -> Vec<Role> {
        let roles = specs.iter().filter(|spec| spec.kind == SpecKind::Role).filter_map(|spec| {
            let role = self.role(spec);
            self.or_ignored(spec.kind, role)
        });
        roles.collect()
    }

    fn role(&mut self, spec: &Spec) -> Result<Role> {
        if let [ast::Expression { form: ast::Form::String(name), .. }, object] = spec.arguments
            && let Form::Field(field) = self.check(object, &Type::Object(Vec::new()))?.form
        {
            return Ok(Role { name: name.clone(), field, place: spec.place });
        }
        Err(spec.malformed("\"role\", this.field"))
    }

    /// The methods that the annotations of one kind list, where `find` looks up one name.
    fn listed(
        &mut self,
        specs: &[Spec],
        kind: SpecKind,
        find: impl Fn(&Self, &str, Place) -> Result<MethodId>,
    ) -> Option<Vec<MethodId>> {
        let mut specs = specs.iter().filter(|spec| spec.kind == kind).peekable();
        specs.peek()?;
        let mut methods = Vec::new();
        let found = specs.try_for_each(|spec| {
            let shape = if kind == SpecKind::Resolves { "\"M.I.m, M.I.n\"" } else { "list[\"m\"]" };
            let names = strings(spec.arguments).ok_or_else(|| spec.malformed(shape))?;
            for (text, place) in names {
                for name in text.split(',').map(str::trim).filter(|name| !name.is_empty()) {
                    let method = find(self, name, place)?;
                    methods.extend((!methods.contains(&method)).then_some(method));
                }
            }
            Ok(())
        });
        self.or_ignored(kind, found).map(|()| methods)
    }

    /// The methods of `Succeeds` or of `Overlaps`.
    pub fn context_set(&mut self, specs: &[Spec], kind: SpecKind) -> Option<Vec<MethodId>> {
        let class = Type::Class(self.class?);
        self.listed(specs, kind, |body, name, place| {
            body.method(&class, place, &Word { text: name.into(), place })
        })
    }

    pub fn resolves(&mut self, specs: &[Spec]) -> Option<(Vec<MethodId>, Place)> {
        Some((self.listed(specs, SpecKind::Resolves, Self::qualified_method)?, specs[0].place))
    }

    /// The method `M.I.m` of any module, or `I.m` of this one. An interface hides a class.
    fn qualified_method(&self, name: &str, place: Place) -> Result<MethodId> {
        let model = &self.checker.model;
        let (owner, method) = name.rsplit_once('.').unwrap_or(("", name));
        let (module, owner) =
            owner.rsplit_once('.').unwrap_or((self.checker.names.name(self.module), owner));
        let interfaces = model
            .interfaces
            .entries()
            .map(|(id, interface)| (&interface.name, Owner::Interface(id)));
        let classes = model.classes.entries().map(|(id, class)| (&class.name, Owner::Class(id)));
        let ty = match interfaces
            .chain(classes)
            .find(|(n, _)| n.module == module && n.unqualified == owner)
        {
            Some((_, Owner::Interface(interface))) => Type::Object(vec![interface]),
            Some((_, Owner::Class(class))) => Type::Class(class),
            None => {
                return Err(place.message(format!("`{name}` names no `Module.Interface.method`")));
            }
        };
        self.method(&ty, place, &Word { text: method.into(), place })
    }
}

/// The strings in literals and in lists of them.
fn strings(sources: &[ast::Expression]) -> Option<Vec<(&str, Place)>> {
    let (mut found, mut pending) = (Vec::new(), Vec::from_iter(sources.iter().rev()));
    while let Some(source) = pending.pop() {
        pending.extend(
            match &source.form {
                ast::Form::String(text) => {
                    found.push((text.as_str(), source.place));
                    continue;
                }
                ast::Form::List(items) => items,
                ast::Form::Call(name, items) if matches!(unqualified(name), "list" | "set") => {
                    items
                }
                ast::Form::Construct(name, items)
                    if matches!(unqualified(name), "Nil" | "Cons") =>
                {
                    items
                }
                _ => return None,
            }
            .iter()
            .rev(),
        );
    }
    Some(found)
}
