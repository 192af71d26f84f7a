//! A model after type checking: names are resolved, traits and type synonyms are expanded, and
//! every expression has its type. The standard library's declarations are part of it.

mod code;
mod protocol;
mod query;

use pihorn_clauses::{IdVec, Span, define_id};

pub use code::*;
pub use protocol::*;

define_id! {
    /// A source file. The standard library is one too.
    pub FileId
}
define_id! {
    /// A data type.
    pub DataId
}
define_id! {
    /// A constructor of a data type, or an exception.
    pub ConstructorId
}
define_id! {
    /// A function.
    pub FunctionId
}
define_id! {
    /// An interface.
    pub InterfaceId
}
define_id! {
    /// A class.
    pub ClassId
}
define_id! {
    /// A method of a class or of an interface.
    pub MethodId
}
define_id! {
    /// A parameter or field of a class.
    pub FieldId
}

/// A piece of a source file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    /// The file.
    pub file: FileId,
    /// The bytes in it.
    pub span: Span,
}

/// A source file.
#[derive(Clone, Debug)]
pub struct File {
    /// What messages call it.
    pub name: String,
    /// All of it.
    pub text: String,
    /// Whether it is the standard library.
    pub is_library: bool,
}

/// The name of a declaration, and where it stands.
#[derive(Clone, Debug)]
pub struct Name {
    /// The module that declares it.
    pub module: String,
    /// The name within that module, or within its class or interface.
    pub unqualified: String,
    /// The name in the declaration.
    pub place: Place,
}

/// A type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// Truth values.
    Bool,
    /// Unbounded integers, a subtype of `Rat`.
    Int,
    /// Rationals.
    Rat,
    /// Floating-point numbers.
    Float,
    /// Text.
    String,
    /// A data type with its arguments. `Unit` and `Exception` are data types.
    Data(DataId, Vec<Type>),
    /// `Fut<T>`.
    Future(Box<Type>),
    /// An object that implements all of these interfaces, or `null`. `Object` has none.
    Object(Vec<InterfaceId>),
    /// The type of `this` and of `new`.
    Class(ClassId),
    /// The type of `null`, where nothing says more.
    Null,
    /// The type parameter at this position of the function or data type at hand.
    Parameter(usize),
}

/// A data type.
#[derive(Clone, Debug)]
pub struct Data {
    /// Its name.
    pub name: Name,
    /// The names of its type parameters.
    pub parameters: Vec<String>,
    /// Its constructors, in order. An abstract type has none.
    pub constructors: Vec<ConstructorId>,
}

/// A constructor.
#[derive(Clone, Debug)]
pub struct Constructor {
    /// Its name.
    pub name: Name,
    /// The type that it builds.
    pub data: DataId,
    /// The type of each argument, with its selector if it has one.
    pub arguments: Vec<(Type, Option<String>)>,
}

/// A formula of a `Spec` annotation.
#[derive(Clone, Debug)]
pub struct Annotation {
    /// It is [`Form::Unsupported`] if it does not type-check.
    pub formula: Expression,
    /// The annotation, from its name to its closing parenthesis.
    pub place: Place,
}

/// What a function or method asks and promises.
#[derive(Clone, Debug, Default)]
pub struct Contract {
    /// Its `Requires` annotations.
    pub requires: Vec<Annotation>,
    /// Its `Ensures` annotations.
    pub ensures: Vec<Annotation>,
}

/// The variables of a function, method or block, and of its annotations.
#[derive(Clone, Debug, Default)]
pub struct Frame {
    /// The parameters come first. Statements that declare one name with one type share a local.
    pub locals: IdVec<LocalId, Local>,
    /// How many parameters there are.
    pub arity: usize,
}

/// A parameter, a local variable, or a variable of a pattern or a `let`.
#[derive(Clone, Debug)]
pub struct Local {
    /// Its name.
    pub name: String,
    /// Its type.
    pub ty: Type,
    /// What its annotations say.
    pub marks: Marks,
}

/// The annotations of a variable or a field.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Marks {
    /// `[Nonnull]` or `[NonNull]`, on an object or a future.
    pub is_non_null: bool,
    /// `[Final]`. Nothing assigns it.
    pub is_final: bool,
}

/// A function. One with function parameters is expanded into a function for each use.
#[derive(Clone, Debug)]
pub struct Function {
    /// Its name.
    pub name: Name,
    /// The names of its type parameters.
    pub parameters: Vec<String>,
    /// Its variables.
    pub frame: Frame,
    /// The type of its result.
    pub result: Type,
    /// Its definition, unless it is `builtin`.
    pub body: Option<Expression>,
    /// Its contract.
    pub contract: Contract,
}

/// An interface.
#[derive(Clone, Debug)]
pub struct Interface {
    /// Its name.
    pub name: Name,
    /// The interfaces that it extends directly, in order.
    pub extends: Vec<InterfaceId>,
    /// The methods that it declares itself.
    pub methods: Vec<MethodId>,
}

/// What declares a method.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    /// An interface.
    Interface(InterfaceId),
    /// A class.
    Class(ClassId),
}

/// A method of a class or of an interface.
#[derive(Clone, Debug)]
pub struct Method {
    /// Its name. One that a trait's `original` calls has a name that no user can write.
    pub name: Name,
    /// What declares it.
    pub owner: Owner,
    /// Its variables.
    pub frame: Frame,
    /// The type of its result.
    pub result: Type,
    /// Its statements, which are none in an interface.
    pub body: Vec<Statement>,
    /// The contract that is written on it. An `Ensures` may name a local of the outermost block.
    pub contract: Contract,
    /// The methods of interfaces that this one implements or redeclares, each once: depth first,
    /// in the order of `implements` and `extends`.
    pub implements: Vec<MethodId>,
    /// The methods of `Succeeds`, if that is written.
    pub succeeds: Option<Vec<MethodId>>,
    /// The methods of `Overlaps`, if that is written.
    pub overlaps: Option<Vec<MethodId>>,
    /// Whether it is marked `[Readonly]`.
    pub is_readonly: bool,
    /// Whether it is marked `[HTTPCallable]`.
    pub is_http_callable: bool,
    /// Whether its result is marked `[Nonnull]`.
    pub is_non_null: bool,
    /// Its `Local` annotation.
    pub protocol: Option<Protocol>,
    /// All of it, from its result type to its closing brace or semicolon.
    pub place: Place,
}

/// A parameter or field of a class.
#[derive(Clone, Debug)]
pub struct Field {
    /// Its name.
    pub name: String,
    /// Its type.
    pub ty: Type,
    /// What its annotations say.
    pub marks: Marks,
    /// Its initialiser, in the frame of the class.
    pub value: Option<Expression>,
}

/// A class.
#[derive(Clone, Debug)]
pub struct Class {
    /// Its name.
    pub name: Name,
    /// The interfaces that it names, in order.
    pub implements: Vec<InterfaceId>,
    /// The parameters come first.
    pub fields: IdVec<FieldId, Field>,
    /// How many parameters there are.
    pub arity: usize,
    /// The variables of its annotations, initialisers, init block and recovery block.
    pub frame: Frame,
    /// Its init block.
    pub init: Vec<Statement>,
    /// Its recovery block.
    pub recover: Vec<Branch>,
    /// Its methods, those of its traits included.
    pub methods: Vec<MethodId>,
    /// Its `Requires` annotations.
    pub requires: Vec<Annotation>,
    /// Its `ObjInv` annotations.
    pub invariants: Vec<Annotation>,
    /// Its `Role` annotations.
    pub roles: Vec<Role>,
    /// The keyword `class`, before which an annotation can be put.
    pub keyword: Place,
}

/// A main block.
#[derive(Clone, Debug)]
pub struct Main {
    /// The module that has it.
    pub module: String,
    /// Its variables.
    pub frame: Frame,
    /// Its statements.
    pub body: Vec<Statement>,
    /// All of it.
    pub place: Place,
}

/// A `[Scheduler: ..]` annotation.
#[derive(Clone, Debug)]
pub struct Scheduler {
    /// If it applies a function to variables, the function and the position of `queue` among them.
    pub call: Option<(FunctionId, Option<usize>)>,
    /// Where it is written.
    pub place: Place,
}

/// Some statements that run as a whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Routine {
    /// The main block at this position.
    Main(usize),
    /// The field initialisers and the init block of a class.
    Init(ClassId),
    /// The recovery block of a class.
    Recover(ClassId),
    /// A method of a class.
    Method(MethodId),
}

/// Everything that some files declare.
#[derive(Clone, Debug, Default)]
pub struct Model {
    /// The files.
    pub files: IdVec<FileId, File>,
    /// The names of the user's modules.
    pub modules: Vec<String>,
    /// The data types.
    pub data: IdVec<DataId, Data>,
    /// Their constructors.
    pub constructors: IdVec<ConstructorId, Constructor>,
    /// The functions.
    pub functions: IdVec<FunctionId, Function>,
    /// The interfaces.
    pub interfaces: IdVec<InterfaceId, Interface>,
    /// The classes.
    pub classes: IdVec<ClassId, Class>,
    /// The methods of both.
    pub methods: IdVec<MethodId, Method>,
    /// The main blocks, in the order of the files.
    pub mains: Vec<Main>,
    /// The annotations that are meant as a `Spec` but are misspelt, misplaced or malformed.
    pub ignored: Vec<Place>,
    /// The `[Scheduler: ..]` annotations.
    pub schedulers: Vec<Scheduler>,
}
