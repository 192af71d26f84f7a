//! The result of `infer` as text for a person.

use std::time::Duration;

use pihorn::unstable::{Fate, Inference};
use pihorn::{Preconditions, Region};

use crate::summary::Class;

/// A region that does not fit in this many columns gets a line for each disjunct.
const WIDTH: usize = 100;

pub fn text(inference: &Inference, invariants: Option<&str>, elapsed: Duration) -> String {
    let found = &inference.preconditions;
    let mut text = format!("{}\n", head(&found.variables));
    let rows = rows(inference);
    let label_width = rows.iter().map(|(label, _)| label.len()).max().unwrap_or(0);
    for (label, region) in rows {
        text += &row(&format!("  {label:label_width$}  "), region);
    }
    let effort = format!("{}, {}", count(found.rounds as usize, "round"), duration(elapsed));
    text += &format!("{} ({effort})\n", verdict(found));
    text.extend(legend(inference).into_iter().map(|line| format!("{line}\n")));
    match invariants.map(str::trim_end) {
        None => text,
        Some("") => text + "\nno invariant was needed or found\n",
        Some(invariants) => format!("{text}\n{invariants}\n"),
    }
}

/// `init` applied to the inputs.
pub fn head(variables: &[String]) -> String {
    if variables.is_empty() { "init".into() } else { format!("init({})", variables.join(", ")) }
}

/// The first two rows always stand, and the others when they add something.
fn rows(inference: &Inference) -> Vec<(&'static str, &Region)> {
    let found = &inference.preconditions;
    let mut rows = vec![("safe when", &found.safe), ("unsafe when", &found.unsafe_)];
    let can_fail = (!inference.unsafe_is_can_fail).then_some(("can fail when", &found.can_fail));
    let rest = if found.exact { "may exit when" } else { "undecided when" };
    let optional =
        [Some(("diverges when", &found.diverging)), can_fail, Some((rest, &found.undecided))];
    rows.extend(optional.into_iter().flatten().filter(|(_, region)| !region.is_empty()));
    rows
}

fn row(label: &str, region: &Region) -> String {
    match format!("{label}{region}\n") {
        _ if region.is_empty() => format!("{label}(no input)\n"),
        line if line.chars().count() <= WIDTH => line,
        _ => {
            let separator = format!("\n{:>width$}", "; ", width = label.len());
            format!("{label}{}\n", region.disjuncts().join(&separator))
        }
    }
}

fn verdict(found: &Preconditions) -> &'static str {
    match Class::of(found) {
        Class::Optimal => "optimal: every input is classified",
        Class::Exact => "exact: every input either never fails or can fail",
        Class::Partial => "partial: some inputs are undecided",
        Class::Trivial => "trivial: no input could be classified",
    }
}

/// What the words in the rows guarantee.
fn legend(inference: &Inference) -> Vec<&'static str> {
    let found = &inference.preconditions;
    let is_proved = inference.unsafe_is_can_fail || found.exact;
    let unsafe_means = match (inference.has_exit, is_proved) {
        (false, _) => "unsafe inputs are proved to have a run that fails",
        (true, true) => {
            "unsafe inputs never exit normally, and are proved to have a run that fails"
        }
        (true, false) if found.can_fail.is_empty() => {
            "unsafe inputs never exit normally; whether they fail or run for ever is not proved"
        }
        (true, false) => {
            "unsafe inputs never exit normally; a run that fails is proved only for \"can fail\""
        }
    };
    let lines = [
        (&found.unsafe_, unsafe_means),
        (&found.diverging, "diverging inputs neither fail nor exit: they run for ever or block"),
    ];
    lines.into_iter().filter(|(region, _)| !region.is_empty()).map(|(_, line)| line).collect()
}

/// How an engine ended.
pub fn fate(fate: &Fate) -> String {
    match fate {
        Fate::Finished => "finished".into(),
        Fate::GaveUp(reason) => format!("gave up ({reason})"),
        Fate::Unfinished | Fate::OutOfMemory | Fate::Crashed(_) => "stopped".into(),
    }
}

/// "1 round", "2 rounds".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn duration(time: Duration) -> String {
    match time.as_micros().div_ceil(1000) {
        milliseconds @ ..1000 => format!("{milliseconds} ms"),
        _ => format!("{:.1} s", time.as_secs_f64()),
    }
}
