//! Runs independent work on the current thread pool, or in order without the `threads` feature.

use alloc::vec::Vec;
#[cfg(feature = "threads")]
use rayon::prelude::*;

/// The fewest rows for which a sweep over one function repays waking other threads.
pub const MIN_SPLIT_ROWS: usize = 1 << 16;

/// How many threads [`map`] uses: those of the enclosing rayon pool, or one outside any pool.
pub fn threads() -> usize {
    #[cfg(feature = "threads")]
    if rayon::current_thread_index().is_some() {
        return rayon::current_num_threads();
    }
    1
}

/// Maps `items` in order. Each batch of them shares one `state()`, which is for scratch space only.
pub fn map<T: Send, S, R: Send>(
    items: Vec<T>,
    state: impl Fn() -> S + Sync + Send,
    work: impl Fn(&mut S, T) -> R + Sync + Send,
) -> Vec<R> {
    #[cfg(feature = "threads")]
    if threads() > 1 && items.len() > 1 {
        return items.into_par_iter().map_init(state, work).collect();
    }
    let mut state = state();
    items.into_iter().map(|item| work(&mut state, item)).collect()
}

/// Runs `work`, and gives it a way to start a further run on another thread. Returns when all runs have ended.
/// With one thread, it must not ask for any.
pub fn crew(work: &(dyn Fn(&dyn Fn()) + Sync)) {
    #[cfg(feature = "threads")]
    if threads() > 1 {
        fn run<'s>(scope: &rayon::Scope<'s>, work: &'s (dyn Fn(&dyn Fn()) + Sync)) {
            work(&|| scope.spawn(move |scope| run(scope, work)));
        }
        return rayon::in_place_scope(|scope| run(scope, work));
    }
    work(&|| unreachable!("there is no other thread"));
}
