//! What the parser and the type checker refuse, where, and in which words.

use crate::read;

/// Each case is a module, the text that its first error points at, and part of that error.
fn assert_refused(cases: &[(&str, &str, &str)]) {
    let wrong = cases.iter().filter_map(|&(text, culprit, cause)| {
        let text = format!("module M; {text}");
        let Err(refusal) = read(&text) else { return Some(format!("accepted: {text}")) };
        let error = &refusal.errors[0];
        let pointed = &text[error.place.span.start..error.place.span.end];
        (pointed != culprit || !error.text.contains(cause))
            .then(|| format!("{text}: {pointed}: {}", error.text))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn bad_syntax() {
    assert_refused(&[
        ("{ Int n = 1 }", "}", "expected `;`"),
        ("{ skip;", "", "the text ends"),
        ("{ String s = \"open; }", "\"", "does not end on its line"),
        ("/* open", "/*", "comment does not end"),
        ("{ String s = \"\\q\"; }", "\"\\q\"", "no escape"),
        ("{ Int é = 1; }", "é", "only in a string or comment"),
        ("{ Int N = 1; }", "N", "small letter"),
        ("class c {}", "c", "capital"),
        ("{ Int n = 1 + new C(); }", "new", "assign its value"),
        ("{ Int n = o.m().k(); }", ".", "must be assigned"),
        ("{ Int n = o.size; }", "size", "only the fields of `this`"),
        ("{} class C {}", "class", "after the main block"),
        ("delta D;", "delta", "deltas are not supported"),
        ("{ Float x = 1.0e99999999; }", "1.0e99999999", "digits"),
    ]);
}

#[test]
fn bad_names() {
    assert_refused(&[
        ("def Int f(Int count) = cuont;", "cuont", "did you mean `count`?"),
        ("def Int f() = lenght(Nil);", "lenght", "did you mean `length`?"),
        ("def Strng f() = 1;", "Strng", "did you mean `String`?"),
        ("def Int f() = 1; def Int f() = 2;", "f", "another function"),
        ("def Int f(Int a, Int a) = a;", "a", "declared twice"),
        ("{ Int a = 1; { Int a = 2; } }", "a", "declared already"),
        ("{ { Int a = 1; } a = 2; }", "a", "no variable `a`"),
        ("{ Object o = this; }", "this", "outside a class"),
        ("class C { Int a = b; Int b = 1; }", "b", "no value yet"),
        ("class C {} { C c = null; }", "C", "is a class"),
        ("interface I {} { new I(); }", "I", "needs a class"),
        ("import * from Nowhere;", "Nowhere", "no module"),
        ("export ghost;", "ghost", "neither declares nor imports"),
        ("def Int f() = 1; module N; import f from M;", "f", "does not export"),
        ("export *; def Int f() = 1; module N; def Int g() = f();", "f", "not imported"),
        (
            "export *; data D; module N; export *; data D; module O; import * from M; import * from N; type T = D;",
            "D",
            "`M.D` or `N.D`",
        ),
        ("module M;", "M", "another module"),
        ("type A = List<A>;", "A", "defined by itself"),
        ("interface I extends I {}", "I", "extends itself"),
        ("trait T = T;", "T", "defined by itself"),
    ]);
}

#[test]
fn what_is_final_or_read_only_is_not_assigned() {
    assert_refused(&[
        ("{ [Final] Int n = 1; n = 2; }", "n", "`[Final]`"),
        ("class C([Final] Int n) { Unit m() { this.n = 2; } }", "this.n", "`[Final]`"),
        ("class C { Unit m([Final] Int n) { n = 2; } }", "n", "`[Final]`"),
        ("class C { Int n = 0; [Readonly] Unit m() { n = 2; } }", "n", "`[Readonly]`"),
        (
            "interface I { [Readonly] Unit m(); } class C implements I { Unit m() {} }",
            "m",
            "`[Readonly]`",
        ),
    ]);
}

#[test]
fn bad_types() {
    assert_refused(&[
        ("interface I { Unit m(I i); } { I i; [Deadline: 5] i!m(i); }", "5", "Duration"),
        ("{ Int n = 4 / 2; }", "4 / 2", "`truncate`"),
        ("{ Float x = 1; }", "1", "`float`"),
        ("{ Bool b = 1 == True; }", "1 == True", "cannot compare"),
        ("{ String s = \"a\" + 1; }", "\"a\" + 1", "cannot combine"),
        ("{ if (1) skip; }", "1", "expected `Bool`"),
        ("{ Int n = null; }", "null", "expected `Int`"),
        ("{ Int n; }", "n", "initial value"),
        ("{ list[1, True]; }", "True", "like the item before"),
        ("{ List<Int> l = list[1/2]; }", "list[1/2]", "found `List<Rat>`"),
        ("{ List l = Nil; }", "List", "takes 1 type argument"),
        ("{ Just(1, 2); }", "Just", "takes 1 argument, not 2"),
        ("def A f<A, B>(B b) = b;", "b", "expected `A`"),
        ("def Int f(Int n) = case n { Nil => 0; };", "Nil", "expected `Int`"),
        ("def Int f(Bool b) = case 1 { b => 0; };", "b", "compared, not bound"),
        ("{ throw 1; }", "1", "`Exception`"),
        ("{ await 1?; }", "1", "a future"),
        ("{ foreach (x in set[1]) skip; }", "set[1]", "a list"),
        ("{ 1 = 2; }", "1", "can be assigned"),
        ("{ filter((Int n) => n)(list[1]); }", "filter", "in this use of `filter`"),
    ]);
}

#[test]
fn bad_classes() {
    assert_refused(&[
        ("class C { [Atomic] Unit m() { suspend; } }", "suspend;", "`[Atomic]` method"),
        ("interface I { Unit m(); } class C implements I {}", "C", "lacks the method"),
        (
            "interface I { Unit m(Int n); } class C implements I { Unit m(Bool n) {} }",
            "m",
            "declares `Unit m(Int)`",
        ),
        ("interface I {} class C {} { I i = new C(); }", "I i = new C();", "expected `I`"),
        ("interface I {} interface J extends I {} def J f(I i) = i;", "i", "expected `J`"),
        (
            "interface I {} class C implements I { Unit m() {} } { I i = new C(); i.m(); }",
            "m",
            "no method `m`",
        ),
        ("interface I { Int m(); } { I i; Int n = i!m(); }", "Int n = i!m();", "`.get`"),
        ("class C(Int n) {} { new C(); }", "C", "takes 1 argument"),
        ("class C { Int m() { skip; } }", "m", "must end with a `return`"),
        (
            "class C { Int m() { if (True) { return 1; } return 2; } }",
            "return 1;",
            "last statement",
        ),
        ("class C { { suspend; } }", "suspend;", "cannot be suspended"),
        ("class C { Unit m() { original(); } }", "original()", "trait"),
        ("[Spec: Ensures(True)] def A f<A>(A a) = a;", "Ensures(True)", "generic function"),
    ]);
}

#[test]
fn each_declaration_reports_its_own_error() {
    let errors =
        read("module M; def Int f() = a; def Int g() = 1; def Int h() = b;").unwrap_err().errors;
    let texts: Vec<_> = errors.iter().map(|error| error.text.as_str()).collect();
    assert_eq!(texts, ["there is no variable `a`", "there is no variable `b`"]);
}
