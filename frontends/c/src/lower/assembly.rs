//! Inline assembly that has no instruction but a fence or a pause. Only its operands do anything.

use super::Lowering;
use crate::place::Result;
use crate::syntax::ast::Expression;

impl<'a> Lowering<'a> {
    /// An output keeps its value if it is also read, or gets that of the input that is tied to it.
    pub(super) fn assembly_operands(
        &mut self,
        outputs: &'a [(&str, Expression<'a>)],
        inputs: &'a [(&str, Expression<'a>)],
    ) -> Result<()> {
        let values = self.values(inputs.iter().map(|(_, input)| input))?;
        for (nth, (constraint, output)) in outputs.iter().enumerate() {
            let object = self.object(output, false)?;
            let tied = inputs.iter().position(|(constraint, _)| constraint.parse() == Ok(nth));
            match tied {
                Some(input) => self.write(&object, values[input].clone(), None)?,
                None if constraint.starts_with('+') || *constraint == "=m" => {}
                None => return self.unsupported("an output that inline assembly does not set"),
            }
        }
        Ok(())
    }
}
