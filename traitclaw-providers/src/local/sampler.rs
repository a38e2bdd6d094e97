//! Picks the next token from its scores.

use traitclaw_core::Settings;

pub(super) struct Sampler {
    temperature: f64,
    top_p: f64,
    random: fastrand::Rng,
}

impl Sampler {
    /// Takes the likeliest token unless the settings ask for chance.
    pub(super) fn new(settings: &Settings) -> Self {
        Self {
            temperature: settings.temperature.or(settings.top_p.map(|_| 1.0)).unwrap_or(0.0),
            top_p: settings.top_p.unwrap_or(1.0),
            random: settings.seed.map_or_else(fastrand::Rng::new, fastrand::Rng::with_seed),
        }
    }

    /// `None` if no allowed token has a score.
    pub(super) fn pick(&mut self, scores: &[f32], allowed: impl Fn(u32) -> bool) -> Option<u32> {
        let candidates = (0u32..)
            .zip(scores.iter().map(|&score| f64::from(score)))
            .filter(|&(token, score)| score.is_finite() && allowed(token));
        let (best, best_score) = candidates.clone().max_by(|a, b| a.1.total_cmp(&b.1))?;
        if self.temperature <= 0.0 {
            return Some(best);
        }
        let mut weights: Vec<(u32, f64)> = candidates
            .map(|(token, score)| (token, ((score - best_score) / self.temperature).exp()))
            .collect();
        weights.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut total = 0.0;
        for (_, weight) in &mut weights {
            total += *weight;
            *weight = total;
        }
        let reaching = |share: f64| weights.iter().find(|(_, so_far)| *so_far >= share);
        let nucleus = reaching(total * self.top_p).map_or(total, |last| last.1);
        Some(reaching(self.random.f64() * nucleus).map_or(best, |picked| picked.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn counts(temperature: Option<f64>, top_p: Option<f64>) -> [usize; 4] {
        let mut settings = Settings::default();
        (settings.temperature, settings.top_p, settings.seed) = (temperature, top_p, Some(1));
        let mut sampler = Sampler::new(&settings);
        let scores = [0.1f32, 0.6, 0.3, 5.0].map(f32::ln);
        let mut counts = [0; 4];
        for _ in 0..2000 {
            counts[sampler.pick(&scores, |token| token != 3).unwrap() as usize] += 1;
        }
        counts
    }

    #[test]
    fn picks_follow_the_settings() {
        assert_eq!(counts(None, None), [0, 2000, 0, 0]);
        assert!(matches!(counts(Some(1.0), None), [150..250, 1100..1300, 520..680, 0]));
        assert!(matches!(counts(None, Some(0.8)), [0, 1250..1420, 580..750, 0]));
    }
}
