//! Models as whole programs: inferred preconditions, replayed runs, collections, time and deployment.

use serde_json::Value;

use super::{module, pasted};

const RELAY: &str = "
interface Sink { Unit take(Int n); }
interface Relay { Unit pass(Sink extra, Int n); }
class Drain implements Sink { Unit take(Int n) { Rat share = 1 / n; } }
class Pipe(Sink next) implements Relay {
    Unit pass(Sink extra, Int n) { next!take(n); extra!take(n); }
}
";

#[track_caller]
fn assert_verdict(verdict: &str, text: &str) -> Value {
    let result = module(text).prove("m.abs --timeout 60");
    assert_eq!(result["verdict"], verdict, "{text}\n{result:#}");
    result
}

/// Each of `cases` is what a model says in place of `_?_` to be safe, and to have a failing run.
#[track_caller]
fn assert_pairs(model: &str, cases: &[(&str, &str)]) {
    for (right, wrong) in cases {
        assert_verdict("safe", &model.replace("_?_", right));
        let result = assert_verdict("unsafe", &model.replace("_?_", wrong));
        let failures = result["obligations"]
            .as_array()
            .unwrap()
            .iter()
            .map(|obligation| &obligation["failure"]);
        assert!(
            failures
                .filter(|failure| !failure.is_null())
                .all(|failure| failure["replayed"] == true)
        );
    }
}

#[test]
fn the_inferred_preconditions_make_a_model_safe_for_any_caller() {
    let text = format!("{RELAY} {{ Sink s = new Drain(); Relay r = new Pipe(s); r!pass(s, 2); }}");
    let result = assert_verdict("safe", &text);
    assert!(
        module(&text)
            .run("m.abs --timeout 60")
            .out
            .contains("if the main block is the whole program")
    );
    assert_eq!(module(&text).prove("m.abs --full")["verdict"], "unsafe");
    let annotated = pasted(&format!("module M; {text}"), &result);
    assert!(annotated.contains("[Spec: Requires(extra != null && n > 0)]Unit pass"), "{annotated}");
    assert_eq!(module(&annotated["module M; ".len()..]).prove("m.abs --full")["verdict"], "safe");
}

#[test]
fn a_failure_comes_with_a_run_from_the_main_block() {
    let model = format!("{RELAY} {{ Sink s = new Drain(); Relay r = _?_; }}");
    let right = "new Pipe(s); r!pass(s, 1 + random(9))";
    assert_pairs(
        &model,
        &[(right, "new Pipe(null); r!pass(s, 1)"), (right, "new Pipe(s); r!pass(s, random(9))")],
    );
    let out =
        module(&model.replace("_?_", "new Pipe(s); r!pass(null, 1)")).run("m.abs --timeout 60").out;
    for part in
        ["M.Pipe.pass: the receiver can be null at m.abs:6", "from the main block", "extra = null"]
    {
        assert!(out.contains(part), "{out}");
    }
    assert_verdict("unsafe", "{ Int n = random(1000000000); assert n != 123456789; }");
    assert_verdict("unsafe", r#"{ String line = readln(); assert line != "quit"; }"#);
}

#[test]
fn a_failure_that_no_run_confirms_is_unknown() {
    // The order of two objects is arbitrary, so neither the analysis nor the search can follow it.
    let text = "interface I { Unit m(I a, I b); } class C implements I { Unit m(I a, I b) { assert a < b; } }
        { I a = new C(); I b = new C(); a!m(a, b); }";
    let result = assert_verdict("unknown", text);
    assert!(
        result["obligations"][1]["reason"].as_str().unwrap().contains("no run from the main block")
    );
}

#[test]
fn no_run_rests_on_what_back_ends_do_differently() {
    for claim in [r#"toString(1.5) == "1.5""#, "exp(1.0) == 2.718281828459046"] {
        assert_verdict("unknown", &format!("{{ assert {claim}; }}"));
    }
}

#[test]
fn an_alarm_in_one_method_leaves_the_others_their_proofs() {
    let text = "interface I { Unit a(I o); Unit b(List<I> l); }
        class C implements I { Unit a(I o) { o!b(Nil); } Unit b(List<I> l) { head(reverse(l))!b(l); } }
        { I i = new C(); i!a(null); i!b(list[i]); }";
    let result = assert_verdict("unsafe", text);
    assert_eq!(result["obligations"][2]["verdict"], "safe");
}

#[test]
fn without_a_main_block_no_call_is_made_up() {
    assert_verdict("unknown", RELAY);
    let sink = "interface I { Unit m(I o); Unit k(); } class C implements I { Unit m(I o) { o!k(); } Unit k() {} }";
    let user = |argument| {
        format!("{sink} class U {{ Unit go(I any) {{ I c = new C(); c!m({argument}); }} }}")
    };
    assert_eq!(
        assert_verdict("safe", &user("c"))["inferred"][0]["annotation"],
        "[Spec: Requires(o != null)]"
    );
    assert_verdict("unknown", &user("any"));
}

#[test]
fn a_written_precondition_is_the_boundary() {
    let text = "interface I { [Spec: Requires(n >= 0)] Unit m(Int n); }
        class C implements I { Unit m(Int n) { Rat r = 1 / n; } } { I i = new C(); i!m(1); }";
    assert_eq!(assert_verdict("unsafe", text)["obligations"][1]["failure"]["replayed"], false);
}

#[test]
fn a_method_with_a_precondition_gets_that_of_its_class_inferred() {
    let model = RELAY.replace(
        "Unit pass(Sink extra, Int n);",
        "[Spec: Requires(extra != null && n > 0)] Unit pass(Sink extra, Int n);",
    );
    let main = |next| {
        format!("{model} {{ Sink s = new Drain(); Relay r = new Pipe({next}); r!pass(s, 1); }}")
    };
    assert_verdict("safe", &main("s"));
    assert_verdict("unsafe", &main("null"));
    assert_verdict("unsafe", &format!("{model} {{ skip; }}"));
}

#[test]
fn a_precondition_may_relate_the_arguments() {
    let text = "interface I { Unit m(Int low, Int high); }
        class C implements I { Unit m(Int low, Int high) { assert low < high; } }
        { I i = new C(); Int n = 0; while (True) { i!m(n, n + 1); n = n + 1; } }";
    let annotated = pasted(&format!("module M; {text}"), &assert_verdict("safe", text));
    assert_eq!(module(&annotated["module M; ".len()..]).prove("m.abs --full")["verdict"], "safe");
}

#[test]
fn a_schedule_decides_whether_a_field_is_set_in_time() {
    let model = "interface I { Unit set(I o); Unit use(); }
        class C implements I { I peer; Unit set(I o) { peer = o; } Unit use() { peer!set(this); } }
        { I c = new C(); _?_ c!use(); }";
    assert_pairs(
        model,
        &[("await c!set(c);", "c!set(c);"), ("c!set(c); await duration(1, 1);", "duration(0, 0);")],
    );
}

#[test]
fn requests_from_outside_count_as_calls() {
    let text = "interface I { [HTTPCallable] Unit m(Int n); } class C implements I { Unit m(Int n) { Rat r = 1 / n; } }
        { [HTTPName: \"c\"] I i = new C(); i!m(1); }";
    assert_verdict("unknown", text);
    assert_verdict("safe", &text.replace("[HTTPCallable]", ""));
}

#[test]
fn all_elements_of_a_collection_have_an_invariant() {
    let model = "interface W { Int work(); } class Worker implements W { Int work() { return 1; } }
        { List<W> idle = Nil; Map<Int, W> byNumber = map[]; List<Fut<Int>> jobs = Nil; Int n = 0;
          while (True) { W w = new Worker(); Fut<Int> job = w!work(); n = n + 1; _?_
              foreach (other in concatenate(idle, values(byNumber))) other!work();
              foreach (started in jobs) { Int done = started.get; assert done > 0; } } }";
    assert_pairs(
        model,
        &[
            ("idle = appendright(idle, w);", "if (n == 3) w = null; idle = appendright(idle, w);"),
            (
                "byNumber = put(byNumber, n, w);",
                "if (n == 3) w = null; byNumber = put(byNumber, n, w);",
            ),
            ("jobs = Cons(job, jobs);", "if (n == 3) job = null; jobs = Cons(job, jobs);"),
        ],
    );
}

#[test]
fn a_loop_over_the_keys_of_a_map_finds_each() {
    let text = "class C { Unit m(Map<Int, Int> t, Map<Int, Int> u) { foreach (k in elements(keys(t))) lookupUnsafe(t, k); } }";
    assert_eq!(module(text).prove("m.abs --full")["verdict"], "safe");
    assert_eq!(
        module(&text.replace("(t, k)", "(u, k)")).prove("m.abs --full")["verdict"],
        "unsafe"
    );
}

#[test]
fn a_counter_follows_the_size_of_a_data_type_of_the_models_own() {
    let text = "data Pile = Bottom | On(Int top, Pile under);
        def Pile slide(Pile p, Int n) = case p { Bottom => On(n, p); On(t, u) => On(t, slide(u, n)); };
        class C { Pile pile = Bottom; Int count = 0;
            Unit add(Int n) { pile = slide(pile, n); count = count + 1; }
            Unit drop() { await count > 0; pile = under(pile); count = count - 1; } }";
    assert_eq!(module(text).prove("m.abs --full")["verdict"], "safe");
    assert_eq!(
        module(&text.replace("count + 1", "count + 2")).prove("m.abs --full")["verdict"],
        "unsafe"
    );
}

#[test]
fn the_clock_moves_only_while_a_process_waits() {
    let method = |code| {
        let text = format!(
            "class C {{ Unit m() {{ Rat t = timeValue(now()); Duration d = deadline(); {code} }} }}"
        );
        module(&text).prove("m.abs --full")["verdict"].clone()
    };
    for code in [
        "assert t >= 0 && timeValue(now()) == t && deadline() == d;",
        "await duration(2, 3); assert timeValue(now()) >= t + 2;",
        "duration(1, 1); [Cost: 1] skip; assert timeValue(now()) > t && !durationLessThan(d, deadline());",
    ] {
        assert_eq!(method(code), "safe", "{code}");
    }
    for code in
        ["assert t == 0;", "duration(1, 1); assert timeValue(now()) == t;", "durationValue(d);"]
    {
        assert_eq!(method(code), "unsafe", "{code}");
    }
    assert_eq!(method("suspend; assert timeValue(now()) == t;"), "unknown");
    let model = "interface I { Unit m(); }
        class C implements I { Unit m() { await duration(2, 2); assert deadline() == Duration(3); } }
        { I i = new C(); [Deadline: _?_] i!m(); }";
    assert_pairs(model, &[("Duration(5)", "Duration(4)")]);
}

#[test]
fn an_object_runs_on_its_deployment_component() {
    let model = "import * from ABS.DC; interface I { Unit m(); }
        class C implements I { Unit m() { InfRat speed = await thisDC()!total(Speed); [Cost: finvalue(speed)] skip; } }
        { CloudProvider cloud = new CloudProvider(\"c\"); _?_ I i = new C(); i!m(); }";
    let launched = "DC dc = await cloud!launchInstance(map[Pair(Speed, 5)]); [DC: dc]";
    assert_pairs(
        model,
        &[
            (launched, ""),
            (launched, "DC dc = await cloud!launchInstanceNamed(\"none\"); [DC: dc]"),
            (launched, &format!("cloud!shutdownInstance(null); {launched}")),
        ],
    );
}

#[test]
fn an_annotation_may_have_its_qualified_name() {
    let model = "interface I { Unit m(); }
        class C implements I { Unit m() { assert deadline() == Duration(3); } }
        { I i = new C(); [ABS.StdLib.Deadline: _?_] i!m(); }";
    assert_pairs(model, &[("Duration(3)", "Duration(4)")]);
}

#[test]
fn what_the_manual_or_a_back_end_may_reject_allows_no_proof() {
    let model = |code: &str| {
        format!(
            "import * from ABS.DC; import * from ABS.Scheduler; import * from ABS.FLI;
            def Process pick(List<Process> ready, Int n) = case ready {{ Cons(first, _) => first; }};
            def Process second(List<Process> ready) = head(tail(ready));
            interface I {{ Unit m(); }} class C(Int n) implements I {{ Unit m() {{ }} }}
            {{ DC dc = new DeploymentComponent(\"d\", map[Pair(Speed, 2), Pair(Bandwidth, 1)]);
              [DC: dc] I i = new C(0); {code} }}"
        )
    };
    for (right, doubtful) in [
        ("await i!m(); dc!shutdown();", "dc!shutdown(); i!m();"),
        ("[DC: dc] new C(0); dc!shutdown();", "await dc!shutdown(); [DC: dc] new C(0);"),
        (
            "dc!load(Speed, 1);",
            "dc!decrementResources(2, Speed); duration(2, 2); dc!load(Speed, 1);",
        ),
        ("Rat l = dc.load(Speed, 1); assert l >= 0;", "Rat l = dc.load(Speed, -1); assert l >= 0;"),
        ("[Scheduler: pick(queue, n)] new C(0);", "[Scheduler: second(queue)] new C(0);"),
        (
            "await i!m(); assert now() == Time(0);",
            "[DataSize: 9] await i!m(); assert now() == Time(0);",
        ),
    ] {
        assert_verdict("safe", &model(right));
        assert_verdict("unknown", &model(doubtful));
    }
    assert_verdict("unknown", "import * from ABS.FLI; [Foreign] class C { } { new C(); }");
}

#[test]
fn a_handler_gets_the_exceptions_of_callees() {
    let model = "exception Full; interface I { Unit m(); Unit n(); }
        class C implements I { Int x = 1; Unit grow() { throw Full; }
            Unit m() { try { this.grow(); } catch Full => x = _?_; } Unit n() { Rat share = 1 / x; } }
        { I i = new C(); await i!m(); i!n(); }";
    assert_pairs(model, &[("-5", "0")]);
    let result = assert_verdict("safe", &model.replace("_?_", "-5"));
    assert!(!result.to_string().contains("x == 1"), "{result:#}");
    let asking = model.replace("_?_", "2").replace("Unit n();", "[Spec: Requires(True)] Unit k();");
    assert_verdict(
        "safe",
        &asking.replace("Unit n() {", "Unit k() { } Unit p() {").replace("i!n()", "i!k()"),
    );
    let promising = model.replace("_?_", "2").replace("class C", "[Spec: ObjInv(x == 1)] class C");
    let result = assert_verdict("unknown", &promising);
    assert_eq!(result["obligations"][2]["verdict"], "unknown", "{result:#}");
}

#[test]
fn an_exception_from_a_local_init_block_leaves_the_fields_of_its_creator_as_they_are() {
    let model = "exception Full; interface I { Unit m(); [Spec: Ensures(result == 1)] Int n(); }
        class Broken { { throw Full; } }
        class C implements I { Int x = 1; Unit m() { x = 0; new local Broken(); x = 1; } Int n() { return x; } }
        { I i = new local C(); try { i.m(); } catch Full => skip; i.n(); }";
    assert_ne!(module(model).prove("m.abs --timeout 60")["verdict"], "safe");
}

#[test]
fn a_scheduler_of_the_library_needs_a_process() {
    let model = "import * from ABS.Scheduler; def Process pick(List<Process> ready) = defaultscheduler(_?_);
        class C { } { [Scheduler: pick(queue)] new C(); }";
    assert_verdict("safe", &model.replace("_?_", "ready"));
    assert_verdict("unknown", &model.replace("_?_", "tail(ready)"));
}

#[test]
fn what_is_offered_to_paste_verifies_when_pasted() {
    let text = "interface User { Unit greet(Int times); } interface Queue { User first(); Int one(); }
        class Person implements User { Unit greet(Int times) { assert times > 0; } }
        class Line(List<User> users) implements Queue { User first() { return head(users); } Int one() { return 1; } }
        { User u = new Person(); Queue q = new Line(list[u]); u = q.first(); Int n = q.one(); u!greet(n); }";
    let result = assert_verdict("safe", text);
    let annotated = pasted(&format!("module M; {text}"), &result);
    assert!(annotated.contains("Requires(times > 0)"), "{annotated}");
    let out = module(text).run("m.abs --timeout 60").out;
    assert!(out.contains("M.User.greet, to paste before m.abs:1:28"), "{out}");
    assert_eq!(result["observed"][0]["annotation"], "[Spec: Ensures(result != null)]");
    assert_verdict("safe", &annotated["module M; ".len()..]);
}

#[test]
fn a_log_does_not_multiply_the_states() {
    let model = "interface I { Unit set(I to); Unit note(Int n); }
        class C implements I { I peer; List<Int> log = Nil; Int count = 0;
            Unit set(I to) { peer = to; }
            Unit note(Int n) { log = Cons(n, log); count = count + 1; peer!note(n); } }
        { I a = new C(); I b = new C(); await a!set(b); _?_ b!set(a); a!note(1); a!note(2); }";
    assert_pairs(model, &[("await", "")]);
}
