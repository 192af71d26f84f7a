//! From the process's words to a command: older tools' flags may stand there, and the command may
//! be left out.

use std::ffi::OsString;
use std::path::Path;

use clap::{CommandFactory, Parser};

use crate::arguments::{Arguments, Command};
use crate::{dialects, input};

pub fn parse() -> Result<Command, clap::Error> {
    let grammar = Arguments::command();
    let mut words = dialects::translate(std::env::args_os().skip(1));
    let is_command = |word: &OsString| word == "help" || grammar.find_subcommand(word).is_some();
    let asks_about_pihorn =
        |word: &OsString| ["-h", "--help", "-V", "--version"].iter().any(|flag| word == flag);
    match first_operand(&grammar, &words) {
        Some(at) if is_command(&words[at]) => words[..=at].rotate_right(1),
        Some(at) if input::is_smtlib(Path::new(&words[at]), "") => words.insert(0, "solve".into()),
        None if words.iter().all(asks_about_pihorn) => {}
        _ => return infer_or_solve(&words),
    }
    command(words)
}

fn command(words: impl IntoIterator<Item = OsString>) -> Result<Command, clap::Error> {
    Ok(Arguments::try_parse_from(std::iter::once("pihorn".into()).chain(words))?.command)
}

/// Whichever of the two commands the flags fit. If they fit both, the file will decide.
fn infer_or_solve(words: &[OsString]) -> Result<Command, clap::Error> {
    let under = |name: &str| command(std::iter::once(name.into()).chain(words.iter().cloned()));
    match (under("infer"), under("solve")) {
        (Ok(Command::Infer(mut infer)), Ok(Command::Solve(solve))) => {
            infer.otherwise = Some(Box::new(solve));
            Ok(Command::Infer(infer))
        }
        (Err(_), Ok(solve)) => Ok(solve),
        (infer, _) => infer,
    }
}

/// The position of the first word that is neither a flag nor a flag's value.
fn first_operand(grammar: &clap::Command, words: &[OsString]) -> Option<usize> {
    let takes_value = |flag: &str| {
        let mut known = grammar.get_subcommands().flat_map(clap::Command::get_arguments);
        known.any(|known| known.get_long() == Some(flag) && known.get_action().takes_values())
    };
    let mut at = 0;
    loop {
        match &*words.get(at)?.to_string_lossy() {
            word if word == "--" || !word.starts_with('-') => return Some(at),
            word => at += 1 + usize::from(word.strip_prefix("--").is_some_and(takes_value)),
        }
    }
}
