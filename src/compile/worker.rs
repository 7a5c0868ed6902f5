//! One thread's way from a global to its piece, with the scratch space that it reuses.

use crate::CompileOptions;
use crate::Timings;
use crate::statistics::Ledger;
use pilaster_ir::read::{BodyDecoder, BodySource};
use pilaster_ir::verify::Verifier;
use pilaster_ir::{Function, Global, Result};
use pilaster_passes::Essentials;
use pilaster_x86::object::{self, Piece};
use pilaster_x86::{FunctionCompiler, Target};
use std::time::Instant;

/// Where bodies come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// They still need the verifier and the passes that every level runs.
    Input,
    Optimizer,
}

pub struct Worker<'a, 'm> {
    target: &'a Target<'m>,
    origin: Origin,
    decoder: Box<dyn BodyDecoder + Send + 'a>,
    function: Function,
    verifier: Verifier,
    /// For the bodies that are inlined.
    callee_verifier: Verifier,
    essentials: Essentials,
    compiler: FunctionCompiler,
    stopwatch: Stopwatch,
    ledger: Option<&'a Ledger>,
    prints_rows: bool,
}

/// Reads the clock only if somebody asked for timings.
struct Stopwatch {
    last_lap: Option<Instant>,
    timings: Timings,
}

impl Stopwatch {
    fn restart(&mut self) {
        self.last_lap = self.last_lap.map(|_| Instant::now());
    }

    #[inline]
    fn lap(&mut self, finished: &'static str) {
        if let Some(start) = self.last_lap {
            let now = *self.last_lap.insert(Instant::now());
            self.timings.add(finished, now - start);
        }
    }
}

impl<'a, 'm> Worker<'a, 'm> {
    pub fn new(
        target: &'a Target<'m>,
        source: &'a dyn BodySource,
        origin: Origin,
        options: &CompileOptions,
        ledger: Option<&'a Ledger>,
    ) -> Self {
        Self {
            target,
            origin,
            decoder: source.decoder(target.module),
            function: Function::default(),
            verifier: Verifier::default(),
            callee_verifier: Verifier::default(),
            essentials: Essentials::default(),
            compiler: FunctionCompiler::default(),
            stopwatch: Stopwatch { last_lap: options.time_passes.then(Instant::now), timings: Timings::default() },
            ledger,
            prints_rows: options.passes.print_machine,
        }
    }

    pub fn timings(&self) -> &Timings {
        &self.stopwatch.timings
    }

    pub fn piece(&mut self, global: Global) -> Result<Piece> {
        let Self {
            target, decoder, function, verifier, callee_verifier, essentials, compiler, stopwatch, ledger, ..
        } = self;
        let (module, data) = (target.module, &target.module.globals[global]);
        stopwatch.restart();
        if !data.has_body() {
            let piece = object::data_piece(target, global);
            stopwatch.lap("initial values");
            ledger.inspect(|ledger| ledger.stage("initial values"));
            return piece;
        }
        let mut finished = |stage, size| {
            stopwatch.lap(stage);
            ledger.inspect(|ledger| ledger.leave_function(stage, module, global, size));
        };
        decoder.decode(global, function)?;
        finished("read bodies", function.inst_count());
        let mut unusual = None;
        if self.origin == Origin::Input {
            verifier.decoded(module, global, function, decoder.doubtful_rows())?;
            finished("verify", function.inst_count());
            let is_changed =
                essentials.run(module, global, function, verifier.unusual_rows(), &mut |callee, body| {
                    decoder.decode(callee, body)?;
                    callee_verifier.decoded(module, callee, body, decoder.doubtful_rows())
                })?;
            unusual = (!is_changed).then(|| verifier.unusual_rows());
            finished("essential passes", function.inst_count());
        }
        let piece = compiler.compile(target, global, function, unusual, &mut finished)?;
        if self.prints_rows {
            let name = String::from_utf8_lossy(module.global_name(global));
            crate::optimize::note(format!("; machine rows of {name}\n{}\n", compiler.machine_function()).as_bytes());
        }
        ledger.inspect(|ledger| {
            ledger.generated(module, global, function.inst_count(), piece.size, compiler.stack_use())
        });
        Ok(piece)
    }
}
