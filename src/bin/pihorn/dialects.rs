//! The flags of older tools, as tables of what each means here.

use std::ffi::OsString;

use itertools::Itertools;

use crate::console;

enum Meaning {
    /// It is another spelling of this flag.
    Flag(&'static str),
    /// It has no effect, for this reason.
    Nothing(&'static str),
}

const PI_HORN: &[(&str, Meaning)] = &[
    ("-pe", Meaning::Flag("--partial-evaluation")),
    ("-int", Meaning::Flag("--interpolant-automata")),
    ("-init", Meaning::Flag("--keep-init")),
    ("-raf", Meaning::Flag("--remove-arguments")),
    ("-unfoldF", Meaning::Flag("--unfold-goal")),
    ("-itr", Meaning::Flag("--max-rounds")),
    ("-sp", Meaning::Flag("--specialise")),
    ("-model", Meaning::Flag("--model")),
    ("-debug-temps", Meaning::Flag("--keep-passes=pihorn-passes")),
    ("-help", Meaning::Flag("--help")),
    ("-array", Meaning::Nothing("arrays are always on")),
];

/// `words` with each older flag replaced, up to a `--`.
pub fn translate(mut words: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut translated = Vec::new();
    for word in words.by_ref().take_while_inclusive(|word| word != "--") {
        match PI_HORN.iter().find(|(flag, _)| word == *flag) {
            None => translated.push(word),
            Some((_, Meaning::Flag(flag))) => translated.push(flag.into()),
            Some((flag, Meaning::Nothing(reason))) => {
                console::note(&format!("`{flag}` has no effect: {reason}"));
            }
        }
    }
    translated.extend(words);
    translated
}

/// The part of `infer`'s help that lists PI-Horn's flags.
pub fn help() -> String {
    let rows = PI_HORN.iter().map(|(flag, meaning)| match meaning {
        Meaning::Flag(text) | Meaning::Nothing(text) => format!("  {flag:<14}{text}"),
    });
    format!("PI-Horn's spellings:\n{}", rows.format("\n"))
}
