//! C11's atomics and threads, signal handlers, and many threads.

use super::program;

const HEADERS: &str = "#include <assert.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>
";

const MESSAGE: &str = "atomic_int ready; int data;
void *send(void *p) { data = 7;
  atomic_store_explicit(&ready, 1, memory_order_STORE); return p; }
int main(void) { pthread_t t; pthread_create(&t, 0, send, 0);
  while (!atomic_load_explicit(&ready, memory_order_LOAD)) {}
  assert(data == 7); return pthread_join(t, 0); }";

fn message(store: &str, load: &str) -> String {
    HEADERS.to_owned() + &MESSAGE.replace("STORE", store).replace("LOAD", load)
}

/// The verdict, with the check that fails.
#[track_caller]
fn answer(text: &str, flags: &str) -> String {
    let result = program(&format!("{HEADERS}{text}")).verify(&format!("p.c --timeout 120 {flags}"));
    result["failure"]["check"].as_str().or(result["verdict"].as_str()).unwrap().to_owned()
}

#[test]
fn a_failure_names_the_write_that_was_read_and_the_order_that_is_missing() {
    let folder = program(&message("relaxed", "acquire"));
    let failure = &folder.verify("p.c --timeout 120")["failure"];
    let missing = failure["missing"].as_array().unwrap();
    assert_eq!((missing.len(), &missing[0]["order"]), (1, &"release".into()), "{failure:#}");
    assert_eq!(missing[0]["location"]["line"], 12);
    let out = folder.run("p.c --timeout 120 --html p.html").out;
    for text in [out, folder.read("p.html")] {
        assert!(text.contains("reads ready: 1, from thread 1 at p.c:12"), "{text}");
        assert!(text.contains("the write to ready lacks memory_order_release"), "{text}");
    }
}

#[test]
fn orders_are_strengthened_or_relaxed_as_far_as_needed() {
    for (store, load, verdict, changes) in [
        ("relaxed", "relaxed", "unsafe", &["release", "acquire"][..]),
        ("release", "relaxed", "unsafe", &["acquire"]),
        ("seq_cst", "seq_cst", "safe", &["release", "acquire"]),
        ("release", "acquire", "safe", &[]),
    ] {
        let result = program(&message(store, load)).verify("p.c --suggest-orders --timeout 120");
        let orders = &result["orders"];
        let found: Vec<_> =
            orders["changes"].as_array().unwrap().iter().map(|change| &change["to"]).collect();
        assert_eq!(found, changes, "{store} {load}");
        assert!(
            result["verdict"] == verdict
                && orders["verdict"] == "safe"
                && orders["weakest"] == true
        );
    }
    let wrong = program(&message("relaxed", "relaxed").replace("== 7", "== 8"));
    assert!(wrong.run("p.c --suggest-orders --timeout 120").out.contains("no orders repair it"));
    wrong.run("p.c --suggest-orders --mm tso").assert_refused("--suggest-orders needs --mm rc11");
}

#[test]
fn an_order_may_be_a_parameter() {
    let text = "atomic_int ready; int data;
    void publish(memory_order order) { atomic_store_explicit(&ready, 1, order); }
    void *send(void *p) { data = 7; publish(ORDER); return p; }
    int main(void) { pthread_t t; pthread_create(&t, 0, send, 0); return ready ? data : 0; }";
    assert_eq!(answer(&text.replace("ORDER", "memory_order_release"), ""), "safe");
    assert_eq!(answer(&text.replace("ORDER", "memory_order_relaxed"), ""), "race");
}

#[test]
fn the_last_owner_must_acquire_before_it_frees() {
    let text = "struct box { atomic_int owners; int value; };
    void *use(void *p) { struct box *b = p; volatile int seen = b->value;
      if (atomic_fetch_sub_explicit(&b->owners, 1, ORDER) == 1) free(b); return 0; }
    int main(void) { struct box *b = malloc(sizeof *b); if (!b) return 1; b->value = 1; atomic_init(&b->owners, 2);
      pthread_t t; pthread_create(&t, 0, use, b); use(b); return pthread_join(t, 0); }";
    assert_eq!(answer(&text.replace("ORDER", "memory_order_acq_rel"), ""), "safe");
    assert_eq!(answer(&text.replace("ORDER", "memory_order_release"), ""), "race");
}

#[test]
fn proofs_hold_for_any_number_of_turns_where_weak_orders_change_nothing() {
    let text = "atomic_int lock; int inside;
    void *work(void *p) { for (;;) {
      while (atomic_exchange_explicit(&lock, 1, TAKE)) {}
      inside++; assert(inside == 1); inside--;
      atomic_store_explicit(&lock, 0, memory_order_release); } }
    int main(void) { pthread_t t; pthread_create(&t, 0, work, 0); work(0); }";
    assert_eq!(answer(&text.replace("TAKE", "memory_order_acquire"), ""), "safe");
    assert_ne!(answer(&text.replace("TAKE", "memory_order_relaxed"), ""), "safe");
}

#[test]
fn the_threads_of_c11_are_those_of_posix() {
    let text = "mtx_t m; cnd_t c; int count; once_flag once = ONCE_FLAG_INIT;
    void start(void) { count = 10; }
    int work(void *p) { call_once(&once, start); LOCK; count++; cnd_signal(&c); mtx_unlock(&m); return -3; }
    int main(void) { thrd_t t; int result; mtx_init(&m, mtx_plain); cnd_init(&c);
      if (thrd_create(&t, work, 0) != thrd_success) return 1;
      call_once(&once, start); mtx_lock(&m); while (count != 11) cnd_wait(&c, &m); mtx_unlock(&m);
      thrd_join(t, &result); assert(result == -3); mtx_destroy(&m); }";
    assert_eq!(answer(&text.replace("LOCK", "mtx_lock(&m)"), ""), "safe");
    assert_eq!(answer(&text.replace("LOCK", "mtx_lock(&m); mtx_lock(&m)"), ""), "deadlock");
    assert_eq!(
        answer(&text.replace("LOCK", "mtx_lock(&m)").replace("== -3", "== 3"), ""),
        "assertion"
    );
}

#[test]
fn a_copy_of_any_length_can_be_seen_half_done() {
    let text = "char shared[4]; int length = 3;
    void *fill(void *p) { memcpy(shared, \"abc\", length); return p; }
    int main(void) { pthread_t t; pthread_create(&t, 0, fill, 0);
      char first = shared[0], last = shared[2]; assert(CLAIM); return pthread_join(t, 0); }";
    assert_eq!(answer(&text.replace("CLAIM", "!first || last"), "--mm sc"), "assertion");
    assert_eq!(answer(&text.replace("CLAIM", "!last || last == 'c'"), "--mm sc"), "safe");
}

#[test]
fn a_signal_handler_runs_at_any_time() {
    let text = |main: &str| {
        format!(
            "volatile sig_atomic_t flag; int plain;
            void set(int number) {{ flag = number; }} void count(int number) {{ plain = 1; }}
            void greet(int number) {{ puts(\"hello\"); }}
            int main(void) {{ sigset_t set_; sigemptyset(&set_); sigaddset(&set_, SIGINT); {main} }}"
        )
    };
    for (main, expected) in [
        ("signal(SIGINT, set); int seen = flag; assert(seen == 0 || seen == SIGINT);", "safe"),
        ("signal(SIGINT, set); signal(SIGTERM, set); while (!flag) {} assert(flag);", "safe"),
        ("signal(SIGINT, set); flag = 0; assert(!flag);", "assertion"),
        (
            "struct sigaction a = {.sa_handler = set}; sigaction(SIGINT, &a, 0); raise(SIGINT); assert(flag);",
            "safe",
        ),
        ("signal(SIGINT, count); plain = 2;", "race"),
        (
            "signal(SIGINT, count); sigprocmask(SIG_BLOCK, &set_, 0); plain = 2; assert(plain == 2);",
            "safe",
        ),
        (
            "signal(SIGINT, set); sigfillset(&set_); sigprocmask(SIG_BLOCK, &set_, 0);
            sigprocmask(SIG_BLOCK, 0, &set_); assert(!sigismember(&set_, SIGKILL));",
            "safe",
        ),
        ("sem_t s; sem_init(&s, 0, 0); signal(SIGINT, set); sem_wait(&s); assert(0);", "unknown"),
        (
            "int (*volatile wait_for)(sem_t *) = sem_wait; sem_t s; sem_init(&s, 0, 0);
            signal(SIGINT, set); wait_for(&s); assert(0);",
            "unknown",
        ),
        (
            "static pthread_mutex_t m; static pthread_cond_t c;
            int (*volatile wait_for)(pthread_cond_t *, pthread_mutex_t *) = pthread_cond_wait;
            signal(SIGINT, set); pthread_mutex_lock(&m); wait_for(&c, &m);",
            "unknown",
        ),
        ("signal(SIGINT, greet);", "unknown"),
    ] {
        assert_eq!(answer(&text(main), ""), expected, "{main}");
    }
}

#[test]
fn many_threads_that_start_alike_are_counted() {
    let text = "pthread_mutex_t m = PTHREAD_MUTEX_INITIALIZER; int total;
    void *add(void *p) { pthread_mutex_lock(&m); total += 2; pthread_mutex_unlock(&m); return p; }
    int main(void) { pthread_t t[24];
      for (int i = 0; i < 24; i++) pthread_create(t + i, 0, add, 0);
      for (int i = 0; i < JOINED; i++) pthread_join(t[i], 0);
      pthread_mutex_lock(&m); assert(total == 48); pthread_mutex_unlock(&m); }";
    assert_eq!(answer(&text.replace("JOINED", "24"), ""), "safe");
    assert_eq!(answer(&text.replace("JOINED", "23"), ""), "assertion");
}

#[test]
fn a_handler_for_one_call_is_not_taken_for_a_lasting_one() {
    let text =
        "typedef void (*handler)(int); handler signal(int, handler) __asm__(\"__sysv_signal\");
    void ignore(int number) {} int main(void) { signal(2, ignore); }";
    assert_eq!(program(text).verify("p.c")["verdict"], "unknown");
}

#[test]
fn an_attempt_that_fails_does_not_synchronise() {
    let text = "pthread_mutex_t m = PTHREAD_MUTEX_INITIALIZER; pthread_rwlock_t w = PTHREAD_RWLOCK_INITIALIZER;
    sem_t s; int data;
    void *take(void *p) { data = 1; TAKE; return p; }
    int main(void) { pthread_t t; sem_init(&s, 0, 1); pthread_create(&t, 0, take, 0);
      if (TRY) data = 2; else GIVE; return pthread_join(t, 0); }";
    for [take, attempt, give] in [
        ["pthread_mutex_lock(&m)", "pthread_mutex_trylock(&m)", "pthread_mutex_unlock(&m)"],
        ["pthread_rwlock_rdlock(&w)", "pthread_rwlock_trywrlock(&w)", "pthread_rwlock_unlock(&w)"],
        ["sem_wait(&s)", "sem_trywait(&s)", "sem_post(&s)"],
    ] {
        let text = text.replace("TAKE", take).replace("TRY", attempt).replace("GIVE", give);
        assert_eq!(answer(&text, ""), "race", "{attempt}");
        assert_eq!(answer(&text.replace("data = 2", "return 0"), ""), "safe", "{attempt}");
    }
}

#[test]
fn the_last_thread_at_a_barrier_may_free_it() {
    let text = "pthread_barrier_t *b;
    void *meet(void *p) { if (pthread_barrier_wait(b)) { DESTROY; free(b); } return p; }
    int main(void) { pthread_t t; if (!(b = malloc(sizeof *b))) return 1; pthread_barrier_init(b, 0, 2);
      pthread_create(&t, 0, meet, 0); meet(0); return pthread_join(t, 0); }";
    assert_eq!(answer(&text.replace("DESTROY", "pthread_barrier_destroy(b)"), ""), "safe");
    assert_ne!(answer(&text.replace("DESTROY", ""), ""), "safe");
}

#[test]
fn what_is_not_modelled_gives_no_verdict() {
    let text = "atomic_int flag; int data; void *work(void *p) { WORK; return p; }
    int main(void) { pthread_t t; pthread_create(&t, 0, work, 0); work(0); return pthread_join(t, 0); }";
    for work in [
        "flockfile(stdout); data++; funlockfile(stdout)",
        "atomic_store_explicit(&flag, 1, memory_order_acquire)",
        "memory_order order = memory_order_release; atomic_load_explicit(&flag, order)",
    ] {
        assert_eq!(answer(&text.replace("WORK", work), ""), "unknown", "{work}");
    }
}

#[test]
fn each_operation_of_a_macro_and_each_outcome_of_an_exchange_has_its_own_order() {
    let suggested = |text: &str| {
        let result =
            program(&format!("{HEADERS}{text}")).verify("p.c --suggest-orders --timeout 120");
        let changes = result["orders"]["changes"].as_array().unwrap().iter();
        let words =
            |change: &serde_json::Value| format!("{} {}", change["operation"], change["to"]);
        changes.map(|change| words(change).replace('"', "")).collect::<Vec<_>>()
    };
    let text = "atomic_int lock; int count;
    #define LOCKED(work) do { while (TAKE) {} work; atomic_store_explicit(&lock, 0, memory_order_relaxed); } while (0)
    void *add(void *p) { int free; LOCKED(count++); return p; }
    int main(void) { pthread_t t; pthread_create(&t, 0, add, 0); add(0); return pthread_join(t, 0); }";
    for take in [
        "atomic_exchange_explicit(&lock, 1, memory_order_relaxed)",
        "free = 0, !atomic_compare_exchange_strong_explicit(&lock, &free, 1, memory_order_relaxed, memory_order_relaxed)",
    ] {
        assert_eq!(
            suggested(&text.replace("TAKE", take)),
            ["store release", "read-modify-write acquire"]
        );
    }
    let text = "atomic_int ready; int data;
    void *send(void *p) { data = 7; atomic_store_explicit(&ready, 1, memory_order_release); return p; }
    int main(void) { pthread_t t; int none = 0; pthread_create(&t, 0, send, 0);
      return atomic_compare_exchange_strong_explicit(&ready, &none, 2, memory_order_seq_cst, memory_order_relaxed) ? 0 : data; }";
    assert_eq!(suggested(text), ["failed compare-and-exchange acquire"]);
    let text = "atomic_int ready; int data;
    void put(int value, memory_order order) { atomic_store_explicit(&ready, value, order); }
    #define SEND(PUT) PUT(0, memory_order_seq_cst); data = 7; PUT(1, memory_order_relaxed)
    #define STORE(value, order) atomic_store_explicit(&ready, value, order)
    void *send(void *p) { SEND(HOW); return p; }
    int main(void) { pthread_t t; pthread_create(&t, 0, send, 0); return ready ? data : 0; }";
    assert_eq!(suggested(&text.replace("HOW", "put")), ["store release"]);
    assert_eq!(suggested(&text.replace("HOW", "STORE")), ["store release"]);
}

#[test]
fn an_exchange_that_fails_keeps_only_what_its_order_acquires() {
    let text = "atomic_int ready; int data;
    void *send(void *p) { data = 7; ready = 1; return p; }
    int main(void) { pthread_t t; int none = 0; pthread_create(&t, 0, send, 0);
      return atomic_compare_exchange_strong_explicit(&ready, &none, 2, ORDER, ORDER) ? 0 : data; }";
    assert_eq!(answer(&text.replace("ORDER", "memory_order_acq_rel"), ""), "safe");
    assert_eq!(answer(&text.replace("ORDER", "memory_order_release"), ""), "race");
}
