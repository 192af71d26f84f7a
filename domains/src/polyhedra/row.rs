//! Dense homogeneous vectors: the inner loops of the double description and of the simplex.
//!
//! Column 0 pairs with a form's constant, and column `d + 1` with its dimension `d`. As a
//! generator, a row is a direction if column 0 is zero and otherwise a point, with that column as
//! its denominator. A row stays in machine words until one of its numbers outgrows them.

use num_integer::Integer;
use num_traits::{One, Signed, Zero};
use pihorn_clauses::Int;
use smallvec::{SmallVec, smallvec};

use crate::Form;

type Words = SmallVec<[i64; 12]>;

#[derive(Clone, Debug)]
pub(super) enum Row {
    /// No entry is `i64::MIN`, so two products always add up within an `i128`.
    Small(Words),
    Big(Vec<Int>),
}

fn word(number: &Int) -> Option<i64> {
    number.small().filter(|&word| word != i64::MIN)
}

impl Row {
    /// The row that is one in `column` and zero elsewhere.
    pub fn unit(width: usize, column: usize) -> Row {
        let mut words: Words = smallvec![0; width];
        words[column] = 1;
        Row::Small(words)
    }

    /// The row with the given entries in their columns, and zero elsewhere.
    pub fn from_entries(width: usize, entries: impl IntoIterator<Item = (usize, Int)>) -> Row {
        let mut row = Row::Small(smallvec![0; width]);
        for (column, entry) in entries {
            match (&mut row, word(&entry)) {
                (Row::Small(words), Some(word)) => words[column] = word,
                (Row::Big(numbers), _) => numbers[column] = entry,
                (Row::Small(_), None) => {
                    let mut numbers: Vec<Int> = row.entries().collect();
                    numbers[column] = entry;
                    row = Row::Big(numbers);
                }
            }
        }
        row
    }

    pub fn from_form(width: usize, form: &Form) -> Row {
        let summands = form.summands().iter().map(|(d, coefficient)| (d + 1, coefficient.clone()));
        Row::from_entries(width, summands.chain([(0, form.constant.clone())]))
    }

    /// The form with this row's first entry as its constant, and the next as the coefficients of
    /// `dimensions`.
    pub fn to_form(&self, dimensions: impl IntoIterator<Item = usize>) -> Form {
        Form::new(dimensions.into_iter().zip(self.entries().skip(1)), self.entry(0))
    }

    pub fn width(&self) -> usize {
        match self {
            Row::Small(words) => words.len(),
            Row::Big(numbers) => numbers.len(),
        }
    }

    #[inline]
    pub fn entry(&self, column: usize) -> Int {
        match self {
            Row::Small(words) => words[column].into(),
            Row::Big(numbers) => numbers[column].clone(),
        }
    }

    pub fn entries(&self) -> impl Iterator<Item = Int> {
        (0..self.width()).map(|column| self.entry(column))
    }

    pub fn is_point(&self) -> bool {
        !self.entry(0).is_zero()
    }

    /// Whether an entry is longer than both a word and `bits`.
    pub fn exceeds(&self, bits: u64) -> bool {
        matches!(self, Row::Big(numbers) if numbers.iter().any(|number| number.bits() > bits))
    }

    pub fn negate(&mut self) {
        match self {
            Row::Small(words) => words.iter_mut().for_each(|word| *word = -*word),
            Row::Big(numbers) => numbers.iter_mut().for_each(|number| *number = -&*number),
        }
    }

    /// The scalar product with `form`.
    #[inline]
    pub fn dot(&self, form: &Form) -> Int {
        self.dot_in_words(form).map_or_else(|| self.dot_in_general(form), Int::from)
    }

    #[inline]
    fn dot_in_words(&self, form: &Form) -> Option<i128> {
        let Row::Small(words) = self else { return None };
        let words = words.as_slice();
        let mut total = i128::from(form.constant.small()?) * i128::from(words[0]);
        for (dimension, coefficient) in form.summands() {
            let product = i128::from(coefficient.small()?) * i128::from(words[dimension + 1]);
            total = total.checked_add(product)?;
        }
        Some(total)
    }

    #[cold]
    fn dot_in_general(&self, form: &Form) -> Int {
        let products = form.summands().iter().map(|(d, c)| c * &self.entry(d + 1));
        products.fold(&form.constant * &self.entry(0), |total, product| total + product)
    }

    /// `a * self + b * other`, in lowest terms.
    pub fn combine(&self, a: &Int, other: &Row, b: &Int) -> Row {
        if let (Row::Small(left), Row::Small(right)) = (self, other)
            && let (Some(a), Some(b)) = (a.small(), b.small())
        {
            return combine_words(left, a, right, b);
        }
        let common = a.gcd(b);
        let (a, b) = (a / &common, b / &common);
        let sums = self.entries().zip(other.entries()).map(|(x, y)| x * &a + y * &b);
        let numbers = lowest_terms(sums.collect());
        Row::from_entries(numbers.len(), numbers.into_iter().enumerate())
    }

    /// Moves along `direction`, on which `form` is `slope`, to where `form` is zero.
    #[inline]
    pub fn slide(&mut self, form: &Form, direction: &Row, slope: &Int) {
        let value = self.dot(form);
        if !value.is_zero() {
            *self = self.cancel(&value, direction, slope);
        }
    }

    /// The combination of a positive multiple of `self` with `other` on which a form vanishes,
    /// given that form's values on the two.
    pub fn cancel(&self, value: &Int, other: &Row, other_value: &Int) -> Row {
        if other_value.is_positive() {
            self.combine(other_value, other, &-value)
        } else {
            self.combine(&-other_value, other, value)
        }
    }
}

#[inline]
fn combine_words(left: &[i64], a: i64, right: &[i64], b: i64) -> Row {
    let sum = |x: i64, y: i64| i128::from(a) * i128::from(x) + i128::from(b) * i128::from(y);
    let mut words = Words::from_slice(left);
    let mut fits = true;
    for (word, &y) in words.iter_mut().zip(right) {
        let wide = sum(*word, y);
        *word = wide as i64;
        fits &= wide == i128::from(*word) && *word != i64::MIN;
    }
    if !fits {
        let wide = lowest_terms(left.iter().zip(right).map(|(&x, &y)| sum(x, y)).collect());
        return Row::from_entries(wide.len(), wide.into_iter().map(Int::from).enumerate());
    }
    if !words.iter().any(|word| word.abs() == 1) {
        let divisor = common_divisor(&words);
        if divisor > 1 {
            words.iter_mut().for_each(|word| *word /= divisor);
        }
    }
    Row::Small(words)
}

fn lowest_terms<N: Integer + Signed + Clone>(mut numbers: Vec<N>) -> Vec<N> {
    let divisor = common_divisor(&numbers);
    if divisor > N::one() {
        numbers.iter_mut().for_each(|number| *number = number.clone() / divisor.clone());
    }
    numbers
}

/// After the first two entries the divisor seldom shrinks, so a division usually settles one.
fn common_divisor<N: Integer + Signed + Clone>(numbers: &[N]) -> N {
    let mut others = numbers.iter().filter(|number| !number.is_zero());
    let mut divisor = others.next().map_or_else(N::one, Signed::abs);
    for number in others {
        if One::is_one(&divisor) {
            break;
        }
        let remainder = number.clone() % divisor.clone();
        if !remainder.is_zero() {
            divisor = divisor.gcd(&remainder);
        }
    }
    divisor
}
