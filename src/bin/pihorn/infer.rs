//! `pihorn infer`.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use pihorn::Clauses;
use pihorn::unstable::{self, Fate, Run};
use pihorn_clauses::{Budget, prolog};
use pihorn_engines::infer::Message;

use crate::arguments::{Infer, Resources};
use crate::console::{self, Failure, Input};
use crate::summary::Summary;
use crate::supervisor::Supervisor;
use crate::{Status, report};

/// The search ends this much before the time limit, or a tenth of the limit if that is less, to
/// leave time for the result.
const TIME_TO_REPORT: Duration = Duration::from_millis(300);

pub fn run(arguments: &Infer, began: Instant) -> Result<Status, Failure> {
    let input = read(&arguments.file)?;
    let clauses = Clauses::from_prolog(&input.text, arguments.method.numbers())
        .map_err(|error| input.error(&error))?;
    clauses.warnings().iter().for_each(|warning| input.warn(warning));
    match &arguments.specialise {
        Some(output) => specialise(arguments, &input, &clauses, output, began),
        None => infer(arguments, &input, &clauses, began),
    }
}

/// Reads just enough of a file that is too large for the reader to refuse it.
fn read(path: &Path) -> Result<Input, Failure> {
    let (name, source): (String, Box<dyn Read>) = if path == Path::new("-") {
        ("<stdin>".into(), Box::new(io::stdin()))
    } else {
        (path.display().to_string(), Box::new(File::open(path).map_err(Failure::of("read", path))?))
    };
    let mut bytes = Vec::new();
    let mut source = source.take(prolog::MAX_BYTES as u64 + 1);
    source.read_to_end(&mut bytes).map_err(Failure::of("read", path))?;
    Ok(Input { name, text: String::from_utf8_lossy(&bytes).into_owned() })
}

fn supervisor(resources: &Resources, began: Instant) -> Result<Supervisor, Failure> {
    let spoken_for = began.elapsed() + TIME_TO_REPORT.min(resources.timeout / 10);
    let budget = Budget::unlimited().at_most(resources.timeout.saturating_sub(spoken_for));
    let memory_bytes = resources.memory.map(|megabytes| megabytes.get().saturating_mul(1 << 20));
    Supervisor::new(budget, resources.jobs(), memory_bytes)
}

fn infer(
    arguments: &Infer,
    input: &Input,
    clauses: &Clauses,
    began: Instant,
) -> Result<Status, Failure> {
    let open_log = |path| {
        File::options().append(true).create(true).open(path).map_err(Failure::of("write", path))
    };
    let log = arguments.log.as_deref().map(open_log).transpose()?;
    if let Some(folder) = &arguments.keep_passes {
        fs::create_dir_all(folder).map_err(Failure::of("create", folder))?;
    }
    let mut options = arguments.method.options();
    options.report_passes = arguments.keep_passes.is_some();
    options.report_invariants = arguments.model;
    let mut observer = Observer { arguments, began, passes: 0, invariants: Vec::new() };

    let mut supervisor = supervisor(&arguments.resources, began)?;
    let inference = unstable::infer(clauses, &options, &mut supervisor, &mut |engine, message| {
        observer.observe(engine, message);
    });
    drop(supervisor);
    let inference = inference.map_err(|error| input.error(&error))?;

    let elapsed = began.elapsed();
    observer.finish(&inference.run);
    let invariants = arguments.model.then(|| observer.invariants.join("\n"));
    let summary = Summary::new(&inference.preconditions, clauses.warnings(), invariants, elapsed);
    if arguments.json {
        console::print(&summary.json())?;
    } else {
        console::print(&report::text(&inference, summary.invariants.as_deref(), elapsed))?;
    }
    if let (Some(mut log), Some(path)) = (log, &arguments.log) {
        let record = summary.record(Path::new(&input.name), arguments.method.interpolant_automata);
        log.write_all(record.as_bytes()).map_err(Failure::of("write", path))?;
    }
    Ok(Status::Answered)
}

fn specialise(
    arguments: &Infer,
    input: &Input,
    clauses: &Clauses,
    output: &Path,
    began: Instant,
) -> Result<Status, Failure> {
    let options = arguments.method.options();
    let (text, run) =
        unstable::specialise(clauses, &options, &mut supervisor(&arguments.resources, began)?)
            .map_err(|error| input.error(&error))?;
    let Some(text) = text else {
        let causes = run.engines.iter().filter_map(|engine| match &engine.fate {
            Fate::GaveUp(reason) => Some(reason.clone()),
            _ => None,
        });
        causes.chain(run.warnings()).for_each(|cause| console::warn(&cause));
        console::warn(&format!("{} was not written", output.display()));
        return Ok(Status::Inconclusive);
    };
    fs::write(output, text).map_err(Failure::of("write", output))?;
    Ok(Status::Answered)
}

/// Handles the messages that are meant for the user.
struct Observer<'o> {
    arguments: &'o Infer,
    began: Instant,
    passes: usize,
    invariants: Vec<String>,
}

impl Observer<'_> {
    fn observe(&mut self, engine: &str, message: &Message) {
        match message {
            Message::Progress(step) => self.say(engine, step),
            Message::Pass { name, clauses } => self.keep_pass(name, clauses),
            Message::Invariants(text) => self.invariants.push(text.clone()),
            _ => {}
        }
    }

    fn say(&self, engine: &str, text: &str) {
        if self.arguments.verbose {
            console::aside(&format!(
                "[{:7.3} s] {engine}: {text}",
                self.began.elapsed().as_secs_f64()
            ));
        }
    }

    fn keep_pass(&mut self, name: &str, clauses: &str) {
        let Some(folder) = &self.arguments.keep_passes else { return };
        self.passes += 1;
        let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let path = folder.join(format!("{:04}-{name}.pl", self.passes));
        if let Err(error) = fs::write(&path, clauses) {
            console::warn(&format!("cannot write {}: {error}", path.display()));
        }
    }

    fn finish(&self, run: &Run) {
        for engine in &run.engines {
            let fate = match &engine.fate {
                Fate::Finished => "finished".into(),
                Fate::GaveUp(reason) => format!("gave up ({reason})"),
                Fate::Unfinished | Fate::OutOfMemory | Fate::Crashed(_) => "stopped".into(),
            };
            self.say(engine.name, &format!("{fate} after {}", report::duration(engine.time)));
        }
        if let Some(folder) = &self.arguments.keep_passes {
            console::note(&format!(
                "kept {} in {}",
                report::count(self.passes, "file"),
                folder.display()
            ));
        }
        run.warnings().iter().for_each(|warning| console::warn(warning));
    }
}
