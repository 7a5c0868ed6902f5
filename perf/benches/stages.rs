//! The time of a whole compilation and of each of its stages and passes, in instructions per second, on one thread.

pub mod samples;

use criterion::{Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use pilaster::internal::Timings;
use pilaster::{CompileOptions, Level};
use pilaster_ir::{print, read};
use samples::{Sample, corpus};

fn timed(sample: &Sample, options: &CompileOptions) -> Timings {
    let (mut timings, mut options) = (Timings::default(), options.clone());
    options.time_passes = true;
    let lazy = timings.measure("read module tables", || read::open(&sample.bytes, options.read_options())).unwrap();
    pilaster::internal::compile_opened(lazy, &options, &mut timings).unwrap();
    timings
}

fn stages(criterion: &mut Criterion) {
    for sample in corpus() {
        let mut group = criterion.benchmark_group(&sample.name);
        group.throughput(Throughput::Elements(sample.instructions())).sampling_mode(SamplingMode::Flat).sample_size(10);
        let program = sample.decode();
        group.bench_function("decode", |bencher| bencher.iter_with_large_drop(|| sample.decode()));
        group.bench_function("print", |bencher| bencher.iter(|| print::module(&program.module, &program.bodies)));
        for level in [Level::O0, Level::O2] {
            let mut options = CompileOptions::default();
            options.level = level;
            group.bench_function(format!("{level:?}/whole"), |bencher| {
                bencher.iter(|| pilaster::compile(&sample.bytes, &options).unwrap());
            });
            // A stage is timed within a real compilation, so it sees the input and the caches that it does in use.
            for (stage, _) in timed(&sample, &options).iter() {
                let once = |_| timed(&sample, &options).iter().find(|&(name, _)| name == stage).unwrap().1;
                group.bench_function(format!("{level:?}/{stage}"), |bencher| {
                    bencher.iter_custom(|rounds| (0..rounds).map(once).sum());
                });
            }
        }
        group.finish();
    }
}

criterion_group!(benches, stages);
criterion_main!(benches);
