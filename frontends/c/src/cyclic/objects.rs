//! The layout of memory in registers.
//!
//! An instruction that allocates has one address. If two of its objects could be in use at once,
//! they get unknown addresses above all others instead, and unknown contents. Any other object is
//! cut into fields by the accesses that are expected: a word at an offset, or an array of words at
//! a stride. One whose accesses overlap has no fields, and its content is unknown too.

use std::collections::{BTreeMap, BTreeSet};

use pihorn_clauses::{Budget, Sort, Stop, Term, TermSet, Terms};

use super::flatten::Flat;
use super::pointers::{EXACT, Holder, Pointers};
use crate::addresses::Addresses;
use crate::program::{Fault, FunctionId, Instruction, Program, Statement};
use crate::words::Words;

/// An array of at most this many elements gets a field for each, which engines find easier.
const MOST_ELEMENTS_AS_FIELDS: u64 = 8;

pub struct Field {
    pub offset: u64,
    pub bytes: u64,
    /// A power of two above `offset`, if the register is an array.
    pub stride: Option<u64>,
    pub register: Term,
}

pub struct Object {
    /// A constant or a register.
    pub size: Term,
    /// A register with a truth value, or true.
    pub is_alive: Term,
    pub on_heap: bool,
    /// They do not overlap.
    pub fields: Vec<Field>,
}

pub struct Objects {
    /// By address.
    pub tracked: BTreeMap<u64, Object>,
    pub sites: BTreeMap<(FunctionId, usize), u64>,
    /// For each pointer that is followed, the tracked objects that it is expected to point to.
    pub expected: BTreeMap<Term, Vec<u64>>,
    /// For each object, the variables and the objects that may hold its address.
    pub holders: BTreeMap<u64, Vec<Holder>>,
    pub addresses: Addresses,
    /// Above every tracked object.
    pub ceiling: u64,
}

/// The known low bits of an offset, their number, and the bytes that are accessed there.
type Access = (u64, u32, u64);

impl Object {
    pub fn registers(&self, terms: &Terms) -> Vec<Term> {
        terms
            .variables(self.fields.iter().map(|own| own.register).chain([self.size, self.is_alive]))
    }
}

impl Objects {
    /// `is_summary` knows of more positions at which several objects that are in use are allocated.
    pub fn new(
        terms: &Terms,
        program: &Program,
        flat: &mut Flat,
        is_summary: &dyn Fn(usize) -> bool,
        budget: &Budget,
    ) -> Result<Objects, Stop> {
        let (mut addresses, mut sites, mut tracked) =
            (program.addresses.clone(), BTreeMap::new(), BTreeMap::new());
        let full = Stop::GaveUp("the program has too many objects");
        for (&address, own) in &program.statics {
            let size = terms.word(own.size, program.width);
            tracked.insert(
                address,
                Object { size, is_alive: Term::TRUE, on_heap: false, fields: Vec::new() },
            );
        }
        let start = &flat.routines[&program.start].body;
        for (at, statement) in start.iter().enumerate() {
            let Instruction::Allocate { size, on_heap, .. } = statement.instruction else {
                continue;
            };
            let address = addresses.reserve(terms.small(size)).ok_or(full)?;
            let size = terms.as_bits(size).map_or_else(|| terms.fresh(terms.sort(size)), |_| size);
            flat.unsigned.insert(size);
            sites.insert((program.start, at), address);
            tracked.insert(
                address,
                Object { size, is_alive: terms.fresh(Sort::Bool), on_heap, fields: Vec::new() },
            );
        }
        let ceiling = addresses.reserve(Some(0)).ok_or(full)?;
        let pointers = Pointers::new(terms, program, flat, &addresses, &sites, budget)?;
        for (&(_, at), address) in &sites {
            budget.check()?;
            if is_summary(at) || may_overlap(terms, start, at, *address, &pointers) {
                tracked.remove(address);
            }
        }
        sites.retain(|_, address| tracked.contains_key(address));
        let (mut expected, mut accesses) =
            (BTreeMap::new(), BTreeMap::<u64, BTreeMap<Access, bool>>::new());
        for statement in flat.routines.values().flat_map(|routine| &routine.body) {
            for (pointer, word) in followed(&statement.instruction) {
                let mut guess = pointers.guess(pointer);
                guess.objects.retain(|address| tracked.contains_key(address));
                for (&address, word) in guess.objects.iter().flat_map(|own| Some(own).zip(word)) {
                    let access = (guess.offset, guess.known, u64::from(terms.width(word) / 8));
                    *accesses.entry(address).or_default().entry(access).or_default() |=
                        flat.unsigned.contains(&word);
                }
                expected.insert(pointer, guess.objects.into_iter().collect());
            }
        }
        for (address, object) in &mut tracked {
            let own = accesses.remove(address).unwrap_or_default();
            object.fields = fields(terms, &own, object.size, &mut flat.unsigned);
        }
        let mut holders = BTreeMap::<u64, Vec<Holder>>::new();
        let is_variable = |register: Term| {
            terms.name(register).is_some() && terms.width(register) == program.width
        };
        for (&holder, guess) in pointers.held.iter().filter(|_| program.checks.has(Fault::Leak)) {
            if !matches!(holder, Holder::Register(register) if !is_variable(register)) {
                guess
                    .objects
                    .iter()
                    .for_each(|&object| holders.entry(object).or_default().push(holder));
            }
        }
        Ok(Objects { tracked, sites, expected, holders, addresses, ceiling })
    }

    pub fn registers(&self, terms: &Terms) -> Vec<Term> {
        self.tracked.values().flat_map(|object| object.registers(terms)).collect()
    }
}

/// The pointers that `instruction` follows, each with the word that it moves, if it moves one.
fn followed(instruction: &Instruction) -> Vec<(Term, Option<Term>)> {
    match *instruction {
        Instruction::Load { register, from, .. } => vec![(from, Some(register))],
        Instruction::Store { to, value, .. } => vec![(to, Some(value))],
        Instruction::Copy { to, from, .. } => vec![(to, None), (from, None)],
        Instruction::Fill { to, .. } | Instruction::Scramble { to, .. } => vec![(to, None)],
        _ => Vec::new(),
    }
}

/// Whether the object that is allocated at `site` can be referred to once the next one exists.
fn may_overlap(
    terms: &Terms,
    body: &[Statement],
    site: usize,
    address: u64,
    pointers: &Pointers,
) -> bool {
    let is_held = |(holder, guess): (&Holder, &super::pointers::Guess)| matches!(*holder, Holder::Register(own) if guess.objects.contains(&address) && is_live(terms, body, site, own));
    reaches(body, site, &|at| at == site, None)
        && (pointers.escaped.contains(&address) || pointers.held.iter().any(is_held))
}

/// Whether the value that `register` has before the instruction at `site` can be read after it.
pub fn is_live(terms: &Terms, body: &[Statement], site: usize, register: Term) -> bool {
    let reads = |at: usize| {
        body[at].instruction.operands().iter().any(|&own| terms.contains(own, register))
    };
    body[site].instruction.target() != Some(register) && reaches(body, site, &reads, Some(register))
}

/// Whether a goal can come after `from`, which is no jump, on a path that does not set a register.
pub fn reaches(
    body: &[Statement],
    from: usize,
    is_goal: &dyn Fn(usize) -> bool,
    unless_set: Option<Term>,
) -> bool {
    let (mut open, mut seen) = (vec![from + 1], BTreeSet::new());
    while let Some(at) = open.pop() {
        if at >= body.len() || !seen.insert(at) {
            continue;
        }
        match &body[at].instruction {
            _ if is_goal(at) => return true,
            own if unless_set.is_some() && own.target() == unless_set => {}
            Instruction::Assume(Term::FALSE) => {}
            &Instruction::Jump(Term::TRUE, target) => open.push(target),
            &Instruction::Jump(_, target) => open.extend([at + 1, target]),
            _ => open.push(at + 1),
        }
    }
    false
}

/// `accesses` also says of each whether its word is unsigned.
fn fields(
    terms: &Terms,
    accesses: &BTreeMap<Access, bool>,
    size: Term,
    unsigned: &mut TermSet,
) -> Vec<Field> {
    let known = accesses.keys().map(|&(_, known, _)| known).min().filter(|&known| known < EXACT);
    let stride = known.map(|known| 1_u64 << known.min(16));
    let mut places = BTreeMap::<(u64, u64), bool>::new();
    for (&(offset, _, bytes), is_unsigned) in accesses {
        *places.entry((stride.map_or(offset, |stride| offset % stride), bytes)).or_default() |=
            is_unsigned;
    }
    let starts = places.keys().skip(1).map(|&(offset, _)| offset).chain(stride);
    if places.keys().zip(starts).any(|(&(offset, bytes), next)| offset.saturating_add(bytes) > next)
    {
        return Vec::new();
    }
    let count = stride.zip(terms.small(size)).map(|(stride, size)| size.div_ceil(stride));
    let count = count.filter(|&count| count <= MOST_ELEMENTS_AS_FIELDS);
    let mut fields = Vec::new();
    for ((offset, bytes), is_unsigned) in places {
        for nth in 0..count.unwrap_or(1) {
            let (word, own_stride) =
                (Sort::BitVector(8 * bytes as u32), stride.filter(|_| count.is_none()));
            let register =
                terms.fresh(own_stride.map_or(word, |_| terms.array_sort(terms.sort(size), word)));
            unsigned.extend(is_unsigned.then_some(register));
            fields.push(Field {
                offset: offset + nth * stride.unwrap_or(0),
                bytes,
                stride: own_stride,
                register,
            });
        }
    }
    fields
}
