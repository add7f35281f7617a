//! `report.html`: one file that needs nothing beside it.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use lsi_artifacts::metrics::Metric;
use lsi_artifacts::pairs::{Pairs, ROUNDS, pair_sets};
use lsi_artifacts::{SUMMARY, files, table};
use lsi_engine::Job;
use lsi_score::Prompt;
use lsi_train_agent::model::Agent;
use lsi_train_agent::{Dreamt, IntervalError};
use lsi_vision::{Frame, picture};
use minijinja::{Environment, context};
use serde::Serialize;

use crate::{Inputs, Summary, curve};

pub(crate) const LEARNING_CURVE: &str = "learning-curve.svg";
pub(crate) const ANIMATION: &str = "agent.gif";
const CURVES: [&str; 14] = [
    "model_loss",
    "image_loss",
    "map_loss",
    "kl",
    "interval_loss",
    "critic_loss",
    "entropy",
    "gaussian_score",
    "jump_pairs",
    "closed_pairs",
    "imagined_jumps",
    "imagined_interval",
    "jump_return",
    "jump_return_real",
];

/// A column of the imagination strip.
#[derive(Serialize)]
struct Column {
    /// The frame, the map, and one over the other.
    pictures: Vec<String>,
    jumped: Option<f32>,
}

/// What the world model imagines, and how well it knows its jumps.
#[derive(Default, Serialize)]
pub(crate) struct Imagined {
    columns: Vec<Column>,
    pub interval_error: Option<IntervalError>,
}

impl Imagined {
    /// From the last pairs that the agent learned from. An imported agent has none.
    pub fn new(agent: &Agent, folder: &Path, metrics: &[Metric]) -> Result<Self> {
        let Some(set) = pair_sets(folder)?.pop().filter(|_| folder.join(ROUNDS).is_dir()) else {
            return Ok(Self::default());
        };
        let (pairs, knows_jumps) =
            (Pairs::read(&set)?, metrics.iter().any(|metric| metric.name == "interval_loss"));
        let column = |Dreamt { frame, map, jumped }| {
            let grey = Frame {
                size: map.size,
                pixels: map.to_bytes(map.size).into_iter().flat_map(|level| [level; 3]).collect(),
            };
            let pictures = [&frame, &grey, &picture::overlay(&frame, &map)]
                .map(|frame| Ok(data_url("png", &picture::to_png(frame)?)));
            anyhow::Ok(Column { pictures: pictures.into_iter().collect::<Result<_>>()?, jumped })
        };
        let columns =
            agent.dream(&pairs, knows_jumps).into_iter().flatten().map(column).collect::<Result<_>>()?;
        Ok(Self { columns, interval_error: agent.interval_error(&pairs).filter(|_| knows_jumps) })
    }
}

fn data_url(kind: &str, bytes: &[u8]) -> String {
    format!("data:image/{kind};base64,{}", STANDARD.encode(bytes))
}

/// The job's other files must be written already.
pub(crate) fn write(
    job: &Job,
    inputs: &Inputs,
    summary: &Summary,
    metrics: &[Metric],
    imagined: &Imagined,
) -> Result<()> {
    let embed = |kind: &str, path: &Path| std::fs::read(path).ok().map(|bytes| data_url(kind, &bytes));
    let (out, unet) = (job.out(), job.input(inputs.unet));
    let unet_metrics = if unet.join(SUMMARY).exists() { table::read::<Metric>(unet)? } else { Vec::new() };
    let mut curves = Vec::new();
    for (title, name, metrics) in CURVES.map(|name| (name, name, metrics)).into_iter().chain([(
        "U-Net loss",
        "loss",
        &unet_metrics[..],
    )]) {
        curves.extend(
            curve::of_metric(metrics, name)?
                .map(|svg| (title.replace('_', " "), data_url("svg+xml", svg.as_bytes()))),
        );
    }
    let mut templates = Environment::new();
    // The ending turns escaping on.
    templates.add_template("report.html", include_str!("report.html"))?;
    let page = templates.get_template("report.html")?.render(context! {
        style => include_str!("report.css"),
        prompt => Prompt::read(job.input(inputs.prompt))?.texts[0],
        lineage => job.lineage().iter().map(|(name, id)| (name, id.short())).collect::<Vec<_>>(),
        learning_curve => embed("svg+xml", &out.join(LEARNING_CURVE)),
        animation => embed("gif", &out.join(ANIMATION)),
        held_out => embed("png", &unet.join("held-out.png")),
        quality => files::read_json::<BTreeMap<String, Option<f64>>>(&unet.join(SUMMARY)).ok(),
        summary, curves, imagined,
    })?;
    Ok(std::fs::write(out.join("report.html"), page)?)
}
