//! The `pihorn` command.

mod abs;
mod allocator;
mod arguments;
mod bench;
mod c;
mod check;
mod console;
mod dialects;
mod explain;
mod export;
mod file_name;
mod html;
mod infer;
mod input;
mod invocation;
mod manual;
mod output;
mod pattern;
mod report;
mod sarif;
mod signals;
mod solve;
mod summary;
mod supervisor;

use std::process::ExitCode;
use std::time::Instant;

use arguments::Command;
use console::Failure;
use dialects::Dialect;

/// The exit codes, on which users' scripts rely.
#[derive(Clone, Copy)]
enum Status {
    Answered = 0,
    /// Only in Crowbar's dialect, like `CrowbarMissing`.
    CrowbarError = 1,
    BadInput = 2,
    /// Only in Deagle's dialect.
    ParsingError = 6,
    Violated = 10,
    Inconclusive = 20,
    CrowbarMissing = 255,
}

fn main() -> ExitCode {
    let began = Instant::now();
    signals::survive_size_limit();
    let command = match invocation::parse() {
        Ok(command) => command,
        Err((error, Some(Dialect::Crowbar))) if error.use_stderr() => {
            _ = error.print();
            return ExitCode::from(Status::CrowbarError as u8);
        }
        Err((error, _)) => error.exit(),
    };
    ExitCode::from(run(command, began).inspect_err(Failure::show).unwrap_or(Status::BadInput) as u8)
}

fn run(command: Command, began: Instant) -> Result<Status, Failure> {
    output::foresee(&command)?;
    match command {
        Command::Infer(arguments) => infer::run(&arguments, began),
        Command::Solve(arguments) => solve::run(&arguments, began),
        Command::VerifyC(arguments) => c::verify(&arguments, began),
        Command::InferC(arguments) => c::infer(&arguments, began),
        Command::ExportC(arguments) => c::export(&arguments),
        Command::VerifyAbs(arguments) => abs::verify(&arguments, began),
        Command::InferAbs(arguments) => abs::infer(&arguments, began),
        Command::ExportAbs(arguments) => abs::export(&arguments),
        Command::Check(arguments) => check::run(&arguments, began),
        Command::Export(arguments) => export::run(&arguments),
        Command::Transform(arguments) => export::transform(&arguments, began),
        Command::Bench(arguments) => bench::run(&arguments),
        Command::Completions { shell } => manual::completions(shell),
        Command::Man => manual::man(),
    }
}
