//! `lsi bench`: times the units of work that a run is made of. Networks have random weights.

mod environments;
pub mod fixtures;
mod networks;
mod store;

use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context as _, Result, ensure};
use clap::{Args, ValueEnum};
use indicatif::DecimalBytes;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Context;
use crate::output::figures;

#[derive(Args)]
pub struct Options {
    /// Unset: each in turn
    name: Option<Name>,
    /// How many times to repeat the work [default: enough for a steady median]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    repeats: Option<u16>,
}

#[derive(Clone, Copy, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Name {
    /// One update of the default agent
    UpdateQuick,
    /// One update on 16 x 32 frames of 64 x 64, with state and widths of 256
    UpdateSmall,
    /// One update at the paper's size
    UpdatePaper,
    /// One frame's full scan with MineCLIP
    LabelExact,
    /// The same from a few crops
    LabelFast,
    /// One step's Swin map, jump decision, MineCLIP reward and policy
    Act,
    /// One step of the built-in world at 64 x 64, resets included
    World,
    /// One step of MiniWorld through the bridge, beside a bare Python loop
    Bridge,
    /// One batch from a replay of a million steps, and writing, hashing and reading frames
    Store,
}

#[derive(Serialize, Deserialize)]
struct Report {
    name: Name,
    /// The median for one unit of work.
    seconds: f64,
    peak_bytes: u64,
    #[serde(flatten)]
    details: Map<String, Value>,
}

/// The median seconds, and other figures.
type Timing = (f64, Vec<(&'static str, f64)>);

pub fn bench(context: &Context, options: &Options) -> Result<()> {
    let Some(name) = options.name else {
        let reports =
            Name::value_variants().iter().map(|name| in_child(*name)).collect::<Result<Vec<_>>>()?;
        return context.print(&reports, || reports.iter().map(Report::to_text).collect());
    };
    let report = measure(context, name, options.repeats)?;
    context.print(&report, || report.to_text())
}

fn measure(context: &Context, name: Name, repeats: Option<u16>) -> Result<Report> {
    let device = context.device.get()?;
    let times =
        |on_cpu: u16, on_gpu: u16| repeats.unwrap_or(if device.is_cuda() { on_gpu } else { on_cpu }).into();
    let (seconds, details) = match name {
        Name::UpdateQuick => networks::update(&["quick"], device, times(60, 200)),
        Name::UpdateSmall => networks::update(&fixtures::SMALL, device, times(12, 100)),
        Name::UpdatePaper => networks::update(&fixtures::PAPER, device, times(3, 50)),
        Name::LabelExact => networks::label(0, device, times(1, 5)),
        Name::LabelFast => networks::label(fixtures::manifest(&["siglip"])?.zoom.crops, device, times(3, 20)),
        Name::Act => networks::act(device, times(3, 10)),
        Name::World => environments::world(times(9, 9)),
        Name::Bridge => environments::bridge(times(5, 5)),
        Name::Store => store::store(times(200, 200)),
    }?;
    let details = details.into_iter().map(|(name, figure)| (name.to_owned(), figure.into())).collect();
    Ok(Report { name, seconds, peak_bytes: memory("VmHWM")?, details })
}

/// In a process of its own, so that its peak memory is its own.
fn in_child(name: Name) -> Result<Report> {
    eprintln!("bench: {}", name.text());
    let mut command = Command::new(std::env::current_exe()?);
    command.args(std::env::args_os().skip(1).filter(|word| word != "--json")).args(["--json", &name.text()]);
    let output = command.stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "{} failed", name.text());
    Ok(serde_json::from_slice(&output.stdout)?)
}

impl Name {
    fn text(self) -> String {
        self.to_possible_value().map_or(String::new(), |value| value.get_name().to_owned())
    }
}

impl Report {
    fn to_text(&self) -> String {
        let (time, peak) = (std::time::Duration::from_secs_f64(self.seconds), DecimalBytes(self.peak_bytes));
        format!("{:14}{time:.2?}, {peak}\n{}", self.name.text(), figures(&self.details.clone().into()))
    }
}

fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(f64, T)> {
    let start = Instant::now();
    work().map(|result| (start.elapsed().as_secs_f64(), result))
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    (values[values.len() / 2] + values[(values.len() - 1) / 2]) / 2.0
}

/// The median seconds for a unit, where `work` says how many units it did.
fn median_of(repeats: usize, mut work: impl FnMut(usize) -> Result<usize>) -> Result<f64> {
    let each = |repeat| timed(|| work(repeat)).map(|(seconds, units)| seconds / units as f64);
    (0..repeats).map(each).collect::<Result<_>>().map(median)
}

/// One of this process's figures, in bytes.
fn memory(name: &str) -> Result<u64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find(|line| line.starts_with(name));
    Ok(1024
        * line.and_then(|line| line.split_whitespace().nth(1)).context("no memory figure")?.parse::<u64>()?)
}
