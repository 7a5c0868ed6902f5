//! Times that can be compared although the machine's speed drifts by tens of percent.
//!
//! Two processes that are held to one core take turns every few milliseconds, so they meet the same noise, and the
//! ratio of their processor times is steady. It is steadiest when both do the same kind of work. So the first job of
//! each kind is kept as the *reference*, and every later one runs such *duets* with it. A time in the history is that
//! ratio, multiplied by what the reference took when it was kept.

use super::job::{Bench, Job, Staged};
use crate::estimate::Estimate;
use crate::history::{History, Reference};
use crate::process::{self, Running};
use crate::record::{Figure, Key, Machine, Method};
use anyhow::Result;
use std::time::{Duration, Instant};

/// Sampling stops once the mean is known to this share of itself, at 95% confidence.
const PRECISION: f64 = 0.006;

/// With fewer samples, a small spread may be luck.
const SAMPLES_TO_TRUST: usize = 12;

/// Taken even when time has run out: fewer give an interval too wide to be of use.
const MIN_SAMPLES: usize = 4;
const MAX_SAMPLES: usize = 400;

/// For the time of a reference, which sets the scale but has no part in any change.
const MAX_CALIBRATION_SAMPLES: usize = 8;

/// Below the resolution of the clock. It keeps ratios finite.
const MIN_SECONDS: f64 = 1e-6;

pub struct Timer<'a> {
    pub bench: &'a Bench<'a>,
    pub history: &'a History,
    pub machine: &'a Machine,
    /// For each figure.
    pub budget: Duration,
}

/// Another compiler's job for the same program, and its time. New references are timed against it, so that peers
/// are on one scale.
pub struct Peer {
    pub job: Job,
    pub seconds: f64,
}

impl Timer<'_> {
    pub fn paced(&self, key: &Key, job: &Job, peer: Option<&Peer>) -> Result<Figure> {
        loop {
            if let Some(Reference { number, job: reference, seconds, .. }) = self.usable_reference(key)? {
                let samples = self.against(job, &reference, seconds, MIN_SAMPLES, MAX_SAMPLES)?;
                return Ok(Figure::new(Method::Paced(number), samples));
            }
            let earlier = self.history.referenced_peer(self.machine, key)?.filter(|_| peer.is_none());
            let earlier = earlier.map(|key| self.usable_reference(&key)).transpose()?.flatten();
            let earlier = earlier.map(|Reference { job, seconds, .. }| Peer { job, seconds });
            let peer = peer.or(earlier.as_ref());
            let seconds = Estimate::of_logarithms(&self.unpaced(job, peer, 1, MAX_CALIBRATION_SAMPLES)?).mean.exp();
            // The job that becomes the reference takes the reference's time by definition.
            if let Some(number) = self.history.add_reference(self.machine, key, job, seconds)? {
                return Ok(Figure::new(Method::Paced(number), vec![seconds]));
            }
        }
    }

    /// For a job that cannot be kept.
    pub fn direct(&self, job: &Job, peer: Option<&Peer>) -> Result<Figure> {
        Ok(Figure::new(Method::Direct, self.unpaced(job, peer, MIN_SAMPLES, SAMPLES_TO_TRUST)?))
    }

    fn usable_reference(&self, key: &Key) -> Result<Option<Reference>> {
        let Some(reference) = self.history.reference(self.machine, key)? else { return Ok(None) };
        let reason = if reference.job.installed()? != reference.installed {
            "a program that it uses has changed".into()
        } else if let Err(error) = self.bench.stage(&reference.job)?.run() {
            process::check_interruption()?;
            format!("{error:#}")
        } else {
            return Ok(Some(reference));
        };
        crate::say(format!("warning: replacing the reference for {key}: {reason}"));
        self.history.retire_reference(reference.number)?;
        Ok(None)
    }

    fn unpaced(&self, job: &Job, peer: Option<&Peer>, least: usize, most: usize) -> Result<Vec<f64>> {
        if let Some(peer) = peer {
            return self.against(job, &peer.job, peer.seconds, least, most);
        }
        let staged = self.bench.stage(job)?;
        process::on_one_core(|| self.sample(least, most, |_| Ok(staged.run()?.max(MIN_SECONDS))))
    }

    /// Samples of the time of `job`, given that `other` takes `seconds`.
    fn against(&self, job: &Job, other: &Job, seconds: f64, least: usize, most: usize) -> Result<Vec<f64>> {
        // Where a file lies in memory, and who starts, are worth up to a percent. So both change in every round.
        let round = |index: usize| {
            let order = if index.is_multiple_of(2) { [job, other] } else { [other, job] };
            let times = duet([self.bench.stage(order[0])?, self.bench.stage(order[1])?])?;
            Ok(seconds * times[index % 2] / times[1 - index % 2])
        };
        process::on_one_core(|| self.sample(least, most, round))
    }

    fn sample(&self, least: usize, most: usize, take: impl Fn(usize) -> Result<f64>) -> Result<Vec<f64>> {
        let (start, mut samples) = (Instant::now(), Vec::new());
        loop {
            samples.push(take(samples.len())?);
            let count = samples.len();
            let is_precise =
                || count >= SAMPLES_TO_TRUST && Estimate::of_logarithms(&samples).margin(0.05) <= PRECISION;
            let is_balanced = count.is_multiple_of(2) || count == least;
            if count >= least && is_balanced && (count >= most || start.elapsed() >= self.budget || is_precise()) {
                return Ok(samples);
            }
        }
    }
}

/// The mean processor seconds of each. The shorter is repeated until the longer is done, so neither has the core alone.
fn duet(jobs: [Staged<'_>; 2]) -> Result<[f64; 2]> {
    let mut running = [jobs[0].start(&[], 1)?, jobs[1].start(&[], 1)?];
    let (mut seconds, mut runs) = ([0.0; 2], [0.0; 2]);
    loop {
        let side = Running::first_to_end(&running)?;
        seconds[side] += jobs[side].finish(&mut running[side])?.max(MIN_SECONDS);
        runs[side] += 1.0;
        if runs[1 - side] > 0.0 {
            return Ok([seconds[0] / runs[0], seconds[1] / runs[1]]);
        }
        running[side] = jobs[side].start(&[], 1)?;
    }
}
