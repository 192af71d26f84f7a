//! The C interface of Yices, as the crate `yices2-sys` declares it. `build.rs` compiles the library.

// Generated code, with the names of the C headers.
#![allow(warnings, clippy::all, rustdoc::all)]

include!(concat!(env!("OUT_DIR"), "/bindings.rs"));
