//! The meaning of expressions within one rule.
//!
//! An expression is evaluated exactly, to a linear combination whose coefficients may be
//! fractions even over the integers: `Y = X/2` says that `X` is twice `Y`. What an expression
//! needs in order to have a value, such as a divisor that is not zero, joins the goal it is in.

use num_integer::Integer;
use num_traits::{One, Zero};
use rustc_hash::FxHashMap;

use super::tree::{Shape, Tree};
use crate::{InputError, Int, Linear, Rational, Relation, Sort, Span, Term, Terms};

/// The first place of each thing that earns one warning a file.
#[derive(Default)]
pub(super) struct Remarks {
    pub nonlinear: Option<Span>,
    pub fraction: Option<Span>,
}

pub(super) struct Evaluator<'r> {
    pub terms: &'r Terms,
    pub numbers: Sort,
    /// The named variables of the current rule.
    pub variables: FxHashMap<&'r str, Term>,
    /// What the expressions since the last [`Evaluator::take_conditions`] need.
    pub conditions: Vec<Term>,
    pub remarks: Remarks,
}

impl Evaluator<'_> {
    pub fn take_conditions(&mut self) -> Term {
        self.terms.and(self.conditions.drain(..))
    }

    /// `tree` as a term of `sort`.
    pub fn argument(&mut self, tree: &Tree, sort: Sort) -> Result<Term, InputError> {
        let terms = self.terms;
        match (&tree.shape, self.variable(tree)) {
            (Shape::Variable("_"), _) => return Ok(terms.fresh(sort)),
            (_, Some(variable)) if terms.sort(variable) == sort => return Ok(variable),
            _ if !sort.is_number() => return Err(tree.span.error("expected an array here")),
            _ => {}
        }
        let value = self.value(tree)?;
        let denominator = self.denominator(&value);
        let numerator = self.times(&denominator, &value);
        if denominator.is_one() {
            return Ok(numerator);
        }
        self.conditions.push(terms.divides(&denominator, &terms.linear(numerator)));
        Ok(terms.div(numerator, terms.int(denominator)))
    }

    /// The formula that `left - right` stands in `relation` to zero.
    pub fn compare(&mut self, sides: &[Tree; 2], relation: Relation) -> Result<Term, InputError> {
        let terms = self.terms;
        let [left, right] = sides;
        let mut sorts = sides.iter().filter_map(|side| Some(terms.sort(self.variable(side)?)));
        match (sorts.find(|sort| !sort.is_number()), relation) {
            (Some(array), Relation::Eq | Relation::Ne) => {
                let equal = terms.eq(self.argument(left, array)?, self.argument(right, array)?);
                Ok(terms.signed(equal, relation == Relation::Eq))
            }
            _ => Ok(terms.compare(&(&self.value(left)? - &self.value(right)?), relation)),
        }
    }

    fn variable(&self, tree: &Tree) -> Option<Term> {
        self.variables.get(tree.as_variable()?).copied()
    }

    fn value(&mut self, tree: &Tree) -> Result<Linear, InputError> {
        match &tree.shape {
            Shape::Number(value) => {
                if !value.is_integer() {
                    self.remark_on_fraction(tree.span);
                }
                Ok(Linear::constant(value.clone()))
            }
            Shape::Variable(name) => {
                let variable =
                    self.variable(tree).unwrap_or_else(|| self.terms.fresh(self.numbers));
                if !self.terms.sort(variable).is_number() {
                    return Err(tree.span.error(format!("`{name}` is an array, not a number")));
                }
                Ok(self.terms.linear(variable))
            }
            Shape::Apply(name, args) if is_function(name, args.len()) => {
                let values = args.iter().map(|arg| self.value(arg));
                let values = values.collect::<Result<Vec<_>, _>>()?;
                self.apply(name, &values, tree.span)
            }
            Shape::Apply(name, args) => Err(tree.span.error(match args.len() {
                0 => {
                    format!("the atom `{name:.40}` is not a number; variables start in upper case")
                }
                arity => format!("`{name:.40}/{arity}` is not an arithmetic function"),
            })),
        }
    }

    fn apply(&mut self, name: &str, args: &[Linear], span: Span) -> Result<Linear, InputError> {
        match (name, args) {
            ("-", [a]) => Ok(-a),
            ("-", [a, b]) => Ok(a - b),
            ("abs", [a]) => Ok(self.maximum(a, &-a)),
            ("max", [a, b]) => Ok(self.maximum(a, b)),
            ("min", [a, b]) => Ok(-&self.maximum(&-a, &-b)),
            ("*" | "/", [a, b]) if a.bits() + b.bits() > 4 * super::MAX_DIGITS as u64 => {
                Err(span.error(format!("this product has more than {} digits", super::MAX_DIGITS)))
            }
            ("*", [a, b]) => Ok(self.product(a, b, span)),
            ("/", [a, b]) => self.quotient(a, b, span),
            ("//" | "div" | "mod" | "rem", [a, b]) => self.whole_division(name, a, b, span),
            _ => Ok(Linear::new(
                args.iter().flat_map(Linear::summands).cloned().collect(),
                args.iter().map(|arg| &arg.constant).filter(|c| !c.is_zero()).sum(),
            )),
        }
    }

    /// The least factor that turns `value` into a term of the rule's sort.
    fn denominator(&self, value: &Linear) -> Int {
        let numbers = value.summands().iter().map(|(_, c)| c).chain([&value.constant]);
        let fractions = numbers.filter(|number| self.numbers == Sort::Int && !number.is_integer());
        fractions.fold(Int::ONE, |multiple, fraction| multiple.lcm(fraction.denom()))
    }

    fn times(&self, factor: &Int, value: &Linear) -> Term {
        self.terms.sum(&value.scaled(&factor.clone().into()), self.numbers)
    }

    fn over(&self, term: Term, denominator: Int) -> Linear {
        self.terms.linear(term).scaled(&Rational::new(Int::ONE, denominator))
    }

    fn maximum(&self, a: &Linear, b: &Linear) -> Linear {
        let denominator = self.denominator(a).lcm(&self.denominator(b));
        let (a, b) = (self.times(&denominator, a), self.times(&denominator, b));
        self.over(self.terms.ite(self.terms.ge(a, b), a, b), denominator)
    }

    fn product(&mut self, a: &Linear, b: &Linear, span: Span) -> Linear {
        if a.is_constant() {
            return b.scaled(&a.constant);
        } else if b.is_constant() {
            return a.scaled(&b.constant);
        }
        self.remarks.nonlinear.get_or_insert(span);
        let (m, n) = (self.denominator(a), self.denominator(b));
        self.over(self.terms.mul(self.times(&m, a), self.times(&n, b)), m * n)
    }

    fn quotient(&mut self, a: &Linear, b: &Linear, span: Span) -> Result<Linear, InputError> {
        if !self.may_divide_by(b, span) {
            Ok(Linear::constant(Int::ZERO))
        } else if b.is_constant() {
            let quotient = a.scaled(&b.constant.recip());
            if !self.denominator(&quotient).is_one() {
                self.remark_on_fraction(span);
            }
            Ok(quotient)
        } else if self.numbers == Sort::Real {
            let (a, b) = (self.terms.sum(a, Sort::Real), self.terms.sum(b, Sort::Real));
            Ok(self.terms.linear(self.terms.real_div(a, b)))
        } else {
            Err(span.error("over the integers `/` needs a constant divisor; `//` and `div` do not"))
        }
    }

    /// `//` and `rem` round towards zero, `div` and `mod` downwards. The store's division keeps
    /// the remainder non-negative, which agrees with the first pair when the dividend is not
    /// negative, and with the second when the divisor is not.
    fn whole_division(
        &mut self,
        name: &str,
        a: &Linear,
        b: &Linear,
        span: Span,
    ) -> Result<Linear, InputError> {
        if self.numbers != Sort::Int {
            return Err(
                span.error(format!("`{name}` needs integers, but numbers are rationals here"))
            );
        } else if !self.denominator(a).is_one() || !self.denominator(b).is_one() {
            return Err(span.error(format!("`{name}` needs integers, not fractions")));
        } else if !self.may_divide_by(b, span) {
            return Ok(Linear::constant(Int::ZERO));
        }
        let terms = self.terms;
        let (a, b) = (terms.sum(a, Sort::Int), terms.sum(b, Sort::Int));
        let divide = if matches!(name, "//" | "div") { Terms::div } else { Terms::modulo };
        let deciding = if matches!(name, "//" | "rem") { a } else { b };
        let mirrored = terms.neg(divide(terms, terms.neg(a), b));
        let agrees = terms.ge(deciding, terms.int(0));
        Ok(terms.linear(terms.ite(agrees, divide(terms, a, b), mirrored)))
    }

    /// Requires `divisor` not to be zero, and says whether that can hold.
    fn may_divide_by(&mut self, divisor: &Linear, span: Span) -> bool {
        if !divisor.is_constant() {
            self.remarks.nonlinear.get_or_insert(span);
        }
        let defined = self.terms.compare(divisor, Relation::Ne);
        self.conditions.push(defined);
        defined != Term::FALSE
    }

    fn remark_on_fraction(&mut self, span: Span) {
        if self.numbers == Sort::Int {
            self.remarks.fraction.get_or_insert(span);
        }
    }
}

fn is_function(name: &str, arity: usize) -> bool {
    matches!(
        (name, arity),
        ("+", 1..)
            | ("-" | "abs", 1)
            | ("-" | "*" | "/" | "//" | "div" | "mod" | "rem" | "min" | "max", 2)
    )
}
