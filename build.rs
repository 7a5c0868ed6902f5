//! Links the program for a quick start, since a build starts it once for each file.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=hot_code.ld");
    // As with GCC's compilers, there are then no tables to relocate.
    println!("cargo::rustc-link-arg-bins=-no-pie");
    // The script is for rustc's own linker. mold and gold cannot read it.
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    if env::var_os("RUSTC_LINKER").is_none()
        && !flags.contains("link")
        && env::var("PROFILE").as_deref() == Ok("release")
    {
        // The kernel maps code in runs of sixteen pages, so a start takes fewer faults if what it runs lies together.
        println!("cargo::rustc-link-arg-bins=-T{}/hot_code.ld", env!("CARGO_MANIFEST_DIR"));
    }
    // With an unwinder of its own, the program loads one library less.
    println!("cargo::rustc-link-arg-bins=-Wl,--push-state,--whole-archive,-lgcc_eh,--pop-state");
}
