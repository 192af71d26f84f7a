//! Abstracting arrays by single cells, after Monniaux and Gonnord.
//!
//! An array argument becomes an index and the element there, and the new predicate must hold at
//! every index. A body asks for it at the head's indices and wherever the clause reads. A model
//! without quantifiers then gives the source one with them.

use std::rc::Rc;

use itertools::Itertools;
use pihorn_clauses::{Atom, Clause, Derivation, Model, Op, Program, Sort, Stop, Term, Terms};
use pihorn_smt::Smt;

use crate::{Pass, Rewritten, Translator, normalise};

/// The most copies of one atom in a body. More can prove more, and each is a premise to search.
const MAX_INSTANCES: usize = 9;

/// Replaces arrays by cells. Unlike other passes it may add goal facts, so only models come back.
#[derive(Clone, Copy, Debug)]
pub struct Cells {
    /// Whether a predicate's arrays are all seen at one index, or each at its own.
    pub shared_index: bool,
}

impl Cells {
    /// The sort of each index that a predicate gets, and for each argument the indices that lead
    /// from it to an element.
    fn layout(self, terms: &Terms, sorts: &[Sort]) -> (Vec<Sort>, Vec<Vec<usize>>) {
        let mut indices: Vec<(Sort, usize)> = Vec::new();
        let path = |&sort: &Sort| {
            let levels = std::iter::successors(terms.array_parts(sort), |parts| terms.array_parts(parts.1));
            let place = |(depth, (index, _)): (usize, (Sort, Sort))| {
                let known = indices.iter().position(|&known| self.shared_index && known == (index, depth));
                known.unwrap_or_else(|| {
                    indices.push((index, depth));
                    indices.len() - 1
                })
            };
            levels.enumerate().map(place).collect()
        };
        let paths = sorts.iter().map(path).collect();
        (indices.into_iter().map(|(sort, _)| sort).collect(), paths)
    }
}

/// `args` with each array read at `indices`, and then those.
fn at(terms: &Terms, args: &[Term], paths: &[Vec<usize>], indices: &[Term]) -> Vec<Term> {
    let read = |(&arg, path): (&Term, &Vec<usize>)| {
        path.iter().fold(arg, |array, &place| terms.select(array, indices[place]))
    };
    args.iter().zip(paths).map(read).chain(indices.iter().copied()).collect()
}

impl Pass for Cells {
    fn run(&self, smt: &Smt, source: &Rc<Program>) -> Result<Rewritten, Stop> {
        let terms = smt.terms();
        let layouts = source.predicates.map(|predicate| self.layout(terms, &predicate.sorts));
        let mut program = source.with_clauses([]);
        let mut meanings = Vec::new();
        for (predicate, (indices, paths)) in program.predicates.iter_mut().zip(layouts.iter()) {
            let bound = indices.iter().enumerate().map(|(number, &sort)| terms.bound(number, sort));
            let args = at(terms, &terms.parameters(&predicate.sorts), paths, &bound.collect_vec());
            predicate.sorts = args.iter().map(|&arg| terms.sort(arg)).collect();
            meanings.push(args);
        }
        for clause in source.clauses.iter() {
            smt.check_budget()?;
            let (sorts, paths) = &layouts[clause.head.predicate];
            let own: Vec<Term> = sorts.iter().map(|&sort| terms.fresh(sort)).collect();
            let head = Atom { args: at(terms, &clause.head.args, paths, &own), ..clause.head.clone() };
            let reads = Reads::of(terms, clause, &head);
            let mut body = Vec::new();
            for atom in &clause.body {
                let (sorts, paths) = &layouts[atom.predicate];
                let choices = sorts.iter().enumerate().map(|(place, &sort)| {
                    let users = atom.args.iter().zip(paths).filter_map(|(&arg, path)| {
                        Some((arg, path.iter().position(|&other| other == place)?))
                    });
                    let indices = users.flat_map(|(array, depth)| reads.indices(array, depth));
                    let indices = indices.filter(|&index| terms.sort(index) == sort).unique();
                    indices.pad_using(1, |_| terms.fresh(sort)).collect_vec()
                });
                for indices in choices.multi_cartesian_product().take(MAX_INSTANCES) {
                    body.push(Atom { predicate: atom.predicate, args: at(terms, &atom.args, paths, &indices) });
                }
            }
            program.clauses.push(normalise(terms, &Clause { head, constraint: clause.constraint, body }));
        }
        Ok(Rewritten { program: Rc::new(program), back: Rc::new(Back(meanings)) })
    }
}

/// Where a clause reads which arrays.
struct Reads<'t> {
    terms: &'t Terms,
    /// Arrays that may share cells are in one class.
    classes: Vec<Vec<Term>>,
    reads: Vec<Term>,
}

impl<'t> Reads<'t> {
    fn of(terms: &'t Terms, clause: &Clause, head: &Atom) -> Reads<'t> {
        let is_array = |term: &Term| terms.array_parts(terms.sort(*term)).is_some();
        let (mut classes, mut reads) = (Vec::<Vec<Term>>::new(), Vec::new());
        let passed = clause.body.iter().flat_map(|atom| &atom.args);
        for term in terms.subterms(head.args.iter().chain([&clause.constraint]).chain(passed).copied()) {
            reads.extend((*terms.op(term) == Op::Select).then_some(term));
            let mut joined: Vec<Term> = terms.args(term).iter().copied().chain([term]).filter(is_array).collect();
            let touching: Vec<_> = classes.extract_if(.., |class| class.iter().any(|t| joined.contains(t))).collect();
            joined.extend(touching.into_iter().flatten());
            classes.extend((!joined.is_empty()).then(|| joined.into_iter().unique().collect()));
        }
        Reads { terms, classes, reads }
    }

    /// The indices at which something that shares cells with `array` is read, `depth` levels in.
    fn indices(&self, array: Term, depth: usize) -> impl Iterator<Item = Term> {
        let terms = self.terms;
        let sort = (0..depth).try_fold(terms.sort(array), |sort, _| Some(terms.array_parts(sort)?.1));
        let class = self.classes.iter().find(|class| class.contains(&array));
        self.reads.iter().map(|&read| terms.args(read)).filter_map(move |args| {
            (Some(terms.sort(args[0])) == sort && class?.contains(&args[0])).then_some(args[1])
        })
    }
}

/// For each predicate, its new arguments in terms of its parameters and of bound variables.
struct Back(Vec<Vec<Term>>);

impl Translator for Back {
    fn model(&self, smt: &Smt, mut model: Model) -> Result<Model, Stop> {
        let terms = smt.terms();
        for (formula, args) in model.formulas.iter_mut().zip(&self.0) {
            *formula = terms.forall(terms.instantiate(*formula, args));
        }
        Ok(model)
    }

    fn derivation(&self, _: &Smt, _: Derivation) -> Result<Derivation, Stop> {
        Err(Stop::GaveUp("single cells say too little of the arrays"))
    }
}
