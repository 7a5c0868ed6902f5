//! How long it takes to build a function of 20 instructions, compile it into memory and call it once.
//!
//! The compilers take turns in short batches on one thread, so that all meet the same disturbances. The time is that
//! thread's CPU time, system calls and page faults included.

mod cranelift;
mod ours;

use pilaster::Level;
use std::time::Duration;

type Checksum = unsafe extern "C" fn(*const i64, i64) -> i64;

const WORDS: [i64; 3] = [3, -1 << 40, 77];
const ROUNDS_IN_A_BATCH: u32 = 200;
const BATCHES: usize = 31;

trait Round {
    /// Builds and compiles the function, and hands it to `run`. Each round numbers the blocks in another way than the one
    /// before, so that no analysis can be reused.
    fn round(&mut self, number: usize, run: &dyn Fn(Checksum));
}

/// What both compilers are given.
fn checksum(words: &[i64]) -> i64 {
    let count = words.len() as i64;
    let total = words.iter().fold(count, |sum, &word| {
        let added = sum.wrapping_mul(31).wrapping_add(word);
        let mixed = added ^ (added as u64 >> 7) as i64;
        if (mixed as u64) < word as u64 { added } else { mixed }
    });
    ((total.wrapping_sub(count) | total) ^ count).wrapping_add(total)
}

fn cpu_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it writes only `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// The microseconds of one round.
fn batch(compiler: &mut dyn Round) -> f64 {
    let (expected, start) = (checksum(&WORDS), cpu_time());
    for number in 0..ROUNDS_IN_A_BATCH as usize {
        // SAFETY: the function reads that many words.
        compiler
            .round(number, &|function| assert_eq!(unsafe { function(WORDS.as_ptr(), WORDS.len() as i64) }, expected));
    }
    (cpu_time() - start).as_secs_f64() * 1e6 / f64::from(ROUNDS_IN_A_BATCH)
}

fn median(samples: impl Iterator<Item = f64>) -> f64 {
    let mut samples = Vec::from_iter(samples);
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

fn main() {
    assert_eq!(ours::build(0).unwrap().to_string().lines().filter(|line| line.starts_with("  ")).count(), 20);
    println!("level  Pilaster   Cranelift's defaults  Cranelift at its quickest");
    for level in [Level::O0, Level::O2] {
        let mut ours = ours::Compiler::new(level);
        let [mut usual, mut quickest] =
            [false, true].map(|hurries| cranelift::Compiler::new(level != Level::O0, hurries));
        let times = [(); BATCHES].map(|()| [batch(&mut ours), batch(&mut usual), batch(&mut quickest)]);
        let [own, usual, quickest] = [0, 1, 2].map(|side| median(times.iter().map(|row| row[side])));
        let [to_usual, to_quickest] = [1, 2].map(|side| median(times.iter().map(|row| row[0] / row[side])));
        println!(
            "-{level:?}   {own:6.1} µs  {usual:6.1} µs, ratio {to_usual:4.2}  {quickest:6.1} µs, ratio {to_quickest:4.2}"
        );
    }
}
