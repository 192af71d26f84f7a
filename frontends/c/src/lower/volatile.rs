//! Volatile accesses to what changes outside the program: devices at fixed addresses, variables with
//! no definition, and those that an interrupt handler writes. To the program, a handler is a
//! function that nothing calls, and that the linker keeps.

use pihorn_clauses::Term;
use rustc_hash::FxHashSet;

use super::symbols::{Symbol, SymbolId};
use super::value::{Object, Site};
use super::{Entity, Lowering, Outside};
use crate::place::Result;
use crate::syntax::ast::Names;
use crate::types::Type;
use crate::words::Words;

/// The addresses below this are those of the members of a null pointer.
const NULL_PAGE: u64 = 4096;

impl<'a> Lowering<'a> {
    /// The address of `object`, if an access to it is volatile.
    fn volatile_address(&mut self, object: &Object) -> Option<Term> {
        let Site::Memory { address, .. } = object.site else { return None };
        let is_volatile =
            object.of.qualifiers().is_volatile && object.of.width(self.model).is_some();
        Some(address).filter(|_| is_volatile && self.options.outside != Outside::Competition)
    }

    /// That `object` is volatile, and at a fixed address.
    pub(super) fn is_device(&mut self, object: &Object) -> Term {
        self.seen.volatile_access |= object.of.qualifiers().is_volatile;
        let Some(address) = self
            .volatile_address(object)
            .filter(|&address| self.needs.devices && self.base(address).is_none())
        else {
            return Term::FALSE;
        };
        let objects = self.program.addresses.range();
        let is_object = self.is_within(
            address,
            self.size(objects.start),
            self.size(objects.end - objects.start),
        );
        self.terms.not(self.terms.or([is_object, self.below(address, self.size(NULL_PAGE), false)]))
    }

    /// That a read of `object` may give any value.
    pub(super) fn may_have_changed(&mut self, object: &Object) -> Result<Term> {
        let mut cases = vec![self.is_device(object)];
        if let Some(address) = self.volatile_address(object) {
            cases.push(self.needs.changes_indirectly.into());
            for id in self.needs.changing.clone() {
                let variable = self.symbol(id)?;
                let (start, size) = (self.address(&variable)?, self.size_of(&variable.of)?);
                if self.base(address).is_none_or(|base| base == start) {
                    cases.push(self.is_within(address, start, size));
                }
            }
        }
        Ok(self.terms.or(cases))
    }

    fn has_volatile_part(&self, of: &Type) -> bool {
        of.qualifiers().is_volatile
            || match of.bare() {
                Type::Array(element, _) => self.has_volatile_part(element),
                Type::Record(id) => {
                    let mut members = self.layouts[*id].iter().flat_map(|layout| &layout.members);
                    members.any(|member| self.has_volatile_part(&member.of))
                }
                _ => false,
            }
    }

    /// The symbols of file scope among some of the names in the body of `function`.
    fn named_in(
        &self,
        function: SymbolId,
        some: impl for<'n> Fn(&'n Names<'a>) -> &'n FxHashSet<&'a str>,
    ) -> Vec<SymbolId> {
        let Symbol { unit, name, .. } = self.symbols[function];
        let names = self.units[unit].functions.get(name).filter(|_| unit > 0);
        let symbol = |name: &&str| match self.files[unit].names.get(name) {
            Some(&Entity::Symbol(id)) => Some(id),
            _ => None,
        };
        names.into_iter().flat_map(some).filter_map(symbol).collect()
    }

    /// `roots`, and all that their bodies mention, directly or not.
    fn with_mentioned(&self, roots: impl Iterator<Item = SymbolId>) -> FxHashSet<SymbolId> {
        let mut open: Vec<SymbolId> = roots.collect();
        let mut found: FxHashSet<SymbolId> = open.iter().copied().collect();
        while let Some(id) = open.pop() {
            let mentioned = self.named_in(id, |names| &names.mentioned);
            open.extend(mentioned.into_iter().filter(|&id| found.insert(id)));
        }
        found
    }

    /// Finds the variables that the next lowering must treat as changing.
    pub(super) fn note_changing_variables(&mut self) {
        if !self.seen.volatile_access || self.options.outside == Outside::Competition {
            return;
        }
        self.used.devices = self.seen.number_as_address;
        let has_code = |id: &SymbolId| {
            let symbol = &self.symbols[*id];
            symbol.has_body() && symbol.unit > 0 && !symbol.is_system
        };
        let functions = || self.symbols.ids().filter(has_code);
        let program =
            self.with_mentioned(functions().filter(|&id| self.symbols[id].site.is_some()));
        let can_be_called = |id: &SymbolId| {
            let Symbol { name, unit, is_kept, .. } = self.symbols[*id];
            is_kept
                || self.external.get(name) == Some(id)
                || self.units[unit].in_initialisers.contains(name)
        };
        let handlers = self
            .with_mentioned(functions().filter(|id| !program.contains(id)).filter(can_be_called));
        let written = handlers.iter().flat_map(|&id| self.named_in(id, |names| &names.written));
        let undefined = self.symbols.ids().filter(|&id| !self.symbols[id].is_defined);
        let changing: Vec<SymbolId> = undefined.chain(written).collect();

        let leads_to_volatile = |id: &SymbolId| {
            let symbol = &self.symbols[*id];
            symbol.is_defined
                && matches!(symbol.of.bare(), Type::Pointer(to) if self.has_volatile_part(to))
        };
        self.used.changes_indirectly |= changing.iter().any(leads_to_volatile);
        // Only the symbols of file scope are the same in each lowering.
        let is_variable = |id: &SymbolId| {
            let symbol = &self.symbols[*id];
            let is_named = matches!(self.files[symbol.unit].names.get(symbol.name), Some(Entity::Symbol(known)) if known == id);
            is_named
                && symbol.site.is_some()
                && !symbol.is_system
                && !symbol.is_thread_local
                && !matches!(symbol.of, Type::Function(_))
        };
        let changing: Vec<SymbolId> = changing.into_iter().filter(is_variable).collect();
        self.used.changing.extend(changing);
    }
}
