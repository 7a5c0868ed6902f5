//! Runs passes, each inside the one wrapper that times, checks, shows or skips it.

use crate::internal_error::attribute;
use crate::statistics::Ledger;
use crate::{Level, PassOptions, Timings};
use pilaster_ir::verify::{self, Verifier};
use pilaster_ir::{Function, Global, Module, Program, Result, error, print};
use pilaster_passes::{Goal, Observer, PASSES, Pass, Settings, Workers};
use pilaster_x86::{implies_feature, vectors};
use std::cell::Cell;
use std::io::Write;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// How far a pipeline got under [`PassOptions::limit`]. Without a limit, nothing is counted.
#[derive(Default)]
struct Steps {
    /// The steps that ran or were skipped.
    total: usize,
    last: Option<Step>,
}

/// One pass on one function, or on the whole module.
struct Step {
    pass: &'static str,
    function: Option<String>,
}

impl std::fmt::Display for Step {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.function {
            Some(function) => write!(out, "`{}` on @{function}", self.pass),
            None => write!(out, "`{}` on the module", self.pass),
        }
    }
}

/// Runs the passes of `level` on a verified program. The time of each pass is added to `timings`.
pub fn optimize(
    program: &mut Program,
    level: Level,
    options: &PassOptions,
    timings: Option<&mut Timings>,
) -> Result<()> {
    optimize_with(&mut Workers::default(), program, level, options, timings)
}

/// As [`optimize`], with the tables that an earlier module has left.
pub(crate) fn optimize_with(
    workers: &mut Workers,
    program: &mut Program,
    level: Level,
    options: &PassOptions,
    timings: Option<&mut Timings>,
) -> Result<()> {
    let goal = match level {
        Level::O0 => Goal::Essentials,
        Level::O1 => Goal::Cheap,
        Level::O2 => Goal::Speed,
        Level::O3 => Goal::Peak,
        Level::Os => Goal::Size,
    };
    let settings = settings(goal, options);
    wrap(program, options, timings, |program, wrapper| workers.optimize(program, settings, wrapper))
}

/// Runs the passes with these names, in order, on a verified program.
pub fn run_passes(
    program: &mut Program,
    names: &[String],
    options: &PassOptions,
    timings: Option<&mut Timings>,
) -> Result<()> {
    let passes = names.iter().map(|name| find(name)).collect::<Result<Vec<_>>>()?;
    let settings = settings(Goal::default(), options);
    wrap(program, options, timings, |program, wrapper| pilaster_passes::run_passes(program, &passes, settings, wrapper))
}

fn settings(goal: Goal, options: &PassOptions) -> Settings {
    Settings {
        goal,
        fast_math: options.fast_math.unwrap_or_default(),
        flat_address_space: options.flat_address_space,
        argument_address_space: options.argument_address_space,
        alloca_address_space: options.alloca_address_space,
        vectors: Some(vectors),
        implies_feature: Some(implies_feature),
    }
}

/// The name and a one-line summary of every pass.
pub fn passes() -> impl Iterator<Item = (&'static str, &'static str)> {
    PASSES.iter().map(|pass| (pass.name, pass.summary))
}

fn find(name: &str) -> Result<&'static Pass> {
    let pass = PASSES.iter().copied().find(|pass| pass.name == name);
    pass.ok_or_else(|| error!("no pass is named `{name}`; `pilaster opt --list-passes` lists them"))
}

fn wrap(
    program: &mut Program,
    options: &PassOptions,
    timings: Option<&mut Timings>,
    run: impl FnOnce(&mut Program, &Wrapper<'_>) -> Result<()>,
) -> Result<()> {
    options.print_after.iter().filter(|&name| name != "all").try_for_each(|name| find(name).map(drop))?;
    for name in &options.skip_passes {
        if find(name)?.is_essential() {
            return Err(error!("the pass `{name}` cannot be left out, since programs may not link without it"));
        }
    }
    let only = options.only_function.as_ref().map(|name| {
        let global = program.module.find_global(name.as_bytes()).filter(|&global| program.bodies[global].is_some());
        global.ok_or_else(|| error!("the module defines no function named `{name}`"))
    });
    let ledger = timings.as_ref().and_then(|timings| timings.ledger.clone());
    let ledger = ledger.as_deref().inspect(|ledger| ledger.leave_module("read and verify", program));
    let wrapper =
        Wrapper { options, only: only.transpose()?, steps: Mutex::default(), timings: timings.map(Mutex::new), ledger };
    run(program, &wrapper)?;
    if let Some(limit) = options.limit {
        let steps = lock(&wrapper.steps);
        let last = steps.last.as_ref().map(|step| format!("; the last was {step}")).unwrap_or_default();
        note(format!("ran {} of {} steps{last}\n", limit.min(steps.total), steps.total).as_bytes());
    }
    Ok(())
}

pub(crate) fn note(text: &[u8]) {
    // If standard error is closed, there is nowhere left to say so.
    let _ = std::io::stderr().write_all(text);
}

thread_local! {
    /// What the passes within this thread's current step have taken.
    static TIME_IN_PARTS: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

struct Wrapper<'a> {
    options: &'a PassOptions,
    only: Option<Global>,
    steps: Mutex<Steps>,
    timings: Option<Mutex<&'a mut Timings>>,
    ledger: Option<&'a Ledger>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Wrapper<'_> {
    /// Whether `pass` may run on `global`, or on the whole module.
    fn admits(&self, pass: &'static Pass, module: &Module, global: Option<Global>) -> bool {
        if pass.is_essential() {
            return true;
        } else if self.skips(pass) || (self.only.is_some() && self.only != global) {
            return false;
        }
        let Some(limit) = self.options.limit else { return true };
        let mut steps = lock(&self.steps);
        steps.total += 1;
        if steps.total <= limit {
            let function = global.map(|global| String::from_utf8_lossy(module.global_name(global)).into_owned());
            steps.last = Some(Step { pass: pass.name, function });
        }
        steps.total <= limit
    }

    fn skips(&self, pass: &Pass) -> bool {
        self.options.skip_passes.iter().any(|name| name == pass.name)
    }

    fn step<T>(&self, pass: &'static Pass, work: impl FnOnce() -> T) -> T {
        let Some(timings) = &self.timings else { return work() };
        let start = Instant::now();
        let result = work();
        let time = start.elapsed().saturating_sub(TIME_IN_PARTS.take());
        lock(timings).add(pass.name, time);
        result
    }

    fn show(&self, pass: &Pass, changed: bool, text: impl FnOnce() -> Vec<u8>) {
        if self.options.print_after.iter().any(|name| name == pass.name || (changed && name == "all")) {
            note(&[b"; after ", pass.name.as_bytes(), b"\n", &text(), b"\n"].concat());
        }
    }

    fn check(&self, pass: &Pass, verify: impl FnOnce() -> Result<()>) -> Result<()> {
        let Some(Err(fault)) = self.options.verify_each.then(verify) else { return Ok(()) };
        let error = error!("the pass `{}` made invalid IR, which is a bug in Pilaster: {fault}", pass.name);
        Err(fault.place().global.into_iter().fold(error, |error, global| error.in_global(global)))
    }
}

impl Observer for Wrapper<'_> {
    fn needs_order(&self) -> bool {
        self.options.limit.is_some() || !self.options.print_after.is_empty()
    }

    fn function_step(
        &self,
        pass: &'static Pass,
        module: &Module,
        global: Global,
        function: &mut Function,
        work: &mut dyn FnMut(&mut Function) -> bool,
    ) -> Result<bool> {
        if !self.admits(pass, module, Some(global)) {
            return Ok(false);
        }
        self.ledger.inspect(|ledger| ledger.enter_function(module, global, function.inst_count()));
        let changed = self.step(pass, || attribute(Some(pass.name), Some((module, global)), || work(function)));
        self.ledger.inspect(|ledger| ledger.leave_function(pass.name, module, global, function.inst_count()));
        if self.only.is_none_or(|only| only == global) {
            self.show(pass, changed, || print::function(module, global, function).into_bytes());
        }
        self.check(pass, || Verifier::default().function(module, global, function))?;
        Ok(changed)
    }

    fn part(&self, pass: &'static Pass, work: &mut dyn FnMut()) {
        match &self.timings {
            _ if self.skips(pass) => {}
            // Statistics count instructions between steps, and so know only those.
            Some(timings) if self.ledger.is_none() => {
                let start = Instant::now();
                work();
                let time = start.elapsed();
                TIME_IN_PARTS.set(TIME_IN_PARTS.get() + time);
                lock(timings).add(pass.name, time);
            }
            _ => work(),
        }
    }

    fn module_step(
        &self,
        pass: &'static Pass,
        program: &mut Program,
        work: &mut dyn FnMut(&mut Program) -> Result<bool>,
    ) -> Result<bool> {
        if !self.admits(pass, &program.module, None) {
            return Ok(false);
        }
        self.ledger.inspect(|ledger| ledger.enter_module(pass.name));
        let changed = self.step(pass, || attribute(Some(pass.name), None, || work(program)))?;
        self.ledger.inspect(|ledger| ledger.leave_module(pass.name, program));
        if self.only.is_none() {
            self.show(pass, changed, || print::module(&program.module, &program.bodies));
        }
        self.check(pass, || verify::program(program))?;
        Ok(changed)
    }
}
