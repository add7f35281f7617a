//! `lsi-audit`: looks into what a run made. It needs no libtorch.

mod sql;
mod tables;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};
use lsi_engine::Store;

/// Audits the artifacts of LS-Imagine runs.
#[derive(Parser)]
#[command(name = "lsi-audit", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// The folder that holds the artifacts
    #[arg(long, global = true, env = "LSI_STORE", default_value = "data", value_name = "DIR")]
    store: PathBuf,
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Run SQL over artifacts and their lineage
    Sql(sql::Options),
}

fn main() -> ExitCode {
    match execute(Cli::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn execute(cli: Cli) -> Result<()> {
    let store = Store::open(&cli.store)?;
    match cli.command {
        Command::Sql(options) => sql::run(&store, &options, cli.json),
    }
}
