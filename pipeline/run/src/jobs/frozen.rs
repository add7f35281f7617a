//! The copies that jobs run from, so that editing or rebuilding changes no job that is already queued.

use std::fs;
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Context, Result};
use lsi_engine::batch::{Batch, Launch, Task};
use lsi_manifest::Variant;
use lsi_nn::DeviceChoice;

use crate::Session;
use crate::manifest::Manifest;

const BINARY: &str = "lsi";

/// A batch's folder in the store. It also takes the jobs' logs.
pub(super) struct Frozen {
    pub folder: PathBuf,
}

impl Frozen {
    pub fn new(session: &Session, manifests: &[Manifest], with_binary: bool) -> Result<Self> {
        let name = format!("jobs/{}-{}", SystemTime::UNIX_EPOCH.elapsed()?.as_secs(), std::process::id());
        let folder = session.store.folder(&name)?;
        let write = || {
            for (run, manifest) in manifests.iter().enumerate() {
                fs::write(folder.join(format!("run-{run}.toml")), manifest.text(|_| true))?;
            }
            if with_binary {
                fs::copy("/proc/self/exe", folder.join(BINARY))?;
                // An installed binary finds libtorch relative to itself. `build.rs` makes it look here too.
                std::os::unix::fs::symlink(
                    lsi_native::folder_of_library("libtorch_cpu.so").context("libtorch is not loaded")?,
                    folder.join("libtorch"),
                )?;
            }
            anyhow::Ok(())
        };
        write().with_context(|| format!("cannot write to {}", folder.display()))?;
        Ok(Self { folder })
    }

    /// `placed` gives each task's threads and device.
    pub fn launches(
        &self,
        session: &Session,
        batch: &Batch,
        variants: &[Variant],
        remote: Option<&str>,
        placed: impl Iterator<Item = (usize, DeviceChoice)>,
    ) -> Vec<Launch> {
        let launch = |(index, (task, (threads, device))): (usize, (&Task, _))| {
            let what = format!("{}{}", task.node, task.shards.map_or("", |_| "'s shards"));
            Launch {
                label: [&[what][..], &variants[task.run].swept[..]].concat().join(" "),
                words: self.command(session, task, threads, device, remote),
                log: self.folder.join(format!("{index}-{}.log", task.node)),
            }
        };
        batch.tasks.iter().zip(placed).enumerate().map(launch).collect()
    }

    fn command(
        &self,
        session: &Session,
        task: &Task,
        threads: usize,
        device: DeviceChoice,
        remote: Option<&str>,
    ) -> Vec<String> {
        let (tuning, path) = (lsi_nn::tuning(), |name: &str| self.folder.join(name).display().to_string());
        let mut words = vec![
            path(BINARY),
            "job".to_owned(),
            task.node.clone(),
            path(&format!("run-{}.toml", task.run)),
            format!("--store={}", session.store.root().display()),
            format!("--device={device}"),
            format!("--precision={}", tuning.precision.name()),
            format!("--threads={threads}"),
            format!("--cuda-graph={}", tuning.cuda_graph),
        ];
        words.extend(remote.map(|place| format!("--remote={place}")));
        words
    }

    /// Once no job is left to start.
    pub fn remove_binary(&self) {
        [BINARY, "libtorch"].iter().for_each(|name| drop(fs::remove_file(self.folder.join(name))));
    }
}
