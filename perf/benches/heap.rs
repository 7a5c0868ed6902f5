//! Prints bytes and allocations per instruction, as dhat counts them, on one thread.

pub mod samples;

use dhat::{HeapStats, Profiler};
use pilaster::{CompileOptions, Level};

#[global_allocator]
static ALLOCATOR: dhat::Alloc = dhat::Alloc;

/// The counts at the moment when `work` is done and its result still lives.
fn count<T>(work: impl FnOnce() -> T) -> HeapStats {
    let _profiler = Profiler::builder().testing().trim_backtraces(Some(4)).build();
    let _result = work();
    HeapStats::get()
}

fn main() {
    println!("{:40} {:>12} {:>12} {:>12}", "per instruction", "bytes kept", "at the peak", "allocations");
    for sample in samples::corpus() {
        let instructions = sample.instructions() as f64;
        let show = |work: &str, HeapStats { curr_bytes, max_bytes, total_blocks, .. }| {
            let [kept, peak, blocks] =
                [curr_bytes as f64, max_bytes as f64, total_blocks as f64].map(|total| total / instructions);
            println!("{:40} {kept:12.1} {peak:12.1} {blocks:12.3}", format!("{}: {work}", sample.name));
        };
        show("all bodies resident", count(|| sample.decode()));
        for level in [Level::O0, Level::O2] {
            let mut options = CompileOptions::default();
            options.level = level;
            show(&format!("compile -{level:?}"), count(|| pilaster::compile(&sample.bytes, &options).unwrap()));
        }
    }
}
