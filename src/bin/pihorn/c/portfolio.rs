//! Gazer's portfolio files: configurations that are tried in order, until one is conclusive.

use std::ffi::OsString;
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use clap::ValueEnum;
use pihorn::Ending;
use pihorn::unstable::c::Outcome;
use pihorn_c::{Language, harness};
use serde::Deserialize;

use super::arguments::Verify;
use super::verify::{self, Verified};
use super::{preprocess, task};
use crate::console::{self, Failure};
use crate::dialects::Dialect;
use crate::{arguments, invocation};

/// The seconds that the compiled program has to fail under its harness.
const HARNESS_SECONDS: &str = "5";

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Portfolio {
    configurations: Vec<Configuration>,
    #[serde(default)]
    finish_all_configurations: bool,
    #[serde(default)]
    generate_witness: bool,
    #[serde(default)]
    check_harness: bool,
}

#[derive(Deserialize)]
struct Configuration {
    name: String,
    tool: String,
    timeout: Option<f64>,
    #[serde(default)]
    flags: String,
}

pub fn run(path: &Path, outer: &Verify, began: Instant) -> Result<Verified, Failure> {
    let (portfolio, mut best): (Portfolio, Option<Verified>) = (task::yaml(path)?, None);
    if portfolio.generate_witness && outer.witness.is_none() {
        console::note("`generate-witness` has no effect without --witness FILE");
    }
    let is_conclusive =
        |own: &Verified| matches!(own.result.outcome, Outcome::Safe(_) | Outcome::Unsafe(_));
    let settings: Vec<Verify> = portfolio
        .configurations
        .iter()
        .map(|own| own.arguments(outer))
        .collect::<Result<_, _>>()?;
    for (configuration, mut arguments) in portfolio.configurations.iter().zip(settings) {
        let own =
            configuration.timeout.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        arguments.resources.timeout = outer
            .resources
            .timeout
            .saturating_sub(began.elapsed())
            .min(own.unwrap_or(Duration::MAX));
        let mut verified =
            verify::run(&arguments, verify::load(&arguments, Instant::now())?, Instant::now())?;
        if portfolio.check_harness && !fails_when_compiled(&verified, &arguments)? {
            verified.result.outcome =
                Outcome::Unknown("the compiled program does not crash under its harness".into());
        }
        let (is_done, is_interrupted) =
            (is_conclusive(&verified), verified.result.ending == Ending::Interrupted);
        console::note(&format!(
            "configuration `{}` is {}",
            configuration.name,
            if is_done { "conclusive" } else { "inconclusive" }
        ));
        best = best.filter(is_conclusive).or(Some(verified));
        if is_interrupted || (is_done && !portfolio.finish_all_configurations) {
            break;
        }
    }
    best.ok_or_else(|| Failure::new(&format!("{} has no configuration", path.display())))
}

impl Configuration {
    /// Its own flags, on top of what the command line says about the program.
    fn arguments(&self, outer: &Verify) -> Result<Verify, Failure> {
        let wrong =
            |cause: &str| Failure::new(&format!("in the configuration `{}`: {cause}", self.name));
        let dialect = Dialect::from_str(&self.tool, false)
            .map_err(|_| wrong("the tool must be gazer-bmc or gazer-theta"))?;
        let words =
            self.flags.split_whitespace().chain(["program.c"]).map(OsString::from).collect();
        let mut own = match invocation::from_words(words, Some(dialect)) {
            Ok(arguments::Command::VerifyC(own)) => *own,
            Ok(_) => return Err(wrong("its flags name a command")),
            Err(error) => {
                return Err(wrong(
                    error.to_string().trim_start_matches("error: ").lines().next().unwrap_or(""),
                ));
            }
        };
        let inner = std::mem::replace(&mut own.program, outer.program.clone());
        own.program.includes.extend(inner.includes);
        own.program.definitions.extend(inner.definitions);
        own.program.function = own.program.function.or(inner.function);
        if own.program.property.is_none() && own.program.checks.is_empty() {
            own.program.checks = inner.checks;
        }
        own.resources = outer.resources.clone();
        Ok(own)
    }
}

/// False if a failure was found and the compiled program does not die of a signal.
fn fails_when_compiled(verified: &Verified, arguments: &Verify) -> Result<bool, Failure> {
    let (Some(program), Outcome::Unsafe(failure)) = (&verified.program, &verified.result.outcome)
    else {
        return Ok(true);
    };
    let folder =
        tempfile::tempdir().map_err(Failure::of("create a folder in", &std::env::temp_dir()))?;
    let (source, binary, task) =
        (folder.path().join("harness.c"), folder.path().join("program"), &verified.loaded.task);
    fs::write(&source, harness(program.lowered(), failure, Language::C))
        .map_err(Failure::of("write", &source))?;
    let mut compile = preprocess::compiler(&arguments.program, task.model);
    compile
        .args(task.files.iter().map(|own| preprocess::operand(own)))
        .arg(&source)
        .arg("-o")
        .arg(&binary)
        .args(["-lm", "-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections"]);
    if !compile.status().map_err(Failure::of("compile", &source))?.success() {
        return Ok(false);
    }
    let mut run = Command::new("timeout");
    run.arg(HARNESS_SECONDS)
        .arg(&binary)
        .current_dir(folder.path())
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    let status = run.status().map_err(Failure::of("run", &binary))?;
    Ok(status.signal().is_some() || status.code().is_some_and(|code| code > 128))
}
