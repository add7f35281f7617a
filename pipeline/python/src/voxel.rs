use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::ensure;
use lsi_env::{Kind, Purpose, Stepper, Worlds};
use lsi_run::Manifest;
use pyo3::prelude::*;
use pyo3::types::PyByteArray;

use crate::{detached, to_exception};

/// A frame, a reward, whether the step is terminal, whether it is the last, whether it succeeded, and its tick.
type Stepped<'py> = (Bound<'py, PyByteArray>, f32, bool, bool, bool, u32);

#[pyclass(frozen)]
pub struct World {
    stepper: Mutex<Stepper>,
    #[pyo3(get)]
    size: [usize; 2],
    #[pyo3(get)]
    actions: usize,
}

#[pymethods]
impl World {
    #[new]
    fn new(settings: Vec<String>) -> PyResult<Self> {
        let open = || {
            let manifest = Manifest::parse(&settings)?;
            ensure!(manifest.env.kind == Kind::Voxel, "`env.kind` must be \"voxel\" for the built-in world");
            let environment = manifest.environment()?;
            let stepper = Stepper::new(&environment)?;
            let size = environment.size();
            let actions = stepper.spaces.actions.choices()[0];
            Ok(Self { stepper: Mutex::new(stepper), size: [size.height, size.width], actions })
        };
        open().map_err(to_exception)
    }

    fn reset<'py>(&self, py: Python<'py>, seed: u32) -> PyResult<Bound<'py, PyByteArray>> {
        let (_, frame) = detached(py, || self.stepper().reset(seed))?;
        Ok(PyByteArray::new(py, &frame.pixels))
    }

    fn step<'py>(&self, py: Python<'py>, action: i64) -> PyResult<Stepped<'py>> {
        let (step, frame) = detached(py, || {
            let count = self.actions as i64;
            ensure!((0..count).contains(&action), "an action must be 0 to {}, not {action}", count - 1);
            self.stepper().step(&[action as f32])
        })?;
        let frame = PyByteArray::new(py, &frame.pixels);
        Ok((frame, step.reward, step.is_terminal, step.is_last, step.is_success, step.tick))
    }
}

impl World {
    fn stepper(&self) -> MutexGuard<'_, Stepper> {
        self.stepper.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The seed of a world that no evaluation uses.
#[pyfunction]
pub fn training_world(draw: u64) -> u32 {
    Worlds::new(Purpose::Training, draw, 0).seed(0)
}
