//! `ls_imagine._native`: the library's calls, for the Python package beside this crate.
//!
//! Arrays cross as bytes with their shapes, and settings as JSON. `_native.pyi` has the types.

mod agent;
mod dataset;
mod voxel;

use std::path::PathBuf;

use lsi_engine::Store;
use lsi_run::{DEFAULT_STORE, Located, STORE_VARIABLE};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

pyo3::create_exception!(
    ls_imagine,
    Error,
    PyRuntimeError,
    "A failure, with the message that `lsi` would print."
);

/// Runs `work` while other Python threads go on.
fn detached<T: Send>(py: Python, work: impl FnOnce() -> anyhow::Result<T> + Send) -> PyResult<T> {
    py.detach(work).map_err(to_exception)
}

fn to_exception(error: anyhow::Error) -> PyErr {
    Error::new_err(format!("{error:#}"))
}

fn locate(reference: &str, store: Option<PathBuf>) -> anyhow::Result<Located> {
    let root = store.or_else(|| std::env::var_os(STORE_VARIABLE).map(PathBuf::from));
    Located::new(&Store::open(&root.unwrap_or_else(|| DEFAULT_STORE.into()))?, reference)
}

#[pymodule]
mod _native {
    use std::collections::BTreeMap;

    use pyo3::prelude::*;

    #[pymodule_export]
    use super::Error;
    #[pymodule_export]
    use super::agent::Player;
    #[pymodule_export]
    use super::dataset::{Array, Dataset};
    #[pymodule_export]
    use super::voxel::{World, training_world};

    /// The sources of the modules with which the bridge reads observations and builds actions.
    #[pyfunction]
    fn bridge_modules() -> BTreeMap<&'static str, &'static str> {
        lsi_env::MODULES.into()
    }
}
