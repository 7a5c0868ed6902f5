//! Asks the linker for a small file. The arguments are for LLD, which rustc uses on x86-64 Linux.

fn main() {
    println!("cargo::rerun-if-changed=small.ld");
    for argument in [
        "-lc",
        // At a fixed address, no pointer in a table needs a relocation.
        "-no-pie",
        // Many instances of a generic function come out as the same bytes.
        "-Wl,--icf=all",
        "-Wl,--no-eh-frame-hdr",
        concat!("-T", env!("CARGO_MANIFEST_DIR"), "/small.ld"),
    ] {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
}
