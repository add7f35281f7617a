use std::time::Duration;

use anyhow::Result;
use indicatif::HumanDuration;
use lsi_run::{Planner, capacity, duration};
use serde_json::json;

use crate::arguments::Planned;
use crate::context::Context;
use crate::output::stages;

pub fn execute(context: &Context, Planned { settings, remote }: Planned) -> Result<()> {
    let manifest = context.manifest(&settings.words)?;
    let status = Planner::new(&context.session, remote.as_deref())?.status(&manifest)?;
    let seconds = duration::estimate(&manifest, &status.stages);
    let mut facts = json!(status);
    facts["estimated_seconds"] = json!(seconds);
    context.print(&facts, || {
        let mut text = stages(&status.stages) + &capacity::describe(&context.session, status.needs);
        if seconds > 0.0 {
            let time = HumanDuration(Duration::try_from_secs_f64(seconds.ceil()).unwrap_or(Duration::MAX));
            text += &format!("takes roughly {time} on two ordinary CPU cores\n");
        }
        text
    })
}
