use anyhow::{Result, ensure};
use lsi_bench::Comparison;
use serde_json::json;

use crate::context::Context;
use crate::output::columns;

pub fn execute(context: &Context) -> Result<()> {
    let comparisons = lsi_bench::compare(context.session.announce_device()?)?;
    context.print(&json!({ "comparisons": comparisons }), || columns(comparisons.iter().map(row)))?;
    ensure!(comparisons.iter().all(Comparison::holds), "this device does not compute what the CPU does");
    Ok(())
}

fn row(comparison: &Comparison) -> [String; 3] {
    let verdict = if comparison.holds() { "ok" } else { "WRONG" };
    [comparison.name.clone(), format!("{:.1e}", comparison.error), verdict.to_owned()]
}
