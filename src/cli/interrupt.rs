//! Holds back the signals that end the process while a temporary file exists, so that none is left behind.

use libc::c_int;
use std::sync::Once;
use std::sync::atomic::{AtomicI32, AtomicUsize, Ordering::SeqCst};

static GUARDS: AtomicUsize = AtomicUsize::new(0);
static PENDING: AtomicI32 = AtomicI32::new(0);

/// Runs `work`. A signal that arrives meanwhile takes effect once no thread is in such a call.
pub fn deferred<T>(work: impl FnOnce() -> T) -> T {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGXFSZ].into_iter().for_each(install));
    GUARDS.fetch_add(1, SeqCst);
    let guard = Guard;
    if PENDING.load(SeqCst) != 0 {
        drop(guard);
        loop {
            std::thread::park();
        }
    }
    work()
}

struct Guard;

impl Drop for Guard {
    fn drop(&mut self) {
        if GUARDS.fetch_sub(1, SeqCst) == 1 && PENDING.load(SeqCst) != 0 {
            end_by(PENDING.load(SeqCst));
        }
    }
}

/// A signal that the parent chose to ignore, as `nohup` does, stays ignored.
fn install(signal: c_int) {
    // SAFETY: the handler uses only atomics, `signal` and `raise`, all of which a handler may.
    unsafe {
        if libc::signal(signal, handle as extern "C" fn(c_int) as libc::sighandler_t) == libc::SIG_IGN {
            libc::signal(signal, libc::SIG_IGN);
        }
    }
}

extern "C" fn handle(signal: c_int) {
    PENDING.store(signal, SeqCst);
    if GUARDS.load(SeqCst) == 0 {
        end_by(signal);
    }
}

fn end_by(signal: c_int) {
    // SAFETY: plain calls into C that take no pointer.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}
