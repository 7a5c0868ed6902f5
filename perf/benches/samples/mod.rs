//! The modules that the benchmarks run on.

use pilaster_ir::Program;
use pilaster_ir::read::{self, ReadOptions};
use std::fmt::Write;
use std::path::Path;

pub struct Sample {
    pub name: String,
    pub bytes: Vec<u8>,
}

/// The files that `PILASTER_CORPUS` lists, as `PATH` lists directories. Without it, one generated module.
pub fn corpus() -> Vec<Sample> {
    let load = |path: &Path| {
        let bytes = std::fs::read(path).unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()));
        let name = path.iter().skip(path.iter().count().saturating_sub(2)).map(|part| part.to_string_lossy());
        Sample { name: Vec::from_iter(name).join("-"), bytes }
    };
    match std::env::var_os("PILASTER_CORPUS") {
        Some(list) => std::env::split_paths(&list).map(|path| load(&path)).collect(),
        None => vec![Sample::generated(500, 10)],
    }
}

impl Sample {
    /// Functions in the style of unoptimized C, each a chain of `steps` small loops.
    pub fn generated(functions: usize, steps: usize) -> Sample {
        let mut text = String::from("declare i32 @observe(i32)\n");
        for function in 0..functions {
            text += &format!("define i32 @f{function}(ptr %table, i32 %seed) {{\n  %sum = alloca i32\n");
            text += "  store i32 %seed, ptr %sum\n  br label %step0\n";
            for step in 0..steps {
                let next = step + 1;
                let written = writeln!(
                    text,
                    "step{step}:
                       %old{step} = load i32, ptr %sum
                       %index{step} = sext i32 %old{step} to i64
                       %place{step} = getelementptr i32, ptr %table, i64 %index{step}
                       %item{step} = load i32, ptr %place{step}
                       %seen{step} = call i32 @observe(i32 %item{step})
                       %new{step} = add nsw i32 %seen{step}, %old{step}
                       store i32 %new{step}, ptr %sum
                       %again{step} = icmp slt i32 %new{step}, {function}
                       br i1 %again{step}, label %step{step}, label %step{next}"
                );
                written.expect("a string takes any text");
            }
            text += &format!("step{steps}:\n  %result = load i32, ptr %sum\n  ret i32 %result\n}}\n");
        }
        Sample { name: "generated".into(), bytes: text.into() }
    }

    /// The module with every body in memory.
    pub fn decode(&self) -> Program {
        let program = read::open(&self.bytes, ReadOptions::CODE_ONLY)
            .and_then(|lazy| lazy.decode_all().map(|bodies| lazy.into_program(bodies)));
        program.unwrap_or_else(|error| panic!("{}: {error}", self.name))
    }

    pub fn instructions(&self) -> u64 {
        self.decode().bodies.iter().flatten().map(|body| body.inst_count() as u64).sum()
    }
}
