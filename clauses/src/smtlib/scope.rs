//! What names mean: the declarations of a script, and the bindings around an expression.

use rustc_hash::FxHashMap;

use super::tree::{Node, Shape, Symbol, Tree};
use super::{MAX_SORT_NESTING, MAX_WIDTH};
use crate::{IdVec, InputError, PredicateId, Sort, Term, Terms};

/// What a command declared a name to be.
pub(super) enum Meaning {
    Predicate(PredicateId, Vec<Sort>),
    /// From `define-fun`. The body is read anew for each list of arguments.
    Function { parameters: Vec<(Symbol, Sort)>, result: Sort, body: Node },
    /// From `declare-var`: every rule holds for all its values.
    RuleVariable(Term),
    /// A constant or function that is not Boolean, which no Horn clause can use.
    Uninterpreted,
}

/// The declarations that are in force, each with the node that made it.
pub(super) struct Declarations<'r> {
    tree: &'r Tree<'r>,
    terms: &'r Terms,
    functions: FxHashMap<Symbol, (Node, Meaning)>,
    sorts: FxHashMap<Symbol, (Node, Sort)>,
}

impl<'r> Declarations<'r> {
    pub fn new(tree: &'r Tree<'r>, terms: &'r Terms) -> Declarations<'r> {
        Declarations { tree, terms, functions: FxHashMap::default(), sorts: FxHashMap::default() }
    }

    /// Gives `name` a meaning for all that stands after `last`.
    pub fn declare(&mut self, name: Node, last: Node, meaning: Meaning) -> Result<(), InputError> {
        let text = self.tree.name(name);
        if super::theory::is_core(text) {
            return Err(self.tree.error(name, format!("`{text}` is built in")));
        }
        match self.functions.insert(self.tree.symbol(name)?, (last, meaning)) {
            Some(_) => Err(self.tree.error(name, format!("`{text}` is declared twice"))),
            None => Ok(()),
        }
    }

    pub fn define_sort(&mut self, name: Node, sort: Sort) -> Result<(), InputError> {
        let text = self.tree.name(name);
        if self.sort(name).is_ok() {
            return Err(self.tree.error(name, format!("the sort `{text}` exists already")));
        }
        self.sorts.insert(self.tree.symbol(name)?, (name, sort));
        Ok(())
    }

    /// What `symbol` means at `place`. A function's body never sees a later declaration.
    pub fn meaning(&self, symbol: Symbol, place: Node) -> Option<&Meaning> {
        self.functions.get(&symbol).filter(|(from, _)| *from < place).map(|(_, meaning)| meaning)
    }

    /// Drops what was declared after `node`.
    pub fn forget_since(&mut self, node: Node) {
        self.functions.retain(|_, (from, _)| *from < node);
        self.sorts.retain(|_, (from, _)| *from < node);
    }

    /// The names and sorts of a list such as `((x Int) (y Bool))`.
    pub fn sorted_names(&self, list: Node) -> Result<Vec<(Symbol, Sort)>, InputError> {
        let sorted_name = |item| {
            let [name, sort] = self.tree.exactly(item, "(NAME SORT)")?;
            Ok((self.tree.symbol(name)?, self.sort(sort)?))
        };
        self.tree.list(list, "names with their sorts")?.map(sorted_name).collect()
    }

    /// The sort that `node` names.
    pub fn sort(&self, node: Node) -> Result<Sort, InputError> {
        let tree = self.tree;
        let mut indices = Vec::new();
        let mut element = node;
        while tree.items(element).next().is_some_and(|head| tree.name(head) == "Array") {
            let [_, index, rest] = tree.exactly(element, "(Array INDEX ELEMENT)")?;
            match self.plain_sort(index)? {
                Sort::Array(_) => return Err(array_as_index(tree, index)),
                sort => indices.push(sort),
            }
            element = rest;
        }
        let element = self.plain_sort(element)?;
        let inner = std::iter::successors(Some(element), |&s| Some(self.terms.array_parts(s)?.1));
        if indices.len() + inner.count() > MAX_SORT_NESTING + 1 {
            return Err(tree.error(node, format!("arrays nest deeper than {MAX_SORT_NESTING}")));
        }
        Ok(indices.into_iter().rfold(element, |sort, index| self.terms.array_sort(index, sort)))
    }

    fn plain_sort(&self, node: Node) -> Result<Sort, InputError> {
        let tree = self.tree;
        let mut words = tree.items(node).map(|item| tree.name(item));
        match (tree.shape(node), tree.name(node), [words.next(), words.next()]) {
            (_, "Bool", _) => Ok(Sort::Bool),
            (_, "Int", _) => Ok(Sort::Int),
            (_, "Real", _) => Ok(Sort::Real),
            (_, _, [Some("_"), Some("BitVec")]) => {
                let [_, _, width] = tree.exactly(node, "(_ BitVec WIDTH)")?;
                let width = checked_width(tree.index(width)?.into());
                width.map(Sort::BitVector).map_err(|message| tree.error(node, message))
            }
            (_, _, [Some("Array"), _]) => Err(array_as_index(tree, node)),
            (Shape::Symbol(symbol), ..) if self.sorts.contains_key(&symbol) => {
                Ok(self.sorts[&symbol].1)
            }
            _ => Err(tree.error(
                node,
                "unsupported sort: the sorts are Bool, Int, Real, (_ BitVec N) and (Array I E)",
            )),
        }
    }
}

fn array_as_index(tree: &Tree, node: Node) -> InputError {
    tree.error(node, "an array as the index of an array is not supported")
}

/// `width`, if a bit-vector may be that wide.
pub(super) fn checked_width(width: u64) -> Result<u32, String> {
    match u32::try_from(width) {
        Ok(width @ 1..=MAX_WIDTH) => Ok(width),
        _ => Err(format!("a bit-vector has 1 to {MAX_WIDTH} bits, and this would have {width}")),
    }
}

/// The names that `let`, quantifiers and calls have bound.
pub(super) struct Bindings {
    /// For each symbol, the position of its innermost binding.
    innermost: IdVec<Symbol, Option<usize>>,
    /// Each binding, with the position of the one that it hides.
    stack: Vec<(Symbol, Term, Option<usize>)>,
    /// Bindings before this position belong to the caller of the function being read.
    pub visible_from: usize,
}

impl Bindings {
    pub fn new(tree: &Tree) -> Bindings {
        Bindings { innermost: tree.symbols.map(|_| None), stack: Vec::new(), visible_from: 0 }
    }

    pub fn get(&self, symbol: Symbol) -> Option<Term> {
        self.innermost[symbol].filter(|&at| at >= self.visible_from).map(|at| self.stack[at].1)
    }

    /// Binds all of `pairs` at once, and returns the mark that undoes it. The error is a name that
    /// occurs twice.
    pub fn bind(&mut self, pairs: impl Iterator<Item = (Symbol, Term)>) -> Result<usize, Symbol> {
        let mark = self.stack.len();
        for (symbol, term) in pairs {
            let hidden = self.innermost[symbol].replace(self.stack.len());
            self.stack.push((symbol, term, hidden));
            if hidden.is_some_and(|at| at >= mark) {
                return Err(symbol);
            }
        }
        Ok(mark)
    }

    /// Undoes the bindings since `mark`, and returns what they bound.
    pub fn unbind(&mut self, mark: usize) -> impl Iterator<Item = Term> {
        for &(symbol, _, hidden) in self.stack[mark..].iter().rev() {
            self.innermost[symbol] = hidden;
        }
        self.stack.drain(mark..).map(|(_, term, _)| term)
    }
}
