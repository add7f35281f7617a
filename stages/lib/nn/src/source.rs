//! Files of named tensors. They are read one tensor at a time, and opening one runs no code.

use std::collections::HashMap;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use pytorch_reader::{DType, PytorchReader};
use safetensors::Dtype;
use safetensors::tensor::Metadata;
use tch::{Kind, Tensor};

const MAX_HEADER_BYTES: u64 = 100 << 20;

/// Where a network's tensors come from.
pub trait Source {
    /// Whether this tensor is meant to come from here. A backbone covers only part of a network.
    fn covers(&self, _name: &str) -> bool {
        true
    }

    fn shape(&self, name: &str) -> Option<Vec<i64>>;

    /// A tensor for which `shape` has answered.
    fn read(&self, name: &str) -> Result<Tensor>;
}

pub struct Safetensors {
    file: File,
    header: Metadata,
    data_start: u64,
}

impl Safetensors {
    pub fn open(path: &Path) -> Result<Self> {
        let open = || {
            let (file, mut length) = (File::open(path)?, [0; 8]);
            file.read_exact_at(&mut length, 0)?;
            let length = u64::from_le_bytes(length);
            ensure!(length <= MAX_HEADER_BYTES, "it is not a safetensors file");
            let mut header = vec![0; length as usize];
            file.read_exact_at(&mut header, 8)?;
            let header: Metadata = serde_json::from_slice(&header)?;
            let (expected, found) = (8 + length + header.data_len() as u64, file.metadata()?.len());
            ensure!(found >= expected, "it is truncated: {found} of {expected} bytes");
            Ok(Self { file, header, data_start: 8 + length })
        };
        open().with_context(|| format!("cannot read {}", path.display()))
    }
}

impl Source for Safetensors {
    fn shape(&self, name: &str) -> Option<Vec<i64>> {
        self.header.info(name).map(|info| signed(&info.shape))
    }

    fn read(&self, name: &str) -> Result<Tensor> {
        let info = self.header.info(name).with_context(|| format!("there is no tensor `{name}`"))?;
        let kind = match info.dtype {
            Dtype::F32 => Kind::Float,
            Dtype::F16 => Kind::Half,
            Dtype::BF16 => Kind::BFloat16,
            Dtype::I64 => Kind::Int64,
            Dtype::I32 => Kind::Int,
            Dtype::U8 => Kind::Uint8,
            other => bail!("tensor `{name}` has the unsupported type {other}"),
        };
        let mut bytes = vec![0; info.data_offsets.1 - info.data_offsets.0];
        self.file.read_exact_at(&mut bytes, self.data_start + info.data_offsets.0 as u64)?;
        Ok(Tensor::f_from_data_size(&bytes, &signed(&info.shape), kind)?)
    }
}

/// A file from `torch.save`.
pub struct TorchFile(HashMap<String, pytorch_reader::Tensor>);

impl TorchFile {
    /// Nested keys are joined with dots. `rename` gives each the name that our networks use, or drops it.
    pub fn open(path: &Path, rename: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let reader = PytorchReader::new(path).with_context(|| {
            format!("cannot read {} as a PyTorch checkpoint; it may be truncated", path.display())
        })?;
        Ok(Self(
            reader
                .into_tensors()
                .into_iter()
                .filter_map(|(key, tensor)| Some((rename(&key)?, tensor)))
                .collect(),
        ))
    }
}

impl Source for TorchFile {
    fn shape(&self, name: &str) -> Option<Vec<i64>> {
        self.0.get(name).map(|tensor| signed(tensor.shape()))
    }

    fn read(&self, name: &str) -> Result<Tensor> {
        let tensor = self.0.get(name).with_context(|| format!("there is no tensor `{name}`"))?;
        let kind = match tensor.dtype() {
            DType::F64 => Kind::Double,
            DType::I64 => Kind::Int64,
            DType::F32 => Kind::Float,
            DType::F16 => Kind::Half,
            DType::BF16 => Kind::BFloat16,
            other => bail!("tensor `{name}` has the unsupported type {other:?}"),
        };
        let bytes = tensor.read().with_context(|| format!("cannot read tensor `{name}`"))?;
        Ok(Tensor::f_from_data_size(&bytes, &signed(tensor.shape()), kind)?)
    }
}

fn signed(shape: &[usize]) -> Vec<i64> {
    shape.iter().map(|side| *side as i64).collect()
}
