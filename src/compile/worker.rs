//! One thread's way from a global to its piece, with the scratch space that it reuses.

use crate::Timings;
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
    essentials: Essentials,
    compiler: FunctionCompiler,
    stopwatch: Stopwatch,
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
    pub fn new(target: &'a Target<'m>, source: &'a dyn BodySource, origin: Origin, timed: bool) -> Self {
        Self {
            target,
            origin,
            decoder: source.decoder(target.module),
            function: Function::default(),
            verifier: Verifier::default(),
            essentials: Essentials::default(),
            compiler: FunctionCompiler::default(),
            stopwatch: Stopwatch { last_lap: timed.then(Instant::now), timings: Timings::default() },
        }
    }

    pub fn timings(&self) -> &Timings {
        &self.stopwatch.timings
    }

    pub fn piece(&mut self, global: Global) -> Result<Piece> {
        let Self { target, decoder, function, verifier, essentials, compiler, stopwatch, .. } = self;
        let (module, data) = (target.module, &target.module.globals[global]);
        stopwatch.restart();
        if !data.has_body() {
            let piece = object::data_piece(target, global);
            stopwatch.lap("initial values");
            return piece;
        }
        decoder.decode(global, function)?;
        stopwatch.lap("read bodies");
        if self.origin == Origin::Input {
            verifier.function(module, global, function)?;
            stopwatch.lap("verify");
            essentials.run(module, global, function, &mut |callee, body| {
                decoder.decode(callee, body)?;
                verifier.function(module, callee, body)
            })?;
            stopwatch.lap("essential passes");
        }
        compiler.compile(target, global, function, &mut |stage| stopwatch.lap(stage))
    }
}
