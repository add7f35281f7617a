//! `lsi`: runs the pipeline and looks into its store.

mod arguments;
mod commands;
mod context;
mod output;

use std::path::PathBuf;
use std::sync::LazyLock;

use anyhow::Result;
use clap::{ArgAction, CommandFactory, Parser, Subcommand};
use lsi_engine::{Store, console};
use lsi_nn::{DeviceChoice, Precision, Tuning};
use lsi_run::{BUILT_IN, DEFAULT_STORE, NODES, STORE_VARIABLE, Session};
// It tells `build.rs` where libtorch is.
use torch_sys as _;

use crate::arguments::{Dispatch, Planned, Settings, Transfer};
use crate::commands::*;
use crate::context::Context;

static VERSION: LazyLock<String> = LazyLock::new(lsi_run::version);

/// LS-Imagine as a pipeline of cached stages.
#[derive(Parser)]
#[command(name = "lsi", version = VERSION.as_str(), after_help = help())]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// The folder that holds the artifacts
    #[arg(long, global = true, env = STORE_VARIABLE, default_value = DEFAULT_STORE, value_name = "DIR")]
    store: PathBuf,
    /// auto, cpu, cuda or cuda:N
    #[arg(long, global = true, default_value = "auto")]
    device: DeviceChoice,
    /// auto, f32 or bf16. `auto` is bf16 on a CPU that has it, f32 anywhere else, and takes cached results of either
    #[arg(long, global = true, default_value = "auto")]
    precision: Precision,
    /// On a GPU, record one update as a CUDA graph and replay it
    #[arg(long, global = true, value_name = "BOOL", action = ArgAction::Set, num_args = 0..=1, require_equals = true)]
    #[arg(default_value = "false", default_missing_value = "true")]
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
    Run(run::Options),
    /// Say what is cached, what would run, and why
    Status(Planned),
    /// Print the folder of `stage`'s artifact
    Path(Settings),
    /// Print the resolved manifest, with each key's meaning, or given an id or a name, that artifact's
    Config(Settings),
    /// Make many runs as one graph: KEY=a,b, KEY=0..4 and manifests a,b multiply
    Sweep(sweep::Options),
    /// Draw affordance maps and jump decisions on your own pictures
    Map(map::Options),
    /// Play an agent, and write a video of episodes of its evaluation
    Video(video::Options),
    /// List the artifacts in the store
    Ls(ls::Options),
    /// Describe one artifact: its figures, files, settings and lineage
    Show(show::Options),
    /// Give an artifact a name, which also keeps it from `gc`
    Name(name::Options),
    /// Check every byte in the store
    Verify(verify::Options),
    /// List what is cheap to make again or long unused, or delete it
    Gc(gc::Options),
    /// Send an artifact to a folder or S3
    Push(push::Options),
    /// Fetch an artifact from a folder, S3 or a web server
    Pull(Transfer),
    /// Write an artifact to one file, with a dataset card
    Export(export::Options),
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
    Job(job::Options),
}

fn main() {
    console::finish(execute(Cli::parse()))
}

fn help() -> String {
    let names: Vec<&str> = BUILT_IN.iter().map(|(name, _)| *name).collect();
    format!(
        "Built-in manifests: {}\nStages: {}\nExample: lsi run smoke stage=train-agent",
        names.join(", "),
        NODES.join(", ")
    )
}

fn execute(cli: Cli) -> Result<()> {
    let threads = cli.threads.map(usize::from);
    let tuning = Tuning {
        threads: threads.unwrap_or_else(Session::cores),
        precision: cli.precision,
        cuda_graph: cli.cuda_graph,
    };
    rayon::ThreadPoolBuilder::new().num_threads(tuning.threads).build_global()?;
    lsi_nn::configure(tuning);
    let dispatch = match &cli.command {
        Command::Run(run::Options { dispatch, .. }) | Command::Sweep(sweep::Options { dispatch, .. }) => {
            Some(dispatch)
        }
        _ => None,
    };
    // A cluster's GPUs are not on the machine that submits to it.
    let is_submitting = dispatch.is_some_and(Dispatch::is_slurm);
    if cli.device != DeviceChoice::Auto && !is_submitting {
        cli.device.get()?;
    }
    console::stop_on_signal(match is_submitting {
        true => {
            "jobs that were submitted go on, unless you `scancel` them; the same command makes what is left"
        }
        false => "run the same command again to carry on",
    })?;
    let session = Session { store: Store::open(&cli.store)?, device: cli.device, threads };
    let context = &Context { session, json: cli.json };
    match cli.command {
        Command::Run(options) => run::execute(context, options),
        Command::Status(options) => status::execute(context, options),
        Command::Path(options) => path::execute(context, options),
        Command::Config(options) => config::execute(context, options),
        Command::Sweep(options) => sweep::execute(context, options),
        Command::Map(options) => map::execute(context, options),
        Command::Video(options) => video::execute(context, options),
        Command::Ls(options) => ls::execute(context, options),
        Command::Show(options) => show::execute(context, options),
        Command::Name(options) => name::execute(context, options),
        Command::Verify(options) => verify::execute(context, options),
        Command::Gc(options) => gc::execute(context, options),
        Command::Push(options) => push::execute(context, options),
        Command::Pull(options) => pull::execute(context, options),
        Command::Export(options) => export::execute(context, options),
        Command::Import(options) => import::execute(context, options),
        Command::CheckEnv(options) => check_env::execute(context, options),
        Command::Bench(options) => bench::execute(context, options),
        Command::Job(options) => job::execute(context, options),
        Command::CheckDevice => check_device::execute(context),
        Command::Completions { shell } => console::print_completions(shell, Cli::command()),
    }
}
