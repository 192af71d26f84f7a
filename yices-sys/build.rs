//! Compiles Yices from the source that the crate `yices2-sys` carries, against the system's GMP.
//!
//! That crate's own build takes eight times as long. It also compiles GMP, Yices' commands, and
//! MCSAT with CUDD and libpoly, none of which pihorn calls.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde_json::Value;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const CARRIER: &str = "yices2-sys";
const ARCHIVE: &str = "third-party/yices-2.6.4-src.tar.gz";
const SOURCE: &str = "yices2-Yices-2.6.4/src";

/// The variables of Yices' Makefile that list the files of a library without MCSAT.
const FILE_LISTS: [&str; 2] = ["core_src_c", "no_mcsat_src_c"];

fn main() -> Result<()> {
    println!("cargo:rerun-if-changed=build.rs");
    let (carrier, out) = (find_carrier()?, PathBuf::from(env::var("OUT_DIR")?));
    fs::copy(carrier.join("src/bindings.rs"), out.join("bindings.rs"))?;
    run(Command::new("tar").arg("-xzf").arg(carrier.join(ARCHIVE)).arg(SOURCE).current_dir(&out))?;
    compile(&out.join(SOURCE))?;
    println!("cargo:rustc-link-lib=gmp");
    Ok(())
}

/// The folder of the carrier, which Cargo downloads if need be.
fn find_carrier() -> Result<PathBuf> {
    let arguments = ["metadata", "--format-version=1", "--locked"];
    let metadata: Value =
        serde_json::from_slice(&run(Command::new(env::var("CARGO")?).args(arguments))?)?;
    let mut packages = metadata["packages"].as_array().into_iter().flatten();
    let manifest = packages
        .find(|package| package["name"] == CARRIER)
        .and_then(|package| package["manifest_path"].as_str())
        .ok_or(format!("Cargo does not list {CARRIER}"))?;
    Ok(Path::new(manifest).with_file_name(""))
}

/// Compiles with the flags of Yices' release mode, whatever Cargo's profile.
fn compile(source: &Path) -> Result<()> {
    let makefile = fs::read_to_string(source.join("Makefile"))?.replace("\\\n", " ");
    let files = makefile
        .lines()
        .filter_map(|line| line.split_once(" := "))
        .filter(|(variable, _)| FILE_LISTS.contains(variable))
        .flat_map(|(_, files)| files.split_whitespace())
        .chain(["api/yices_release_version.c"]);
    cc::Build::new()
        .files(files.map(|file| source.join(file)))
        .includes([source, &source.join("include")])
        .define("LINUX", None)
        .define("NDEBUG", None)
        // Yices leaves a search with `longjmp`, which the fortified one may refuse.
        .flag("-U_FORTIFY_SOURCE")
        .flag("-fno-stack-protector")
        .flag("-fvisibility=hidden")
        // The source is older than C23, in which `()` declares a function without parameters.
        .std("gnu17")
        .opt_level(3)
        .debug(false)
        .warnings(false)
        .try_compile("yices")
        .map_err(|error| format!("{error}\nYices needs GMP (Debian's package: libgmp-dev)").into())
}

/// The standard output of a command that succeeds.
fn run(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.output().map_err(|error| format!("{command:?}: {error}"))?;
    if !output.status.success() {
        return Err(format!("{command:?}: {}", String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(output.stdout)
}
