//! Damaged input is refused or read, and never causes a panic. What is read prints as text that we read.

use super::{SYNTAX, reprint, reprint_with, syntax};
use fastrand::Rng;
use pilaster_ir::read::ReadOptions;
use rayon::prelude::*;

/// How many mutants each file gets. `PILASTER_MUTANTS` asks for a longer run.
const MUTANTS: u64 = 400;

fn check_mutants(extension: &str, mutate: impl Fn(&[u8], &mut Rng) -> Vec<u8> + Sync) {
    let count = std::env::var("PILASTER_MUTANTS").map_or(MUTANTS, |count| count.parse().unwrap());
    for name in SYNTAX {
        let original = syntax(name, extension);
        let is_read = |&seed: &u64| {
            let mutant = mutate(&original, &mut Rng::with_seed(seed));
            let printed = std::panic::catch_unwind(|| {
                _ = reprint_with(&mutant, ReadOptions::CODE_ONLY);
                reprint(&mutant).inspect(|printed| _ = reprint(printed.as_bytes()))
            });
            printed.unwrap_or_else(|_| panic!("mutant {seed} of {name}.{extension} caused a panic")).is_ok()
        };
        let read = (0..count).into_par_iter().filter(is_read).count();
        assert!((1..count as usize).contains(&read), "{read} mutants of {name}.{extension} were read");
    }
}

#[test]
fn flipped_bits() {
    check_mutants("bc", |original, random| {
        let mut mutant = original.to_vec();
        for _ in 0..=random.usize(..4) / 2 {
            mutant[random.usize(..original.len())] ^= 1 << random.usize(..8);
        }
        mutant
    });
}

#[test]
fn exchanged_words() {
    check_mutants("ll", |original, random| {
        let mut words =
            Vec::from_iter(original.chunk_by(|a, b| a.is_ascii_alphanumeric() && b.is_ascii_alphanumeric()));
        let (target, source) = (random.usize(..words.len()), random.usize(..words.len()));
        let hazards: [&[u8]; 6] = [b"", b"0", b"-1", b"4294967296", b"18446744073709551615", b"void"];
        words[target] = hazards.get(random.usize(..2 * hazards.len())).unwrap_or(&words[source]);
        words.concat()
    });
}

#[test]
fn a_file_that_is_cut_short_is_refused() {
    let bitcode = syntax("globals", "bc");
    assert!((1..bitcode.len() - 4).step_by(7).all(|len| reprint(&bitcode[..len]).is_err()));
    let text = syntax("debug", "ll");
    let first_use = text.windows(3).position(|word| word == b"!20").unwrap();
    assert!((first_use..text.len() - 1).step_by(7).all(|len| reprint(&text[..len]).is_err()));
}
