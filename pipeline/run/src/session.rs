//! Where a process keeps its artifacts, and how it computes.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use anyhow::Result;
use lsi_engine::Store;
use lsi_nn::{DeviceChoice, Placement};
use tch::Device;

/// Unless a user names a store, it is the one in this variable, or else this folder.
pub const STORE_VARIABLE: &str = "LSI_STORE";
pub const DEFAULT_STORE: &str = "data";

const VERSION: &str = env!("CARGO_PKG_VERSION");
const COMMIT: &str = env!("LSI_COMMIT");

/// The precision and the threads in use are the process's own, from [`lsi_nn::configure`].
pub struct Session {
    pub store: Store,
    pub device: DeviceChoice,
    /// Unset unless the user chose.
    pub threads: Option<usize>,
}

impl Session {
    pub fn cores() -> usize {
        std::thread::available_parallelism().map_or(1, NonZeroUsize::get)
    }

    /// Says where the work that follows will run, or fails if it cannot run there.
    pub fn announce_device(&self) -> Result<Device> {
        let device = self.device.get()?;
        eprintln!("computing on {}", Placement::fast(device));
        Ok(device)
    }

    /// What an artifact's provenance says of where it was made.
    pub(crate) fn machine(&self) -> BTreeMap<String, String> {
        let host = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default();
        let placement = Placement::fast(self.device.get().unwrap_or(Device::Cpu));
        let facts = [
            ("host", host.trim().to_owned()),
            ("device", format!("{:?}", placement.device).to_lowercase()),
            ("precision", placement.precision().name().to_owned()),
            ("threads", lsi_nn::tuning().threads.to_string()),
            ("lsi", VERSION.to_owned()),
            ("commit", COMMIT.to_owned()),
            ("libtorch", lsi_native::torch_version()),
        ];
        let card = placement.card().map(|card| ("card", card.to_owned()));
        facts.into_iter().chain(card).map(|(name, fact)| (name.to_owned(), fact)).collect()
    }
}

/// The release, with the commit and the libtorch that this was built from.
pub fn version() -> String {
    format!("{VERSION} (commit {COMMIT}, libtorch {})", lsi_native::torch_version())
}
