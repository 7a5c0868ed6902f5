//! Means with their uncertainty.
//!
//! A mean leaves out the highest and lowest fifth of the samples, so that a few disturbed runs cannot move it. Its
//! variance is Yuen's, and sums of means get their degrees of freedom by Welch and Satterthwaite's rule.

use std::f64::consts::FRAC_PI_2;
use std::ops::{Add, Mul, Sub};

/// One sample in this many is left out at each end.
const TRIMMED_ONE_IN: usize = 5;

/// Stands for zero, which has no logarithm.
const SMALLEST_SAMPLE: f64 = 1e-12;

#[derive(Clone, Copy, Debug, Default)]
pub struct Estimate {
    pub mean: f64,
    variance: f64,
    /// The square of the variance over its degrees of freedom, which adds up as the variance does.
    doubt: f64,
}

impl Estimate {
    /// A single sample counts as exact, and none as zero.
    pub fn of(samples: &[f64]) -> Self {
        let mut sorted = samples.to_vec();
        sorted.sort_by(f64::total_cmp);
        let cut = sorted.len() / TRIMMED_ONE_IN;
        let kept = &sorted[cut..sorted.len() - cut];
        let &[lowest, .., highest] = kept else { return Self { mean: kept.iter().sum(), ..Self::default() } };
        let pulled_in = Vec::from_iter(sorted.iter().map(|sample| sample.max(lowest).min(highest)));
        let centre = mean(&pulled_in);
        let squares: f64 = pulled_in.iter().map(|sample| (sample - centre).powi(2)).sum();
        let freedom = (kept.len() - 1) as f64;
        let variance = squares / (kept.len() as f64 * freedom);
        Self { mean: mean(kept), variance, doubt: variance * variance / freedom }
    }

    pub fn of_logarithms(samples: &[f64]) -> Self {
        Self::of(&Vec::from_iter(samples.iter().map(|sample| sample.max(SMALLEST_SAMPLE).ln())))
    }

    /// An error whose standard deviation is known beforehand.
    pub fn error(deviation: f64) -> Self {
        Self { variance: deviation * deviation, ..Self::default() }
    }

    pub fn is_exact(self) -> bool {
        self.variance == 0.0
    }

    /// Half the width of the interval that misses the truth with probability `risk`.
    pub fn margin(self, risk: f64) -> f64 {
        if self.is_exact() {
            return 0.0;
        }
        student(self.variance * self.variance / self.doubt, risk) * self.variance.sqrt()
    }
}

impl Add for Estimate {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { mean: self.mean + other.mean, variance: self.variance + other.variance, doubt: self.doubt + other.doubt }
    }
}

impl Sub for Estimate {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.add(other * -1.0)
    }
}

impl Mul<f64> for Estimate {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self { mean: self.mean * factor, variance: self.variance * factor.powi(2), doubt: self.doubt * factor.powi(4) }
    }
}

fn mean(samples: &[f64]) -> f64 {
    samples.iter().sum::<f64>() / samples.len() as f64
}

/// The value that Student's t exceeds, in either direction, with probability `risk`.
///
/// With t = √freedom · tan θ, the density of θ is proportional to cos θ to the power freedom - 1, on a finite range.
fn student(freedom: f64, risk: f64) -> f64 {
    const SLICES: usize = 1000;
    /// From here on, t is within 0.3% of the normal distribution.
    const MAX_FREEDOM: f64 = 500.0;
    let (freedom, width) = (freedom.clamp(1.0, MAX_FREEDOM), FRAC_PI_2 / SLICES as f64);
    let areas = Vec::from_iter((0..SLICES).map(|slice| ((slice as f64 + 0.5) * width).cos().powf(freedom - 1.0)));
    let mut tail = risk * areas.iter().sum::<f64>();
    for (slice, area) in areas.iter().enumerate().rev() {
        if tail < *area {
            return freedom.sqrt() * (((slice + 1) as f64 - tail / area) * width).tan();
        }
        tail -= area;
    }
    0.0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn student_agrees_with_the_tables() {
        let tables = [(1.0, 0.05, 12.706), (2.0, 0.01, 9.925), (5.0, 0.05, 2.571), (10.0, 0.001, 4.587)];
        for (freedom, risk, value) in tables.into_iter().chain([(30.0, 0.01, 2.750), (f64::INFINITY, 0.05, 1.960)]) {
            assert!((student(freedom, risk) / value - 1.0).abs() < 0.003, "{freedom} {risk}");
        }
    }

    #[test]
    fn disturbed_runs_do_not_move_the_mean() {
        let estimate = Estimate::of(&[9.0, 10.0, 11.0, 1000.0, 8.0]);
        assert_eq!((estimate.mean, estimate.variance), (10.0, 4.0 / 6.0));
    }

    #[test]
    fn intervals_miss_as_often_as_they_say() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut draw = |count: usize, spread: f64| {
            let sample = |_| {
                let bell = (0..6).map(|_| random.f64() - 0.5).sum::<f64>();
                bell * spread * if random.u8(..10) == 0 { 20.0 } else { 1.0 }
            };
            Estimate::of(&Vec::from_iter((0..count).map(sample)))
        };
        for (few, many) in [(4, 4), (6, 40), (20, 20)] {
            let differences = (0..1000).map(|_| draw(few, 3.0) - draw(many, 1.0));
            let misses = differences.filter(|difference| difference.mean.abs() > difference.margin(0.05)).count();
            assert!((10..=70).contains(&misses), "{misses} in 1000 with {few} and {many} samples");
        }
    }
}
