//! Expressions and statements.

use pihorn_clauses::{Rational, define_id};

use super::{
    Annotation, ClassId, ConstructorId, FieldId, FunctionId, InterfaceId, MethodId, Place, Type,
};

define_id! {
    /// A variable of a [`super::Frame`].
    pub LocalId
}

/// An expression without effects.
#[derive(Clone, Debug)]
pub struct Expression {
    /// What it is.
    pub form: Form,
    /// Its type, with all that the context tells: `Nil` in `xs == Nil` has the type of `xs`. A
    /// type argument that nothing decides is `Int`. An `Int` may stand for a `Rat`, and in an
    /// annotation numbers of all three types mix.
    pub ty: Type,
    /// Where it is written.
    pub place: Place,
}

/// The kinds of [`Expression`].
#[derive(Clone, Debug)]
pub enum Form {
    /// `True` or `False`.
    Bool(bool),
    /// An `Int`, or a `Float` exactly as written.
    Number(Rational),
    /// A string, with its escapes resolved.
    String(String),
    /// `null`.
    Null,
    /// `this`.
    This,
    /// A variable.
    Local(LocalId),
    /// A field of `this`.
    Field(FieldId),
    /// `!e`.
    Not(Box<Expression>),
    /// `-e`.
    Negate(Box<Expression>),
    /// An infix operator.
    Binary(Operator, Box<[Expression; 2]>),
    /// A constructor and its arguments. `f[a, b]` is `f(Cons(a, Cons(b, Nil)))`.
    Construct(ConstructorId, Vec<Expression>),
    /// A selector: for each constructor that has it, the position of the argument.
    Select(Vec<(ConstructorId, usize)>, Box<Expression>),
    /// A function, its type arguments and its arguments.
    Call(FunctionId, Vec<Type>, Vec<Expression>),
    /// `when a then b else c`.
    When(Box<[Expression; 3]>),
    /// `let x = a in b`.
    Let(LocalId, Box<[Expression; 2]>),
    /// `case`.
    Case(Box<Expression>, Vec<(Pattern, Expression)>),
    /// `e implements I`.
    Implements(Box<Expression>, InterfaceId),
    /// `e as I`.
    As(Box<Expression>, InterfaceId),
    /// `result`, in an annotation.
    Result,
    /// `old(e)`, in an annotation.
    Old(Box<Expression>),
    /// `last(e)`, in an annotation.
    Last(Box<Expression>),
    /// `valueOf(f)`, in an annotation.
    ValueOf(Box<Expression>),
    /// `hasRole(e, "r")`, in an annotation.
    HasRole(Box<Expression>, String),
    /// Something that has no meaning here, and why.
    Unsupported(String),
}

/// An infix operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    /// `||`.
    Or,
    /// `&&`.
    And,
    /// `==`.
    Equal,
    /// `!=`.
    Unequal,
    /// `<`.
    Less,
    /// `<=`.
    AtMost,
    /// `>`.
    Greater,
    /// `>=`.
    AtLeast,
    /// `+`, of numbers or strings.
    Add,
    /// `-`.
    Subtract,
    /// `*`.
    Multiply,
    /// `/`.
    Divide,
    /// `%`, which keeps the sign of the dividend.
    Remainder,
}

/// A pattern.
#[derive(Clone, Debug)]
pub enum Pattern {
    /// `_`.
    Any,
    /// A new variable.
    Bind(LocalId),
    /// A literal, or a variable or field that is in scope already.
    Equal(Expression),
    /// A constructor and its arguments.
    Construct(ConstructorId, Vec<Pattern>),
}

/// A branch of `switch`, `catch` or `recover`.
#[derive(Clone, Debug)]
pub struct Branch {
    /// What it matches.
    pub pattern: Pattern,
    /// What it does.
    pub body: Vec<Statement>,
}

/// What an assignment changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    /// A variable.
    Local(LocalId),
    /// A field of `this`.
    Field(FieldId),
}

/// A call of a method.
#[derive(Clone, Debug)]
pub struct Call {
    /// The object.
    pub receiver: Expression,
    /// The method of the receiver's class if its type is one, or else of its nearest interface.
    pub method: MethodId,
    /// The arguments.
    pub arguments: Vec<Expression>,
}

/// What can stand alone, on the right of an assignment, or after `return`.
#[derive(Clone, Debug)]
pub enum Effect {
    /// An expression.
    Pure(Expression),
    /// `new C(..)`, or `new local C(..)`.
    New {
        /// The class.
        class: ClassId,
        /// Its parameters.
        arguments: Vec<Expression>,
        /// Whether the object joins the cog of its creator.
        is_local: bool,
    },
    /// `o!m(..)`.
    Send(Call),
    /// `o.m(..)`.
    Call(Call),
    /// `await o!m(..)`.
    AwaitCall(Call),
    /// `f.get`.
    Get {
        /// The future.
        future: Expression,
        /// The methods that a `Resolves` annotation lists, and its place.
        resolves: Option<(Vec<MethodId>, Place)>,
    },
}

/// One part of the guard of an `await`.
#[derive(Clone, Debug)]
pub enum Guard {
    /// A condition.
    Holds(Expression),
    /// `f?`.
    Resolved(Expression),
    /// `duration(..)`.
    Duration(Vec<Expression>),
}

/// A statement.
#[derive(Clone, Debug)]
pub struct Statement {
    /// What it does.
    pub action: Action,
    /// Where it is written, without its annotations.
    pub place: Place,
}

/// The kinds of [`Statement`].
#[derive(Clone, Debug)]
pub enum Action {
    /// `skip`.
    Skip,
    /// Statements in a scope of their own.
    Block(Vec<Statement>),
    /// A declaration. Only an object or a future can lack a value, and is then `null`.
    Declare(LocalId, Option<Effect>),
    /// An assignment.
    Assign(Target, Effect),
    /// An effect whose value is dropped.
    Do(Effect),
    /// `return`, which is the last statement of its method.
    Return(Effect),
    /// `if`, with both branches.
    If(Expression, Vec<Statement>, Vec<Statement>),
    /// `while`.
    While {
        /// Its `WhileInv` annotations.
        invariants: Vec<Annotation>,
        /// Its guard.
        condition: Expression,
        /// Its body.
        body: Vec<Statement>,
    },
    /// `foreach (element, index in list)`.
    Foreach {
        /// Its `WhileInv` annotations, which see `index` but not `element`.
        invariants: Vec<Annotation>,
        /// The variable for each element.
        element: LocalId,
        /// The variable for its position.
        index: Option<LocalId>,
        /// The list.
        list: Expression,
        /// Its body.
        body: Vec<Statement>,
    },
    /// `switch`, or `case` as a statement.
    Switch(Expression, Vec<Branch>),
    /// `await`.
    Await(Vec<Guard>),
    /// `suspend`.
    Suspend,
    /// `assert`.
    Assert(Expression),
    /// `throw`.
    Throw(Expression),
    /// `die`.
    Die(Expression),
    /// `try`.
    Try {
        /// What is tried.
        body: Vec<Statement>,
        /// The handlers.
        handlers: Vec<Branch>,
        /// The `finally` block.
        finally: Vec<Statement>,
    },
    /// `duration(..)`, which keeps the cog.
    Duration(Vec<Expression>),
    /// An annotation of the next statement that bears on time or deployment.
    Directive(Directive, Expression),
    /// A statement that has no meaning here, and its name.
    Unsupported(String),
}

/// The kinds of [`Action::Directive`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Directive {
    /// `[Cost: e]`, which uses the speed of the deployment component.
    Cost,
    /// `[DataSize: e]`, which uses its bandwidth, and that of the receiver's.
    DataSize,
    /// `[Deadline: e]`, on a call.
    Deadline,
    /// `[DC: e]`, on a `new`.
    Component,
}
