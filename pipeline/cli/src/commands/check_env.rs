use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use clap::Args;
use lsi_vision::picture;
use serde_json::json;

use crate::arguments::Settings;
use crate::context::Context;
use crate::output::columns;

const STEPS: usize = 24;

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    settings: Settings,
    /// Where the last frame goes
    #[arg(long, default_value = "frame.png", value_name = "FILE")]
    out: PathBuf,
}

pub fn execute(context: &Context, options: Options) -> Result<()> {
    let env = context.manifest(&options.settings.words)?.environment()?;
    let start = Instant::now();
    let trial = env.try_out(STEPS)?;
    picture::save(&trial.last_frame, &options.out)?;
    let spaces = env.spaces()?;
    let seconds = start.elapsed().as_secs_f64();
    let facts = json!({
        "actions": spaces.actions,
        "vector": spaces.vector,
        "taken": trial.taken,
        "info": spaces.info,
        "absent_info": trial.absent_info,
        "reports_success": trial.is_judged,
        "step_limit": spaces.limit,
        "steps_taken": STEPS,
        "seconds": seconds,
        "frame": options.out,
    });

    let taken = |part: &str| trial.taken.get(part).cloned().unwrap_or_default();
    let success = match trial.is_judged {
        true => "reported",
        false => "not reported so far; `env.success` can say what it is",
    };
    let lines = [
        ("picture", taken("picture")),
        ("vector", taken("vector")),
        ("left out", taken("left_out")),
        ("action", [vec![spaces.actions.to_string()], taken("action")].concat()),
        ("info", spaces.info),
        ("info not seen", trial.absent_info),
        ("success", vec![success.to_owned()]),
        ("limit", vec![format!("{} ticks", spaces.limit)]),
        ("tried", vec![format!("{STEPS} steps in {seconds:.1} s")]),
        ("frame", vec![options.out.display().to_string()]),
    ];
    let rows = lines
        .into_iter()
        .flat_map(|(name, values)| values.into_iter().map(move |value| [format!("  {name}"), value]));
    context.print(&facts, || format!("The environment works.\n{}", columns(rows)))
}
