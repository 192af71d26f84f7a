//! Runs the user's C compiler as a preprocessor.

use std::fs;
use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};

use pihorn_c::{DataModel, Source};

use super::arguments::Program;
use crate::console::Failure;
use crate::input;

/// The most text in one translation unit, before or after preprocessing.
const MAX_BYTES: usize = 32 << 20;
const STDATOMIC: &str = include_str!("include/stdatomic.h");

/// The compiler, with the flags that say what the program is.
pub fn compiler(flags: &Program, model: DataModel) -> Command {
    let name = std::env::var("CC").unwrap_or_default();
    let mut words = name.split_whitespace();
    let mut command = Command::new(words.next().unwrap_or("cc"));
    command.args(words).arg("-w").arg(format!("-m{}", model.width())).stdin(Stdio::null());
    for folder in &flags.includes {
        command.arg("-I").arg(folder);
    }
    command.args(flags.definitions.iter().map(|definition| format!("-D{definition}")));
    command
}

/// `path` as a word that the compiler takes for a file.
pub fn operand(path: &Path) -> std::path::PathBuf {
    if path.to_string_lossy().starts_with(['-', '@']) {
        Path::new(".").join(path)
    } else {
        path.into()
    }
}

pub fn source(path: &Path, flags: &Program, model: DataModel) -> Result<Source, Failure> {
    let (path, too_long) = (operand(path), || {
        Failure::new(&format!("{} is over the limit of {} MB", path.display(), MAX_BYTES >> 20))
    });
    let input = input::read(&path)?;
    if input.text.len() > MAX_BYTES {
        return Err(too_long());
    } else if path.extension().is_some_and(|own| own == "i") {
        return Ok(Source { name: input.name, text: input.text, original: None });
    }
    let folder =
        tempfile::tempdir().map_err(Failure::of("create a folder in", &std::env::temp_dir()))?;
    let (header, log) = (folder.path().join("stdatomic.h"), folder.path().join("messages"));
    fs::write(&header, STDATOMIC).map_err(Failure::of("write", &header))?;
    let mut command = compiler(flags, model);
    // Without `__NO_CTYPE`, glibc's macros would read its own tables.
    command.args(["-E", "-D__NO_CTYPE", "-isystem"]).arg(folder.path()).arg("-xc").arg(&path);
    command
        .stdout(Stdio::piped())
        .stderr(fs::File::create(&log).map_err(Failure::of("write", &log))?);
    let name = command.get_program().to_owned();
    let cannot_run = Failure::of("run the C compiler", Path::new(&name));
    let (mut child, mut bytes) = (command.spawn().map_err(&cannot_run)?, Vec::new());
    if let Some(output) = child.stdout.take() {
        output.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(&cannot_run)?;
    }
    let status = child.wait().map_err(&cannot_run)?;
    if bytes.len() > MAX_BYTES {
        return Err(too_long());
    } else if !status.success() {
        let messages = input::read(&log)?.text;
        let lacks_headers = model == DataModel::Ilp32
            && ["bits/", "gnu/stubs-32.h", "asm/"].iter().any(|own| messages.contains(own));
        let advice = if lacks_headers {
            "; ILP32 needs the 32-bit headers (Debian's package: gcc-multilib)"
        } else {
            ""
        };
        return Err(Failure::new(&format!(
            "cannot preprocess {}{advice}\n{}",
            input.name,
            messages.trim_end()
        )));
    }
    Ok(Source {
        name: input.name,
        text: String::from_utf8_lossy(&bytes).into_owned(),
        original: Some(input.text),
    })
}
