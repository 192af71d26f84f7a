//! Which turns commute with all others, as far as fields go.

use rustc_hash::{FxHashMap, FxHashSet};

use super::influence::{Cone, Variable};
use super::machine::Machine;
use crate::meaning::walk;
use crate::model::{Action, ClassId, Effect, FieldId, Model, Owner, Routine, Target};

type Fields = FxHashSet<(ClassId, FieldId)>;

/// What one turn has done with fields.
#[derive(Clone, Default)]
pub struct Accesses {
    pub reads: Fields,
    pub writes: Fields,
}

/// For each routine, the fields that it or anything that it starts may assign.
#[derive(Default)]
pub struct Writers(FxHashMap<Routine, Fields>);

impl Writers {
    /// Whether, of the fields in `cone`, the turn of the process `at` has assigned none, and has read
    /// none that another process of `machine` can lead to an assignment of.
    pub fn spare(
        &mut self,
        machine: &Machine,
        at: usize,
        accesses: &Accesses,
        cone: &Cone,
    ) -> bool {
        let matters =
            |&(class, field): &(ClassId, FieldId)| cone.has(Variable::Field(class, field));
        let others = machine.waiting.iter().enumerate().filter(|(other, _)| *other != at);
        let mut routines = others.flat_map(|(_, process)| &process.stack).map(|top| top.routine);
        !accesses.writes.iter().any(matters)
            && routines.all(|routine| {
                let written =
                    self.0.entry(routine).or_insert_with(|| written(machine.model, routine));
                !written.intersection(&accesses.reads).any(matters)
            })
    }
}

fn written(model: &Model, root: Routine) -> Fields {
    let (mut fields, mut seen, mut open) = (Fields::default(), FxHashSet::default(), vec![root]);
    while let Some(routine) = open.pop() {
        let (class, body) = match routine {
            _ if !seen.insert(routine) => continue,
            Routine::Main(at) => (None, &model.mains[at].body),
            Routine::Method(id) => match model.methods[id].owner {
                Owner::Class(class) => (Some(class), &model.methods[id].body),
                Owner::Interface(_) => continue,
            },
            Routine::Init(class) | Routine::Recover(class) => {
                open.extend(model.run_method(class).map(Routine::Method));
                // Nothing else runs on an object before its init block ends, unless that makes a call.
                let init = &model.classes[class].init;
                let releases =
                    walk::statements(init).any(|statement| walk::may_release(&statement.action));
                (releases.then_some(class), init)
            }
        };
        for statement in walk::statements(body) {
            if let Action::Assign(Target::Field(field), _) = statement.action {
                fields.extend(class.map(|class| (class, field)));
            }
            match walk::effect(&statement.action) {
                Some(Effect::New { class, .. }) => open.push(Routine::Init(*class)),
                Some(Effect::Send(call) | Effect::Call(call) | Effect::AwaitCall(call)) => {
                    let callees =
                        model.classes.ids().filter_map(|class| model.dispatch(class, call.method));
                    open.extend(callees.map(Routine::Method));
                }
                Some(Effect::Pure(_) | Effect::Get { .. }) | None => {}
            }
        }
    }
    fields
}
