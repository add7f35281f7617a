use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::Result;

use crate::{ArtifactId, NodeId, Progress};

pub(crate) type Write = Box<dyn FnOnce(&Path) -> Result<()> + Send>;

/// What a node's work sees: its declared inputs, an empty folder, and its progress bar.
pub struct Job<'a> {
    pub(crate) inputs: BTreeMap<NodeId, PathBuf>,
    pub(crate) lineage: &'a [(String, ArtifactId)],
    pub(crate) out: &'a Path,
    pub(crate) progress: &'a Progress,
    pub(crate) late_writes: Mutex<Vec<Write>>,
}

impl Job<'_> {
    pub fn input(&self, node: NodeId) -> &Path {
        self.inputs.get(&node).expect("a node reads only the inputs that it declares")
    }

    pub fn inputs(&self, nodes: &[NodeId]) -> Vec<&Path> {
        nodes.iter().map(|node| self.input(*node)).collect()
    }

    /// The named ancestors, in running order.
    pub fn lineage(&self) -> &[(String, ArtifactId)] {
        self.lineage
    }

    pub fn out(&self) -> &Path {
        self.out
    }

    /// Leaves a slow write into [`Self::out`] to the thread that commits, while the next node gets its head start.
    pub fn write_later(&self, write: impl FnOnce(&Path) -> Result<()> + Send + 'static) {
        self.late_writes.lock().expect("pushing does not panic").push(Box::new(write));
    }

    pub fn advance(&self, amount: usize) {
        self.progress.advance(amount);
    }

    /// Shows a figure beside the progress bar.
    pub fn note(&self, message: String) {
        self.progress.note(message);
    }
}
