//! Links the C++ library and GMP statically where the system has them so, and gives the code a fixed
//! address. The command then needs neither installed, and starts sooner: loading and relocating
//! would take a sixth of a short run.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const LIBRARIES: [&str; 2] = ["libstdc++.a", "libgmp.a"];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo:rerun-if-changed=build.rs");
    if env::var("TARGET")?.ends_with("linux-gnu") {
        println!("cargo:rustc-link-arg-bins=-no-pie");
    }
    let compiler = env::var("RUSTC_LINKER").unwrap_or_else(|_| "cc".into());
    let folder = PathBuf::from(env::var("OUT_DIR")?);
    for library in LIBRARIES {
        let found = Command::new(&compiler).arg(format!("-print-file-name={library}")).output()?;
        let found = String::from_utf8(found.stdout)?;
        if Path::new(found.trim()).is_absolute() {
            fs::write(folder.join(library), fs::read(found.trim())?)?;
        }
    }
    // The linker takes the first folder that has a library in either form.
    println!("cargo:rustc-link-search=native={}", folder.display());
    Ok(())
}
