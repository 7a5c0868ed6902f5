//! The thread pool, no larger than make or Cargo allows.

use super::diagnostic::Diagnostic;
use jobserver::{Acquired, Client, FromEnvErrorKind};
use std::sync::LazyLock;

/// The usual size of the main thread's stack, so that what compiles with `-j1` compiles with any count.
const WORKER_STACK_BYTES: usize = 8 << 20;

static JOB_SERVER: LazyLock<Result<Client, FromEnvErrorKind>> = LazyLock::new(|| {
    // SAFETY: `find_job_server` runs this before the process opens any file, so the descriptors that the environment
    // names are inherited ones, or closed.
    unsafe { Client::from_env_ext(true) }.client.map_err(|error| error.kind())
});

/// One job slot for each thread but the first, whose slot the process was started in. Dropping returns them.
#[must_use]
pub struct Slots {
    _tokens: Vec<Acquired>,
}

/// Must run first in `main`.
pub fn find_job_server() {
    LazyLock::force(&JOB_SERVER);
}

/// Makes this thread one of a pool of at most `jobs`. One job needs no pool: the library then works in order.
pub fn start(jobs: Option<u16>) -> Result<Slots, Diagnostic> {
    let wanted = jobs.map_or_else(default_count, usize::from);
    let free_slot = |_| JOB_SERVER.as_ref().ok()?.try_acquire().ok()?;
    let tokens = Vec::from_iter((1..wanted).map_while(free_slot));
    let count = if JOB_SERVER.is_ok() { 1 + tokens.len() } else { wanted };
    if count > 1 {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(count).stack_size(WORKER_STACK_BYTES);
        let started = pool.use_current_thread().build_global();
        started.map_err(|error| Diagnostic::new(format!("cannot start {count} threads: {error}")))?;
    }
    Ok(Slots { _tokens: tokens })
}

fn default_count() -> usize {
    match *JOB_SERVER {
        Ok(_) | Err(FromEnvErrorKind::NoEnvVar | FromEnvErrorKind::NoJobserver) => {
            std::thread::available_parallelism().map_or(1, usize::from)
        }
        // make is running jobs in parallel, but keeps its server from this one.
        Err(_) => 1,
    }
}
