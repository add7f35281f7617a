use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use indicatif::DecimalBytes;
use lsi_bench::{Name, Report};

use crate::context::Context;
use crate::output::figures;

#[derive(Args)]
pub struct Options {
    /// Unset: each in turn
    name: Option<Name>,
    /// How many times to repeat the work [default: enough for a steady median]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    repeats: Option<u16>,
}

pub fn execute(context: &Context, options: Options) -> Result<()> {
    let Some(name) = options.name else {
        let reports =
            Name::value_variants().iter().map(|name| in_child(*name)).collect::<Result<Vec<_>>>()?;
        return context.print(&reports, || reports.iter().map(text).collect());
    };
    let report = lsi_bench::measure(name, context.session.announce_device()?, options.repeats)?;
    context.print(&report, || text(&report))
}

/// In a process of its own, so that its peak memory is its own.
fn in_child(name: Name) -> Result<Report> {
    let name = spelt(name);
    eprintln!("bench: {name}");
    let mut command = Command::new(std::env::current_exe()?);
    command.args(std::env::args_os().skip(1).filter(|word| word != "--json")).args(["--json", &name]);
    let output = command.stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "{name} failed");
    Ok(serde_json::from_slice(&output.stdout)?)
}

fn spelt(name: Name) -> String {
    name.to_possible_value().map_or_default(|value| value.get_name().to_owned())
}

fn text(report: &Report) -> String {
    let time = Duration::from_secs_f64(report.seconds);
    let details = figures(&report.details.clone().into());
    format!("{:14}{time:.2?}, {}\n{details}", spelt(report.name), DecimalBytes(report.peak_bytes))
}
