//! Reading the vectors, making the weights that they were computed with, and comparing.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;
use lsi_nn::{Safetensors, Source, tensors};
use lsi_vision::{Frame, Plane, Rect, Size};
use serde_json::Value;
use tch::{Kind, Tensor};

pub fn path(name: &str) -> PathBuf {
    let own = || PathBuf::from(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/parity/vectors"));
    std::env::var_os("LSI_PARITY_DIR").map_or_else(own, PathBuf::from).join(name)
}

pub fn json(name: &str) -> Value {
    lsi_artifacts::files::read_json(&path(name)).unwrap()
}

pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}

pub fn list<T: serde::de::DeserializeOwned>(value: &Value) -> Vec<T> {
    serde_json::from_value(value.clone()).unwrap()
}

pub struct Vectors(pub Safetensors);

impl Vectors {
    pub fn open(name: &str) -> Self {
        Self(Safetensors::open(&path(&format!("{name}.safetensors"))).unwrap())
    }

    pub fn get(&self, name: &str) -> Tensor {
        self.0.read(name).unwrap()
    }

    pub fn floats(&self, name: &str) -> Tensor {
        self.get(name).to_kind(Kind::Float)
    }

    pub fn indices(&self, name: &str) -> Vec<usize> {
        tensors::to_vec(&self.get(name)).into_iter().map(|value| value as usize).collect()
    }

    pub fn rects(&self, name: &str) -> Vec<Rect> {
        self.indices(name).as_chunks().0.iter().map(|&[x0, y0, x1, y1]| Rect { x0, y0, x1, y1 }).collect()
    }
}

/// Frame `t` of the synthetic video.
pub fn frame(t: usize) -> Frame {
    let image = Vectors::open("image").indices("image");
    let size = Size { height: 160, width: 256 };
    let channel = |index: usize| {
        let ((x, y), c) = (size.position(index / 3), index % 3);
        let value = image[((y + 7 * t) % 160 * 256 + (x + 13 * t) % 256) * 3 + (c + t) % 3] as u8;
        if t % 2 == 1 { 255 - value } else { value }
    };
    Frame { size, pixels: (0..3 * size.area()).map(channel).collect() }
}

pub fn of_frame(frame: &Frame) -> Tensor {
    Tensor::from_slice(&frame.pixels)
}

pub fn of_plane(plane: &Plane) -> Tensor {
    Tensor::from_slice(&plane.values)
}

#[derive(Clone, Copy)]
pub enum Within {
    Absolute(f64),
    /// Relative or absolute, whichever is wider.
    Either(f64),
}

#[track_caller]
pub fn assert_close(name: &str, ours: &Tensor, theirs: &Tensor, tolerance: Within) {
    let [ours, theirs] = [ours, theirs].map(|tensor| tensor.detach().to_kind(Kind::Double).reshape(-1));
    assert_eq!(ours.size(), theirs.size(), "{name}");
    let allowed = match tolerance {
        Within::Absolute(bound) => theirs.full_like(bound),
        Within::Either(bound) => theirs.abs().clamp_min(1.0) * bound,
    };
    let excess = ((&ours - &theirs).abs() / allowed).max().double_value(&[]);
    assert!(excess <= 1.0, "{name} is off by {excess} times its tolerance");
}

/// Weights from the formula, with the names and shapes of a checkpoint's listing.
pub struct Formula {
    seed: u64,
    shapes: HashMap<String, Vec<i64>>,
    pub replacements: HashMap<String, Tensor>,
}

impl Formula {
    pub fn new(listing: &Value, rename: impl Fn(&str) -> String) -> Self {
        let shapes = listing
            .as_array()
            .unwrap()
            .iter()
            .map(|row| (rename(row[0].as_str().unwrap()), list(&row[1])))
            .collect();
        Self { seed: json("formula.json")["seed"].as_u64().unwrap(), shapes, replacements: HashMap::new() }
    }
}

impl Source for Formula {
    fn shape(&self, name: &str) -> Option<Vec<i64>> {
        self.shapes.get(name).cloned()
    }

    fn read(&self, name: &str) -> Result<Tensor> {
        if let Some(tensor) = self.replacements.get(name) {
            return Ok(tensor.copy());
        }
        let shape = &self.shapes[name];
        let count = shape.iter().product::<i64>();
        let (offset, scale) = match shape[..] {
            [] if name.ends_with("logit_scale") => (4.5, 0.1),
            [] => (0.0, 1.0),
            [_] if name.ends_with(".weight") => (1.0, 0.1),
            [_] => (0.0, 0.1),
            _ => (0.0, (3.0 / (count / shape[0]) as f64).sqrt()),
        };
        let fnv = name.bytes().fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
            (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
        });
        let value = |index: u64| {
            let mut z =
                fnv.wrapping_add(self.seed << 40).wrapping_add(index).wrapping_add(0x9e37_79b9_7f4a_7c15);
            z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
            z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
            (offset + scale * (((z ^ (z >> 31)) >> 40) as f64 / f64::from(1 << 23) - 1.0)) as f32
        };
        Ok(Tensor::from_slice(&(0..count as u64).map(value).collect::<Vec<_>>()).view(&shape[..]).detach())
    }
}

#[test]
fn the_formula_gives_its_own_checks() {
    for check in json("formula.json")["checks"].as_array().unwrap() {
        let listing = serde_json::json!([[check["name"], check["shape"]]]);
        let tensor = Formula::new(&listing, str::to_owned).read(check["name"].as_str().unwrap()).unwrap();
        let (values, first) = (tensors::to_vec(&tensor), list::<f32>(&check["first"]));
        assert_eq!(values[..first.len()], first);
        assert_eq!(f64::from(values[values.len() - 1]), number(&check["last"]));
    }
}
