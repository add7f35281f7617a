use lsi_artifacts::episodes::Outcome;
use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct Summary {
    pub episodes: usize,
    pub success_rate: f64,
    /// Wilson's interval.
    pub success_ci95: [f64; 2],
    /// In the environment's own ticks. A failure counts as the step limit.
    pub mean_steps: f64,
    pub random_success_rate: f64,
    pub random_success_ci95: [f64; 2],
    pub random_mean_steps: f64,
    pub step_limit: u32,
}

impl Summary {
    pub fn new(agent: &[Outcome], random: &[Outcome], step_limit: u32) -> Self {
        let mean = |outcomes: &[Outcome], value: &dyn Fn(&Outcome) -> u32| {
            outcomes.iter().map(|outcome| f64::from(value(outcome))).sum::<f64>() / outcomes.len() as f64
        };
        let rate = |outcomes| mean(outcomes, &|outcome| outcome.success.into());
        let steps =
            |outcomes| mean(outcomes, &|outcome| if outcome.success { outcome.ticks } else { step_limit });
        Self {
            episodes: agent.len(),
            success_rate: rate(agent),
            success_ci95: wilson(rate(agent), agent.len()),
            mean_steps: steps(agent),
            random_success_rate: rate(random),
            random_success_ci95: wilson(rate(random), random.len()),
            random_mean_steps: steps(random),
            step_limit,
        }
    }
}

fn wilson(rate: f64, trials: usize) -> [f64; 2] {
    const Z: f64 = 1.959_964;
    let pull = Z * Z / trials as f64;
    let spread = (pull * rate * (1.0 - rate) + pull * pull / 4.0).sqrt();
    [-spread, spread].map(|offset| ((rate + pull / 2.0 + offset) / (1.0 + pull)).clamp(0.0, 1.0))
}
