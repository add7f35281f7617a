use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use anyhow::{Error, ensure};
use lsi_nn::{DeviceChoice, Placement, Precision};
use lsi_run::{Input, StoredAgent};
use lsi_train_agent::ImaginedState;
use lsi_vision::{Frame, Size};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use serde_json::{Map, json};

use crate::{detached, locate};

/// Its height, its width and its RGB bytes.
#[derive(FromPyObject)]
pub struct Picture(usize, usize, PyBackedBytes);

impl Picture {
    fn to_frame(&self) -> anyhow::Result<Frame> {
        let Self(height, width, pixels) = self;
        let size = Size { height: *height, width: *width };
        ensure!(size.area() > 0 && pixels.len() == 3 * size.area(), "a frame must be [height, width, 3]");
        Ok(Frame { size, pixels: pixels.to_vec() })
    }
}

/// A frame, its map, and the interval of the jump that led to it.
type Imagined = (Vec<u8>, Vec<f32>, Option<f32>);

#[pyclass(frozen)]
pub struct Player {
    player: Mutex<lsi_run::Player>,
    #[pyo3(get)]
    id: String,
    /// The agent's `agent.json`.
    #[pyo3(get)]
    config: String,
    /// Its manifest as JSON, by dotted keys.
    #[pyo3(get)]
    settings: String,
}

#[pymethods]
impl Player {
    #[new]
    fn new(
        py: Python,
        reference: &str,
        store: Option<PathBuf>,
        device: &str,
        precision: &str,
        greedy: bool,
        seed: u64,
    ) -> PyResult<Self> {
        detached(py, || {
            let named = |name| move |expected| Error::msg(format!("`{name}`: {expected}"));
            let device: DeviceChoice = device.parse().map_err(named("device"))?;
            let precision: Precision = precision.parse().map_err(named("precision"))?;
            let located = locate(reference, store)?;
            let stored = StoredAgent::new(&located.store, &located.artifact)?;
            let player =
                lsi_run::Player::new(&stored, Placement::new(device.get()?, precision), greedy, seed)?;
            let settings = stored.manifest.settings.into_iter().map(|setting| (setting.key, setting.value));
            Ok(Self {
                id: stored.artifact.id.to_string(),
                config: json!(player.config()).to_string(),
                settings: json!(settings.collect::<Map<_, _>>()).to_string(),
                player: Mutex::new(player),
            })
        })
    }

    fn act(
        &self,
        py: Python,
        inputs: Vec<(Picture, Vec<f32>, Option<f32>, bool)>,
    ) -> PyResult<Vec<Vec<f32>>> {
        self.with_player(py, |player| {
            let inputs = inputs.iter().map(|(picture, vector, reward, is_first)| {
                let frame = picture.to_frame()?;
                Ok(Input { frame, vector: vector.clone(), reward: *reward, is_first: *is_first })
            });
            player.act(&inputs.collect::<anyhow::Result<Vec<_>>>()?)
        })
    }

    /// The bytes of 32-bit floats.
    fn map(&self, py: Python, picture: Picture) -> PyResult<Vec<u8>> {
        self.with_player(py, |player| {
            Ok(bytemuck::cast_slice(&player.map(&picture.to_frame()?)?.values).to_vec())
        })
    }

    fn imagine(&self, py: Python, index: usize, steps: usize) -> PyResult<Vec<Imagined>> {
        let states = self.with_player(py, |player| player.imagine(index, steps))?;
        let flat = |ImaginedState { frame, map, jumped }| (frame.pixels, map.values, jumped);
        Ok(states.into_iter().map(flat).collect())
    }
}

impl Player {
    fn with_player<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&mut lsi_run::Player) -> anyhow::Result<T> + Send,
    ) -> PyResult<T> {
        detached(py, || work(&mut self.player.lock().unwrap_or_else(PoisonError::into_inner)))
    }
}
