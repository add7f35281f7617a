//! What jobs ask of Slurm.

use anyhow::{Result, ensure};
use lsi_engine::batch::Request;
use lsi_nn::DeviceChoice;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Context;
use crate::manifest::Manifest;

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Resources {
    /// Cores, and the threads that the job is pinned to.
    #[schemars(range(min = 1, max = 1024))]
    cpus: Option<usize>,
    /// Memory in megabytes.
    #[schemars(range(min = 1))]
    memory_mb: Option<u64>,
    /// 0 or 1.
    #[schemars(range(max = 1))]
    gpus: Option<usize>,
    /// The time limit.
    #[schemars(range(min = 1))]
    minutes: Option<u64>,
    /// Further options for `sbatch`, such as "--partition=gpu".
    sbatch: Option<Vec<String>>,
}

pub(super) fn request(context: &Context, manifest: &Manifest, node: &str) -> Result<Request> {
    ensure!(
        !matches!(context.device, DeviceChoice::Cuda(_))
            || manifest.resources.values().any(|own| own.gpus > Some(0)),
        "--device cuda, and no stage asks Slurm for a GPU\nhint: set `resources.train-agent.gpus=1`"
    );
    let [own, default] =
        [node, "default"].map(|name| manifest.resources.get(name).cloned().unwrap_or_default());
    Ok(Request {
        cpus: context.threads.or(own.cpus).or(default.cpus).unwrap_or_default(),
        memory_mb: own.memory_mb.or(default.memory_mb).unwrap_or_default(),
        gpus: own.gpus.or(default.gpus).unwrap_or_default(),
        minutes: own.minutes.or(default.minutes).unwrap_or_default(),
        options: [default.sbatch, own.sbatch].into_iter().flatten().flatten().collect(),
    })
}

/// A job that asked for a GPU fails without one, and any other keeps off the GPUs of its neighbours.
pub(super) fn device_for(context: &Context, request: &Request) -> DeviceChoice {
    if request.gpus > 0 && context.device != DeviceChoice::Cpu {
        DeviceChoice::Cuda(0)
    } else {
        DeviceChoice::Cpu
    }
}
