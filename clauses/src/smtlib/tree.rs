//! Splits text into S-expressions.
//!
//! The tree is one vector in the order of the text, so nothing here recurses, and a symbol is a
//! number, so that looking it up costs no hashing.

use rustc_hash::FxHashMap;

use crate::{Id, IdVec, InputError, Span};

crate::define_id! {
    /// A token or a list. Ids grow with the position in the text.
    pub(super) Node
}

crate::define_id! {
    /// A name, without the bars that may quote it.
    pub(super) Symbol
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    List,
    Symbol(Symbol),
    /// A number, a bit-vector, a string or a keyword.
    Literal,
}

struct Entry {
    shape: Shape,
    start: u32,
    end: u32,
    /// The first node that is not within this one.
    next: Node,
}

pub(super) struct Tree<'t> {
    text: &'t str,
    entries: IdVec<Node, Entry>,
    pub symbols: IdVec<Symbol, &'t str>,
}

/// Consecutive items of a list.
#[derive(Clone)]
pub(super) struct Items<'r> {
    tree: &'r Tree<'r>,
    next: Node,
    end: Node,
}

impl Iterator for Items<'_> {
    type Item = Node;
    fn next(&mut self) -> Option<Node> {
        let node = Some(self.next).filter(|&next| next < self.end)?;
        self.next = self.tree.entries[node].next;
        Some(node)
    }
}

impl<'t> Tree<'t> {
    /// `text` must be shorter than 4 GiB.
    pub fn parse(text: &'t str) -> Result<Tree<'t>, InputError> {
        let mut tree = Tree { text, entries: IdVec::default(), symbols: IdVec::default() };
        let mut known = FxHashMap::default();
        let mut open: Vec<Node> = Vec::new();
        let bytes = text.as_bytes();
        let mut at = text.len() - text.trim_start_matches('\u{feff}').len();
        while let Some(&first) = bytes.get(at) {
            let start = at;
            let here = Span { start, end: start + 1 };
            at += 1;
            let mut intern =
                |name| Shape::Symbol(*known.entry(name).or_insert_with(|| tree.symbols.push(name)));
            let shape = match first {
                b' ' | b'\t' | b'\n' | b'\r' | b'\x0c' => continue,
                b';' => {
                    at = find(bytes, at, |byte| matches!(byte, b'\n' | b'\r'));
                    continue;
                }
                b')' => {
                    let list = open.pop().ok_or_else(|| here.error("this `)` closes nothing"))?;
                    tree.entries[list].next = Node::new(tree.entries.len());
                    tree.entries[list].end = at as u32;
                    continue;
                }
                b'(' => {
                    open.push(Node::new(tree.entries.len()));
                    Shape::List
                }
                // A doubled quote within a string reads as two strings, and no string matters.
                b'|' | b'"' => {
                    at = find(bytes, at, |byte| byte == first) + 1;
                    if at > bytes.len() {
                        return Err(here.error(format!("this `{}` is never closed", first as char)));
                    }
                    if first == b'|' { intern(&text[start + 1..at - 1]) } else { Shape::Literal }
                }
                _ if first.is_ascii_control() => {
                    return Err(here.error(format!("unexpected character {:?}", first as char)));
                }
                _ => {
                    at = find(bytes, at, ends_word);
                    match first {
                        b'0'..=b'9' | b'#' | b':' => Shape::Literal,
                        _ => intern(&text[start..at]),
                    }
                }
            };
            let next = Node::new(tree.entries.len() + 1);
            tree.entries.push(Entry { shape, start: start as u32, end: at as u32, next });
        }
        match open.first() {
            Some(&list) => Err(tree.error(list, "this `(` is never closed")),
            None => Ok(tree),
        }
    }

    /// The expressions that are within no list.
    pub fn roots(&self) -> Items<'_> {
        Items { tree: self, next: Node::new(0), end: Node::new(self.entries.len()) }
    }

    /// The items of a list. A token has none.
    pub fn items(&self, node: Node) -> Items<'_> {
        Items { tree: self, next: Node::new(node.index() + 1), end: self.entries[node].next }
    }

    /// The items of `node`, which must be a list of `what`.
    pub fn list(&self, node: Node, what: &str) -> Result<Items<'_>, InputError> {
        match self.shape(node) {
            Shape::List => Ok(self.items(node)),
            _ => Err(self.error(node, format!("expected a list of {what}"))),
        }
    }

    /// The items of `node`, which must have the form `form` with `N` items.
    pub fn exactly<const N: usize>(&self, node: Node, form: &str) -> Result<[Node; N], InputError> {
        itertools::Itertools::collect_array(self.items(node))
            .ok_or_else(|| self.error(node, format!("expected `{form}`")))
    }

    /// The last node of the text that `node` covers.
    pub fn last_within(&self, node: Node) -> Node {
        Node::new(self.entries[node].next.index() - 1)
    }

    pub fn shape(&self, node: Node) -> Shape {
        self.entries[node].shape
    }

    /// The symbol that `node` must be.
    pub fn symbol(&self, node: Node) -> Result<Symbol, InputError> {
        match self.shape(node) {
            Shape::Symbol(symbol) => Ok(symbol),
            _ => Err(self.error(node, "expected a name")),
        }
    }

    /// The name of a symbol, and the text of anything else.
    pub fn name(&self, node: Node) -> &'t str {
        match self.shape(node) {
            Shape::Symbol(symbol) => self.symbols[symbol],
            _ => self.text(node),
        }
    }

    /// `node` as it is written. A quoted symbol keeps its bars, and so is no reserved word.
    pub fn text(&self, node: Node) -> &'t str {
        let Span { start, end } = self.span(node);
        &self.text[start..end]
    }

    /// The numeral that `node` must be.
    pub fn index(&self, node: Node) -> Result<u32, InputError> {
        let numeral = self.text(node).parse().ok().filter(|_| self.shape(node) == Shape::Literal);
        numeral.ok_or_else(|| self.error(node, "expected a numeral below 2^32"))
    }

    pub fn span(&self, node: Node) -> Span {
        let Entry { start, end, .. } = self.entries[node];
        Span { start: start as usize, end: end as usize }
    }

    pub fn error(&self, node: Node, message: impl Into<String>) -> InputError {
        self.span(node).error(message)
    }
}

fn find(bytes: &[u8], from: usize, is_wanted: impl Fn(u8) -> bool) -> usize {
    bytes[from..].iter().position(|&byte| is_wanted(byte)).map_or(bytes.len(), |at| from + at)
}

fn ends_word(byte: u8) -> bool {
    byte <= b' ' || matches!(byte, b'(' | b')' | b';' | b'|' | b'"')
}
