//! The memory budgets. They are one test because dhat counts the whole process.

#[path = "../benches/samples/mod.rs"]
pub mod samples;

use dhat::{HeapStats, Profiler};
use samples::Sample;

#[global_allocator]
static ALLOCATOR: dhat::Alloc = dhat::Alloc;

const MAX_BYTES_PER_INSTRUCTION: u64 = 40;

fn profiler() -> Profiler {
    Profiler::builder().testing().trim_backtraces(Some(4)).build()
}

#[test]
fn instructions_are_small_and_need_no_allocation() {
    let (short, long) = (Sample::generated(10, 50), Sample::generated(10, 200));
    let (instructions, added) = (long.instructions(), long.instructions() - short.instructions());
    let resident = {
        let (_profiler, _program) = (profiler(), long.decode());
        HeapStats::get().curr_bytes as u64
    };
    assert!(resident <= MAX_BYTES_PER_INSTRUCTION * instructions, "{resident} bytes for {instructions} instructions");

    let [few, many] = [short, long].map(|sample| {
        let _profiler = profiler();
        pilaster::compile(&sample.bytes, &Default::default()).unwrap();
        HeapStats::get().total_blocks
    });
    // Tables that double in size account for a few. One for each block or call would be a ninth of the instructions.
    assert!(many.saturating_sub(few) < added / 40, "{added} more instructions took {many} allocations, not {few}");
}
