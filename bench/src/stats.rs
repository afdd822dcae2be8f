//! Summaries of measurements.

/// Measurements in rising order. Every summary of none is NaN, which JSON writes as `null`.
#[derive(Debug, Clone, Default)]
pub struct Sample(Vec<f64>);

impl FromIterator<f64> for Sample {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        let mut values: Vec<f64> = values.into_iter().collect();
        values.sort_by(f64::total_cmp);
        Self(values)
    }
}

impl Sample {
    /// The measurements, smallest first.
    pub fn values(&self) -> &[f64] {
        &self.0
    }

    /// The arithmetic mean.
    pub fn mean(&self) -> f64 {
        self.0.iter().sum::<f64>() / self.0.len() as f64
    }

    /// The sample standard deviation; NaN for fewer than two measurements.
    pub fn deviation(&self) -> f64 {
        let mean = self.mean();
        let squares: f64 = self.0.iter().map(|value| (value - mean).powi(2)).sum();
        (squares / self.0.len().saturating_sub(1) as f64).sqrt()
    }

    /// The standard error of the mean, for independent measurements.
    pub fn standard_error(&self) -> f64 {
        self.deviation() / (self.0.len() as f64).sqrt()
    }

    /// The nearest-rank percentile, from 0 (the least) to 100 (the most): always a real measurement.
    pub fn percentile(&self, percent: f64) -> f64 {
        let rank = (percent * self.0.len() as f64 / 100.0).ceil() as usize;
        self.0.get(rank.saturating_sub(1)).copied().unwrap_or(f64::NAN)
    }

    /// Up to 201 points of (value, percent at or below it), for drawing.
    pub fn cumulative(&self) -> Vec<(f64, f64)> {
        let percents = (0..=200).map(|step| f64::from(step) / 2.0);
        percents.map(|p| (self.percentile(p), p)).filter(|(value, _)| value.is_finite()).collect()
    }
}

/// Student's two-sided test: the chance of a mean this far from zero, if independent, normal
/// `differences` had a true mean of zero. It is NaN for fewer than two.
pub fn p_value(differences: &Sample) -> f64 {
    let t = differences.mean() / differences.standard_error();
    tail(t, differences.values().len().saturating_sub(1))
}

/// The share of Student's distribution beyond ±`t`, by Abramowitz and Stegun's 26.7.3 and 26.7.4.
fn tail(t: f64, degrees: usize) -> f64 {
    let angle = (t.abs() / (degrees as f64).sqrt()).atan();
    let (sin, cos) = angle.sin_cos();
    let is_odd = degrees % 2 == 1;
    let (mut sum, mut term) = (0.0, if is_odd { cos } else { 1.0 });
    for power in (degrees % 2..degrees.saturating_sub(1)).step_by(2) {
        sum += term;
        term *= cos * cos * (power + 1) as f64 / (power + 2) as f64;
    }
    1.0 - if is_odd { (angle + sin * sum) / std::f64::consts::FRAC_PI_2 } else { sin * sum }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_test_matches_the_printed_tables() {
        for (t, degrees, p) in [
            (12.706, 1, 0.05),
            (4.303, 2, 0.05),
            (5.841, 3, 0.01),
            (2.776, 4, 0.05),
            (-3.690, 9, 0.005),
            (2.042, 30, 0.05),
        ] {
            assert!((tail(t, degrees) / p - 1.0).abs() < 0.002, "{t} with {degrees}");
        }
        // Student's own example, of hours of sleep.
        let hours = [1.2, 2.4, 1.3, 1.3, 0.0, 1.0, 1.8, 0.8, 4.6, 1.4];
        assert!((p_value(&hours.into_iter().collect()) - 0.002_833).abs() < 1e-6);
        assert!(p_value(&[1.0].into_iter().collect()).is_nan());
    }

    #[test]
    fn summaries_match_a_worked_example() {
        let sample: Sample = [9.0, 2.0, 4.0, 4.0, 5.0, 4.0, 5.0, 7.0].into_iter().collect();
        assert_eq!(sample.mean(), 5.0);
        assert!((sample.deviation() - 2.138_09).abs() < 1e-5);
        assert_eq!([0.0, 50.0, 51.0, 100.0].map(|p| sample.percentile(p)), [2.0, 4.0, 5.0, 9.0]);
        let none = Sample::default();
        assert!([none.mean(), none.deviation(), none.percentile(50.0)].iter().all(|x| x.is_nan()));
    }
}
