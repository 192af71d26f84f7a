//! From the flags, and from SV-COMP's task and property files, to what is to be checked in which files.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use pihorn_c::{Checks, Compiler, DataModel, Fault, MemoryModel, Options, Outside};
use pihorn_clauses::Span;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::arguments::{Model, Program};
use crate::console::{Failure, Input};
use crate::{input, pattern};

/// The most in a task, property or portfolio file. The time to scan YAML grows with the square of
/// its nesting.
const MAX_BYTES: usize = 32 << 10;

const CALLS: &[Fault] = &[Fault::Assertion, Fault::ErrorCall];
const MEMORY: &[Fault] = &[Fault::Dereference, Fault::Free, Fault::Leak];

/// Each property by its name, by its formula without spaces, and by what violates it.
const PROPERTIES: [(&str, &str, &[Fault]); 8] = [
    ("unreach-call", "G!call(reach_error())", &[Fault::ErrorCall]),
    ("unreach-call", "G!call(__VERIFIER_error())", &[Fault::ErrorCall]),
    ("no-overflow", "G!overflow", &[Fault::SignedOverflow]),
    ("valid-memsafety", "", MEMORY),
    ("valid-deref", "Gvalid-deref", &[Fault::Dereference]),
    ("valid-free", "Gvalid-free", &[Fault::Free]),
    ("valid-memtrack", "Gvalid-memtrack", &[Fault::Leak]),
    ("no-data-race", "G!data-race", &[Fault::Race]),
];

#[derive(Clone)]
pub struct Task {
    pub files: Vec<PathBuf>,
    pub options: Options,
    /// The data model, if that is not left to the compiler.
    pub model: Option<DataModel>,
}

/// An SV-COMP task file.
#[derive(Deserialize)]
pub struct Definition {
    input_files: Files,
    #[serde(default)]
    pub properties: Vec<PropertyFile>,
    #[serde(default)]
    options: Settings,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "`input_files` is neither a path nor a list of paths")]
enum Files {
    One(PathBuf),
    Several(Vec<PathBuf>),
}

#[derive(Deserialize)]
pub struct PropertyFile {
    pub property_file: PathBuf,
    pub expected_verdict: Option<bool>,
    subproperty: Option<String>,
}

impl PropertyFile {
    /// The fault that is expected, if the property has several and the task names one.
    pub fn violated(&self) -> Option<Fault> {
        match PROPERTIES.iter().find(|own| Some(own.0) == self.subproperty.as_deref())?.2 {
            [only] => Some(*only),
            _ => None,
        }
    }
}

impl Definition {
    /// The input files of the definition at `path`, with its patterns expanded.
    pub fn files(&self, path: &Path) -> Vec<PathBuf> {
        let names = match &self.input_files {
            Files::One(file) => std::slice::from_ref(file),
            Files::Several(files) => files,
        };
        let folder = path.parent().unwrap_or(path);
        names.iter().flat_map(|name| pattern::expand(folder, name)).unique().collect()
    }
}

pub fn is_definition(path: &Path) -> bool {
    input::has_extension(path, &["yml", "yaml"])
}

/// Whether the file at `path` has a property that can be checked.
pub fn is_checkable(path: &Path) -> bool {
    from_file(path).is_ok()
}

#[derive(Default, Deserialize)]
struct Settings {
    data_model: Option<Model>,
}

/// The faults that violate it, and the function at which runs start.
type Property = (Vec<Fault>, Option<String>);

pub fn yaml<Content: DeserializeOwned>(path: &Path) -> Result<Content, Failure> {
    parse(&input::read_at_most(path, MAX_BYTES)?)
}

fn parse<Content: DeserializeOwned>(input: &Input) -> Result<Content, Failure> {
    serde_norway::from_str(input.text.trim_start_matches('\u{feff}')).map_err(|error| {
        let (line, column) = error.location().map_or((1, 1), |at| (at.line(), at.column()));
        input.error_at(line, column, &format!("cannot understand {}: {error}", input.name))
    })
}

/// Refuses the definition in `input` at the place where it names `file`, if that is no file.
fn require(input: &Input, file: &Path) -> Result<(), Failure> {
    let cause = match std::fs::metadata(file) {
        Ok(found) if found.is_dir() => "it is a folder".into(),
        Ok(_) => return Ok(()),
        Err(error) => error.to_string(),
    };
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let span = input.text.find(&*name).map(|start| Span { start, end: start + name.len() });
    Err(input
        .error_about(span.unwrap_or_default(), &format!("cannot read {}: {cause}", file.display())))
}

impl Task {
    /// A dialect has `defaults`: what counts if nothing else is said, under SV-COMP's conventions.
    pub fn new(flags: &Program, defaults: Option<&[Fault]>) -> Result<Task, Failure> {
        let (mut files, mut model, mut property) = (flags.files.clone(), flags.data_model, None);
        if let Some(name) = &flags.property {
            property = Some(named(Path::new(name))?);
        }
        if let [path] = &flags.files[..]
            && is_definition(path)
        {
            let input = input::read_at_most(path, MAX_BYTES)?;
            let (definition, folder): (Definition, _) =
                (parse(&input)?, path.parent().unwrap_or(path));
            files = definition.files(path);
            if files.is_empty() {
                return Err(input.error_at(1, 1, "`input_files` names no file"));
            }
            files.iter().try_for_each(|file| require(&input, file))?;
            model = model.or(definition.options.data_model);
            if property.is_none() && flags.checks.is_empty() {
                let mut listed = definition
                    .properties
                    .iter()
                    .map(|own| folder.join(&own.property_file))
                    .map(|file| require(&input, &file).and_then(|()| from_file(&file)));
                property = listed.clone().find(Result::is_ok).or(listed.next()).transpose()?;
            }
        }
        let is_competition = property.is_some() || defaults.is_some();
        let memory_model =
            flags.memory_model.map(Into::into).or(is_competition.then_some(MemoryModel::Sc));
        let usual = if memory_model.is_some() {
            Checks::usual().without(Fault::Race)
        } else {
            Checks::usual()
        };
        let (mut faults, entry) = match (property, defaults) {
            (Some(property), _) => property,
            _ if !flags.checks.is_empty() => (Vec::new(), None),
            (None, Some(faults)) => (faults.to_vec(), None),
            (None, None) => (usual.iter().collect(), None),
        };
        faults
            .extend(flags.checks.iter().chain(&flags.also_check).flat_map(|checks| checks.iter()));
        faults.extend(flags.datarace.then_some(Fault::Race));
        faults.extend(flags.deadlock.then_some(Fault::Deadlock));
        faults.retain(|fault| !flags.no_assertions || !CALLS.contains(fault));
        let model = model.map(DataModel::from);
        let options = Options {
            model: model.unwrap_or_default(),
            compiler: Compiler {
                has_unsigned_char: flags.unsigned_char,
                has_excess_precision: model == Some(DataModel::Ilp32),
                is_clang: false,
            },
            checks: faults.into_iter().collect(),
            outside: match (is_competition, flags.trust_externals) {
                (true, _) => Outside::Competition,
                (false, true) => Outside::Trusted,
                (false, false) => Outside::Unknown,
            },
            entry: flags.function.clone().or(entry).unwrap_or("main".into()),
            memory_model,
            ..Options::default()
        };
        Ok(Task { files, options, model })
    }
}

fn named(path: &Path) -> Result<Property, Failure> {
    let name = path.to_string_lossy();
    match PROPERTIES.iter().find(|own| own.0 == name) {
        Some((.., faults)) => Ok((faults.to_vec(), None)),
        None if name.contains(['.', '/']) => from_file(path),
        None => Err(Failure::new(&format!(
            "`{name}` is no property; expected unreach-call, no-overflow, valid-memsafety, no-data-race or a .prp file"
        ))),
    }
}

fn from_file(path: &Path) -> Result<Property, Failure> {
    let (input, mut faults, mut entry) = (input::read_at_most(path, MAX_BYTES)?, Vec::new(), None);
    for (line, number) in input
        .text
        .trim_start_matches('\u{feff}')
        .lines()
        .zip(1..)
        .filter(|(line, _)| !line.trim().is_empty())
    {
        let dense: String = line.split_whitespace().collect();
        let parts = dense
            .strip_prefix("CHECK(init(")
            .and_then(|rest| rest.strip_suffix("))")?.split_once("()),LTL("));
        let known = parts.and_then(|(function, formula)| {
            Some((
                function,
                PROPERTIES.iter().find(|own| own.1 == formula && !formula.is_empty())?.2,
            ))
        });
        let Some((function, own)) = known else {
            let cause = "this is no property that can be checked; those are unreach-call, no-overflow, valid-memsafety and no-data-race";
            return Err(input.error_at(number, 1, cause));
        };
        faults.extend(own);
        entry = Some(function.to_owned());
    }
    entry
        .map(|entry| (faults, Some(entry)))
        .ok_or_else(|| input.error_at(1, 1, "this file has no property"))
}
