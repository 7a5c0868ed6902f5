//! The globals that are due, and the workers that take them: the large ones first, so that no thread is left with one
//! at the end, and of the rest the latest, which is likely to be near the last in the input and in the caches.
//!
//! Which globals become due does not depend on the order of the work, and a failure stops nothing else. So the pieces,
//! and the first error in module order, are the same at any thread count.
//!
//! No worker ever waits: it leaves when nothing is due, and whoever makes more work than it can take starts another.
//! A thread that leaves is free for other modules of a batch.

use super::worker::Worker;
use crate::internal_error::attribute;
use pilaster_ir::read::BodySource;
use pilaster_ir::{Column, Error, Global, Module, Result, parallel};
use pilaster_x86::object::{Piece, Pieces, Retention};
use rayon::Scope;
use std::collections::BinaryHeap;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The instructions that must be waiting before another thread repays its start and its scratch space.
const MIN_WEIGHT_TO_SHARE: usize = 2000;

struct Queue<'a, 'w, 'm> {
    module: &'a Module,
    source: &'a dyn BodySource,
    retention: &'a Retention,
    new_worker: &'a (dyn Fn() -> Worker<'w, 'm> + Sync),
    state: Mutex<State<'w, 'm>>,
}

struct State<'w, 'm> {
    large: BinaryHeap<(u32, Global)>,
    small: Vec<(u32, Global)>,
    due_weight: usize,
    seen: Column<Global, bool>,
    pieces: Pieces,
    first_error: Option<(Global, Error)>,
    spare_threads: usize,
    idle_workers: Vec<Worker<'w, 'm>>,
}

/// Makes the piece of every global that `roots` lead to.
pub fn run<'w, 'm>(
    module: &Module,
    source: &dyn BodySource,
    retention: &Retention,
    roots: Vec<Global>,
    new_worker: &(dyn Fn() -> Worker<'w, 'm> + Sync),
) -> Result<(Pieces, Vec<Worker<'w, 'm>>)> {
    let state = Mutex::new(State {
        large: BinaryHeap::new(),
        small: Vec::new(),
        due_weight: 0,
        seen: Column::filled(module.globals.len(), false),
        pieces: module.globals.iter().map(|_| None).collect(),
        first_error: None,
        spare_threads: parallel::threads() - 1,
        idle_workers: Vec::new(),
    });
    let queue = Queue { module, source, retention, new_worker, state };
    {
        let mut state = queue.lock();
        roots.into_iter().rev().for_each(|root| queue.require(&mut state, root));
    }
    // Outside a pool, opening a scope would start one.
    match parallel::threads() {
        1 => queue.work(None),
        _ => rayon::in_place_scope(|scope| queue.work(Some(scope))),
    }
    let state = queue.state.into_inner().unwrap_or_else(PoisonError::into_inner);
    state.first_error.map_or(Ok((state.pieces, state.idle_workers)), |(_, error)| Err(error))
}

impl<'w, 'm> Queue<'_, 'w, 'm> {
    /// A panic reaches the caller through the scope, so the others need not notice it.
    fn lock(&self) -> MutexGuard<'_, State<'w, 'm>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn require(&self, state: &mut State<'_, '_>, global: Global) {
        let mut next = Some(global);
        while let Some(global) = next.filter(|&global| !state.seen[global]) {
            state.seen[global] = true;
            let data = &self.module.globals[global];
            if Retention::is_defined(data) {
                let weight =
                    if data.has_body() { u32::try_from(self.source.weight(global)).unwrap_or(u32::MAX) } else { 1 };
                match weight as usize {
                    ..MIN_WEIGHT_TO_SHARE => state.small.push((weight, global)),
                    _ => state.large.push((weight, global)),
                }
                state.due_weight += weight as usize;
            }
            next = self.retention.companion(global);
        }
    }

    fn work<'s>(&'s self, scope: Option<&Scope<'s>>) {
        let idle = self.lock().idle_workers.pop();
        let mut worker = idle.unwrap_or_else(self.new_worker);
        let mut state = self.lock();
        while let Some((weight, global)) = state.large.pop().or_else(|| state.small.pop()) {
            state.due_weight -= weight as usize;
            let due = state.large.len() + state.small.len();
            let helpers = state.spare_threads.min(due).min(state.due_weight / MIN_WEIGHT_TO_SHARE);
            state.spare_threads -= helpers;
            drop(state);
            for scope in std::iter::repeat_n(scope, helpers).flatten() {
                scope.spawn(|scope| self.work(Some(scope)));
            }
            let piece = attribute(None, Some((self.module, global)), || worker.piece(global));
            state = self.lock();
            self.record(&mut state, global, piece);
        }
        state.spare_threads += 1;
        state.idle_workers.push(worker);
    }

    fn record(&self, state: &mut State<'_, '_>, global: Global, piece: Result<Piece>) {
        match piece {
            Ok(piece) => {
                piece.references().for_each(|referent| self.require(state, referent));
                state.pieces[global] = Some(piece);
            }
            Err(_) if state.first_error.as_ref().is_some_and(|&(first, _)| first < global) => {}
            Err(error) => state.first_error = Some((global, error.in_global(global))),
        }
    }
}
