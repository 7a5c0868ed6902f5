//! Names the shared library for the dynamic linker. The number changes only if the ABI breaks.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libpilaster.so.0");
}
