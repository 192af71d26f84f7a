//! Questions about a model that every later stage asks.

use rustc_hash::FxHashSet;

use super::{
    Action, ClassId, ConstructorId, Contract, DataId, Effect, Form, Frame, FunctionId, InterfaceId,
    MethodId, Model, Name, Owner, Place, Routine, Statement, Type,
};
use crate::meaning::walk;

impl Type {
    /// This type with `arguments` in place of its type parameters.
    pub fn instance(&self, arguments: &[Type]) -> Type {
        match self {
            Type::Parameter(position) => arguments.get(*position).unwrap_or(self).clone(),
            Type::Data(data, inner) => {
                Type::Data(*data, inner.iter().map(|ty| ty.instance(arguments)).collect())
            }
            Type::Future(value) => Type::Future(Box::new(value.instance(arguments))),
            _ => self.clone(),
        }
    }

    /// The arguments of a data type or of a future.
    pub fn arguments(&self) -> &[Type] {
        match self {
            Type::Data(_, arguments) => arguments,
            Type::Future(value) => std::slice::from_ref(value),
            _ => &[],
        }
    }
}

impl Effect {
    /// Whether an exception that leaves a method or an init block is thrown here in turn.
    pub fn may_pass_on_exception(&self) -> bool {
        !matches!(self, Effect::Pure(_) | Effect::Send(_) | Effect::New { is_local: false, .. })
    }
}

impl Model {
    /// Whether the standard library declares this name.
    pub fn is_standard(&self, name: &Name) -> bool {
        self.files[name.place.file].is_library
    }

    /// The standard library's data type of this name.
    pub fn standard_data(&self, unqualified: &str) -> Option<DataId> {
        self.standard(self.data.entries().map(|(id, data)| (id, &data.name)), unqualified)
    }

    /// The standard library's constructor or exception of this name.
    pub fn standard_constructor(&self, unqualified: &str) -> Option<ConstructorId> {
        self.standard(self.constructors.entries().map(|(id, item)| (id, &item.name)), unqualified)
    }

    /// The standard library's function of this name.
    pub fn standard_function(&self, unqualified: &str) -> Option<FunctionId> {
        self.standard(self.functions.entries().map(|(id, item)| (id, &item.name)), unqualified)
    }

    fn standard<'m, I>(
        &self,
        mut names: impl Iterator<Item = (I, &'m Name)>,
        unqualified: &str,
    ) -> Option<I> {
        names
            .find(|(_, name)| name.unqualified == unqualified && self.is_standard(name))
            .map(|(id, _)| id)
    }

    /// These interfaces and all that they extend, each once: depth first, in the order written.
    pub fn ancestors(&self, interfaces: &[InterfaceId]) -> Vec<InterfaceId> {
        let (mut found, mut seen) = (Vec::new(), FxHashSet::default());
        let mut pending: Vec<InterfaceId> = interfaces.iter().rev().copied().collect();
        while let Some(interface) = pending.pop() {
            if seen.insert(interface) {
                found.push(interface);
                pending.extend(self.interfaces[interface].extends.iter().rev());
            }
        }
        found
    }

    /// The one of `methods` that has this name.
    pub fn method_among(&self, methods: &[MethodId], unqualified: &str) -> Option<MethodId> {
        methods.iter().copied().find(|&method| self.methods[method].name.unqualified == unqualified)
    }

    /// The `Unit run()` that starts by itself on each new object of a class.
    pub fn run_method(&self, class: ClassId) -> Option<MethodId> {
        self.method_among(&self.classes[class].methods, "run").filter(|&run| {
            let run = &self.methods[run];
            run.frame.arity == 0
                && self
                    .standard_data("Unit")
                    .is_some_and(|unit| run.result == Type::Data(unit, vec![]))
        })
    }

    /// Whether the objects of `class` have the type `interface`.
    pub fn class_implements(&self, class: ClassId, interface: InterfaceId) -> bool {
        self.ancestors(&self.classes[class].implements).contains(&interface)
    }

    /// The method that runs when `method` is called on an object of `class`.
    pub fn dispatch(&self, class: ClassId, method: MethodId) -> Option<MethodId> {
        let mut methods = self.classes[class].methods.iter().copied();
        methods.find(|&candidate| {
            candidate == method || self.methods[candidate].implements.contains(&method)
        })
    }

    /// Whether requests from outside the model can call `method`.
    pub fn is_http_callable(&self, method: MethodId) -> bool {
        let mut all = self.methods[method].implements.iter().chain([&method]);
        all.any(|&id| self.methods[id].is_http_callable)
    }

    /// The library's class of deployment components, if it is imported.
    pub fn component_class(&self) -> Option<ClassId> {
        self.standard(
            self.classes.entries().map(|(id, class)| (id, &class.name)),
            "DeploymentComponent",
        )
    }

    /// A place at which the user's code shuts a deployment component down.
    pub fn shutdown(&self) -> Option<Place> {
        let shuts_down = |method: MethodId| {
            let mut declared = self.methods[method].implements.iter().chain([&method]);
            declared.any(|&id| {
                matches!(
                    &*self.method_name(id),
                    "ABS.DC.DeploymentComponent.shutdown" | "ABS.DC.CloudProvider.shutdownInstance"
                )
            })
        };
        self.component_class()?;
        let mut written = walk::all_statements(self)
            .filter(|statement| !self.files[statement.place.file].is_library);
        let found = written.find(|statement| {
            walk::call(&statement.action).is_some_and(|call| shuts_down(call.method))
        });
        found.map(|statement| statement.place)
    }

    /// Whether a `try` may meet an exception that has left another method.
    pub fn catches_from_callees(&self) -> bool {
        let may_receive = |Statement { action, .. }: &Statement| {
            walk::effect(action).is_some_and(Effect::may_pass_on_exception)
        };
        walk::all_statements(self).any(|statement| {
            matches!(statement.action, Action::Try { .. })
                && walk::statements([statement]).any(may_receive)
        })
    }

    /// Whether a method of `class` may assume an annotation about the fields.
    pub fn constrains_fields(&self, class: ClassId) -> bool {
        let class = &self.classes[class];
        let asked = class.methods.iter().flat_map(|&id| &self.methods[id].contract.requires);
        !class.invariants.is_empty()
            || class.fields.iter().any(|field| field.marks.is_non_null)
            || walk::expressions(asked.map(|annotation| &annotation.formula))
                .any(|part| matches!(part.form, Form::Field(_)))
    }

    /// Whether any annotation asks for more than that no exception escapes.
    pub fn has_contracts(&self) -> bool {
        let is_written = |contract: &Contract| contract.requires.len() + contract.ensures.len() > 0;
        let is_marked = |frame: &Frame| frame.locals.iter().any(|local| local.marks.is_non_null);
        !self.ignored.is_empty()
            || self.functions.iter().any(|function| is_written(&function.contract))
            || self.methods.iter().any(|method| {
                is_written(&method.contract) || method.is_non_null || is_marked(&method.frame)
            })
            || self.classes.iter().any(|class| {
                class.requires.len() + class.invariants.len() > 0
                    || class.fields.iter().any(|field| field.marks.is_non_null)
            })
            || walk::all_statements(self).any(|statement| {
                !walk::invariants(&statement.action).is_empty()
                    || matches!(
                        walk::effect(&statement.action),
                        Some(Effect::Get { resolves: Some(_), .. })
                    )
            })
    }

    /// The variables of a routine.
    pub fn routine_frame(&self, routine: Routine) -> &Frame {
        match routine {
            Routine::Main(position) => &self.mains[position].frame,
            Routine::Init(class) | Routine::Recover(class) => &self.classes[class].frame,
            Routine::Method(method) => &self.methods[method].frame,
        }
    }

    /// The name of a routine: `M.C.m`, `M.C.<init>`, `M.C.<recover>` or `M.<main>`.
    pub fn routine_name(&self, routine: Routine) -> String {
        let (owner, unqualified) = match routine {
            Routine::Main(position) => return format!("{}.<main>", self.mains[position].module),
            Routine::Init(class) => (&self.classes[class].name, "<init>"),
            Routine::Recover(class) => (&self.classes[class].name, "<recover>"),
            Routine::Method(method) => return self.method_name(method),
        };
        format!("{}.{}.{unqualified}", owner.module, owner.unqualified)
    }

    /// The name of a method with its module and its class or interface.
    pub fn method_name(&self, method: MethodId) -> String {
        let owner = match self.methods[method].owner {
            Owner::Interface(interface) => &self.interfaces[interface].name,
            Owner::Class(class) => &self.classes[class].name,
        };
        format!("{}.{}.{}", owner.module, owner.unqualified, self.methods[method].name.unqualified)
    }

    /// A type as ABS writes it, where `generics` name its type parameters.
    pub fn spell(&self, ty: &Type, generics: &[String]) -> String {
        let head = match ty {
            Type::Bool => "Bool",
            Type::Int => "Int",
            Type::Rat => "Rat",
            Type::Float => "Float",
            Type::String => "String",
            Type::Null => "null",
            Type::Future(_) => "Fut",
            Type::Data(data, _) => &self.data[*data].name.unqualified,
            Type::Class(class) => &self.classes[*class].name.unqualified,
            Type::Parameter(position) => generics.get(*position).map_or("_", String::as_str),
            Type::Object(interfaces) if interfaces.is_empty() => "Object",
            Type::Object(interfaces) => {
                let names =
                    interfaces.iter().map(|&id| self.interfaces[id].name.unqualified.as_str());
                return names.collect::<Vec<_>>().join(" & ");
            }
        };
        let arguments: Vec<_> = ty.arguments().iter().map(|ty| self.spell(ty, generics)).collect();
        if arguments.is_empty() { head.into() } else { format!("{head}<{}>", arguments.join(", ")) }
    }
}
