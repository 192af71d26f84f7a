//! Each normalising constructor against arithmetic on the values of its arguments.

use fastrand::Rng;
use itertools::iproduct;
use pihorn_clauses::{Int, Rational, Sort, Term, Terms, Valuation, Value};

type Fraction = num_rational::Ratio<i128>;

/// A term, and its value at each point, worked out without the store. Truth is 1.
#[derive(Clone)]
struct Sample {
    term: Term,
    values: Vec<Fraction>,
}

struct Builder<'t> {
    terms: &'t Terms,
    rng: Rng,
    /// Two integers and a real.
    variables: [Term; 3],
    points: Vec<[Fraction; 3]>,
}

fn rational(value: Fraction) -> Rational {
    let part = |part: &i128| part.to_string().parse::<Int>().unwrap();
    Rational::new(part(value.numer()), part(value.denom()))
}

fn truth(holds: bool) -> Fraction {
    i128::from(holds).into()
}

impl Builder<'_> {
    /// Checks that `term` has the values that `meaning` gives for those of `args`.
    fn checked<const N: usize>(
        &self,
        term: Term,
        args: [&Sample; N],
        meaning: impl Fn([Fraction; N]) -> Fraction,
    ) -> Sample {
        let at_point = |(at, point): (usize, &[Fraction; 3])| {
            let expected = meaning(args.map(|arg| arg.values[at]));
            let values = point.map(|value| Value::Number(rational(value)));
            let mut valuation = Valuation::from_iter(self.variables.into_iter().zip(values));
            let value = match self.terms.sort(term) {
                Sort::Bool => Value::Bool(expected == truth(true)),
                _ => Value::Number(rational(expected)),
            };
            assert_eq!(valuation.value(self.terms, term), Some(&value), "at {point:?}");
            expected
        };
        Sample { term, values: self.points.iter().enumerate().map(at_point).collect() }
    }

    fn leaf(&mut self, sort: Sort) -> Sample {
        if self.rng.u32(..3) == 0 {
            let denominator = if sort == Sort::Real { self.rng.i128(1..=3) } else { 1 };
            let value = Fraction::new(self.rng.i128(-4..=4), denominator);
            return self.checked(self.terms.number(rational(value), sort), [], |[]| value);
        }
        let at = if sort == Sort::Real { 2 } else { self.rng.usize(..2) };
        Sample { term: self.variables[at], values: self.points.iter().map(|p| p[at]).collect() }
    }

    fn number(&mut self, sort: Sort, depth: u32) -> Sample {
        if depth == 0 || self.rng.u32(..5) == 0 {
            return self.leaf(sort);
        }
        let terms = self.terms;
        let [a, b] = [(); 2].map(|()| self.number(sort, depth - 1));
        let n = [-4, -3, -2, -1, 1, 2, 3, 4, 6][self.rng.usize(..9)];
        let constant = terms.number(rational(n.into()), sort);
        match (self.rng.u32(..9), sort) {
            (0, _) => self.checked(terms.add(a.term, b.term), [&a, &b], |[a, b]| a + b),
            (1, _) => self.checked(terms.sub(a.term, b.term), [&a, &b], |[a, b]| a - b),
            (2, _) => self.checked(terms.mul(a.term, b.term), [&a, &b], |[a, b]| a * b),
            (3, _) => self.checked(terms.mul(constant, a.term), [&a], |[a]| a * n),
            (4, _) => {
                let c = self.formula(depth - 1);
                let choose = |[c, a, b]: [Fraction; 3]| if c == truth(true) { a } else { b };
                self.checked(terms.ite(c.term, a.term, b.term), [&c, &a, &b], choose)
            }
            (5, Sort::Int) => self.checked(terms.div(a.term, constant), [&a], |[a]| {
                a.to_integer().div_euclid(n).into()
            }),
            (6 | 7, Sort::Int) => self.checked(terms.modulo(a.term, constant), [&a], |[a]| {
                a.to_integer().rem_euclid(n).into()
            }),
            (_, Sort::Int) => {
                let real = self.number(Sort::Real, depth - 1);
                self.checked(terms.to_int(real.term), [&real], |[real]| real.floor())
            }
            (5 | 6, _) => self.checked(terms.real_div(a.term, constant), [&a], |[a]| a / n),
            _ => {
                let whole = self.number(Sort::Int, depth - 1);
                self.checked(terms.to_real(whole.term), [&whole], |[whole]| whole)
            }
        }
    }

    fn atom(&mut self, depth: u32) -> Sample {
        let terms = self.terms;
        let sort = if self.rng.u32(..3) == 0 { Sort::Real } else { Sort::Int };
        let (a, b) = (self.number(sort, depth), self.leaf(sort));
        let atom = match self.rng.u32(..4) {
            0 => self.checked(terms.le(a.term, b.term), [&a, &b], |[a, b]| truth(a <= b)),
            1 => self.checked(terms.gt(a.term, b.term), [&a, &b], |[a, b]| truth(a > b)),
            2 if sort == Sort::Int => {
                let n = self.rng.i64(1..=6);
                let divides = terms.divides(&n.into(), &terms.linear(a.term));
                self.checked(divides, [&a], |[a]| truth((a / i128::from(n)).is_integer()))
            }
            2 => self.checked(terms.lt(a.term, b.term), [&a, &b], |[a, b]| truth(a < b)),
            _ => self.checked(terms.eq(a.term, b.term), [&a, &b], |[a, b]| truth(a == b)),
        };
        if let Some(parts) = terms.comparison(atom.term) {
            self.checked(terms.compare(&parts.linear, parts.relation), [&atom], |[same]| same);
        }
        atom
    }

    fn formula(&mut self, depth: u32) -> Sample {
        if depth == 0 || self.rng.bool() {
            return self.atom(depth);
        }
        let terms = self.terms;
        let [a, b, c] = [(); 3].map(|()| self.formula(depth - 1));
        let formula = match self.rng.u32(..5) {
            0 => self.checked(terms.and([a.term, b.term]), [&a, &b], |[a, b]| a.min(b)),
            1 => self.checked(terms.or([a.term, b.term]), [&a, &b], |[a, b]| a.max(b)),
            2 => self.checked(terms.implies(a.term, b.term), [&a, &b], |[a, b]| truth(a <= b)),
            3 => self.checked(terms.eq(a.term, b.term), [&a, &b], |[a, b]| truth(a == b)),
            _ => self.checked(terms.ite(c.term, a.term, b.term), [&c, &a, &b], |[c, a, b]| {
                if c == truth(true) { a } else { b }
            }),
        };
        self.checked(terms.and(terms.conjuncts(formula.term)), [&formula], |[same]| same);
        self.checked(terms.or(terms.disjuncts(formula.term)), [&formula], |[same]| same)
    }
}

#[test]
fn constructors_keep_their_meaning() {
    for seed in pihorn_testing::seeds(600) {
        let terms = Terms::new();
        let variables = [Sort::Int, Sort::Int, Sort::Real].map(|sort| terms.fresh(sort));
        let points = iproduct!(-3..=3, [-2, 0, 1], [-3, 0, 2]);
        let points = points.map(|(x, y, r)| [x.into(), y.into(), Fraction::new(r, 2)]).collect();
        Builder { terms: &terms, rng: Rng::with_seed(seed), variables, points }.formula(3);
    }
}

#[test]
fn a_read_sees_the_last_write_to_its_index() {
    let terms = Terms::new();
    let [i, j] = [(); 2].map(|()| terms.fresh(Sort::Int));
    let indices = [i, j, terms.add(i, terms.int(1)), terms.int(0)];
    let empty = terms.const_array(terms.array_sort(Sort::Int, Sort::Int), terms.int(0));
    for (first, second, read, x, y) in iproduct!(0..4, 0..4, 0..4, -1..=1, -1..=1) {
        let once = terms.store(empty, indices[first], terms.int(1));
        let element = terms.select(terms.store(once, indices[second], terms.int(2)), indices[read]);
        let at = [x, y, x + 1, 0];
        let expected = if at[read] == at[second] { 2 } else { i64::from(at[read] == at[first]) };
        let mut valuation = Valuation::from_iter([(i, x.into()), (j, y.into())]);
        assert_eq!(valuation.value(&terms, element), Some(&expected.into()));
    }
}

#[test]
fn equal_integer_bounds_are_one_term() {
    let terms = Terms::new();
    let x = terms.fresh(Sort::Int);
    assert_eq!(terms.lt(terms.add(x, x), terms.int(5)), terms.not(terms.ge(x, terms.int(3))));
}
