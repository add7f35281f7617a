//! What jobs ask of Slurm.

use anyhow::{Context, Result, ensure};
use lsi_engine::batch::Request;
use lsi_nn::DeviceChoice;

use crate::Session;
use crate::manifest::Manifest;

pub(super) fn request(session: &Session, manifest: &Manifest, node: &str) -> Result<Request> {
    ensure!(
        !matches!(session.device, DeviceChoice::Cuda(_))
            || manifest.resources.values().any(|own| own.gpus > Some(0)),
        "--device cuda, and no stage asks Slurm for a GPU\nhint: set `resources.train-agent.gpus=1`"
    );
    let [own, default] =
        [node, "default"].map(|name| manifest.resources.get(name).cloned().unwrap_or_default());
    Ok(Request {
        cpus: session.threads.or(own.cpus).or(default.cpus).unwrap_or_default(),
        memory_mb: own.memory_mb.or(default.memory_mb).unwrap_or_default(),
        gpus: own.gpus.or(default.gpus).unwrap_or_default(),
        minutes: own.minutes.or(default.minutes).unwrap_or_default(),
        options: [default.sbatch, own.sbatch].into_iter().flatten().flatten().collect(),
    })
}

/// A job that asked for a GPU fails without one, and any other keeps off the GPUs of its neighbours.
pub(super) fn device_for(session: &Session, request: &Request) -> DeviceChoice {
    if request.gpus > 0 && session.device != DeviceChoice::Cpu {
        DeviceChoice::Cuda(0)
    } else {
        DeviceChoice::Cpu
    }
}

/// Jobs use this machine's libtorch, so what it lacks is known before they wait in a queue.
pub(super) fn check_gpu_jobs(session: &Session, requests: &[Request]) -> Result<()> {
    if requests.iter().all(|request| device_for(session, request) == DeviceChoice::Cpu) {
        return Ok(());
    }
    lsi_nn::check_cuda_libraries().context("the jobs that ask for a GPU could not use it")
}
