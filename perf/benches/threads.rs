//! The passes that split one huge function across threads, in rows per second.

use criterion::{Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use pilaster::PassOptions;
use pilaster::internal::Timings;
use pilaster_ir::read::{self, ReadOptions};
use std::fmt::Write;

const ROWS: u64 = 1_000_000;

/// One function, a quarter of whose rows are dead.
fn huge_function() -> String {
    let mut text = String::from("define void @f(double %x0, i32 %n, ptr %out) {\n");
    for step in 0..ROWS / 4 {
        let next = step + 1;
        writeln!(text, "%a{step} = sitofp i32 %n to double\n%x{next} = fmul double %x{step}, %a{step}").unwrap();
        writeln!(text, "%dead{step} = fneg double %a{step}\nstore double %x{next}, ptr %out").unwrap();
    }
    text + "ret void\n}\n"
}

fn threads(criterion: &mut Criterion) {
    let text = huge_function();
    let lazy = read::open(text.as_bytes(), ReadOptions::CODE_ONLY).unwrap();
    let bodies = lazy.decode_all().unwrap();
    let mut program = lazy.into_program(bodies.clone());
    let mut group = criterion.benchmark_group("huge function");
    group.throughput(Throughput::Elements(ROWS)).sampling_mode(SamplingMode::Flat).sample_size(10);
    for (pass, threads) in ["dce", "fast-math"].into_iter().flat_map(|pass| [(pass, 1), (pass, 2)]) {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        // Only the pass is timed, and not the copies of the body around it.
        let mut once = |_| {
            let mut timings = Timings::default();
            program.bodies.clone_from(&bodies);
            pool.install(|| {
                pilaster::internal::run_passes(
                    &mut program,
                    &[pass.into()],
                    &PassOptions::default(),
                    Some(&mut timings),
                )
            })
            .unwrap();
            timings.iter().find(|&(name, _)| name == pass).unwrap().1
        };
        group.bench_function(format!("{pass}/{threads}"), |bencher| {
            bencher.iter_custom(|rounds| (0..rounds).map(&mut once).sum())
        });
    }
    group.finish();
}

criterion_group!(benches, threads);
criterion_main!(benches);
