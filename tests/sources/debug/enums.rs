//! Enums, slices and a panic. The debugger stops at the lines that have a name.

#[derive(Clone, Copy)]
struct Point {
    x: i32,
    y: i64,
    z: i64,
}

enum Figure {
    Empty,
    Circle(f64),
    Box { corner: Point, filled: bool },
}

static LIMIT: u16 = 300;

fn measure(figure: &Figure, origin: Point) -> i64 {
    let start = origin.y;
    let size = match figure {
        Figure::Empty => 0,
        Figure::Circle(radius) => *radius as i64,
        Figure::Box { corner, filled } => corner.z + i64::from(corner.x) + i64::from(*filled),
    };
    println!("{size}");
    start + size // stop: measure
}

#[inline(never)]
fn fail(total: i64) {
    assert!(total < 0, "too large"); // stop: fail
}

fn main() {
    let origin = Point { x: 1, y: -2, z: 3 };
    let (boxed, circle, empty) = (Figure::Box { corner: origin, filled: true }, Figure::Circle(2.5), Figure::Empty);
    let some = Some(&LIMIT);
    let none: Option<Box<u8>> = None;
    let outcome: Result<u8, char> = Err('e');
    let (text, slice, wide) = ("text", &[1u8, 2, 3][..], -(1i128 << 100));
    let mut total = measure(&boxed, origin); // stop: main
    total += measure(&circle, origin) + measure(&empty, origin);
    println!("{some:?} {none:?} {outcome:?} {text} {slice:?} {wide}");
    fail(total); // stop: call
}
