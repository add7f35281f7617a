//! An agent's metrics as charts.

use std::path::Path;

use anyhow::Result;
use lsi_artifacts::metrics::Metric;
use lsi_artifacts::table::{self, Row};
use lsi_evaluate::{Estimate, Figures, Results};

use crate::chart::{Chart, Series};
use crate::facts::Parts;
use crate::measure::{Measure, STEPS_AXIS};

/// A chart by update: its title, its unit, and its metrics with their labels.
type Plan = (&'static str, &'static str, &'static [(&'static str, &'static str)]);

const OF_EVERY_AGENT: [Plan; 7] = [
    ("Return in play", "Sum of an episode's rewards", &[("mean_return", "Mean over a round")]),
    ("Error of predicted vectors", "Squared error of their symlog", &[("vector_loss", "Vectors")]),
    ("The world model's loss", "Weighted loss of a step", &[("model_loss", "All its terms")]),
    ("Error of decoded frames", "Squared error, summed over a frame", &[("image_loss", "Frames")]),
    ("Surprise at each step", "KL divergence (nats)", &[("kl", "Posterior from prior")]),
    ("The critic's loss", "Cross-entropy (nats)", &[("critic_loss", "Critic")]),
    ("How random the actions are", "Entropy (nats)", &[("entropy", "Actor")]),
];
const OF_THE_MAP: [Plan; 2] = [
    ("Error of decoded maps", "Squared error, summed over a map", &[("map_loss", "Maps")]),
    (
        "How near the target is in play",
        "Affordance score (0 to 1)",
        &[("gaussian_score", "Mean over a round")],
    ),
];
const OF_JUMPS: [Plan; 4] = [
    ("Jump pairs in play", "Pairs in a round", &[("jump_pairs", "All"), ("closed_pairs", "Reached")]),
    ("Jumps in imagination", "Jumps in an update", &[("imagined_jumps", "Jumps")]),
    ("Length of a jump", "Steps", &[("imagined_interval", "Predicted"), ("interval", "Real, if reached")]),
    (
        "Return from a jump's start",
        "Discounted, scaled reward",
        &[("jump_return", "Predicted"), ("jump_return_real", "Real")],
    ),
];

/// The rounds beside the evaluation and the random policy. An agent that did not play has no rounds.
pub(crate) fn learning_series(metrics: &[Metric], results: &Results) -> (Measure, [Series; 3]) {
    let measure = Measure::of(results.agent.success_rate.is_some());
    let point = |round: &Metric| {
        Some((round.step? as f64, measure.shown(Estimate { mean: round.value, ci95: None }).mean))
    };
    let rounds: Vec<(f64, f64)> = measure.rounds(metrics).into_iter().filter_map(point).collect();
    let end = rounds.last().map_or(1.0, |(step, _)| *step);
    let level = |figures: &Figures| {
        let height = measure.in_evaluation(figures).map(|estimate| measure.shown(estimate).mean);
        height.into_iter().flat_map(move |height| [(0.0, height), (end, height)])
    };
    let series = [
        Series::new("training rounds", rounds),
        Series::new("final agent, unseen worlds", level(&results.agent)),
        Series::new("random policy", level(&results.random)),
    ];
    (measure, series)
}

pub(crate) fn learning_chart(metrics: &[Metric], results: &Results) -> Option<Chart> {
    let (measure, series) = learning_series(metrics, results);
    series[0].points.first()?;
    Chart::new(measure.title(), [STEPS_AXIS, measure.axis()], &series, measure.reaches())
}

/// Of the parts that the agent has. `unet` is set if it uses one.
pub(crate) fn charts(metrics: &[Metric], parts: Parts, unet: Option<&Path>) -> Result<Vec<Chart>> {
    let of_map = OF_THE_MAP.iter().filter(|_| parts.map);
    let of_jumps = OF_JUMPS.iter().filter(|_| parts.jumps);
    let plans = OF_EVERY_AGENT.iter().chain(of_map).chain(of_jumps);
    let mut charts: Vec<Chart> =
        plans.filter_map(|plan| chart(plan, "Updates of the agent", metrics)).collect();
    if let Some(unet) = unet.filter(|unet| unet.join(Metric::FILE).exists()) {
        let plan: Plan = ("The U-Net's loss", "Loss of a pixel", &[("loss", "Training frames")]);
        charts.extend(chart(&plan, "Updates of the U-Net", &table::read(unet)?));
    }
    Ok(charts)
}

fn chart((title, unit, lines): &Plan, x_title: &str, metrics: &[Metric]) -> Option<Chart> {
    let series = |(name, label): &(&str, &str)| {
        let own = metrics.iter().filter(|metric| metric.name == *name && metric.value.is_finite());
        Series::new(label, own.map(|metric| (metric.update as f64, metric.value)))
    };
    let series: Vec<Series> = lines.iter().map(series).filter(|series| !series.points.is_empty()).collect();
    Chart::new(title, [x_title, unit], &series, 0.0)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn predicted_and_real_returns_share_a_chart_and_its_scale() {
        let metric = |name: &str, value| Metric { update: 10, step: None, name: name.to_owned(), value };
        let metrics = [metric("jump_return", 1.0), metric("jump_return_real", 4.0)];
        let charts =
            json!(charts(&metrics, Parts { map: true, intrinsic: true, jumps: true }, None).unwrap());
        let line =
            |index: usize| json!([charts[0]["lines"][index]["label"], charts[0]["lines"][index]["points"]]);
        assert_eq!([line(0), line(1)], [json!(["Predicted", "100,75.00 "]), json!(["Real", "100,0.00 "])]);
    }
}
