//! Updates on a GPU as one CUDA graph. Launching their thousands of kernels takes longer than running them.

use anyhow::Result;
use lsi_native::{CudaGraph, OwnStream};
use tch::Device;

use super::{Batch, Figures, Learner};

/// Updates that run as usual before one is recorded.
const WARM_UP: usize = 2;

/// A learner has one graph for all its rounds, so the GPU's memory stays flat.
pub(super) enum Recording {
    WarmingUp { updates: usize },
    Done(Box<Recorded>),
}

/// With the tensors that the graph reads and writes.
pub(super) struct Recorded {
    graph: CudaGraph,
    batch: Batch,
    figures: Figures,
}

impl Recorded {
    fn replay(&mut self) -> Figures {
        self.graph.replay();
        self.figures.iter().map(|(name, value)| (*name, value.shallow_clone())).collect()
    }
}

impl Learner {
    /// The next call overwrites the figures.
    pub(super) fn update_by_graph(
        &mut self,
        mut batch: Batch,
        device: Device,
        stream: &OwnStream,
    ) -> Result<Figures> {
        match &mut self.recording {
            Recording::WarmingUp { updates } if *updates < WARM_UP => {
                *updates += 1;
                self.update(&batch.to(device))
            }
            Recording::WarmingUp { .. } => {
                let batch = batch.to(device);
                let (graph, figures) = CudaGraph::capture(stream, || self.update(&batch))?;
                let mut recorded = Box::new(Recorded { graph, batch, figures });
                let figures = recorded.replay();
                self.recording = Recording::Done(recorded);
                Ok(figures)
            }
            Recording::Done(recorded) => {
                for (own, new) in recorded.batch.tensors().into_iter().zip(batch.tensors()) {
                    own.f_copy_(new)?;
                }
                Ok(recorded.replay())
            }
        }
    }
}
