//! Generates IR programs that are valid, end, and have exactly one right output.
//!
//! A program is a few functions, each a random graph of blocks or structured as [`source`] code is. Each folds the
//! values that it computes into a hash, and the module's `main` prints a line for each program. Poison may be made,
//! but is selected away at once; the bits of a NaN and of an address are never looked at.

#[macro_use]
mod body;
mod call;
mod control;
mod digest;
mod float;
mod idiom;
mod integer;
mod memory;
mod source;
mod types;
mod unwind;
mod vector;

pub(crate) use types::{joined, one_of};

use body::Body;
use call::Signature;
use fastrand::Rng;
use std::collections::BTreeSet;
use std::ops::Range;
use types::Type;

/// Each program runs this often, on the memory that the last run left.
const RUNS: usize = 3;

/// The text of a module that holds one program for each seed. A program does not depend on the others.
pub fn module(seeds: Range<u64>) -> String {
    let mut shared = Shared::default();
    let mut text = String::from("target triple = \"x86_64-unknown-linux-gnu\"\n\n");
    for seed in seeds.clone() {
        text += &Program::new(seed, &mut shared).generate();
    }
    text += "@format = private constant [12 x i8] c\"%lu %016lx\\0A\\00\"\ndeclare i32 @printf(ptr, ...)\n\n";
    text += "define i32 @main() {\n";
    for seed in seeds {
        text += &format!("  %hash{seed} = call i64 @p{seed}.run()\n");
        text += &format!("  call i32 (ptr, ...) @printf(ptr @format, i64 {seed}, i64 %hash{seed})\n");
    }
    text += "  ret i32 0\n}\n\n";
    text += &digest::functions(&shared.digested);
    text + &String::from_iter(shared.declarations)
}

/// What the programs of a module have one copy of.
#[derive(Default)]
struct Shared {
    declarations: BTreeSet<String>,
    digested: BTreeSet<Type>,
}

type Statement = fn(&mut Body<'_, '_>);

struct Program<'s> {
    rng: Rng,
    /// The start of each global's name.
    prefix: String,
    /// Few types and few kinds of statement in each program let them meet often.
    palette: Vec<Type>,
    statements: Vec<Statement>,
    /// Attributes of every function.
    features: &'static str,
    throws: bool,
    marks_lifetimes: bool,
    functions: Vec<Signature>,
    globals: Vec<String>,
    shared: &'s mut Shared,
}

impl<'s> Program<'s> {
    fn new(seed: u64, shared: &'s mut Shared) -> Self {
        // Nearby seeds would start alike.
        let mut rng = Rng::with_seed(seed).fork();
        let exotic = rng.bool();
        let mut palette = Vec::from_iter((0..rng.usize(1..6)).map(|_| Type::random(&mut rng, exotic)));
        palette.push(one_of(&mut rng, &[types::I32, types::I64]));
        let families = [
            integer::STATEMENTS,
            float::STATEMENTS,
            vector::STATEMENTS,
            memory::STATEMENTS,
            control::STATEMENTS,
            idiom::STATEMENTS,
        ];
        let mut statements = vec![integer::arithmetic as Statement];
        for &statement in families.into_iter().flatten() {
            statements.extend(std::iter::repeat_n(statement, one_of(&mut rng, &[0, 0, 1, 1, 3])));
        }
        let (throws, marks_lifetimes) = (rng.u32(..4) == 0, rng.bool());
        if throws {
            statements.extend(unwind::STATEMENTS);
            shared.declarations.insert(unwind::SUPPORT.into());
        }
        let is_recent = is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi2");
        let features = match rng.u32(..4) {
            0 if is_recent => " \"target-cpu\"=\"x86-64-v3\"",
            1 if is_recent => " \"target-cpu\"=\"x86-64-v2\"",
            _ => "",
        };
        let prefix = format!("@p{seed}");
        Self {
            rng,
            prefix,
            palette,
            statements,
            features,
            throws,
            marks_lifetimes,
            functions: Vec::new(),
            globals: Vec::new(),
            shared,
        }
    }

    /// What comes last in the header of every function.
    fn header_end(&self) -> String {
        format!("{}{}", self.features, if self.throws { unwind::PERSONALITY } else { "" })
    }

    fn generate(mut self) -> String {
        let mut text = memory::buffers(&mut self);
        let (leaves, others) = (self.rng.usize(..=2), self.rng.usize(1..=2));
        for index in 0..leaves + others {
            let signature = Signature::random(&mut self, index < leaves);
            let write = if index < leaves {
                control::leaf
            } else {
                one_of(&mut self.rng, &[control::function, source::function])
            };
            text += &write(&mut self, &signature);
            self.functions.push(signature);
        }
        let header = format!("define i64 {}.run(){}", self.prefix, self.header_end());
        let mut body = Body::new(&mut self, String::new());
        for run in 0..RUNS {
            // The last function may call the others, and the first run makes sure of it.
            let count = body.program.functions.len();
            for callee in if run == 0 { 0 } else { count - 1 }..count {
                let result = call::call(&mut body, callee, |body, ty| body.operand(ty));
                body.offer(result);
            }
        }
        body.digest_unused(0);
        body.digest_globals();
        line!(body, "ret {}", body.hash);
        let (prologue, code) = (body.prologue, body.text);
        format!("{text}{header} {{\nentry:\n{prologue}{code}}}\n\n{}\n", self.globals.concat())
    }
}
