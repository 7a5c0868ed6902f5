//! Links the program at a fixed address, as GCC's compilers are. A build starts it once for each file, and relocating its
//! tables would take a tenth of the time of a small compile.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-link-arg-bins=-no-pie");
}
