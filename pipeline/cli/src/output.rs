//! Text that several commands print.

use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::Result;
use indicatif::{DecimalBytes, HumanDuration};
use lsi_engine::{Artifact, ArtifactId, Outcome, State};
use lsi_share::Moved;
use serde_json::{Value, json};

use crate::context::Context;

/// Lines with aligned columns.
pub fn columns<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows: Vec<_> = rows.into_iter().collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let cells: String = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        cells.trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

/// The figures of a `summary.json`, rounded for reading.
pub fn figures(summary: &Value) -> String {
    fn rounded(value: &Value) -> String {
        match value {
            Value::Number(number) if number.is_f64() => format!("{:.3}", number.as_f64().unwrap_or_default()),
            Value::Array(items) => items.iter().map(rounded).collect::<Vec<_>>().join(" to "),
            Value::Object(parts) => parts
                .iter()
                .map(|(name, part)| format!("{name} {}", rounded(part)))
                .collect::<Vec<_>>()
                .join(", "),
            other => other.to_string(),
        }
    }
    let known = summary.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    columns(known.map(|(name, value)| [format!("  {name}"), rounded(value)]))
}

pub fn stages(outcomes: &[Outcome]) -> String {
    columns(outcomes.iter().map(|outcome| {
        let state = match outcome.state {
            State::Cached => "cached".to_owned(),
            State::Ran => format!("ran in {:.1} s", outcome.seconds),
            State::Pending => "pending".to_owned(),
        };
        [
            outcome.name.clone(),
            state,
            outcome.id.as_ref().map_or("-", |id| id.short()).to_owned(),
            outcome.reason.clone(),
        ]
    }))
}

pub fn age(artifact: &Artifact) -> String {
    let created = UNIX_EPOCH.checked_add(Duration::from_secs(artifact.provenance.created));
    format!("{} ago", HumanDuration(created.and_then(|created| created.elapsed().ok()).unwrap_or_default()))
}

pub fn amounts(moved: &Moved) -> String {
    format!("{} artifacts, {} files, {}", moved.artifacts, moved.files, DecimalBytes(moved.bytes))
}

/// As text, the setting that adopts it. `facts` is a JSON object.
pub fn print_arrival(context: &Context, name: &str, id: &ArtifactId, mut facts: Value) -> Result<()> {
    let adopt = format!("use.{name}={}", id.short());
    facts["path"] = json!(context.session.store.path(id));
    facts["use"] = json!(adopt);
    context.print(&facts, || adopt)
}

pub fn print_transfer(context: &Context, moved: &Moved) -> Result<()> {
    eprintln!("new here: {}", amounts(moved));
    print_arrival(context, &moved.name, &moved.id, json!(moved))
}

pub fn print_jobs(context: &Context, jobs: &[String], logs: &Path) -> Result<()> {
    context.print(&json!({ "jobs": jobs, "logs": logs }), || jobs.join(" "))
}
