//! Where a compilation's time went.

use crate::statistics::Ledger;
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// The total time of each stage and pass, in the order in which they first ran.
#[derive(Clone, Debug, Default)]
pub struct Timings {
    totals: Vec<(&'static str, Duration)>,
    /// Hears of every single step, if statistics are being gathered.
    pub(crate) ledger: Option<Arc<Ledger>>,
}

impl Timings {
    pub(crate) fn with_ledger(ledger: Arc<Ledger>) -> Self {
        Self { totals: Vec::new(), ledger: Some(ledger) }
    }

    /// Runs `work` and charges its time to `stage`.
    pub fn measure<T>(&mut self, stage: &'static str, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        self.add(stage, start.elapsed());
        self.ledger.iter().for_each(|ledger| ledger.stage(stage));
        result
    }

    pub fn add(&mut self, stage: &'static str, time: Duration) {
        match self.totals.iter_mut().find(|(name, _)| *name == stage) {
            Some((_, total)) => *total += time,
            None => self.totals.push((stage, time)),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&'static str, Duration)> {
        self.totals.iter().copied()
    }
}

impl fmt::Display for Timings {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let total: Duration = self.iter().map(|(_, time)| time).sum();
        for (stage, time) in self.iter().chain([("total", total)]) {
            let share = time.div_duration_f64(total.max(Duration::from_nanos(1)));
            writeln!(out, "{:10.3} ms {:5.1}%  {stage}", time.as_secs_f64() * 1e3, share * 100.0)?;
        }
        Ok(())
    }
}
