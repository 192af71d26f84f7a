//! Chooses names that are distinct and that read back as what they name.

use rustc_hash::FxHashSet;

/// Hands out variable names, each once.
#[derive(Default)]
pub(super) struct VariableNames {
    taken: FxHashSet<String>,
    tried: usize,
}

impl VariableNames {
    /// Takes `name`, and says whether it was free and is spelt as a variable.
    pub fn claim(&mut self, name: &str) -> bool {
        name != "_"
            && name.starts_with(|first: char| first == '_' || first.is_uppercase())
            && name.chars().all(|c| c == '_' || c.is_alphanumeric())
            && self.taken.insert(name.to_owned())
    }

    /// The first free name of `A` to `Z`, `A1` to `Z1`, and so on.
    pub fn invent(&mut self) -> String {
        loop {
            let letter = char::from(b'A' + (self.tried % 26) as u8);
            let name = match self.tried / 26 {
                0 => letter.to_string(),
                round => format!("{letter}{round}"),
            };
            self.tried += 1;
            if self.claim(&name) {
                return name;
            }
        }
    }

    /// One name for each wish, which is the wish itself where that is possible.
    pub fn grant(&mut self, wishes: Vec<Option<String>>) -> Vec<String> {
        let kept: Vec<_> =
            wishes.into_iter().map(|wish| wish.filter(|name| self.claim(name))).collect();
        kept.into_iter().map(|name| name.unwrap_or_else(|| self.invent())).collect()
    }
}
