//! The question whether any run passes a program's assumptions, as a program that fails if one does.

use pihorn_clauses::Term;

use super::{Fault, Instruction, Program};
use crate::place::Location;

impl Program {
    /// The places of the user's assumptions, in the order of the text.
    pub fn assumptions(&self) -> impl Iterator<Item = &Location> {
        self.assumptions.iter()
    }

    /// This program with only its first `kept` assumptions, in which a run fails when it ends in
    /// another way than by an assumption. No allocation fails in it.
    pub fn failing_at_its_end(&self, kept: usize) -> Program {
        let mut program = self.usual().unwrap_or(self).clone();
        program.checks = [Fault::ErrorCall].into_iter().collect();
        let out_of_memory = program.out_of_memory;
        let dropped: Vec<&Location> = self.assumptions().skip(kept).collect();
        for statement in program.functions.iter_mut().flat_map(|function| &mut function.body) {
            statement.instruction = match statement.instruction {
                Instruction::Exit => Instruction::Check(Fault::ErrorCall, Term::FALSE),
                Instruction::Check(_, holds) => Instruction::Check(Fault::ErrorCall, holds),
                Instruction::Call { callee, .. } if Some(callee) == out_of_memory => {
                    Instruction::Assume(Term::FALSE)
                }
                Instruction::Assume(_) if dropped.contains(&&statement.place.location()) => {
                    Instruction::Assume(Term::TRUE)
                }
                _ => continue,
            };
        }
        program
    }
}
