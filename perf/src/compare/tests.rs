//! Verdicts on simulated records, whose truth is known.

use super::*;
use crate::record::{Figure, Part, PartKind};

const RULES: Rules = Rules { threshold: 2.0, drift: 30.0 };

fn key(metric: Metric, program: usize) -> Key {
    Key { metric, subject: Subject { program: program.to_string(), compiler: "cc".into() } }
}

/// Samples that scatter by `spread`, of which one in ten is half as large again.
fn samples(random: &mut fastrand::Rng, truth: f64, spread: f64, count: usize) -> Vec<f64> {
    let sample = |_| {
        let bell = (0..12).map(|_| random.f64() - 0.5).sum::<f64>();
        truth * (1.0 + spread * bell) * if random.u8(..10) == 0 { 1.5 } else { 1.0 }
    };
    (0..count).map(sample).collect()
}

/// Each of `programs` spends these seconds in the passes a, b and c, and the last amount outside them.
fn record(random: &mut fastrand::Rng, programs: usize, spread: f64, seconds: [f64; 4]) -> Record {
    let figure = |program| {
        let mut figure = Figure::new(Method::Paced(1), samples(random, seconds.iter().sum(), spread, 30));
        for (name, part) in ["a", "b", "c"].into_iter().zip(seconds) {
            let shares = samples(random, part / seconds[..3].iter().sum::<f64>(), 0.01, 10);
            figure.parts.insert(Part { kind: PartKind::Pass, name: name.into() }, shares);
        }
        (key(Metric::CompileTime, program), figure)
    };
    Record { figures: (0..programs).map(figure).collect(), ..Record::default() }
}

#[test]
fn many_noisy_figures_seldom_raise_an_alarm() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut alarm = || {
        let [old, new] = [(); 2].map(|()| record(&mut random, 20, 0.1, [0.6, 0.3, 0.1, 0.0]));
        !Comparison::new(&old, &new, RULES, false).unwrap().passes()
    };
    let alarms = (0..100).filter(|_| alarm()).count();
    assert!(alarms <= 5, "{alarms}");
}

#[test]
fn the_pass_that_grew_is_named_and_not_the_largest() {
    let mut random = fastrand::Rng::with_seed(2);
    // The first cause of each regression that 40 trials find.
    let mut found = |seconds| {
        let trial = |_| {
            let [old, new] = [[0.6, 0.3, 0.1, 0.0], seconds].map(|seconds| record(&mut random, 1, 0.02, seconds));
            let comparison = Comparison::new(&old, &new, RULES, false).unwrap();
            (!comparison.passes()).then(|| comparison.changes[0].causes.first().map(|cause| cause.part.name.clone()))
        };
        Vec::from_iter((0..40).filter_map(trial))
    };
    let within = found([0.6, 0.3, 0.15, 0.0]);
    // Three disturbed shares in ten leave the cause unsaid, but never name another.
    let named = Vec::from_iter(within.iter().flatten());
    assert!(within.len() >= 36 && named.len() >= 32 && named.iter().all(|&name| name == "c"), "{within:?}");
    let outside = found([0.6, 0.3, 0.1, 0.1]);
    assert!(outside.iter().filter(|cause| cause.is_none()).count() >= 32, "{outside:?}");
}

#[test]
fn each_method_gets_its_own_allowance() {
    let verdict = |metric, [old, new]: [(Method, f64); 2]| {
        let [old, new] = [old, new].map(|(method, value)| Figure::new(method, vec![value]));
        Change::between(&key(metric, 0), &old, &new, RISK, &RULES).interval.verdict
    };
    let direct = |values: [f64; 2]| values.map(|value| (Method::Direct, value));
    assert_eq!(verdict(Metric::RunTime, [(Method::Paced(1), 1.0), (Method::Paced(1), 1.1)]), Verdict::Regression);
    assert_eq!(verdict(Metric::RunTime, [(Method::Paced(1), 1.0), (Method::Paced(2), 1.1)]), Verdict::Unclear);
    assert_eq!(verdict(Metric::BenchmarkTime, direct([1.0, 1.2])), Verdict::Unclear);
    assert_eq!(verdict(Metric::BenchmarkTime, direct([1.0, 1.4])), Verdict::Regression);
    assert_eq!(verdict(Metric::RunMemory, direct([2e6, 2.5e6])), Verdict::Unclear);
    assert_eq!(verdict(Metric::RunMemory, direct([2e8, 2.5e8])), Verdict::Regression);
    assert_eq!(verdict(Metric::CodeSize, direct([1000.0, 1019.0])), Verdict::Unchanged);
    assert_eq!(verdict(Metric::CodeSize, direct([1000.0, 979.0])), Verdict::Improvement);
    assert_eq!(verdict(Metric::Allocations, direct([0.0, 0.0])), Verdict::Unchanged);
    assert_eq!(verdict(Metric::Allocations, direct([0.0, 5.0])), Verdict::Regression);
}
