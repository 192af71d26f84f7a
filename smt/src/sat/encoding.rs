//! From a circuit to CaDiCaL's clauses. Only the gates that the question depends on get any.

use cadical_sys::{CaDiCal, Status, Terminator};
use pihorn_clauses::{Budget, Stop};

use super::gates::{Gate, Gates, Wire};

/// How many gates are encoded between two looks at the clock.
const GATES_PER_CHECK: usize = 1 << 14;

struct Deadline(Budget);

impl Terminator for Deadline {
    fn terminated(&mut self) -> bool {
        !self.0.remains()
    }
}

/// A value for each gate up to `root`, of which the inputs' make `root` true, if there are such.
/// `root` is not constant.
pub fn satisfy(gates: &Gates, root: Wire, budget: &Budget) -> Result<Option<Vec<bool>>, Stop> {
    let mut variables = vec![0; root.gate() + 1];
    variables[root.gate()] = 1;
    for at in (1..=root.gate()).rev() {
        if variables[at] != 0 {
            gates.all[at].inputs().iter().for_each(|wire| variables[wire.gate()] = 1);
        }
    }
    let mut count = 0;
    // The search starts with the highest numbers, which the inputs get.
    for variable in variables.iter_mut().rev().filter(|variable| **variable != 0) {
        count += 1;
        *variable = count;
    }
    let literal = |wire: Wire| variables[wire.gate()] * if wire.is_negated() { -1 } else { 1 };
    let mut solver = CaDiCal::new();
    solver.set("quiet", 1);
    solver.set("factor", 0);
    solver.set("phase", 0);
    solver.declare_more_variables(count);
    solver.clause6(&[literal(root)]);
    for (at, &own) in variables.iter().enumerate().filter(|(_, own)| **own != 0) {
        if (own as usize).is_multiple_of(GATES_PER_CHECK) {
            budget.check()?;
        }
        define(&mut solver, own, gates.all[at], literal);
    }
    solver.connect_terminator(Deadline(budget.clone()));
    match solver.solve() {
        Status::SATISFIABLE => {
            Ok(Some(variables.iter().map(|&own| own != 0 && solver.val(own) > 0).collect()))
        }
        Status::UNSATISFIABLE => Ok(None),
        Status::UNKNOWN => Err(Stop::OutOfTime),
    }
}

fn define(solver: &mut CaDiCal, own: i32, gate: Gate, literal: impl Fn(Wire) -> i32) {
    let mut add = |clauses: &[&[i32]]| clauses.iter().for_each(|clause| solver.clause6(clause));
    match gate {
        Gate::Input => {}
        Gate::And(wires) => {
            let [a, b] = wires.map(literal);
            add(&[&[-own, a], &[-own, b], &[own, -a, -b]]);
        }
        Gate::Xor(wires) => {
            let [a, b] = wires.map(literal);
            add(&[&[-own, a, b], &[-own, -a, -b], &[own, -a, b], &[own, a, -b]]);
        }
        Gate::Ite(wires) => {
            let [c, a, b] = wires.map(literal);
            add(&[&[-own, -c, a], &[-own, c, b], &[own, -c, -a], &[own, c, -b]]);
            add(&[&[-own, a, b], &[own, -a, -b]]);
        }
        Gate::Majority(wires) => {
            let [a, b, c] = wires.map(literal);
            add(&[&[-own, a, b], &[-own, a, c], &[-own, b, c]]);
            add(&[&[own, -a, -b], &[own, -a, -c], &[own, -b, -c]]);
        }
    }
}
