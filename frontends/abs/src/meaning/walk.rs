//! Walks over expressions and statements. None recurses.

use crate::model::{
    Action, Annotation, Branch, Call, Effect, Event, Expression, Form, Guard, LocalId, Method,
    Model, Pattern, Session, Statement,
};

/// `roots` and all that is below them, parents first.
fn below<'t, T>(
    roots: impl IntoIterator<Item = &'t T>,
    children: fn(&'t T) -> Vec<&'t T>,
) -> impl Iterator<Item = &'t T> {
    let mut open: Vec<&T> = roots.into_iter().collect();
    open.reverse();
    std::iter::from_fn(move || {
        let next = open.pop()?;
        open.extend(children(next).into_iter().rev());
        Some(next)
    })
}

fn patterns(root: &Pattern) -> impl Iterator<Item = &Pattern> {
    below([root], |part| {
        if let Pattern::Construct(_, parts) = part { parts.iter().collect() } else { Vec::new() }
    })
}

pub fn bound_by(pattern: &Pattern) -> Vec<LocalId> {
    patterns(pattern)
        .filter_map(|part| if let Pattern::Bind(id) = part { Some(*id) } else { None })
        .collect()
}

/// The literals and variables that `pattern` compares with.
pub fn compared_by(pattern: &Pattern) -> impl Iterator<Item = &Expression> {
    patterns(pattern)
        .filter_map(|part| if let Pattern::Equal(other) = part { Some(other) } else { None })
}

pub fn children(expression: &Expression) -> Vec<&Expression> {
    match &expression.form {
        Form::Not(operand)
        | Form::Negate(operand)
        | Form::Select(_, operand)
        | Form::Implements(operand, _)
        | Form::As(operand, _)
        | Form::Old(operand)
        | Form::Last(operand)
        | Form::ValueOf(operand)
        | Form::HasRole(operand, _) => vec![operand],
        Form::Binary(_, parts) | Form::Let(_, parts) => parts.iter().collect(),
        Form::When(parts) => parts.iter().collect(),
        Form::Construct(_, parts) | Form::Call(_, _, parts) => parts.iter().collect(),
        Form::Case(subject, branches) => std::iter::once(&**subject)
            .chain(branches.iter().flat_map(|(pattern, body)| compared_by(pattern).chain([body])))
            .collect(),
        _ => Vec::new(),
    }
}

pub fn expressions<'e>(
    roots: impl IntoIterator<Item = &'e Expression>,
) -> impl Iterator<Item = &'e Expression> {
    below(roots, children)
}

pub fn statements<'s>(
    roots: impl IntoIterator<Item = &'s Statement>,
) -> impl Iterator<Item = &'s Statement> {
    let bodies = |branches: &'s [Branch]| branches.iter().flat_map(|branch| &branch.body);
    let mut open: Vec<&Statement> = roots.into_iter().collect();
    open.reverse();
    std::iter::from_fn(move || {
        let next = open.pop()?;
        let inner: Vec<&Statement> = match &next.action {
            Action::Block(body) | Action::While { body, .. } | Action::Foreach { body, .. } => {
                body.iter().collect()
            }
            Action::If(_, then, otherwise) => then.iter().chain(otherwise).collect(),
            Action::Switch(_, branches) => bodies(branches).collect(),
            Action::Try { body, handlers, finally } => {
                body.iter().chain(bodies(handlers)).chain(finally).collect()
            }
            _ => Vec::new(),
        };
        open.extend(inner.into_iter().rev());
        Some(next)
    })
}

pub fn effect(action: &Action) -> Option<&Effect> {
    match action {
        Action::Declare(_, effect) => effect.as_ref(),
        Action::Assign(_, effect) | Action::Do(effect) | Action::Return(effect) => Some(effect),
        _ => None,
    }
}

pub fn call(action: &Action) -> Option<&Call> {
    match effect(action)? {
        Effect::Send(call) | Effect::Call(call) | Effect::AwaitCall(call) => Some(call),
        Effect::Pure(_) | Effect::New { .. } | Effect::Get { .. } => None,
    }
}

pub fn invariants(action: &Action) -> &[Annotation] {
    match action {
        Action::While { invariants, .. } | Action::Foreach { invariants, .. } => invariants,
        _ => &[],
    }
}

/// The outermost expressions of one statement, without its annotations.
pub fn operands(action: &Action) -> Vec<&Expression> {
    match (action, effect(action)) {
        (_, Some(Effect::Pure(operand) | Effect::Get { future: operand, .. })) => vec![operand],
        (_, Some(Effect::New { arguments, .. })) => arguments.iter().collect(),
        (_, Some(Effect::Send(call) | Effect::Call(call) | Effect::AwaitCall(call))) => {
            std::iter::once(&call.receiver).chain(&call.arguments).collect()
        }
        (
            Action::If(operand, ..)
            | Action::While { condition: operand, .. }
            | Action::Foreach { list: operand, .. }
            | Action::Switch(operand, _)
            | Action::Assert(operand)
            | Action::Throw(operand)
            | Action::Die(operand)
            | Action::Directive(_, operand),
            _,
        ) => vec![operand],
        (Action::Duration(bounds), _) => bounds.iter().collect(),
        (Action::Await(guards), _) => guards
            .iter()
            .flat_map(|guard| match guard {
                Guard::Holds(operand) | Guard::Resolved(operand) => std::slice::from_ref(operand),
                Guard::Duration(bounds) => bounds,
            })
            .collect(),
        _ => Vec::new(),
    }
}

pub fn events(session: &Session) -> impl Iterator<Item = &Event> {
    let all = below([session], |session| match session {
        Session::Event(_) => Vec::new(),
        Session::Sequence(parts) | Session::Choice(parts) => parts.iter().collect(),
        Session::Repeat(part) => vec![part],
    });
    all.filter_map(|part| if let Session::Event(event) = part { Some(event) } else { None })
}

/// The formulas that are written on `method` and on its loops.
pub fn annotations(method: &Method) -> impl Iterator<Item = &Expression> {
    let loops = statements(&method.body).flat_map(|statement| invariants(&statement.action));
    let session = method.protocol.iter().flat_map(|protocol| &protocol.session).flat_map(events);
    let conditions = session.map(
        |(Event::Call { condition: formula, .. }
         | Event::Get(formula)
         | Event::Suspend(formula)
         | Event::Put(formula))| formula,
    );
    method
        .contract
        .requires
        .iter()
        .chain(&method.contract.ensures)
        .chain(loops)
        .map(|annotation| &annotation.formula)
        .chain(conditions)
}

pub fn all_statements(model: &Model) -> impl Iterator<Item = &Statement> {
    let classes = model.classes.iter().flat_map(|class| {
        class.init.iter().chain(class.recover.iter().flat_map(|branch| &branch.body))
    });
    statements(
        model
            .methods
            .iter()
            .flat_map(|method| &method.body)
            .chain(classes)
            .chain(model.mains.iter().flat_map(|main| &main.body)),
    )
}

/// The outermost expressions of a whole model.
pub fn all_expressions(model: &Model) -> impl Iterator<Item = &Expression> {
    let written =
        (model.classes.iter().flat_map(|class| class.requires.iter().chain(&class.invariants)))
            .chain(model.functions.iter().flat_map(|function| {
                function.contract.requires.iter().chain(&function.contract.ensures)
            }))
            .chain(all_statements(model).flat_map(|statement| invariants(&statement.action)));
    (all_statements(model).flat_map(|statement| operands(&statement.action)))
        .chain(model.functions.iter().flat_map(|function| &function.body))
        .chain(
            model
                .classes
                .iter()
                .flat_map(|class| class.fields.iter())
                .flat_map(|field| &field.value),
        )
        .chain(model.methods.iter().flat_map(annotations))
        .chain(written.map(|annotation| &annotation.formula))
}

/// Whether other methods of the object may run during `action` itself.
pub fn may_release(action: &Action) -> bool {
    matches!(action, Action::Await(_) | Action::Suspend)
        || matches!(
            effect(action),
            Some(Effect::Call(_) | Effect::AwaitCall(_) | Effect::New { is_local: true, .. })
        )
}
