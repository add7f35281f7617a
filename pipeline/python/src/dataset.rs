use std::path::PathBuf;

use lsi_run::dataset::{Joined, Parts};
use pyo3::prelude::*;

use crate::{detached, locate};

#[pyclass(frozen)]
pub struct Dataset(lsi_run::dataset::Dataset);

#[pymethods]
impl Dataset {
    #[new]
    fn new(py: Python, reference: &str, store: Option<PathBuf>) -> PyResult<Self> {
        detached(py, || lsi_run::dataset::Dataset::new(locate(reference, store)?).map(Self))
    }

    #[getter]
    fn id(&self) -> &str {
        self.0.located.artifact.id.as_str()
    }

    #[getter]
    fn stage(&self) -> &str {
        &self.0.located.artifact.name
    }

    #[getter]
    fn tables(&self) -> Parts {
        self.0.tables.clone()
    }

    #[getter]
    fn arrays(&self) -> Parts {
        self.0.arrays.clone()
    }
}

#[pyclass(frozen)]
pub struct Array(Joined);

#[pymethods]
impl Array {
    #[new]
    fn new(py: Python, parts: Vec<PathBuf>) -> PyResult<Self> {
        detached(py, || Joined::open(&parts).map(Self))
    }

    #[getter]
    fn shape(&self) -> Vec<usize> {
        [vec![self.0.rows()], self.0.first().row_shape()].concat()
    }

    #[getter]
    fn dtype(&self) -> &str {
        if self.0.first().holds_bytes() { "uint8" } else { "float32" }
    }

    fn read(&self, py: Python, start: usize, stop: usize) -> PyResult<Vec<u8>> {
        detached(py, || self.0.read(start..stop))
    }
}
