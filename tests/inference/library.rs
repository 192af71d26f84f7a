//! The library as a host program uses it.

use std::thread;
use std::time::Duration;

use pihorn::{Clauses, Ending, InferOptions, Limits, Numbers};

use crate::infer;

#[test]
fn several_threads_each_get_their_own_answer() {
    let countdown = include_str!("../../benchmarks/countdown.pl");
    thread::scope(|scope| {
        for bound in 0..6 {
            scope.spawn(move || {
                let text = format!("init(X). false :- init(X), X = {bound}.");
                for _ in 0..3 {
                    let found = infer(&text, &InferOptions::default());
                    assert_eq!(found.can_fail.to_string(), format!("X = {bound}"));
                    let found = infer(countdown, &InferOptions::default());
                    assert_eq!(found.safe.to_string(), "B >= 0, B >= A");
                }
            });
        }
    });
}

#[test]
fn a_search_ends_when_it_is_cancelled_or_out_of_time() {
    let text = include_str!("../endless.pl");
    let clauses = Clauses::from_prolog(text, Numbers::Integers).unwrap();
    let mut options = InferOptions::default();
    options.exact = true;
    let found = clauses.infer(&options, &Limits::with_timeout(Duration::from_millis(100))).unwrap();
    assert_eq!((found.ending, found.exact), (Ending::OutOfTime, false));

    let limits = Limits::with_timeout(Duration::from_secs(600));
    let cancel = limits.cancel.clone();
    let canceller = thread::spawn(move || {
        thread::sleep(Duration::from_millis(100));
        cancel.cancel();
    });
    assert_eq!(clauses.infer(&options, &limits).unwrap().ending, Ending::Interrupted);
    canceller.join().unwrap();
}

#[test]
fn errors_are_returned_with_their_place() {
    let error = Clauses::from_prolog("init(X).\nfalse :- X != 1.", Numbers::Integers).unwrap_err();
    assert_eq!((error.line, error.column), (2, 12));
    let clauses = Clauses::from_prolog("p(1). false :- p(2).", Numbers::Integers).unwrap();
    let error = clauses.infer(&InferOptions::default(), &Limits::default()).unwrap_err();
    assert!(error.message.contains("`init`"), "{error}");
}
