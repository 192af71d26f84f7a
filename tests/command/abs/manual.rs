//! Where the ABS manual and Crowbar differ.

use super::meaning::assert_all;
use super::module;

const CROWBAR: &str = "--semantics crowbar";

#[track_caller]
fn assert_models(verdict: &str, models: &[&str]) {
    for text in models {
        let result = module(text).prove("m.abs --full --timeout 20");
        assert_eq!(result["verdict"], verdict, "{text}\n{result:#}");
    }
}

#[test]
fn what_is_partial_throws() {
    let partial = [
        "head(l);",
        "tail(tail(Cons(n, l)));",
        "if (n >= 0 && n <= length(l)) nth(l, n);",
        "fromJust(lookup(map[Pair(1, 2)], n));",
        "lookupUnsafe(put(map[], x, 2), n);",
        "take(set(l));",
        "next(remove(set[1], n));",
        "left(Right(n));",
        "durationValue(InfDuration);",
        "Int v = case n { 0 => 1; 1 => 2; };",
        "map((List<Int> k) => head(k))(list[l]);",
        "await head(l) > 0;",
        "[Cost: head(l)] skip;",
        "Fut<Int> f; if (n > 0) f = o!more(n); f.get;",
        "Fut<Int> f; await f?;",
        "random(n);",
        r#"substr("abc", n, 2);"#,
        "sqrt(-1.0);",
        "log(0.0);",
    ];
    assert_all("unsafe", "", &partial);
    assert_all("safe", CROWBAR, &partial);
    assert_all("unsafe", "", &["sqrt_newton(2, 0, 1);"]);
}

#[test]
fn a_guard_or_a_handler_makes_it_safe() {
    assert_all(
        "safe",
        "",
        &[
            "if (!isEmpty(l) && head(l) > 0) tail(l);",
            "if (length(l) > 1) head(tail(l));",
            "Int i = 0; while (i < length(l)) { nth(l, i); i = i + 1; }",
            "while (l != Nil) l = tail(l);",
            "head(reverse(appendright(l, n)));",
            "try head(l); catch PatternMatchFailException => assert l == Nil;",
            "try { Rat r = head(l) / n; } catch { DivisionByZeroException => assert l != Nil; _ => assert l == Nil; }",
            "try { Fut<Int> f; f.get; assert False; } catch NullPointerException => skip;",
            "Fut<Int> f = o!more(n); while (n > 0) { f.get; f = o!more(n); }",
            "if (n > 0) { Int r = random(n); assert r >= 0 && r < n; }",
            "if (l != Nil) nth(l, random(length(l)));",
            "if (strlen(s) > 2) substr(s, 1, 2);",
            "if (o != j && j == null) assert j < o;",
            "assert abs(n) >= n && abs(-1.5) == 1.5 && fromJustDefault(Nothing, 2) == 2;",
        ],
    );
    assert_all("unknown", "", &["try random(n); catch PatternMatchFailException => skip;"]);
}

#[test]
fn a_recursive_function_throws_what_its_body_does() {
    let sum = "def Int sum(List<Int> l) = when l == Nil then 0 else head(l) + sum(tail(l));";
    let last = "def Int end(List<Int> l) = case l { Cons(x, Nil) => x; Cons(_, r) => end(r); };";
    let calling = |code| format!("{sum} {last} class C {{ Unit m(List<Int> l) {{ {code} }} }}");
    assert_models("safe", &[&calling("sum(l);"), &calling("if (l != Nil) end(l);")]);
    assert_models(
        "unsafe",
        &[&calling("end(l);"), &calling("sum(l);").replace("l == Nil", "False")],
    );
    let first = "[Spec: Requires(l != Nil)] def Int first(List<Int> l) = head(l);";
    assert_models("safe", &[&format!("{first} {{ first(list[1]); }}")]);
    assert_models("unsafe", &[&format!("{first} {{ first(Nil); }}")]);
}

#[test]
fn floats_round() {
    let function = |requires, ensures, body| {
        format!(
            "[Spec: Requires({requires})] [Spec: Ensures({ensures})] def Float f(Float x) = {body};"
        )
    };
    let false_of_floats =
        ["assert 0.1 + 0.2 == 0.3;", "assert float(9007199254740993) > 9007199254740992.0;"];
    assert_all("unsafe", "", &false_of_floats);
    assert_all("safe", CROWBAR, &false_of_floats);
    assert_all(
        "safe",
        "",
        &["assert 1.0e16 + 1.0 == 1.0e16 && sqrt(6.25) == 2.5 && rat(0.5) == 1 / 2;"],
    );
    assert_models(
        "safe",
        &[
            &function("x >= 0.0", "result >= 0.0 && result <= x", "x / 2.0"),
            &function("True", "result >= x && result == x + 1.0", "x + 1.0"),
            "class C { Float x = 0.0; Unit up() { x = x + 0.1; assert x >= 0.0; } }",
        ],
    );
    assert_models("unsafe", &[&function("x > 1.0e20", "result > x", "x + 1.0")]);
    assert_models("unknown", &[&function("True", "True", "x * 2.0")]);
}

#[test]
fn sets_and_maps_are_well_formed_unless_the_model_builds_others() {
    let method = |code| {
        format!("class C {{ Unit m(Set<Int> s, Map<Int, Int> t, Int k, Int j) {{ {code} }} }}")
    };
    for code in [
        "assert !contains(remove(s, k), k);",
        "assert contains(union(insertElement(s, k), s), k);",
        "switch (s) { Insert(a, Insert(b, _)) => assert a < b; _ => skip; }",
        "assert lookup(removeKey(t, k), k) == Nothing;",
        "assert lookupUnsafe(put(put(t, k, 1), j, 1), k) == 1;",
        "if (contains(keys(t), k)) lookupUnsafe(t, k);",
    ] {
        assert_models("safe", &[&method(code)]);
    }
    for code in [
        "assert !contains(remove(s, k), j);",
        "assert size(s) < 3;",
        "assert !contains(remove(Insert(k, Insert(k, s)), k), k);",
        "assert lookup(removeKey(insert(t, Pair(k, 1)), k), k) == Nothing;",
    ] {
        assert_models("unsafe", &[&method(code)]);
    }
    let drop = method("assert lookup(removeKey(t, k), k) == Nothing;");
    assert_models("unknown", &[&format!("{drop} {{ map[Pair(1, 1), Pair(1, 2)]; }}")]);
}

#[test]
fn only_what_can_be_assigned_changes() {
    let class = |code| {
        format!(
            "interface I {{ [Readonly] Int peek(); Unit m(I o); }}
             class C([Final] Int size) implements I {{ Int n = 0; Fut<Int> f;
                 [Readonly] Int peek() {{ return n; }} Unit up() {{ n = n + 1; }}
                 [Readonly] Unit sly() {{ this.up(); }} [Readonly] Unit slow() {{ suspend; }}
                 Unit m(I o) {{ Int s = size; Int k = n; {code} }} }}"
        )
    };
    for code in [
        "suspend; assert s == size;",
        "this.peek(); assert k == n;",
        "if (o != null) o.peek(); assert k == n;",
        "f = this!peek(); await f?; f.get;",
    ] {
        assert_models("safe", &[&class(code)]);
    }
    for code in ["this.sly(); assert k == n;", "this.slow(); assert k == n;", "await f?;"] {
        assert_models("unsafe", &[&class(code)]);
    }
}

#[test]
fn nonnull_is_checked() {
    let model = |declared, rest| {
        format!(
            "interface I {{ Unit m({declared} I o); }}
             class C implements I {{ Unit m([Nonnull] I o) {{ o!m(o); }} }} {rest}"
        )
    };
    assert_models(
        "safe",
        &[&model(
            "[Nonnull]",
            "class D([Nonnull] I i) { [Nonnull] I k() { I j = this.k(); j!m(i); return j; } }",
        )],
    );
    for text in [
        model("", ""),
        model("[Nonnull]", "class D { [Nonnull] I k() { return null; } }"),
        model("[Nonnull]", "{ I i = new C(); i!m(null); }"),
        model("[Nonnull]", "{ [Nonnull] I i = null; i!m(i); }"),
        model("[Nonnull]", "class D([Nonnull] I i) {} { new D(null); }"),
        model("[Nonnull]", "class D([Nonnull] I i) { Unit k() { i = null; } }"),
    ] {
        assert_models("unsafe", &[&text]);
        assert_eq!(module(&text).prove(&format!("m.abs {CROWBAR}"))["verdict"], "safe");
    }
}

#[test]
fn the_dialect_has_crowbars_semantics() {
    let folder = module("{ head(Nil); }");
    for (flags, result) in [("", "result: true"), ("--semantics manual", "result: false")] {
        assert!(
            folder.run(&format!("--dialect crowbar m.abs --main {flags}")).out.contains(result)
        );
    }
}
