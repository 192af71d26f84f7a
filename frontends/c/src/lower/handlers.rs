//! What interrupt handlers write. To the program, a handler is a function that nothing calls, and that
//! the linker keeps. Its code is not lowered, so only the names in it are known.

use rustc_hash::FxHashSet;

use super::symbols::{Symbol, SymbolId};
use super::{Entity, Lowering, Outside};
use crate::syntax::ast::{Names, Root};
use crate::types::Type;

/// A variable, the type of a part of it, and the offset and the size of that part unless it is all.
type Part = (SymbolId, Type, Option<(u64, u64)>);

impl<'a> Lowering<'a> {
    pub(super) fn has_volatile_part(&self, of: &Type) -> bool {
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

    fn names_in(&self, function: SymbolId) -> Option<&'a Names<'a>> {
        let Symbol { unit, name, .. } = self.symbols[function];
        self.units[unit].functions.get(name).filter(|_| unit > 0)
    }

    /// The symbol of file scope that `name` is in the unit of `user`.
    fn seen_from(&self, user: SymbolId, name: &str) -> Option<SymbolId> {
        match self.files[self.symbols[user].unit].names.get(name) {
            Some(&Entity::Symbol(id)) => Some(id),
            _ => None,
        }
    }

    /// `roots`, and all that their bodies mention, directly or not.
    fn with_mentioned(&self, roots: impl Iterator<Item = SymbolId>) -> FxHashSet<SymbolId> {
        let mut open: Vec<SymbolId> = roots.collect();
        let mut found: FxHashSet<SymbolId> = open.iter().copied().collect();
        while let Some(id) = open.pop() {
            let mentioned = self.names_in(id).into_iter().flat_map(|names| &names.mentioned);
            open.extend(
                mentioned
                    .filter_map(|name| self.seen_from(id, name))
                    .filter(|&id| found.insert(id)),
            );
        }
        found
    }

    /// The handlers, and what they call.
    fn handlers(&self) -> FxHashSet<SymbolId> {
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
        self.with_mentioned(functions().filter(|id| !program.contains(id)).filter(can_be_called))
    }

    fn part(&self, user: SymbolId, (variable, member): Root) -> Option<Part> {
        let id = self.seen_from(user, variable)?;
        let of = &self.symbols[id].of;
        let Type::Record(at) = of.bare() else { return Some((id, of.clone(), None)) };
        let mut members = self.layouts[*at].iter().flat_map(|layout| &layout.members);
        Some(match members.find(|known| member.is_some() && known.name.as_deref() == member) {
            Some(known) => {
                let bytes = self.fixed_size(&known.of).ok().map(|size| (known.offset, size));
                (id, known.of.qualified(of.qualifiers()), bytes)
            }
            None => (id, of.clone(), None),
        })
    }

    fn written_by(&self, handler: SymbolId) -> Vec<Part> {
        let Some(names) = self.names_in(handler) else { return Vec::new() };
        let part = |root: &Root| self.part(handler, *root);
        let passed = names.whole.iter().filter_map(part);
        let arrays = passed
            .filter(|(_, of, _)| matches!(of.bare(), Type::Array(..)) && !of.qualifiers().is_const);
        names.written.iter().filter_map(part).chain(arrays).collect()
    }

    /// Finds the variables that the next lowering must treat as changing.
    pub(super) fn note_changing_variables(&mut self) {
        if !self.seen.volatile_access || self.options.outside == Outside::Competition {
            return;
        }
        self.used.devices = self.seen.number_as_address;
        let mut written: Vec<Part> =
            self.handlers().into_iter().flat_map(|id| self.written_by(id)).collect();
        let leads_to_volatile = |(_, of, _): &Part| matches!(of.bare(), Type::Pointer(to) if self.has_volatile_part(to));
        self.used.changes_indirectly |= written.iter().any(leads_to_volatile);
        // Only the symbols of file scope are the same in each lowering.
        let is_variable = |id: SymbolId| {
            let symbol = &self.symbols[id];
            self.seen_from(id, symbol.name) == Some(id)
                && symbol.site.is_some()
                && !symbol.is_system
                && !symbol.is_thread_local
                && !matches!(symbol.of, Type::Function(_))
        };
        written.retain(|&(id, ..)| is_variable(id));
        let unseen = written
            .iter()
            .filter(|(_, of, _)| !self.has_volatile_part(of))
            .map(|&(id, ..)| id)
            .min();
        let undefined =
            self.symbols.ids().filter(|&id| !self.symbols[id].is_defined && is_variable(id));
        let changing: Vec<_> = undefined
            .map(|id| (id, None))
            .chain(written.iter().map(|&(id, _, bytes)| (id, bytes)))
            .collect();
        self.used.changing_unseen = self.used.changing_unseen.or(unseen);
        self.used.changing.extend(changing);
    }
}
