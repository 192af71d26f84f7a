//! The command line.

use std::ffi::OsString;
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, CommandFactory, Parser, Subcommand};
use pihorn::{InferOptions, Numbers};

use crate::dialects;

/// Says for exactly which inputs a program, given as constrained Horn clauses, can fail.
#[derive(Parser)]
#[command(name = "pihorn", version, args_override_self = true)]
#[command(override_usage = "pihorn FILE [FLAGS]\n       pihorn COMMAND [ARGUMENTS]")]
#[command(
    after_help = "`pihorn FILE` is short for `pihorn infer FILE`. `pihorn help COMMAND` lists a command's flags."
)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Classify the inputs of a file of Prolog clauses as safe, unsafe or diverging
    #[command(after_help = dialects::help())]
    Infer(Infer),
    /// Run `infer` on every .pl file under a folder, and total the results
    Bench(Bench),
}

#[derive(Args)]
pub struct Infer {
    /// The clauses, or - for standard input
    pub file: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
    /// Print the invariants that were found, after the result
    #[arg(long)]
    pub model: bool,
    /// Print each step on standard error
    #[arg(short, long)]
    pub verbose: bool,
    /// Append a record of the run to FILE, in PI-Horn's format
    #[arg(long, value_name = "FILE")]
    pub log: Option<PathBuf>,
    /// Write the clauses after each pass into FOLDER
    #[arg(long, value_name = "FOLDER")]
    pub keep_passes: Option<PathBuf>,
    /// Write the clauses specialised for `false` to FILE, and stop
    #[arg(long, value_name = "FILE", conflicts_with_all = ["json", "log"])]
    pub specialise: Option<PathBuf>,
    #[command(flatten)]
    pub resources: Resources,
    #[command(flatten)]
    pub method: Method,
}

#[derive(Args)]
pub struct Bench {
    /// The folder, which is searched to any depth
    pub folder: PathBuf,
    /// Write the records to FILE, and print only the totals
    #[arg(long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub resources: Resources,
    #[command(flatten)]
    pub method: Method,
}

/// The flags that every analysis takes.
#[derive(Args)]
#[command(next_help_heading = "Limits")]
pub struct Resources {
    /// The time on the wall clock for a file
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = seconds)]
    pub timeout: Duration,
    /// The memory for a file, over all its processes [default: no limit]
    #[arg(long, value_name = "MB")]
    pub memory: Option<NonZeroU64>,
    /// How many cores to use [default: all that are available]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

impl Resources {
    pub fn jobs(&self) -> NonZeroUsize {
        self.jobs.or_else(|| std::thread::available_parallelism().ok()).unwrap_or(NonZeroUsize::MIN)
    }
}

/// The longest time limit, a year, which keeps all arithmetic on deadlines in range.
const MAX_SECONDS: f64 = 365.0 * 86_400.0;

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds: &f64| *seconds > 0.0);
    let seconds = seconds.ok_or("expected a positive number of seconds, such as 10 or 0.5")?;
    Ok(Duration::from_secs_f64(seconds.min(MAX_SECONDS)))
}

/// The flags that say how to infer preconditions.
#[derive(Args)]
#[command(next_help_heading = "Method")]
pub struct Method {
    /// Let variables range over the rationals, not the integers
    #[arg(long)]
    reals: bool,
    /// Once the result is optimal, spend the rest of the time on making it exact
    #[arg(long)]
    exact: bool,
    /// Stop after N rounds
    #[arg(long, value_name = "N")]
    max_rounds: Option<u32>,
    /// Use partial evaluation from the first round on
    #[arg(long)]
    partial_evaluation: bool,
    /// Generalise infeasible derivations to interpolant automata from the first round on
    #[arg(long)]
    pub interpolant_automata: bool,
    /// Never unfold `init`
    #[arg(long)]
    keep_init: bool,
    /// Drop the arguments that cannot matter
    #[arg(long)]
    remove_arguments: bool,
    /// Unfold calls forwards from the goal
    #[arg(long)]
    unfold_goal: bool,
}

impl Method {
    pub fn numbers(&self) -> Numbers {
        if self.reals { Numbers::Reals } else { Numbers::Integers }
    }

    pub fn options(&self) -> InferOptions {
        let mut options = InferOptions::default();
        options.exact = self.exact;
        options.max_rounds = self.max_rounds;
        options.partial_evaluation = self.partial_evaluation;
        options.interpolant_automata = self.interpolant_automata;
        options.keep_init = self.keep_init;
        options.remove_arguments = self.remove_arguments;
        options.unfold_goal = self.unfold_goal;
        options
    }

    /// The flags that give these settings to another run.
    pub fn flags(&self) -> Vec<String> {
        let switches = [
            ("--reals", self.reals),
            ("--exact", self.exact),
            ("--partial-evaluation", self.partial_evaluation),
            ("--interpolant-automata", self.interpolant_automata),
            ("--keep-init", self.keep_init),
            ("--remove-arguments", self.remove_arguments),
            ("--unfold-goal", self.unfold_goal),
        ];
        let on = switches.into_iter().filter(|(_, on)| *on).map(|(flag, _)| flag.to_owned());
        on.chain(self.max_rounds.map(|rounds| format!("--max-rounds={rounds}"))).collect()
    }
}

/// Parses the process's arguments, in which older tools' flags may stand and the command may be
/// left out.
pub fn parse() -> Result<Arguments, clap::Error> {
    let grammar = Arguments::command();
    let mut words = dialects::translate(std::env::args_os().skip(1));
    let is_command = |word: &OsString| word == "help" || grammar.find_subcommand(word).is_some();
    let asks_about_pihorn =
        |word: &OsString| ["-h", "--help", "-V", "--version"].iter().any(|flag| word == flag);
    match first_operand(&grammar, &words) {
        Some(at) if is_command(&words[at]) => words[..=at].rotate_right(1),
        None if words.iter().all(asks_about_pihorn) => {}
        _ => words.insert(0, "infer".into()),
    }
    Arguments::try_parse_from(std::iter::once("pihorn".into()).chain(words))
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
