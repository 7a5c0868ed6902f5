//! What each stage and pass did to each function, and what it cost.
//!
//! The driver tells a [`Ledger`] of every step as it ends. The ledger charges it with the time since the step before
//! and the change in the function's size since then, so the steps add up to the whole.

use crate::{CompileOptions, Timings};
use pilaster_ir::read::LazyProgram;
use pilaster_ir::{Global, HashMap, Module, Program, Result, ensure, parallel};
use pilaster_x86::StackUse;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// What the time between passes is charged to: ordering functions and copying their bodies.
const SCHEDULE: &str = "schedule";

/// Enough for one pair of readings to be undisturbed.
const CLOCK_TRIALS: usize = 16;

#[derive(Clone, Debug, Default)]
pub struct Statistics {
    /// The sum of each stage's and pass's steps, in the order in which they first ran.
    pub passes: Vec<PassStatistics>,
    pub functions: Vec<FunctionStatistics>,
}

/// From `select` on, the instructions are the machine's.
#[derive(Clone, Debug, Default)]
pub struct PassStatistics {
    pub name: String,
    pub before: u64,
    pub after: u64,
    pub time: Duration,
}

/// One that was inlined everywhere, or is not needed, has no code.
#[derive(Clone, Debug, Default)]
pub struct FunctionStatistics {
    pub name: String,
    /// The instructions as it was read, or as a pass created it.
    pub before: u64,
    /// The instructions after the last pass, as code generation got them.
    pub after: u64,
    pub code_bytes: u64,
    pub stack: StackUse,
    pub time: Duration,
    /// Each run of a stage or pass, in order.
    pub passes: Vec<PassStatistics>,
}

/// Compiles a module and keeps account. It must not be called from a pool of several threads.
///
/// `clock` gives the time since the module began to be opened. The thread's processor time is the steadiest choice.
pub fn statistics(lazy: LazyProgram<'_>, options: &CompileOptions, clock: Clock) -> Result<Statistics> {
    ensure!(parallel::threads() == 1, "statistics are gathered on one thread");
    let gaps = (0..CLOCK_TRIALS).map(|_| [clock(), clock()]).map(|[first, second]| second.saturating_sub(first));
    let reading_cost = gaps.min().unwrap_or_default();
    let ledger = Arc::new(Ledger(Mutex::new(Book {
        clock,
        reading_cost,
        last_reading: Duration::ZERO,
        enclosing: SCHEDULE,
        places: HashMap::default(),
        sizes: Vec::new(),
        statistics: Statistics::default(),
    })));
    ledger.stage("read module tables");
    let options = CompileOptions { time_passes: true, ..options.clone() };
    crate::compile_opened(lazy, &options, &mut Timings::with_ledger(ledger.clone()))?;
    Ok(std::mem::take(&mut ledger.book().statistics))
}

pub type Clock = Box<dyn Fn() -> Duration + Send>;

pub(crate) struct Ledger(Mutex<Book>);

struct Book {
    clock: Clock,
    /// Taken off every step, or it would swell the many short ones.
    reading_cost: Duration,
    last_reading: Duration,
    /// The module pass that is running. It answers for what happens between the function steps within it.
    enclosing: &'static str,
    /// Each function's index, by name, since passes may renumber the globals.
    places: HashMap<Vec<u8>, usize>,
    /// Each function's instructions after its latest step.
    sizes: Vec<u64>,
    statistics: Statistics,
}

impl std::fmt::Debug for Ledger {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Ledger").finish_non_exhaustive()
    }
}

impl Ledger {
    fn book(&self) -> MutexGuard<'_, Book> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A stage that changes no function has ended.
    pub fn stage(&self, stage: &str) {
        self.book().charge(stage);
    }

    /// A pass is about to get a function of `size` instructions.
    pub fn enter_function(&self, module: &Module, global: Global, size: usize) {
        let mut book = self.book();
        let (place, enclosing) = (book.place(module, global), book.enclosing);
        book.charge(enclosing);
        if book.sizes[place] != size as u64 {
            book.step(enclosing, place, size, Duration::ZERO);
        }
    }

    /// A stage or pass has left a function with `size` instructions.
    pub fn leave_function(&self, pass: &str, module: &Module, global: Global, size: usize) {
        let mut book = self.book();
        let (time, place) = (book.charge(pass), book.place(module, global));
        book.step(pass, place, size, time);
    }

    pub fn enter_module(&self, pass: &'static str) {
        let mut book = self.book();
        book.charge(SCHEDULE);
        book.enclosing = pass;
    }

    /// A stage or pass that may have changed, added or removed any function has ended.
    pub fn leave_module(&self, pass: &str, program: &Program) {
        let mut book = self.book();
        book.charge(pass);
        let mut sizes = vec![0; book.sizes.len()];
        for (global, body) in program.bodies.entries() {
            let Some(body) = body else { continue };
            let place = book.place(&program.module, global);
            sizes.resize(book.sizes.len(), 0);
            sizes[place] = body.inst_count();
        }
        for (place, size) in sizes.into_iter().enumerate() {
            if book.sizes[place] == size as u64 {
                book.count(pass, size as u64, size as u64);
            } else {
                book.step(pass, place, size, Duration::ZERO);
            }
        }
        (book.enclosing, book.last_reading) = (SCHEDULE, (book.clock)());
    }

    /// A function of `size` IR instructions has become code.
    pub fn generated(&self, module: &Module, global: Global, size: usize, code_bytes: u64, stack: StackUse) {
        let mut book = self.book();
        let place = book.place(module, global);
        let function = &mut book.statistics.functions[place];
        (function.after, function.code_bytes, function.stack) = (size as u64, code_bytes, stack);
    }
}

impl Book {
    fn total(&mut self, pass: &str) -> &mut PassStatistics {
        let passes = &mut self.statistics.passes;
        let index = passes.iter().position(|known| known.name == pass).unwrap_or_else(|| {
            passes.push(PassStatistics { name: pass.into(), ..PassStatistics::default() });
            passes.len() - 1
        });
        &mut passes[index]
    }

    fn charge(&mut self, pass: &str) -> Duration {
        let now = (self.clock)();
        let time = now.saturating_sub(std::mem::replace(&mut self.last_reading, now) + self.reading_cost);
        self.total(pass).time += time;
        time
    }

    fn count(&mut self, pass: &str, before: u64, after: u64) {
        let total = self.total(pass);
        total.before += before;
        total.after += after;
    }

    fn step(&mut self, pass: &str, place: usize, size: usize, time: Duration) {
        let after = size as u64;
        let before = std::mem::replace(&mut self.sizes[place], after);
        self.count(pass, before, after);
        let function = &mut self.statistics.functions[place];
        if function.passes.is_empty() {
            function.before = after;
        }
        function.time += time;
        function.passes.push(PassStatistics { name: pass.into(), before, after, time });
    }

    fn place(&mut self, module: &Module, global: Global) -> usize {
        let numbered;
        let name = match module.global_name(global) {
            [] => {
                numbered = format!("<unnamed {}>", global.number());
                numbered.as_bytes()
            }
            name => name,
        };
        *self.places.entry_ref(name).or_insert_with(|| {
            let name = String::from_utf8_lossy(name).into_owned();
            self.statistics.functions.push(FunctionStatistics { name, ..FunctionStatistics::default() });
            self.sizes.push(0);
            self.sizes.len() - 1
        })
    }
}
