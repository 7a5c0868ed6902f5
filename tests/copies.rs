//! Random chains of copies between stack slots and arguments, as Rust's moves make them, leave the same bytes at every level.

use crate::sandbox::Sandbox;
use std::fmt::Write;

const SIZE: usize = 128;
const SLOTS: usize = 6;
/// Two that may be the same memory, and one that is exclusive.
const ARGUMENTS: usize = 3;
const FUNCTIONS: u64 = 400;

const PRELUDE: &str = r#"
@digest = global i64 0
@format = constant [8 x i8] c"%d %lx\0A\00"
declare i32 @printf(ptr, ...)

define void @observe(ptr readonly captures(address) %from, i64 %size) noinline {
entry:
  br label %loop
loop:
  %index = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr i8, ptr %from, i64 %index
  %byte = load i8, ptr %at
  %wide = zext i8 %byte to i64
  %old = load i64, ptr @digest
  %scaled = mul i64 %old, 1099511628211
  %new = xor i64 %scaled, %wide
  store i64 %new, ptr @digest
  %next = add i64 %index, 1
  %more = icmp ult i64 %next, %size
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

define void @make(ptr captures(address) %to, i64 %size, i8 %first) noinline {
entry:
  br label %loop
loop:
  %index = phi i64 [ 0, %entry ], [ %next, %loop ]
  %byte = phi i8 [ %first, %entry ], [ %following, %loop ]
  %at = getelementptr i8, ptr %to, i64 %index
  store i8 %byte, ptr %at
  %following = add i8 %byte, 7
  %next = add i64 %index, 1
  %more = icmp ult i64 %next, %size
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

define void @try(i32 %number, ptr %function) noinline {
entry:
  %first = alloca [384 x i8]
  %second = getelementptr i8, ptr %first, i64 128
  %third = getelementptr i8, ptr %first, i64 256
  call void @make(ptr %first, i64 384, i8 1)
  store i64 0, ptr @digest
  call void %function(ptr %first, ptr %second, ptr %third, i1 true)
  call void @observe(ptr %first, i64 384)
  call void %function(ptr %first, ptr %first, ptr %third, i1 false)
  call void @observe(ptr %first, i64 384)
  %digest = load i64, ptr @digest
  call i32 (ptr, ...) @printf(ptr @format, i32 %number, i64 %digest)
  ret void
}
"#;

struct Writer {
    random: fastrand::Rng,
    text: String,
    /// A bit for each byte of each object that surely has a value. `None` outside a slot's lifetime.
    defined: [Option<u128>; ARGUMENTS + SLOTS],
    last_written: usize,
}

fn bytes(start: usize, size: usize) -> u128 {
    u128::MAX >> (SIZE - size) << start
}

impl Writer {
    fn line(&mut self, line: String) {
        writeln!(self.text, "  {line}").unwrap();
    }

    fn address(&mut self, object: usize, offset: usize) -> String {
        if offset == 0 {
            return format!("%object{object}");
        }
        let name = format!("%at{}", self.text.len());
        self.line(format!("{name} = getelementptr inbounds i8, ptr %object{object}, i64 {offset}"));
        name
    }

    fn mark(&mut self, slot: usize, starts: bool) {
        self.defined[slot] = starts.then_some(0);
        self.line(format!("call void @llvm.lifetime.{}.p0(ptr %object{slot})", if starts { "start" } else { "end" }));
    }

    fn step(&mut self) {
        let size = self.random.choice([8, 40, 48, 112, 112, SIZE, SIZE, SIZE]).unwrap();
        let [start, origin] = [(); 2].map(|()| self.random.choice([0, SIZE - size, SIZE - size]).unwrap());
        let to = self.random.usize(..self.defined.len());
        let from = if self.random.bool() { self.last_written } else { self.random.usize(..self.defined.len()) };
        if self.defined[to].is_none() {
            self.mark(to, true);
        }
        let available = self.defined[from].map(|defined| (defined & bytes(origin, size)) >> origin << start);
        let is_whole = available == Some(bytes(start, size));
        let written = match (self.random.u32(..12), available) {
            (0, _) if is_whole => {
                let source = self.address(from, origin);
                return self.line(format!("call void @observe(ptr {source}, i64 {size})"));
            }
            (1, _) => {
                let (destination, byte) = (self.address(to, start), self.random.i8(..));
                self.line(format!("call void @make(ptr {destination}, i64 {size}, i8 {byte})"));
                bytes(start, size)
            }
            (2, _) if size == 8 => {
                let (destination, word) = (self.address(to, start), self.random.i64(..));
                self.line(format!("store i64 {word}, ptr {destination}, align 1"));
                bytes(start, size)
            }
            (_, Some(available)) if is_whole || to >= ARGUMENTS => {
                let (destination, source) = (self.address(to, start), self.address(from, origin));
                let kind = if to == from || to.max(from) < 2 { "memmove" } else { "memcpy" };
                self.line(format!(
                    "call void @llvm.{kind}.p0.p0.i64(ptr {destination}, ptr {source}, i64 {size}, i1 0)"
                ));
                available
            }
            _ => return,
        };
        self.defined[to] = self.defined[to].map(|defined| defined & !bytes(start, size) | written);
        self.last_written = to;
        if from >= ARGUMENTS && from != to && self.random.u32(..3) == 0 {
            self.mark(from, false);
        }
    }

    fn steps(&mut self) {
        (0..self.random.usize(..14)).for_each(|_| self.step());
    }
}

fn function(seed: u64) -> String {
    let defined = std::array::from_fn(|object| (object < ARGUMENTS).then_some(u128::MAX));
    let mut writer = Writer { random: fastrand::Rng::with_seed(seed), text: String::new(), defined, last_written: 0 };
    (ARGUMENTS..ARGUMENTS + SLOTS).for_each(|slot| writer.line(format!("%object{slot} = alloca [{SIZE} x i8]")));
    writer.steps();
    writer.line("br i1 %way, label %arm, label %join\narm:".into());
    let before = writer.defined;
    writer.steps();
    for (after, before) in writer.defined.iter_mut().zip(before) {
        *after = after.zip(before).map(|(after, before)| after & before);
    }
    writer.line("br label %join\njoin:".into());
    writer.steps();
    let parameters = "ptr %object0, ptr %object1, ptr noalias %object2, i1 %way";
    format!("define void @moves{seed}({parameters}) {{\n{}  ret void\n}}\n", writer.text)
}

#[test]
fn chains_of_copies_keep_their_bytes() {
    let functions = String::from_iter((0..FUNCTIONS).map(function));
    let calls =
        String::from_iter((0..FUNCTIONS).map(|seed| format!("  call void @try(i32 {seed}, ptr @moves{seed})\n")));
    let module = format!("{PRELUDE}{functions}define i32 @main() {{\n{calls}  ret i32 0\n}}\n");
    let sandbox = Sandbox::with(&[("moves.ll", &module)]);
    let expected = sandbox.output("run -O0 moves.ll");
    assert_eq!(expected.lines().count() as u64, FUNCTIONS);
    for flags in ["--passes memcpyopt", "--passes sroa,memcpyopt,sroa", "-O2"] {
        // Only from -O1 on do slots share memory, so that a wrong lifetime shows.
        let optimized = sandbox.script(&format!("pilaster opt {flags} moves.ll | pilaster run -O1 -"));
        assert_eq!(optimized.lines().zip(expected.lines()).find(|(ours, right)| ours != right), None, "{flags}");
    }
}
