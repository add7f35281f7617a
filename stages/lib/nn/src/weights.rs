//! Named tensors. A network's constructor asks a [`Scope`] for each of its own, so one constructor
//! serves to initialise it, to load it, and to check a file against it.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::Path;

use anyhow::{Context, Error, Result, ensure};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use tch::{Device, Kind, Tensor};

use crate::{Placement, Source, tensors};

#[derive(Clone, Copy)]
pub enum Init {
    Constant(f32),
    /// Uniform about zero, with this deviation.
    Spread(f64),
}

type Supply<'a> = &'a dyn Fn(&str, &[i64], Init) -> Result<Tensor>;

/// A place in a network, named as in its checkpoints.
pub struct Scope<'a> {
    path: String,
    supply: Supply<'a>,
    kind: Kind,
    found: &'a RefCell<(Weights, Option<Error>)>,
}

impl Scope<'_> {
    pub fn at(&self, name: impl Display) -> Self {
        Self { path: format!("{}{name}.", self.path), ..*self }
    }

    /// The type that the network's products are in.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// After the first error this gives placeholders, and the network is never handed out.
    pub fn get(&self, name: &str, shape: &[i64], init: Init) -> Tensor {
        self.get_as(Kind::Float, name, shape, init)
    }

    /// A tensor of a product, in the products' type.
    pub fn factor(&self, name: &str, shape: &[i64], init: Init) -> Tensor {
        self.get_as(self.kind, name, shape, init)
    }

    fn get_as(&self, kind: Kind, name: &str, shape: &[i64], init: Init) -> Tensor {
        let (name, (weights, error)) = (format!("{}{name}", self.path), &mut *self.found.borrow_mut());
        let tensor = match error {
            None => (self.supply)(&name, shape, init).map_err(|cause| *error = Some(cause)).ok(),
            Some(_) => None,
        };
        let tensor = tensor.map_or_else(|| placeholder(shape), |tensor| tensor.to_kind(kind));
        weights.0.insert(name, tensor.shallow_clone());
        tensor
    }
}

#[derive(Default)]
pub struct Weights(pub BTreeMap<String, Tensor>);

impl Weights {
    pub fn initialise<N>(
        seed: u64,
        placement: impl Into<Placement>,
        network: impl FnOnce(&Scope) -> N,
    ) -> Result<(N, Self)> {
        Self::start(None, seed, placement, network)
    }

    pub fn load<N>(
        source: &dyn Source,
        placement: impl Into<Placement>,
        network: impl FnOnce(&Scope) -> N,
    ) -> Result<(N, Self)> {
        let Placement { device, kind } = placement.into();
        Self::build(&|name, shape, _| read(source, name, shape, device), kind, network)
    }

    /// Reads what `source` covers, and initialises the rest.
    pub fn start<N>(
        source: Option<&dyn Source>,
        seed: u64,
        placement: impl Into<Placement>,
        network: impl FnOnce(&Scope) -> N,
    ) -> Result<(N, Self)> {
        let Placement { device, kind } = placement.into();
        let supply = |name: &str, shape: &[i64], init: Init| match source.filter(|source| source.covers(name))
        {
            Some(source) => read(source, name, shape, device),
            None => Ok(draw(seed, name, shape, init)?.f_to(device)?),
        };
        Self::build(&supply, kind, network)
    }

    /// Finds the first tensor that is missing or of the wrong shape, without reading any.
    pub fn check<N>(source: &dyn Source, network: impl FnOnce(&Scope) -> N) -> Result<()> {
        let supply = |name: &str, shape: &[i64], _| {
            if source.covers(name) {
                check_shape(source, name, shape)?;
            }
            Ok(placeholder(shape))
        };
        Self::build(&supply, Kind::Float, network).map(drop)
    }

    /// The size of a network's tensors, without making them.
    pub fn bytes<N>(network: impl FnOnce(&Scope) -> N) -> u64 {
        let weights = Self::build(&|_, shape, _| Ok(placeholder(shape)), Kind::Float, network)
            .map(|(_, weights)| weights)
            .unwrap_or_default();
        weights.0.values().map(|tensor| (tensor.numel() * size_of::<f32>()) as u64).sum()
    }

    /// The tensors whose names start with `prefix`. They share memory with these.
    pub fn under(&self, prefix: &str) -> Self {
        let chosen = self.0.iter().filter(|(name, _)| name.starts_with(prefix));
        Self(chosen.map(|(name, tensor)| (name.clone(), tensor.shallow_clone())).collect())
    }

    /// The same tensors, outside autograd.
    pub fn detached(&self) -> Self {
        Self(self.0.iter().map(|(name, tensor)| (name.clone(), tensor.detach())).collect())
    }

    /// Tensors that later steps of an optimiser leave as they are.
    pub fn copied(&self) -> Self {
        Self(self.0.iter().map(|(name, tensor)| (name.clone(), tensor.detach().copy())).collect())
    }

    pub fn are_finite(&self) -> bool {
        let sums: Vec<Tensor> = self.0.values().map(|tensor| tensor.detach().sum(Kind::Float)).collect();
        tensors::to_vec(&Tensor::stack(&sums, 0)).iter().all(|sum| sum.is_finite())
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        let views = self.0.iter().map(|(name, tensor)| (name, Stored::new(tensor)));
        safetensors::serialize_to_file(views, None, path)
            .with_context(|| format!("cannot write {}", path.display()))
    }

    fn build<N>(supply: Supply, kind: Kind, network: impl FnOnce(&Scope) -> N) -> Result<(N, Self)> {
        let found = RefCell::default();
        let network = network(&Scope { path: String::new(), supply, kind, found: &found });
        let (weights, error) = found.into_inner();
        error.map_or(Ok((network, weights)), Err)
    }
}

/// What is loaded from here shares memory with it, unless its type changes.
impl Source for Weights {
    fn shape(&self, name: &str) -> Option<Vec<i64>> {
        self.0.get(name).map(Tensor::size)
    }

    fn read(&self, name: &str) -> Result<Tensor> {
        Ok(self.0[name].shallow_clone())
    }
}

/// From the seed and the name alone, so a tensor is the same on every device.
fn draw(seed: u64, name: &str, shape: &[i64], init: Init) -> Result<Tensor> {
    let count = shape.iter().product::<i64>() as usize;
    let values = match init {
        Init::Constant(value) => vec![value; count],
        Init::Spread(deviation) => {
            let mut rng = ChaCha8Rng::from_seed(blake3::hash(format!("{seed} {name}").as_bytes()).into());
            let width = (12f64.sqrt() * deviation) as f32;
            (0..count).map(|_| width * (rng.random::<f32>() - 0.5)).collect()
        }
    };
    Ok(Tensor::f_from_slice(&values)?.view(shape).detach())
}

fn read(source: &dyn Source, name: &str, shape: &[i64], device: Device) -> Result<Tensor> {
    check_shape(source, name, shape)?;
    Ok(source.read(name)?.f_to(device)?)
}

fn check_shape(source: &dyn Source, name: &str, expected: &[i64]) -> Result<()> {
    let found =
        source.shape(name).with_context(|| format!("tensor `{name}` of shape {expected:?} is missing"))?;
    ensure!(found == expected, "tensor `{name}` has shape {found:?}, and {expected:?} is expected");
    Ok(())
}

/// Has the shape, and takes no memory.
fn placeholder(shape: &[i64]) -> Tensor {
    Tensor::from(0f32).expand(shape, false)
}

/// Copies a tensor to the host only when its turn to be written comes.
struct Stored<'a> {
    tensor: &'a Tensor,
    shape: Vec<usize>,
}

impl<'a> Stored<'a> {
    fn new(tensor: &'a Tensor) -> Self {
        Self { tensor, shape: tensor.size().into_iter().map(|side| side as usize).collect() }
    }
}

impl safetensors::View for Stored<'_> {
    fn dtype(&self) -> safetensors::Dtype {
        safetensors::Dtype::F32
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn data(&self) -> Cow<'_, [u8]> {
        bytemuck::cast_slice(&tensors::to_vec(self.tensor)).to_vec().into()
    }

    fn data_len(&self) -> usize {
        self.tensor.numel() * size_of::<f32>()
    }
}
