//! The analysis of calls and the search of all runs, against single runs of random models.

use itertools::Itertools;
use pihorn_abs::Unit;
use pihorn_abs::analysis::analyse;
use pihorn_abs::run::{Options, Outcome, run, search};
use pihorn_clauses::Budget;

use crate::model;

struct Generator(fastrand::Rng);

impl Generator {
    /// One of `forms`, in which `#` is a number, `?` a condition, `@` an object, `$` a list of
    /// objects, and `~` a statement.
    fn fill(&mut self, forms: &[&str], depth: usize) -> String {
        let form = forms[self.0.usize(..forms.len())];
        form.chars().map(|letter| self.part(letter, depth)).collect()
    }

    fn part(&mut self, letter: char, depth: usize) -> String {
        let (leaves, others): (&[&str], &[&str]) = match letter {
            '#' => (
                &["0", "1", "2", "n", "n", "k", "k"],
                &[
                    "(# + #)",
                    "(# - 1)",
                    "(# * #)",
                    "(# % 3)",
                    "truncate(4 / #)",
                    "length($)",
                    "max(#, #)",
                    "random(2)",
                    "(when ? then # else #)",
                    "abs(#)",
                    "truncate(timeValue(now()))",
                ],
            ),
            '?' => (
                &["n > 0", "k != 0", "o != null", "p == null", "l != Nil", "n <= k", "!isEmpty(l)"],
                &[
                    "# < #",
                    "# == #",
                    "# >= #",
                    "@ == @",
                    "(? && ?)",
                    "(? || ?)",
                    "!(?)",
                    "length($) > 1",
                ],
            ),
            '@' => (
                &["o", "o", "p", "p", "this"],
                &[
                    "head($)",
                    "nth($, #)",
                    "other(@, null)",
                    "(when ? then @ else @)",
                    "end($)",
                    "lookupDefault(map[Pair(#, @)], #, o)",
                    "case $ { Cons(_, Cons(x, _)) => x; _ => p; }",
                ],
            ),
            '$' => (
                &["l", "l", "list[o, p]"],
                &["Cons(@, $)", "tail($)", "reverse($)", "without($, @)", "appendright($, @)"],
            ),
            '~' => (
                &[
                    "n = #;",
                    "k = #;",
                    "o = @;",
                    "p = @;",
                    "l = $;",
                    "suspend;",
                    "await ?;",
                    "p!c();",
                    "o.c();",
                    "this.c();",
                    "f = p!r();",
                    "p = await o!r();",
                    "await duration(1, 1);",
                    "p = null;",
                ],
                &[
                    "if (?) { ~ } else { ~ }",
                    "if (?) { assert ?; }",
                    "~ ~",
                    "while (k < 2) { ~ k = k + 1; }",
                    "foreach (y in l) { p = y; ~ }",
                    "if (f != null) { await f?; o = f.get; }",
                    "try { ~ } catch _ => { ~ }",
                    "try { o.d(#); } catch _ => { ~ }",
                    "try { this.d(#); } catch _ => { ~ }",
                ],
            ),
            _ => return letter.into(),
        };
        let forms = if depth == 0 || self.0.bool() { leaves } else { others };
        let form = self.0.choice(forms).unwrap();
        // A guard's `f?` is no placeholder.
        form.split("f?").map(|piece| self.fill(&[piece], depth.saturating_sub(1))).join("f?")
    }

    fn model(&mut self) -> String {
        let classes = self.fill(
            &["def I other(I x, I y) = when x == y then x else y;
               def I end(List<I> s) = case s { Cons(x, Nil) => x; Cons(_, r) => end(r); };
               interface I { Unit a(Int k, I p); Unit b(Int k, I p); Unit c(); Unit d(Int k); I r(); }
               class C(Int n, I o) implements I { List<I> l = list[o]; Fut<I> f;
                   { if (o == null) o = this; l = list[o]; }
                   Unit a(Int k, I p) { ~ ~ } Unit b(Int k, I p) { ~ ~ }
                   Unit c() { n = n - 1; } Unit d(Int k) { Int was = n; n = -k; assert k < 2; n = was; }
                   I r() { return o; } }"],
            3,
        );
        let [place, call] = [["", "local"], ["!", "."]].map(|both| both[self.0.usize(..2)]);
        let [n, k] = [(); 2].map(|()| self.0.i32(0..3));
        format!(
            "{classes} {{ I x = new C({n}, null); I y = new {place} C(1, x); y!a({k}, x); x{call}b(1, y); y!b({n}, y); }}"
        )
    }
}

#[test]
fn a_value_that_doubles_with_each_statement_is_no_burden() {
    let doubling = "t = Fork(Pair(t, t)); ".repeat(200);
    let model = model(&format!(
        "data T = Leaf | Fork(Pair<T, T>); {{ T t = Leaf; {doubling} suspend; assert t != Leaf; }}"
    ));
    assert!(!analyse(&model, &Budget::unlimited()).unwrap().alarms.concern(Unit::Main(0)));
    assert!(search(&model, None, &[], 200_000, &Budget::unlimited()).failures.is_empty());
}

#[test]
fn no_run_raises_what_the_analysis_or_the_search_has_excluded() {
    let (seeds, budget, mut tally) = (pihorn_testing::seeds(1000), Budget::unlimited(), [0; 3]);
    for seed in seeds.clone() {
        let text = Generator(fastrand::Rng::with_seed(seed)).model();
        let model = model(&text);
        let alarms = analyse(&model, &budget).unwrap().alarms;
        let found = search(&model, Some(&alarms), &[], 200_000, &budget);
        for (unit, _) in &found.failures {
            assert!(alarms.concern(*unit), "seed {seed}: {unit:?} in\n{text}");
        }
        let units = model.classes.ids().flat_map(|class| Unit::all_of(&model, class));
        let is_clear = !units.chain([Unit::Main(0)]).any(|unit| alarms.concern(unit));
        let fails = (0..30).any(|seed| {
            let outcome = run(&model, Options { seed, steps: 5000, ..Options::default() }).outcome;
            matches!(outcome, Outcome::Exception { .. })
        });
        assert!(!(fails && (is_clear || found.is_proof)), "seed {seed}:\n{text}");
        for (count, happens) in tally.iter_mut().zip([is_clear, found.is_proof && !is_clear, fails])
        {
            *count += u64::from(happens);
        }
    }
    assert!(tally.iter().all(|&count| count > seeds.end / 50), "{tally:?}");
}
