//! Inlines, simplifies and infers attributes, callees first, on all threads.
//!
//! A function is due once the callees that it awaits are finished. What it becomes follows from its own body and from
//! theirs, which are written once, so it never depends on timing. Simplification can turn up a callee that the graph
//! did not show; if that one is not finished, the work is dropped and done again later. One thread takes the functions
//! in the graph's order, where this never happens.
//!
//! A large function that is about to move into its one caller is left rough, as that caller simplifies it anyway.

use super::call_graph::CallGraph;
use super::references::References;
use super::{attributes, calls};
use crate::inline::{Callee, Profile, direct_callee};
use crate::pass::Context;
use crate::pipeline::{FUNCTION_ATTRS, INLINE};
use crate::schedule::{self, Scheduler, Step, Worker};
use crate::{Goal, Observer, Settings, inline};
use alloc::boxed::Box;
use alloc::collections::BinaryHeap;
use alloc::vec::Vec;
use pilaster_ir::*;
use spin::{Mutex, Once};

/// The rows that must be due before another thread repays its waking.
const MIN_SHARED_ROWS: usize = 500;

/// The size from which a function may be left rough. Smaller ones are layers that must go one at a time.
const MIN_ROUGH_ROWS: usize = 120;

/// What to do to each function.
#[derive(Clone, Copy)]
pub struct Plan<'a> {
    pub inlines: bool,
    /// What runs after each round of inlining.
    pub steps: &'a [Step],
    pub infers: bool,
}

struct Finished {
    body: Box<Function>,
    summary: Summary,
}

struct Summary {
    /// What callers need to inline it, if they may.
    profile: Option<Profile>,
    inferred: AttributeList,
    /// Whether the plan's steps have not run since calls were inlined.
    is_rough: bool,
}

impl Summary {
    const BLANK: Summary = Summary { profile: None, inferred: AttributeList::EMPTY, is_rough: false };
}

struct Phase<'a> {
    module: &'a Module,
    observer: &'a dyn Observer,
    settings: Settings,
    plan: Plan<'a>,
    graph: &'a CallGraph,
    /// The higher, the sooner a function that is due is taken.
    urgency: Column<Global, usize>,
    finished: Column<Global, Once<Finished>>,
    queue: Mutex<Queue<'a>>,
}

struct Queue<'a> {
    bodies: Bodies,
    due: BinaryHeap<(usize, Global)>,
    due_rows: usize,
    /// For each function, how many others it still waits for, and those that wait for it.
    blockers: Column<Global, u32>,
    waiters: Column<Global, SmallVec<[Global; 4]>>,
    /// Those that no thread has, nor has been called for.
    spare_threads: usize,
    idle_workers: Vec<&'a mut Worker>,
    first_error: Option<(Global, Error)>,
}

/// Returns the functions that were left rough. Those that turn out to be needed still want the plan's steps.
pub fn run(scheduler: &mut Scheduler<'_>, program: &mut Program, plan: Plan<'_>) -> Result<Vec<Global>> {
    let graph = CallGraph::new(program, References::of(scheduler, program)?);
    let (observer, settings, workers) = (scheduler.observer, scheduler.settings, &mut scheduler.workers);
    let (count, threads) = (program.module.globals.len(), workers.len());
    let queue = Queue {
        bodies: core::mem::take(&mut program.bodies),
        due: BinaryHeap::new(),
        due_rows: 0,
        blockers: Column::filled(count, 0),
        waiters: Column::filled(count, SmallVec::new()),
        spare_threads: threads - 1,
        idle_workers: workers.iter_mut().collect(),
        first_error: None,
    };
    let (module, finished) = (&program.module, (0..count).map(|_| Once::new()).collect());
    let urgency = urgencies(&graph, threads);
    let phase = Phase { module, observer, settings, plan, graph: &graph, urgency, finished, queue: Mutex::new(queue) };
    {
        let mut queue = phase.queue.lock();
        graph.order.iter().for_each(|&global| phase.wait(&mut queue, global, graph.awaited(global)));
    }
    parallel::crew(&|call_for_help| phase.work(call_for_help));

    let (finished, Queue { bodies, first_error, .. }) = (phase.finished, phase.queue.into_inner());
    program.bodies = bodies;
    let mut rough = Vec::new();
    for (global, finished) in finished.keys().zip(finished.into_vec()) {
        if let Some(Finished { body, summary }) = finished.try_into_inner() {
            schedule::set_body(program, global, body);
            attributes::declare(&mut program.module, global, summary.inferred);
            rough.extend(summary.is_rough.then_some(global));
        }
    }
    first_error.map_or(Ok(rough), |(_, error)| Err(error))
}

/// With several threads, the rows on the longest chain of callers that waits for each function.
fn urgencies(graph: &CallGraph, threads: usize) -> Column<Global, usize> {
    let mut urgency = Column::filled(graph.nodes.len(), 0);
    for (later, &global) in graph.order.iter().rev().enumerate() {
        urgency[global] = if threads == 1 { later } else { urgency[global] + graph.nodes[global].rows };
        graph.awaited(global).for_each(|callee| urgency[callee] = urgency[callee].max(urgency[global]));
    }
    urgency
}

impl<'a> Phase<'a> {
    /// Makes `global` due when all of `callees` are finished.
    fn wait(&self, queue: &mut Queue<'_>, global: Global, callees: impl IntoIterator<Item = Global>) {
        for callee in callees.into_iter().filter(|&callee| !self.finished[callee].is_completed()) {
            queue.waiters[callee].push(global);
            queue.blockers[global] += 1;
        }
        if queue.blockers[global] == 0 {
            queue.due.push((self.urgency[global], global));
            queue.due_rows += self.graph.nodes[global].rows;
        }
    }

    /// No thread ever waits: it leaves when nothing is due, and whoever makes more work than it can take calls another.
    fn work(&self, call_for_help: &dyn Fn()) {
        let mut queue = self.queue.lock();
        let worker = queue.idle_workers.pop().expect("each thread has a worker");
        while let Some((_, global)) = queue.due.pop() {
            queue.due_rows -= self.graph.nodes[global].rows;
            let helpers = queue.spare_threads.min(queue.due.len()).min(queue.due_rows / MIN_SHARED_ROWS);
            queue.spare_threads -= helpers;
            let body = queue.bodies[global].take().expect("a function that is due has a body");
            drop(queue);
            (0..helpers).for_each(|_| call_for_help());
            let mut fault = None;
            let outcome = match self.transform(worker, global, &body) {
                Ok(Outcome::Blocked(callees)) => Err((body, callees)),
                Ok(Outcome::Done { changed, summary }) => {
                    let body = if changed { Box::new(worker.function.compact_copy()) } else { body };
                    Ok(Finished { body, summary })
                }
                Err(error) => {
                    fault = Some((global, error));
                    Ok(Finished { body, summary: Summary::BLANK })
                }
            };
            queue = self.queue.lock();
            queue.first_error = queue.first_error.take().into_iter().chain(fault).min_by_key(|error| error.0);
            match outcome {
                Ok(finished) => self.publish(&mut queue, global, finished),
                Err((body, callees)) => {
                    queue.bodies[global] = Some(body);
                    self.wait(&mut queue, global, callees);
                }
            }
        }
        queue.spare_threads += 1;
        queue.idle_workers.push(worker);
    }

    fn publish(&self, queue: &mut Queue<'_>, global: Global, finished: Finished) {
        self.finished[global].call_once(|| finished);
        for waiter in core::mem::take(&mut queue.waiters[global]) {
            queue.blockers[waiter] -= 1;
            self.wait(queue, waiter, []);
        }
    }

    /// Works on a copy of `body`, which it leaves in `worker`.
    fn transform(&self, worker: &mut Worker, global: Global, body: &Function) -> Result<Outcome> {
        let Self { module, observer, settings, plan, graph, .. } = *self;
        let context = &mut Context { module, global, settings, observer };
        if module.function_attributes(global).has(AttributeKind::OptNone) {
            return Ok(Outcome::Done { changed: false, summary: Summary::BLANK });
        }
        let seen = |callee| graph.awaits(global, callee).then(|| self.finished[callee].get()).flatten();
        let callees = |callee| {
            let Finished { body, summary } = seen(callee)?;
            Some(Callee {
                body,
                profile: summary.profile.as_ref()?,
                address_is_taken: graph.references.to[callee].address_is_taken,
                is_last_use: graph.nodes[callee].sole_caller == Some(global),
            })
        };
        let mut caller = inline::Caller::new(body, graph.nodes[global].is_recursive);
        let mut changed = false;
        worker.function.copy_from(body);
        for round in 0.. {
            let function = &mut worker.function;
            let unfinished = calls(function).filter_map(|call| direct_callee(module, function, call));
            let unfinished = unfinished.filter(|&callee| graph.awaits(global, callee) && seen(callee).is_none());
            let unfinished = Vec::from_iter(unfinished);
            if !unfinished.is_empty() {
                return Ok(Outcome::Blocked(unfinished));
            }
            let inferred = |callee| seen(callee).map_or(AttributeList::EMPTY, |finished| finished.summary.inferred);
            changed |= attributes::annotate_calls(module, &mut worker.scratch.attributes, function, inferred);
            let mut inline =
                |function: &mut _| inline::run(context, &mut worker.scratch, function, &mut caller, &callees);
            if round == self.rounds() || !observer.function_step(&INLINE, module, global, function, &mut inline)? {
                break;
            }
            if let profile @ Some(_) = self.profile_if_moving(global, &worker.function, &caller) {
                return Ok(Outcome::Done {
                    changed: true,
                    summary: Summary { profile, is_rough: true, ..Summary::BLANK },
                });
            }
            schedule::run_steps(observer, context, worker, plan.steps)?;
            changed = true;
        }
        let mut inferred = AttributeList::EMPTY;
        if plan.infers {
            observer.function_step(&FUNCTION_ATTRS, module, global, &mut worker.function, &mut |function| {
                inferred = attributes::infer(module, global, &mut worker.scratch, function);
                inferred != AttributeList::EMPTY
            })?;
        }
        let incoming = graph.references.to[global];
        let is_wanted = plan.inlines && (incoming.calls > 0 || incoming.address_is_taken);
        let profile = is_wanted.then(|| Profile::of(module, global, &worker.function, &caller)).flatten();
        Ok(Outcome::Done { changed, summary: Summary { profile, inferred, is_rough: false } })
    }

    fn profile_if_moving(&self, global: Global, body: &Function, built: &inline::Caller) -> Option<Profile> {
        let caller = self.graph.nodes[global].sole_caller?;
        let is_worth_it = !self.plan.steps.is_empty() && body.inst_count() >= MIN_ROUGH_ROWS && built.is_settled();
        let profile = (is_worth_it && self.graph.awaits(caller, global))
            .then(|| Profile::of(self.module, global, body, built))?;
        profile.filter(|profile| profile.is_movable(self.settings.goal))
    }

    /// Each round after the first takes the calls that the one before has made direct, or has given constants.
    fn rounds(&self) -> usize {
        match self.settings.goal {
            _ if !self.plan.inlines => 0,
            Goal::Essentials | Goal::Cheap => 2,
            Goal::Speed | Goal::Peak | Goal::Size => 4,
        }
    }
}

enum Outcome {
    Done {
        changed: bool,
        summary: Summary,
    },
    /// It needs these callees, which are not finished.
    Blocked(Vec<Global>),
}
