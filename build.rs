//! Links the program for a quick start, since a build starts it once for each file.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=rare_code.ld");
    // As with GCC's compilers, there are then no tables to relocate.
    println!("cargo::rustc-link-arg-bins=-no-pie");
    // The script is for rustc's own linker. mold and gold cannot read it.
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    if env::var_os("RUSTC_LINKER").is_none() && !flags.contains("link") {
        println!("cargo::rustc-link-arg-bins=-T{}/rare_code.ld", env!("CARGO_MANIFEST_DIR"));
    }
}
