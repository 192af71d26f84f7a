//! The second round: the types of constructors, functions, fields and methods.

use pihorn_clauses::with_stack;

use super::names::{ModuleId, Space, Symbol};
use super::spec::unqualified;
use super::traits::Chain;
use super::types::{Lattice, is_reference, within_size};
use super::{Checker, Entry, counted, distinct};
use crate::message::Result;
use crate::model::{
    Action, ClassId, ConstructorId, Field, Frame, InterfaceId, Local, Marks, Method, MethodId,
    Owner, Statement, Type,
};
use crate::syntax::ast::{self, Form, Item, TypeName, Word};

/// The type parameters in scope, and what they stand for.
pub type Generics = [(String, Type)];

/// A type synonym, which is resolved when it is first used.
pub struct Synonym<'a> {
    module: ModuleId,
    source: &'a TypeName,
    meaning: Option<Type>,
    is_open: bool,
}

impl<'a> Synonym<'a> {
    pub fn new(module: ModuleId, source: &'a TypeName) -> Self {
        Synonym { module, source, meaning: None, is_open: false }
    }
}

/// A method whose annotations and body are still to be checked.
pub struct Pending<'a> {
    pub id: MethodId,
    pub module: ModuleId,
    pub source: &'a ast::Method,
    /// What its `original` calls.
    pub original: Option<MethodId>,
}

/// Each of `names` as the type parameter at its position.
pub fn generics(names: &[Word]) -> Vec<(String, Type)> {
    names.iter().enumerate().map(|(at, name)| (name.text.clone(), Type::Parameter(at))).collect()
}

pub fn has_mark(notes: &[ast::Note], mark: &str) -> bool {
    notes.iter().any(
        |note| matches!(&note.value.form, Form::Construct(name, _) if unqualified(name) == mark),
    )
}

/// What `notes` say of a variable of type `ty`.
pub fn marks(notes: &[ast::Note], ty: &Type) -> Marks {
    Marks {
        is_non_null: is_reference(ty) && (has_mark(notes, "Nonnull") || has_mark(notes, "NonNull")),
        is_final: has_mark(notes, "Final"),
    }
}

impl<'a> Checker<'a> {
    pub(super) fn signatures(&mut self, entries: &[Entry<'a>]) -> Vec<Pending<'a>> {
        let mut pending = Vec::new();
        for entry in entries {
            let result = self.signature(entry, &mut pending);
            self.report(result);
        }
        if self.errors.is_empty() {
            for entry in entries {
                let result = self.inherit(entry);
                self.report(result);
            }
        }
        pending
    }

    pub(super) fn resolve_type(
        &mut self,
        module: ModuleId,
        generics: &Generics,
        source: &TypeName,
    ) -> Result<Type> {
        let name = &source.name;
        let resolve = |argument| with_stack(|| self.resolve_type(module, generics, argument));
        let mut arguments: Vec<Type> =
            source.arguments.iter().map(resolve).collect::<Result<_>>()?;
        let symbol = match generics.iter().find(|(generic, _)| *generic == name.text) {
            Some((_, ty)) => Symbol::Primitive(ty.clone()),
            None => self.names.resolve(module, Space::Type, name)?,
        };
        let arity = match symbol {
            Symbol::Future => 1,
            Symbol::Data(data) => self.model.data[data].parameters.len(),
            _ => 0,
        };
        if arguments.len() != arity {
            let (wanted, given) = (counted(arity, "type argument"), arguments.len());
            return Err(name.place.message(format!("`{}` takes {wanted}, not {given}", name.text)));
        }
        let ty = match symbol {
            Symbol::Primitive(ty) => ty,
            Symbol::Data(data) => Type::Data(data, arguments),
            Symbol::Interface(interface) => Type::Object(vec![interface]),
            Symbol::Synonym(synonym) => self.expand_synonym(synonym, name)?,
            _ => Type::Future(Box::new(arguments.remove(0))),
        };
        within_size(ty, name.place)
    }

    fn expand_synonym(&mut self, index: usize, name: &Word) -> Result<Type> {
        let Synonym { module, source, ref meaning, is_open } = self.synonyms[index];
        if let Some(meaning) = meaning {
            return Ok(meaning.clone());
        }
        if is_open {
            return Err(name.place.message(format!("`{}` is defined by itself", name.text)));
        }
        self.synonyms[index].is_open = true;
        let meaning = with_stack(|| self.resolve_type(module, &[], source));
        self.synonyms[index].is_open = false;
        self.synonyms[index].meaning = meaning.clone().ok();
        meaning
    }

    /// The interfaces that a name stands for, which are none for `Object`.
    pub(super) fn interfaces(&mut self, module: ModuleId, name: &Word) -> Result<Vec<InterfaceId>> {
        let source = TypeName { name: name.clone(), arguments: Vec::new() };
        match self.resolve_type(module, &[], &source)? {
            Type::Object(interfaces) => Ok(interfaces),
            _ => Err(name.place.message(format!("`{}` is no interface", name.text))),
        }
    }

    fn all_interfaces(&mut self, module: ModuleId, names: &[Word]) -> Result<Vec<InterfaceId>> {
        let each = names.iter().map(|name| self.interfaces(module, name));
        Ok(each.collect::<Result<Vec<_>>>()?.concat())
    }

    /// A frame that has just these parameters.
    pub(super) fn frame(
        &mut self,
        module: ModuleId,
        generics: &Generics,
        parameters: &[ast::Variable],
    ) -> Result<Frame> {
        distinct(parameters.iter().map(|parameter| &parameter.name))?;
        let locals = parameters.iter().map(|ast::Variable { notes, ty, name }| {
            self.allow_no_specs(module, notes, "a parameter");
            let ty = self.resolve_type(module, generics, ty)?;
            Ok(Local { name: name.text.clone(), marks: marks(notes, &ty), ty })
        });
        Ok(Frame { locals: locals.collect::<Result<_>>()?, arity: parameters.len() })
    }

    fn signature(&mut self, entry: &Entry<'a>, pending: &mut Vec<Pending<'a>>) -> Result<()> {
        let (module, name) = (entry.module, &entry.source.name);
        match (&entry.source.item, &entry.symbol) {
            (Item::Data { generics: names, constructors }, &Symbol::Data(data)) => {
                distinct(names)?;
                let ids = self.model.data[data].constructors.clone();
                for (id, source) in ids.into_iter().zip(constructors) {
                    self.constructor(module, &generics(names), id, source)?;
                }
            }
            (Item::Exception(source), &Symbol::Constructor(id)) => {
                self.constructor(module, &[], id, source)?;
            }
            (_, &Symbol::Synonym(synonym)) => drop(self.expand_synonym(synonym, name)?),
            (_, &Symbol::Trait(index)) => drop(self.flatten(index, name)?),
            (Item::Function(source), symbol) => self.function(module, symbol, source)?,
            (Item::Interface { extends, methods }, &Symbol::Interface(id)) => {
                self.model.interfaces[id].extends = self.all_interfaces(module, extends)?;
                distinct(methods.iter().map(|method| &method.head.name))?;
                for source in methods {
                    let method = self.method(module, Owner::Interface(id), source)?;
                    pending.push(Pending { id: method, module, source, original: None });
                }
            }
            (Item::Class(source), &Symbol::Class(id)) => self.class(module, id, source, pending)?,
            _ => {}
        }
        Ok(())
    }

    fn constructor(
        &mut self,
        module: ModuleId,
        generics: &Generics,
        id: ConstructorId,
        source: &ast::Constructor,
    ) -> Result<()> {
        for (ty, selector) in &source.arguments {
            let ty = self.resolve_type(module, generics, ty)?;
            if let Some(name) = selector
                && let Some(Symbol::Selector(at)) =
                    self.names.find(module, Space::Function, &name.text)
                && let (first, position) = self.selectors[at].positions[0]
                && self.model.constructors[first].arguments.get(position).is_some_and(|a| a.0 != ty)
            {
                let cause = format!("`{}` has another type in an earlier constructor", name.text);
                return Err(name.place.message(cause));
            }
            let selector = selector.as_ref().map(|name| name.text.clone());
            self.model.constructors[id].arguments.push((ty, selector));
        }
        Ok(())
    }

    fn function(
        &mut self,
        module: ModuleId,
        symbol: &Symbol,
        source: &ast::Function,
    ) -> Result<()> {
        distinct(source.generics.iter().chain(source.functions.iter().flatten()))?;
        let generics = generics(&source.generics);
        let result = self.resolve_type(module, &generics, &source.result)?;
        let frame = self.frame(module, &generics, &source.parameters)?;
        if let Symbol::Partial(index) = *symbol {
            self.partials[index].parameters = frame.locals.into_iter().collect();
            self.partials[index].result = result;
        } else if let Symbol::Function(id) = *symbol {
            self.model.functions[id].frame = frame;
            self.model.functions[id].result = result;
        }
        Ok(())
    }

    fn method(&mut self, module: ModuleId, owner: Owner, source: &ast::Method) -> Result<MethodId> {
        let result = self.resolve_type(module, &[], &source.head.ty)?;
        let method = Method {
            name: self.name(module, &source.head.name),
            owner,
            is_non_null: marks(&source.head.notes, &result).is_non_null,
            result,
            frame: self.frame(module, &[], &source.parameters)?,
            body: Vec::new(),
            contract: Default::default(),
            implements: Vec::new(),
            succeeds: None,
            overlaps: None,
            is_readonly: has_mark(&source.head.notes, "Readonly"),
            is_http_callable: has_mark(&source.head.notes, "HTTPCallable"),
            protocol: None,
            place: source.place,
        };
        Ok(self.add_method(method))
    }

    fn add_method(&mut self, method: Method) -> MethodId {
        let owner = method.owner;
        let id = self.model.methods.push(method);
        match owner {
            Owner::Interface(interface) => self.model.interfaces[interface].methods.push(id),
            Owner::Class(class) => self.model.classes[class].methods.push(id),
        }
        id
    }

    fn class(
        &mut self,
        module: ModuleId,
        id: ClassId,
        source: &'a ast::Class,
        pending: &mut Vec<Pending<'a>>,
    ) -> Result<()> {
        self.model.classes[id].implements = self.all_interfaces(module, &source.implements)?;
        let fields = source.parameters.iter().chain(source.fields.iter().map(|field| &field.0));
        distinct(fields.clone().map(|field| &field.name))?;
        for ast::Variable { notes, ty, name } in fields {
            self.allow_no_specs(module, notes, "a field");
            let (name, ty) = (name.text.clone(), self.resolve_type(module, &[], ty)?);
            let field = Field { name, marks: marks(notes, &ty), ty, value: None };
            self.model.classes[id].fields.push(field);
        }
        for Chain(versions) in self.methods_of(module, source)? {
            let mut original = None;
            for (age, &source) in versions.iter().rev().enumerate().rev() {
                let method = self.method(module, Owner::Class(id), source)?;
                self.model.methods[method].name.unqualified.push_str(&"'".repeat(age));
                pending.push(Pending { id: method, module, source, original });
                original = Some(method);
            }
        }
        Ok(())
    }

    /// Relates the methods of a class or interface to those of the interfaces above it.
    fn inherit(&mut self, entry: &Entry<'a>) -> Result<()> {
        let name = &entry.source.name;
        let (above, methods) = match entry.symbol {
            Symbol::Interface(id) => {
                (&self.model.interfaces[id].extends, &self.model.interfaces[id].methods)
            }
            Symbol::Class(id) => {
                (&self.model.classes[id].implements, &self.model.classes[id].methods)
            }
            _ => return Ok(()),
        };
        let (above, methods) = (self.model.ancestors(above), methods.clone());
        if above.iter().any(|&interface| Symbol::Interface(interface) == entry.symbol) {
            return Err(name.place.message(format!("`{}` extends itself", name.text)));
        }
        for interface in above {
            for declared in self.model.interfaces[interface].methods.clone() {
                let wanted = &self.model.methods[declared].name.unqualified;
                let method = match (self.model.method_among(&methods, wanted), &entry.symbol) {
                    (Some(method), _) => method,
                    (None, &Symbol::Class(class))
                        if self.model.files[name.place.file].is_library =>
                    {
                        self.unsupported_method(class, declared)
                    }
                    (None, Symbol::Class(_)) => {
                        return Err(name.place.message(format!(
                            "class `{}` lacks the method `{}` of interface `{}`",
                            name.text,
                            self.heading(declared),
                            self.model.interfaces[interface].name.unqualified
                        )));
                    }
                    (None, _) => continue,
                };
                self.agree(method, declared, interface)?;
                self.model.methods[method].implements.push(declared);
            }
        }
        Ok(())
    }

    /// The library leaves out the methods for reflection, which has no meaning here.
    fn unsupported_method(&mut self, class: ClassId, declared: MethodId) -> MethodId {
        let mut method =
            Method { owner: Owner::Class(class), ..self.model.methods[declared].clone() };
        let action = Action::Unsupported("reflection".into());
        method.body = vec![Statement { action, place: method.place }];
        self.add_method(method)
    }

    fn agree(&self, method: MethodId, declared: MethodId, interface: InterfaceId) -> Result<()> {
        let (overriding, above) = (&self.model.methods[method], &self.model.methods[declared]);
        if above.is_readonly && !overriding.is_readonly {
            let interface = &self.model.interfaces[interface].name.unqualified;
            let cause = format!("this must be `[Readonly]`, as it is in interface `{interface}`");
            return Err(overriding.name.place.message(cause));
        }
        let types = |method: &Method| method.frame.locals.map(|local| local.ty.clone());
        let narrows = matches!(overriding.result, Type::Object(_))
            && Lattice { model: &self.model, mixes: false }.fits(&overriding.result, &above.result);
        if types(overriding) == types(above) && (overriding.result == above.result || narrows) {
            return Ok(());
        }
        Err(overriding.name.place.message(format!(
            "this is `{}`, but interface `{}` declares `{}`",
            self.heading(method),
            self.model.interfaces[interface].name.unqualified,
            self.heading(declared)
        )))
    }

    fn heading(&self, method: MethodId) -> String {
        let Method { name, result, frame, .. } = &self.model.methods[method];
        let types = frame.locals.map(|local| self.model.spell(&local.ty, &[]));
        format!("{} {}({})", self.model.spell(result, &[]), name.unqualified, types.join(", "))
    }
}
