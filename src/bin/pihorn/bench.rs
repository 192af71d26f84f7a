//! `pihorn bench`: one `infer` process for each file, so that no file can stop the others.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use nix::sys::memfd::{MFdFlags, memfd_create};
use walkdir::WalkDir;

use crate::arguments::Bench;
use crate::console::{self, Failure};
use crate::signals::Interrupts;
use crate::summary::{Class, Summary, record_heading};
use crate::{Status, report};

/// How often the running jobs are looked at.
const POLL_INTERVAL: Duration = Duration::from_millis(2);
/// How long a job may run past its own time limit before it is killed.
const GRACE: Duration = Duration::from_secs(5);

/// A file's result, or what was said in its place.
type Outcome = Result<Summary, String>;

pub fn run(arguments: &Bench) -> Result<Status, Failure> {
    let began = Instant::now();
    let files = clause_files(&arguments.folder)?;
    let create = |path| File::create(path).map_err(Failure::of("write", path));
    let mut output = arguments.output.as_deref().map(create).transpose()?;
    let mut write = |text: &str| match (&mut output, &arguments.output) {
        (Some(file), Some(path)) => {
            file.write_all(text.as_bytes()).map_err(Failure::of("write", path))
        }
        _ => console::print(text),
    };

    let mut totals = Totals::default();
    let done = run_all(arguments, &files, |file, outcome| {
        totals.add(&outcome);
        write(&match outcome {
            Ok(summary) => summary.record(file, arguments.method.interpolant_automata),
            Err(complaint) => format!("{}{}\n", record_heading(file), complaint.trim_end()),
        })
    })?;
    let table = totals.table(began.elapsed());
    write(&format!("\n{table}"))?;
    if arguments.output.is_some() {
        console::print(&table)?;
    }
    if done < files.len() {
        console::warn(&format!(
            "interrupted after {done} of {}",
            report::count(files.len(), "file")
        ));
        return Ok(Status::Inconclusive);
    }
    Ok(Status::Answered)
}

fn clause_files(folder: &Path) -> Result<Vec<PathBuf>, Failure> {
    std::fs::metadata(folder).map_err(Failure::of("read", folder))?;
    let entries = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    let files: Vec<_> = entries
        .filter_map(|entry| entry.inspect_err(|error| console::warn(&error.to_string())).ok())
        .filter(|entry| {
            entry.file_type().is_file() && entry.path().extension() == Some("pl".as_ref())
        })
        .map(walkdir::DirEntry::into_path)
        .collect();
    if files.is_empty() {
        return Err(Failure::new(&format!("there is no .pl file under {}", folder.display())));
    }
    Ok(files)
}

/// Hands the outcomes to `record` in the order of `files`, and returns how many there were: fewer
/// than the files if it is interrupted.
fn run_all(
    arguments: &Bench,
    files: &[PathBuf],
    mut record: impl FnMut(&Path, Outcome) -> Result<(), Failure>,
) -> Result<usize, Failure> {
    let interrupts = Interrupts::catch()?;
    let style = ProgressStyle::with_template("{bar:40} {pos}/{len} files, {elapsed}");
    let progress =
        ProgressBar::new(files.len() as u64).with_style(style.expect("a valid template"));
    let jobs = arguments.resources.jobs().get();
    let mut waiting = files.iter().enumerate();
    let mut running: Vec<(usize, Job)> = Vec::new();
    let mut finished = BTreeMap::new();
    let mut done = 0;
    while done < files.len() && !interrupts.arrived() {
        for (at, file) in waiting.by_ref().take(jobs - running.len()) {
            match Job::start(arguments, file) {
                Ok(job) => running.push((at, job)),
                Err(error) => _ = finished.insert(at, Err(format!("error: cannot start: {error}"))),
            }
        }
        std::thread::sleep(POLL_INTERVAL);
        running.retain_mut(|(at, job)| {
            job.outcome().map(|outcome| finished.insert(*at, outcome)).is_none()
        });
        progress.set_position((done + finished.len()) as u64);
        while let Some(outcome) = finished.remove(&done) {
            progress.suspend(|| record(&files[done], outcome))?;
            done += 1;
        }
    }
    progress.finish_and_clear();
    done += finished.len();
    finished.into_iter().try_for_each(|(at, outcome)| record(&files[at], outcome))?;
    Ok(done)
}

/// A run of `infer`, which is killed when this is dropped.
struct Job {
    child: Child,
    output: File,
    errors: File,
    deadline: Instant,
}

impl Job {
    fn start(arguments: &Bench, file: &Path) -> io::Result<Job> {
        let resources = &arguments.resources;
        let capture = || memfd_create("pihorn", MFdFlags::MFD_CLOEXEC).map(File::from);
        let (output, errors) = (capture()?, capture()?);
        let child = Command::new(std::env::current_exe()?)
            .args(["infer", "--json", "--jobs=1"])
            .arg(format!("--timeout={}", resources.timeout.as_secs_f64()))
            .args(resources.memory.map(|megabytes| format!("--memory={megabytes}")))
            .args(arguments.method.flags())
            .arg("--")
            .arg(file)
            .stdin(Stdio::null())
            .stdout(output.try_clone()?)
            .stderr(errors.try_clone()?)
            .spawn()?;
        Ok(Job { child, output, errors, deadline: Instant::now() + resources.timeout + GRACE })
    }

    /// How the job went, once it is over.
    fn outcome(&mut self) -> Option<Outcome> {
        let status = match self.child.try_wait() {
            Ok(Some(status)) => status,
            Ok(None) if Instant::now() < self.deadline => return None,
            Ok(None) => return Some(Err("error: it ran past its time limit".into())),
            Err(error) => return Some(Err(format!("error: {error}"))),
        };
        Some(serde_json::from_str(&contents(&mut self.output)).map_err(|_| {
            match contents(&mut self.errors) {
                silence if silence.is_empty() => format!("error: it ended with {status}"),
                complaint => complaint,
            }
        }))
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

fn contents(file: &mut File) -> String {
    let mut text = String::new();
    _ = file.rewind().and_then(|()| file.read_to_string(&mut text));
    text
}

#[derive(Default)]
struct Totals {
    /// Each file's class, or none for an error.
    classes: Vec<Option<Class>>,
    timeouts: usize,
}

impl Totals {
    fn add(&mut self, outcome: &Outcome) {
        self.classes.push(outcome.as_ref().ok().map(|summary| summary.class));
        self.timeouts +=
            usize::from(outcome.as_ref().is_ok_and(|summary| summary.ending == "timeout"));
    }

    fn table(&self, elapsed: Duration) -> String {
        let rows = [
            ("optimal", Some(Class::Optimal)),
            ("exact, not optimal", Some(Class::Exact)),
            ("partial", Some(Class::Partial)),
            ("trivial", Some(Class::Trivial)),
            ("error", None),
        ];
        let row = |(label, class)| {
            format!("{label}: {}\n", self.classes.iter().filter(|own| **own == class).count())
        };
        format!(
            "{}files: {}, of which {} ran out of time\ntotal time: {}\n",
            rows.map(row).concat(),
            self.classes.len(),
            self.timeouts,
            report::duration(elapsed),
        )
    }
}
