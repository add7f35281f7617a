//! `lsi`: runs the pipeline and looks into its store.

mod artifacts;
mod check_env;
mod import;
mod manifest;
mod map;
mod output;
mod pipeline;
mod resources;
mod runs;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Parser, Subcommand};
use lsi_engine::Store;
use lsi_nn::DeviceChoice;

/// LS-Imagine as a pipeline of cached stages.
#[derive(Parser)]
#[command(name = "lsi", version, after_help = manifest::help())]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// The folder that holds the artifacts
    #[arg(long, global = true, env = "LSI_STORE", default_value = "data", value_name = "DIR")]
    store: PathBuf,
    /// auto, cpu, cuda or cuda:N
    #[arg(long, global = true, default_value = "auto")]
    device: DeviceChoice,
    /// CPU threads [default: all cores]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Make `stage` (default: evaluate) and whatever it needs
    Run(Settings),
    /// Say what is cached, what would run, and why
    Status(Settings),
    /// Print the folder of `stage`'s artifact
    Path(Settings),
    /// Print the resolved manifest, with each key's meaning
    Config(Settings),
    /// Draw affordance maps and jump decisions on your own pictures
    Map(map::Options),
    /// Try the environment for a few steps, save a frame, and name what is missing
    CheckEnv(check_env::Options),
    /// Bring screenshots, or the authors' episodes or checkpoints, into the store
    Import(import::Options),
    /// List the artifacts in the store
    Ls {
        /// Also list shards, rounds and checkpoints
        #[arg(long)]
        all: bool,
    },
    /// Describe one artifact: its figures, files, settings and lineage
    Show {
        /// An id, or its first characters
        id: String,
    },
}

#[derive(Args)]
struct Settings {
    /// Manifests (files or built-in names) and KEY=VALUE overrides. Later ones win
    #[arg(value_name = "MANIFEST | KEY=VALUE")]
    settings: Vec<String>,
}

/// What every command shares.
struct Context {
    store: Store,
    device: DeviceChoice,
    threads: usize,
    json: bool,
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
    let threads = cli
        .threads
        .map_or_else(|| std::thread::available_parallelism().map_or(1, NonZeroUsize::get), usize::from);
    rayon::ThreadPoolBuilder::new().num_threads(threads).build_global()?;
    lsi_nn::configure(threads);
    if cli.device != DeviceChoice::Auto {
        cli.device.get()?;
    }
    let context = Context { store: Store::open(&cli.store)?, device: cli.device, threads, json: cli.json };
    match cli.command {
        Command::Run(Settings { settings }) => runs::run(&context, &settings),
        Command::Status(Settings { settings }) => runs::status(&context, &settings),
        Command::Path(Settings { settings }) => runs::path(&context, &settings),
        Command::Config(Settings { settings }) => runs::config(&context, &settings),
        Command::Map(options) => map::map(&context, &options),
        Command::CheckEnv(options) => check_env::check(&context, &options),
        Command::Import(options) => import::import(&context, &options),
        Command::Ls { all } => artifacts::list(&context, all),
        Command::Show { id } => artifacts::show(&context, &id),
    }
}
