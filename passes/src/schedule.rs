//! Runs steps over functions, on all threads.
//!
//! While workers run, the program is only read: each changes a copy of its body, and the results are put
//! back afterwards. So what a worker sees never depends on timing.

use crate::interprocedural::bottom_up;
use crate::pass::{Context, Scope, Scratch};
use crate::{Goal, Observer, Pass, Settings};
use alloc::boxed::Box;
use alloc::vec::Vec;
use core::cmp::Reverse;
use core::sync::atomic::{AtomicUsize, Ordering};
use pilaster_ir::{Arrange, AttributeKind, Function, Global, GlobalKind, Program, Result, parallel};
use spin::Mutex;

/// The fewest rows, over all functions of a batch, that repay waking other threads.
const MIN_SHARED_ROWS: usize = 200;
/// The most rows of a function that is tidied for the sake of the inliner. Larger ones wait for the late steps.
const MAX_SMALL_ROWS: usize = 200;

/// A function pass in a pipeline.
pub(crate) struct Step {
    pass: &'static Pass,
    needs_change: bool,
    /// The lowest level that runs it. -Os counts as 2.
    level: u8,
    max_rows: usize,
}

impl Step {
    pub const fn once(pass: &'static Pass) -> Self {
        Self { pass, needs_change: false, level: 1, max_rows: usize::MAX }
    }

    /// Runs only if another step of the list has changed the function since the pass last ran there.
    pub const fn after_change(pass: &'static Pass) -> Self {
        Self { needs_change: true, ..Self::once(pass) }
    }

    /// The same step, but not at -O1.
    pub const fn thorough(self) -> Self {
        Self { level: 2, ..self }
    }

    /// The same step, but only at -O3.
    pub const fn lavish(self) -> Self {
        Self { level: 3, ..self }
    }

    /// The same step, but only where it may bring a function down to a size that is inlined.
    pub const fn if_small(self) -> Self {
        Self { max_rows: MAX_SMALL_ROWS, ..self }
    }
}

/// Runs `steps` on the worker's function, and returns whether it changed.
pub(crate) fn run_steps(
    observer: &dyn Observer,
    context: &mut Context<'_>,
    worker: &mut Worker,
    steps: &[Step],
) -> Result<bool> {
    let (module, global, mut last_change) = (context.module, context.global, None);
    let attributes = module.function_attributes(global);
    let is_exempt = attributes.has(AttributeKind::OptNone) || attributes.has(AttributeKind::Naked);
    let mut has_run = 0u64;
    let level = match context.settings.goal {
        Goal::Essentials | Goal::Cheap => 1,
        Goal::Speed | Goal::Size => 2,
        Goal::Peak => 3,
    };
    for (index, step) in steps.iter().enumerate().filter(|(_, step)| !is_exempt || step.pass.is_essential()) {
        let run = match step.pass.scope {
            Scope::Function(run) => run,
            Scope::Absent(_) => continue,
            _ => unreachable!("a step is a function pass"),
        };
        let is_last_run = |&at: &usize| has_run >> at & 1 != 0 && core::ptr::eq(steps[at].pass, step.pass);
        if step.level > level
            || worker.function.inst_count() > step.max_rows
            || (step.needs_change && last_change <= (0..index).rfind(is_last_run))
        {
            continue;
        }
        has_run |= 1 << index;
        let mut work = |function: &mut Function| run(context, &mut worker.scratch, function);
        if observer.function_step(step.pass, module, global, &mut worker.function, &mut work)? {
            last_change = Some(index);
        }
    }
    Ok(last_change.is_some())
}

pub(crate) struct Scheduler<'a> {
    pub observer: &'a dyn Observer,
    pub settings: Settings,
    pub workers: Vec<Worker>,
}

#[derive(Default)]
pub(crate) struct Worker {
    pub scratch: Scratch,
    pub function: Function,
}

impl<'a> Scheduler<'a> {
    pub fn new(observer: &'a dyn Observer, settings: Settings) -> Self {
        Self::with_workers(observer, settings, Vec::new())
    }

    pub fn with_workers(observer: &'a dyn Observer, settings: Settings, mut workers: Vec<Worker>) -> Self {
        let threads = if observer.needs_order() { 1 } else { parallel::threads() };
        workers.resize_with(threads, Worker::default);
        Self { observer, settings, workers }
    }

    /// Runs each of `passes` on the whole program, in order.
    pub fn run(&mut self, program: &mut Program, passes: &[&'static Pass]) -> Result<()> {
        let observer = self.observer;
        passes.iter().try_for_each(|&pass| match pass.scope {
            Scope::Function(_) => self.each_function(program, &[Step::once(pass)]),
            Scope::Module(run) => observer.module_step(pass, program, &mut |program| run(self, program)).map(drop),
            Scope::BottomUp(plan) => bottom_up::run(self, program, plan).map(drop),
            Scope::Absent(_) => Ok(()),
        })
    }

    pub fn each_function(&mut self, program: &mut Program, steps: &[Step]) -> Result<()> {
        self.each_of(program, &definitions(program), steps)
    }

    /// Runs `steps` on those of `globals` that have a body.
    pub fn each_of(&mut self, program: &mut Program, globals: &[Global], steps: &[Step]) -> Result<()> {
        let (observer, settings, module) = (self.observer, self.settings, &program.module);
        let results = self.map(program, globals, |worker, global, body| {
            worker.function.copy_from(body);
            let changed = run_steps(observer, &mut Context { module, global, settings, observer }, worker, steps)?;
            Ok(changed.then(|| Box::new(worker.function.compact_copy())))
        })?;
        for (global, body) in results {
            body.into_iter().for_each(|body| set_body(program, global, body));
        }
        Ok(())
    }

    /// Does `work` for the body of each of `globals`. The results, and so the error, are in module order.
    pub fn map<R: Send>(
        &mut self,
        program: &Program,
        globals: &[Global],
        work: impl Fn(&mut Worker, Global, &Function) -> Result<R> + Sync,
    ) -> Result<Vec<(Global, R)>> {
        let jobs = jobs(program, globals);
        let results = Vec::from_iter(jobs.iter().map(|_| Mutex::new(None)));
        self.share(&jobs, &|worker, index| *results[index].lock() = Some(work(worker, jobs[index].0, jobs[index].1)));
        let mut all = Vec::with_capacity(jobs.len());
        for (job, result) in jobs.iter().zip(results) {
            all.push((job.0, result.into_inner().expect("each job has been done")?));
        }
        Ok(all)
    }

    /// Gives the index of each job to some worker. It is not generic, so that all passes share its code.
    fn share(&mut self, jobs: &[Job<'_>], work: &(dyn Fn(&mut Worker, usize) + Sync)) {
        let rows: usize = jobs.iter().map(|(_, body)| body.inst_count()).sum();
        let threads = if rows < MIN_SHARED_ROWS { 1 } else { self.workers.len().min(jobs.len()) };
        let mut queue = Vec::from_iter(0..jobs.len());
        if threads > 1 {
            queue.arrange_stably_by_key(|&index| Reverse(jobs[index].1.inst_count()));
        }
        let next = AtomicUsize::new(0);
        let drain = |(): &mut (), worker: &mut Worker| {
            while let Some(&index) = queue.get(next.fetch_add(1, Ordering::Relaxed)) {
                work(worker, index);
            }
        };
        parallel::map(self.workers.iter_mut().take(threads).collect(), || (), drain);
    }
}

type Job<'p> = (Global, &'p Function);

/// Those of `globals` that have a body, in module order.
fn jobs<'p>(program: &'p Program, globals: &[Global]) -> Vec<Job<'p>> {
    let mut jobs =
        Vec::from_iter(globals.iter().filter_map(|&global| Some((global, program.bodies[global].as_deref()?))));
    jobs.arrange_by_key(|job| job.0);
    jobs
}

/// The functions that have a body.
pub(crate) fn definitions(program: &Program) -> Vec<Global> {
    program.bodies.entries().filter(|(_, body)| body.is_some()).map(|(global, _)| global).collect()
}

/// Replaces a body. A personality that came with an inlined callee becomes the function's own.
pub(crate) fn set_body(program: &mut Program, global: Global, body: Box<Function>) {
    let adopted = body.personality(&program.module, global);
    if let GlobalKind::Function { personality, .. } = &mut program.module.globals[global].kind {
        *personality = adopted;
    }
    program.bodies[global] = Some(body);
}
