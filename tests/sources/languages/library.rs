//! Threads, panics, hash maps, 128-bit arithmetic and more of Rust's standard library.

use std::arch::x86_64::*;
use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::hint::black_box;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::{panic, thread};

struct Noisy(&'static str);

impl Drop for Noisy {
    fn drop(&mut self) {
        println!("dropping {}, panicking: {}", self.0, thread::panicking());
    }
}

thread_local!(static SEEN: RefCell<Vec<u64>> = const { RefCell::new(Vec::new()) });
static TOTAL: AtomicU64 = AtomicU64::new(0);

fn threads() {
    let (counts, (sender, receiver)) = (Arc::new(Mutex::new(HashMap::<String, u128>::new())), mpsc::channel());
    let workers = Vec::from_iter((1..=4u64).map(|worker| {
        let (counts, sender) = (counts.clone(), sender.clone());
        thread::spawn(move || {
            for step in 0..500 {
                SEEN.with_borrow_mut(|seen| seen.push(step * worker));
                *counts.lock().unwrap().entry(format!("key{}", step % 37)).or_default() += u128::from(step) << 70;
                TOTAL.fetch_max(step * worker, Ordering::AcqRel);
            }
            sender.send(SEEN.with_borrow(|seen| seen.iter().sum::<u64>())).unwrap();
            assert_ne!(worker, 3);
        })
    }));
    drop(sender);
    let outcomes = Vec::from_iter(workers.into_iter().map(|worker| worker.join().is_ok()));
    let mut counts = counts.lock().unwrap();
    counts.retain(|key, _| key.len() == 4);
    println!("{outcomes:?} {} {TOTAL:?} {:?}", receiver.iter().sum::<u64>(), BTreeMap::from_iter(counts.drain()));
}

fn panics() {
    let cases: [fn() -> i128; 4] = [
        || [1, 2][black_box(2)],
        || black_box(i128::MIN) / black_box(-1),
        || panic::panic_any(Noisy("payload")),
        || black_box(i128::MAX).checked_mul(black_box(2)).expect("too large"),
    ];
    for case in cases {
        let outcome = panic::catch_unwind(|| {
            let _guard = (Noisy("guard"), black_box([0u8; 20000]));
            case()
        });
        println!("{:?}", outcome.map_err(|payload| payload.downcast_ref::<String>().cloned()));
    }
}

fn numbers(a: u128, b: i128, real: f64) {
    println!("{} {} {} {}", a.wrapping_pow(5), a / 0xffff_ffff_ffff_fff1, b % 1_000_000_007, a.isqrt());
    println!(
        "{:x} {:x} {}",
        a.rotate_left(77).reverse_bits(),
        b.swap_bytes() >> 67,
        a.leading_zeros() + b.count_ones()
    );
    println!("{:?} {} {:?}", b.overflowing_mul(b), a.saturating_add(u128::MAX - 9), b.cmp(&(a as i128)));
    println!("{} {} {} {} {}", a as f64, b as f32, real as u128, -real as i8, f64::NAN.min(real) as i128);
    println!("{:e} {} {}", real.sqrt().mul_add(2.0, real.ln().round_ties_even()), real.powi(-3), real % 7.5);
    println!("{:?} {:?}", "-170141183460469231731687303715884105728".parse::<i128>(), "1e-7".parse::<f32>());
}

#[repr(align(256))]
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
enum Shape {
    Point,
    Color([u8; 3]),
    Line(f32, Option<char>),
}

#[target_feature(enable = "avx2")]
fn matches(bytes: __m256i, wanted: i8) -> i32 {
    _mm256_movemask_epi8(_mm256_cmpeq_epi8(_mm256_shuffle_epi8(bytes, bytes), _mm256_set1_epi8(wanted)))
}

extern "win64" fn foreign(a: u8, b: f32, c: u64, d: f64, e: i16) -> f64 {
    f64::from(a) + f64::from(b) * c as f64 - d / f64::from(e)
}

fn data() {
    let mut shapes = black_box([Shape::Line(2.5, Some('é')), Shape::Color([1, 2, 3]), Shape::Point]);
    shapes.sort_by(|left, right| left.partial_cmp(right).unwrap());
    println!("{shapes:?} {}", black_box(&raw const shapes).addr() % 256);
    let words: Box<dyn Iterator<Item = &str>> = Box::new(black_box("the quick brown Füchse jump").split(' '));
    println!("{}", Vec::from_iter(words.map(str::to_uppercase).filter(|word| !word.contains("RO"))).join("+"));
    println!("{}", black_box(foreign as extern "win64" fn(u8, f32, u64, f64, i16) -> f64)(1, 2.5, 3, 4.0, -8));
    if is_x86_feature_detected!("avx2") {
        // SAFETY: the processor has AVX2.
        println!("{:x}", unsafe { matches(_mm256_set_epi64x(0x0102, 0x0300_0001, 0x0a0b, 0x0100_0203), 3) });
    }
}

#[unsafe(no_mangle)]
extern "C" fn run() {
    panic::set_hook(Box::new(|_| ()));
    threads();
    panics();
    numbers(black_box(0x0123_4567_89ab_cdef_fedc_ba98_7654_3210), black_box(-(3 << 99) - 5), black_box(1.5e25));
    data();
}
