//! Masks that some instruction is made for, random ones, and both with lanes left undefined.

use super::{Cases, Vector};
use fastrand::Rng;

/// The source lane for each lane, of `count` in each source and `half` in 128 bits.
fn pattern(rng: &mut Rng, count: usize, half: usize) -> Box<dyn Fn(usize) -> usize> {
    let (step, group, both) = (rng.usize(..count), 1 << rng.u32(..=half.ilog2()), 2 * count);
    let (random, reach): (Vec<usize>, _) = ((0..32).map(|_| rng.usize(..)).collect(), [count, both][rng.usize(..2)]);
    match rng.u8(..14) {
        0 => Box::new(move |_| step * (random[0] % 2)),
        1 => Box::new(move |lane| (lane + step) % reach),
        2 => Box::new(move |lane| (lane ^ (group - 1) ^ step) % count),
        3 => Box::new(move |lane| (lane * group.max(2) + step % 2) % reach),
        4 => Box::new(move |lane| (lane / 2 + step / 2 * 2 + lane % 2 * reach) % both),
        5 => Box::new(move |lane| (lane % count + random[lane / group] % 2 * count) % both),
        6 => Box::new(move |lane| if lane % group == 0 { lane / group % count } else { count }),
        7 => Box::new(move |lane| {
            (lane / half * half + (lane % half + step) % half + (lane % half + step % half) / half * count) % both
        }),
        8 => Box::new(move |lane| {
            let within = lane % half / (2 * group) * group + lane % group + step % 2 * half / 2;
            (lane / half * half + within + lane / group % 2 * reach) % both
        }),
        9 => Box::new(move |lane| {
            (lane / half * half + random[lane % half] % half + random[lane % half] / 64 % 2 * reach) % both
        }),
        10 => Box::new(move |lane| (lane / half * half + random[lane] % half + random[lane] / 64 % 2 * reach) % both),
        11 => Box::new(move |lane| (random[lane / group] % 64 * group + lane % group) % reach),
        _ => Box::new(move |lane| random[lane] % reach),
    }
}

#[test]
#[ignore = "needs LLVM"]
fn shuffles_agree_with_llvm() {
    let (mut cases, mut rng) = (Cases::default(), Rng::with_seed(1));
    for (from, to, trials) in [(128, 128, 120), (256, 256, 120), (128, 256, 25), (256, 128, 25)] {
        for (source, result) in Vector::all(from).zip(Vector::all(to)) {
            for _ in 0..trials * 8 / (source.bits / 2).max(8) {
                let lane = pattern(&mut rng, source.lanes, 128 / source.bits);
                let undefined =
                    [0, 0, rng.u32(..) & rng.u32(..), u32::MAX << rng.usize(..result.lanes)][rng.usize(..4)];
                let is_undefined = |index: usize| undefined >> index & 1 == 1;
                let mask = result
                    .integers(32)
                    .constant(|index| if is_undefined(index) { "poison".into() } else { lane(index).to_string() });
                let second = ["%b", "%b", "zeroinitializer"][rng.usize(..3)];
                let mut rows =
                    format!("%r = shufflevector {source} %a, {source} {second}, {} {mask} |", result.integers(32));
                for index in (0..result.lanes).filter(|&index| is_undefined(index)) {
                    rows += &format!(
                        "; %o{index} = getelementptr i{0}, ptr %out, i64 {index}; store i{0} 0, ptr %o{index}",
                        result.bits
                    );
                }
                cases.add(source, result, &rows);
            }
        }
    }
    cases.compare_at_every_level();
}
