//! The `pihorn` command.

mod arguments;
mod bench;
mod console;
mod dialects;
mod infer;
mod report;
mod signals;
mod summary;
mod supervisor;

use std::process::ExitCode;
use std::time::Instant;

use arguments::Command;

/// The exit codes, on which users' scripts rely.
#[derive(Clone, Copy)]
enum Status {
    Answered = 0,
    BadInput = 2,
    Inconclusive = 20,
}

fn main() -> ExitCode {
    let began = Instant::now();
    let arguments = arguments::parse().unwrap_or_else(|error| error.exit());
    let result = match arguments.command {
        Command::Infer(arguments) => infer::run(&arguments, began),
        Command::Bench(arguments) => bench::run(&arguments),
    };
    ExitCode::from(result.inspect_err(console::Failure::show).unwrap_or(Status::BadInput) as u8)
}
