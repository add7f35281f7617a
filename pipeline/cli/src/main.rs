//! `lsi`: runs the pipeline and looks into its store.

mod artifacts;
mod bench;
mod check_device;
mod check_env;
mod import;
mod jobs;
mod manifest;
mod map;
mod output;
mod pipeline;
mod resources;
mod runs;
mod sharing;
mod sweep;
mod upkeep;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, CommandFactory, Parser, Subcommand};
use lsi_engine::{Store, console};
use lsi_nn::{DeviceChoice, Precision, Tuning};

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
    /// auto, f32 or bf16. `auto` is bf16 on a CPU that has it, and f32 anywhere else
    #[arg(long, global = true, default_value = "auto")]
    precision: Precision,
    /// On a GPU, record one update as a CUDA graph and replay it
    #[arg(long, global = true)]
    cuda_graph: bool,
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
    Run(runs::Options),
    /// Say what is cached, what would run, and why
    Status(runs::Planned),
    /// Print the folder of `stage`'s artifact
    Path(Settings),
    /// Print the resolved manifest, with each key's meaning
    Config(Settings),
    /// Make many runs as one graph: KEY=a,b, KEY=0..4 and manifests a,b multiply
    Sweep(sweep::Options),
    /// Draw affordance maps and jump decisions on your own pictures
    Map(map::Options),
    /// List the artifacts in the store
    Ls {
        /// Also list shards, rounds and checkpoints
        #[arg(long)]
        all: bool,
    },
    /// Describe one artifact: its figures, files, settings and lineage
    Show {
        /// A name, an id, or its first characters
        id: String,
    },
    /// Give an artifact a name, which also keeps it from `gc`
    Name(upkeep::Name),
    /// Check every byte in the store
    Verify(upkeep::Verify),
    /// List what nothing needs, or delete it
    Gc(upkeep::Gc),
    /// Send an artifact to a folder or S3
    Push(sharing::Push),
    /// Fetch an artifact from a folder, S3 or a web server
    Pull(sharing::Transfer),
    /// Write an artifact to one file, with a dataset card
    Export(sharing::Export),
    /// Bring an exported file, screenshots, or the authors' episodes or checkpoints into the store
    Import(import::Options),
    /// Try the environment for a few steps, save a frame, and name what is missing
    CheckEnv(check_env::Options),
    /// Compare each network on this device, and in bfloat16, with the CPU in 32 bits
    CheckDevice,
    /// Time the pipeline's units of work
    Bench(bench::Options),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// One job of a sweep or on Slurm
    #[command(hide = true)]
    Job(jobs::Job),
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
    /// Unset unless the user chose.
    threads: Option<usize>,
    json: bool,
}

fn main() {
    console::finish(execute(Cli::parse()))
}

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZeroUsize::get)
}

fn execute(cli: Cli) -> Result<()> {
    let threads = cli.threads.map(usize::from);
    let tuning = Tuning {
        threads: threads.unwrap_or_else(cores),
        precision: cli.precision,
        cuda_graph: cli.cuda_graph,
    };
    rayon::ThreadPoolBuilder::new().num_threads(tuning.threads).build_global()?;
    lsi_nn::configure(tuning)?;
    let dispatch = match &cli.command {
        Command::Run(run) | Command::Sweep(sweep::Options { run, .. }) => Some(&run.dispatch),
        _ => None,
    };
    // A cluster's GPUs are not on the machine that submits to it.
    let is_submitting = dispatch.is_some_and(jobs::Dispatch::is_slurm);
    if cli.device != DeviceChoice::Auto && !is_submitting {
        cli.device.get()?;
    }
    console::stop_on_signal(match is_submitting {
        true => {
            "jobs that were submitted go on, unless you `scancel` them; the same command makes what is left"
        }
        false => "run the same command again to carry on",
    })?;
    let context = &Context { store: Store::open(&cli.store)?, device: cli.device, threads, json: cli.json };
    match cli.command {
        Command::Run(options) => runs::run(context, &options),
        Command::Status(options) => runs::status(context, &options),
        Command::Path(Settings { settings }) => runs::path(context, &settings),
        Command::Config(Settings { settings }) => runs::config(context, &settings),
        Command::Sweep(options) => sweep::sweep(context, &options),
        Command::Map(options) => map::map(context, &options),
        Command::Ls { all } => artifacts::list(context, all),
        Command::Show { id } => artifacts::show(context, &id),
        Command::Name(options) => upkeep::name(context, &options),
        Command::Verify(options) => upkeep::verify(context, &options),
        Command::Gc(options) => upkeep::gc(context, &options),
        Command::Push(options) => sharing::push(context, &options),
        Command::Pull(options) => sharing::pull(context, &options),
        Command::Export(options) => sharing::export(context, &options),
        Command::Import(options) => import::import(context, &options),
        Command::CheckEnv(options) => check_env::check(context, &options),
        Command::CheckDevice => check_device::check(context),
        Command::Bench(options) => bench::bench(context, &options),
        Command::Completions { shell } => console::print_completions(shell, Cli::command()),
        Command::Job(options) => jobs::job(context, &options),
    }
}
