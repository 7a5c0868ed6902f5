//! Uses enums, collections, threads and a panic, for the bitcode and the debug information that rustc writes.

use std::collections::HashMap;

#[derive(Debug)]
enum Shape {
    Dot,
    Circle(f64),
    Label { text: String, weight: u128 },
}

#[inline(never)]
fn measure(shape: &Shape, limit: Option<&u32>) -> u128 {
    let size = match shape {
        Shape::Dot => 0,
        Shape::Circle(radius) => *radius as u128,
        Shape::Label { text, weight } => text.len() as u128 * weight,
    };
    assert!(limit.is_none_or(|&limit| size <= limit.into()), "too large");
    size
}

fn main() {
    let shapes = vec![Shape::Label { text: "name".into(), weight: 1 << 70 }, Shape::Circle(2.5), Shape::Dot];
    let sizes: HashMap<usize, u128> = shapes.iter().map(|shape| measure(shape, None)).enumerate().collect();
    println!("{} {:?}", sizes[&0], shapes[1]);
    println!("{}", std::thread::spawn(move || measure(&shapes[1], Some(&1))).join().is_err());
}
