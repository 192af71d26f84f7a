//! Decides which subterms a writer should name.
//!
//! Terms are graphs and text is a tree. Naming the large shared subterms keeps the text linear
//! in the graph, and naming the deep ones lets writers and readers recurse.

use itertools::Itertools;

use crate::{Term, TermMap, Terms};

/// A shared term with more symbols than this gets a name. Smaller ones read better in place.
const LARGEST_REPEATED: usize = 24;
/// No term is written deeper than this.
const DEEPEST: usize = 48;

/// The subterms of `roots` to name, each after those within it. `repeats` says whether the text
/// for a term holds its arguments more than once.
pub(crate) fn worth_naming(
    terms: &Terms,
    roots: &[Term],
    repeats: impl Fn(Term) -> bool,
) -> Vec<Term> {
    let subterms = terms.subterms(roots.iter().copied()).sorted_unstable().collect_vec();
    let mut uses = TermMap::<usize>::default();
    for &root in roots {
        *uses.entry(root).or_default() += 1;
    }
    for &term in &subterms {
        for &arg in terms.args(term) {
            *uses.entry(arg).or_default() += 1 + usize::from(repeats(term));
        }
    }
    let mut named = Vec::new();
    let mut written = TermMap::<(usize, usize)>::default();
    for term in subterms {
        let args = terms.args(term).iter().map(|arg| written[arg]);
        let (size, depth) =
            args.fold((0, 0), |(size, depth), arg| (size + arg.0, arg.1.max(depth)));
        let size = size * (1 + usize::from(repeats(term))) + 1;
        if depth >= DEEPEST || (size > LARGEST_REPEATED && uses[&term] > 1) {
            named.push(term);
            written.insert(term, (1, 1));
        } else {
            written.insert(term, (size, depth + 1));
        }
    }
    named
}
