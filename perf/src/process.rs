//! Child processes: their time and memory, the core that they run on, and ending them when we are interrupted.

use anyhow::{Context, Result, bail, ensure};
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// How often a wait looks at the clock, and for a signal that came just before it.
const POLL_MILLISECONDS: i32 = 500;

/// How much of a failed command's standard error is quoted: the end, where the cause usually is.
const MAX_LINES_QUOTED: usize = 12;
const MAX_CHARACTERS_QUOTED: usize = 300;

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Turns the signals that would end us into an error, so that children are ended and scratch files removed.
pub fn catch_interruptions() {
    extern "C" fn note(_: libc::c_int) {
        INTERRUPTED.store(true, Ordering::Relaxed);
    }
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
        // SAFETY: the handler only stores to an atomic.
        unsafe {
            // What the parent chose to ignore, as `nohup` does, stays ignored.
            if libc::signal(signal, note as extern "C" fn(libc::c_int) as libc::sighandler_t) == libc::SIG_IGN {
                libc::signal(signal, libc::SIG_IGN);
            }
        }
    }
}

pub fn check_interruption() -> Result<()> {
    ensure!(!INTERRUPTED.load(Ordering::Relaxed), "interrupted");
    Ok(())
}

pub fn command(words: &[String], directory: &Path) -> Result<Command> {
    let (program, arguments) = words.split_first().context("a command is empty")?;
    let mut command = Command::new(program);
    command.args(arguments).current_dir(directory).stdin(Stdio::null());
    Ok(command)
}

/// Runs a tool that is not measured and must succeed. Returns what it prints, without the last line's end.
pub fn output(command: &mut Command) -> Result<String> {
    check_interruption()?;
    let name = command.get_program().to_string_lossy().into_owned();
    let output = command.stdin(Stdio::null()).output().with_context(|| format!("cannot start {name}"))?;
    check_status(&name, output.status, &output.stderr)?;
    Ok(String::from_utf8_lossy(&output.stdout).trim_end_matches('\n').into())
}

pub fn check_status(name: &str, status: ExitStatus, errors: &[u8]) -> Result<()> {
    if status.success() {
        return Ok(());
    }
    let errors = String::from_utf8_lossy(errors);
    let lines = errors.lines().skip(errors.lines().count().saturating_sub(MAX_LINES_QUOTED));
    bail!(
        "{name} failed with {status}{}",
        String::from_iter(lines.map(|line| format!("\n  {line:.MAX_CHARACTERS_QUOTED$}")))
    )
}

/// The file that a word stands for at the start of a command in `directory`.
pub fn find_program(word: &str, directory: &Path) -> Option<PathBuf> {
    if word.contains('/') {
        return Some(directory.join(word)).filter(|path| path.is_file());
    }
    std::env::split_paths(&std::env::var_os("PATH")?).map(|directory| directory.join(word)).find(|path| path.is_file())
}

/// A measured process. Dropping it ends it, with all that it started.
pub struct Running {
    id: libc::pid_t,
    /// Becomes readable when the process ends.
    descriptor: OwnedFd,
    started: Instant,
    timeout: Duration,
    is_reaped: bool,
}

impl Running {
    pub fn start(command: &mut Command, timeout: Duration) -> Result<Self> {
        let child = command.process_group(0).spawn();
        let id =
            child.with_context(|| format!("cannot start {}", command.get_program().display()))?.id() as libc::pid_t;
        // SAFETY: the call takes no pointer, and returns a descriptor that nothing else owns.
        let descriptor = unsafe {
            let number = libc::syscall(libc::SYS_pidfd_open, id, 0);
            ensure!(number >= 0, "cannot watch a process: {}", io::Error::last_os_error());
            OwnedFd::from_raw_fd(number as libc::c_int)
        };
        Ok(Self { id, descriptor, started: Instant::now(), timeout, is_reaped: false })
    }

    /// Waits until one of `all` has ended, and returns its index.
    pub fn first_to_end(all: &[Running]) -> Result<usize> {
        let watch = |one: &Running| libc::pollfd { fd: one.descriptor.as_raw_fd(), events: libc::POLLIN, revents: 0 };
        let mut watches = Vec::from_iter(all.iter().map(watch));
        loop {
            // SAFETY: the pointer and the length are those of one slice.
            unsafe { libc::poll(watches.as_mut_ptr(), watches.len() as libc::nfds_t, POLL_MILLISECONDS) };
            check_interruption()?;
            if let Some(late) = all.iter().find(|one| one.started.elapsed() > one.timeout) {
                bail!("still running after {} s; --timeout allows more", late.timeout.as_secs());
            } else if let Some(index) = watches.iter().position(|watch| watch.revents != 0) {
                return Ok(index);
            }
        }
    }

    /// The status and the processor seconds, its children's included. Whatever still runs is ended first.
    pub fn reap(&mut self) -> (ExitStatus, f64) {
        let mut status = -1;
        // SAFETY: a `rusage` is all integers, and `wait4` writes one of those and one status. Until it returns, the id
        // is still our child's, so the signal reaches nobody else.
        let usage = unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            libc::kill(-self.id, libc::SIGKILL);
            libc::wait4(self.id, &mut status, 0, &mut usage);
            usage
        };
        self.is_reaped = true;
        let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 * 1e-6;
        (ExitStatus::from_raw(status), seconds(usage.ru_utime) + seconds(usage.ru_stime))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if !self.is_reaped {
            self.reap();
        }
    }
}

/// Runs a command, writes its peak resident bytes to `report`, and ends as it did.
///
/// Linux starts a process's peak at the size of the one that made it. So this runs in a fresh, small copy of ourselves.
pub fn report_peak(report: &Path, words: &[String]) -> Result<ExitCode> {
    let mut command = command(words, Path::new("."))?;
    // SAFETY: the hook does nothing. Having one makes the child a fork, which inherits only the pages that we wrote.
    unsafe { command.pre_exec(|| Ok(())) };
    let status = command.status().with_context(|| format!("cannot start {}", words[0]))?;
    // SAFETY: a `rusage` is all integers, and the call writes one.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    std::fs::write(report, (usage.ru_maxrss * 1024).to_string())?;
    let by_signal = status.signal().map(|signal| 128 + signal).inspect(|_| crate::say(status));
    Ok(ExitCode::from(by_signal.or(status.code()).unwrap_or(1) as u8))
}

/// Runs `work` with this thread, and so the processes that it starts, held to the core that it is on.
pub fn on_one_core<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    const SIZE: usize = size_of::<libc::cpu_set_t>();
    // SAFETY: a set of cores is all integers, and each call gets a pointer to one with its size.
    let before = unsafe {
        let [mut before, mut one]: [libc::cpu_set_t; 2] = std::mem::zeroed();
        libc::CPU_SET(libc::sched_getcpu().max(0) as usize, &mut one);
        let is_held = libc::sched_getaffinity(0, SIZE, &mut before) == 0 && libc::sched_setaffinity(0, SIZE, &one) == 0;
        ensure!(is_held, "cannot keep processes on one core: {}", io::Error::last_os_error());
        before
    };
    let result = work();
    // SAFETY: as above.
    unsafe { libc::sched_setaffinity(0, SIZE, &before) };
    result
}
