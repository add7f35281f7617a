//! Weights for the Swin U-Net to start from: the authors' checkpoint, or an ImageNet Swin-T.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use lsi_nn::{Safetensors, Source, TorchFile, hub};
use tch::Tensor;

use crate::swin::ROOT;

const HUB_WEIGHTS: &str = "model.safetensors";
/// Our names within a block, and those of `transformers`.
const BLOCK_PARTS: [(&str, &str); 7] = [
    ("norm1", "layernorm_before"),
    ("norm2", "layernorm_after"),
    ("attn.qkv", "attention.self.query"),
    ("attn.relative", "attention.self.relative"),
    ("attn.proj", "attention.output.dense"),
    ("mlp.fc1", "intermediate.dense"),
    ("mlp.fc2", "output.dense"),
];

/// The file that `train-unet.init` means. `None` if it has yet to be downloaded.
pub(crate) fn locate(init: &str, may_download: bool) -> Result<Option<PathBuf>> {
    match Path::new(init) {
        path if path.is_file() => Ok(Some(path.to_owned())),
        path if path.is_dir() => Ok(Some(path.join(HUB_WEIGHTS))),
        _ if hub::is_name(init) => hub::file(init, HUB_WEIGHTS, may_download),
        _ => bail!("there is no file or folder `{init}`"),
    }
}

pub(crate) fn open(path: &Path) -> Result<Box<dyn Source>> {
    if path.extension().is_some_and(|ending| ending == "safetensors") {
        return Ok(Box::new(Classifier(Safetensors::open(path)?)));
    }
    Ok(Box::new(TorchFile::open(path, |key| Some(key.to_owned()))?))
}

/// Leaves out the layer that reads the prompt, for a scorer whose prompts have another width.
pub(crate) struct WithoutPrompt(pub Box<dyn Source>);

impl Source for WithoutPrompt {
    fn covers(&self, name: &str) -> bool {
        self.0.covers(name) && !name.contains("text_projection")
    }

    fn shape(&self, name: &str) -> Option<Vec<i64>> {
        self.0.shape(name)
    }

    fn read(&self, name: &str) -> Result<Tensor> {
        self.0.read(name)
    }
}

/// A Swin-T classifier from `transformers`. Its blocks serve the way down and, mirrored, the way up.
struct Classifier(Safetensors);

fn their_name(ours: &str) -> Option<String> {
    let name = match ours.strip_prefix(ROOT)?.splitn(4, '.').collect::<Vec<_>>()[1..] {
        ["patch_embed", "proj", tensor] => format!("embeddings.patch_embeddings.projection.{tensor}"),
        ["patch_embed", "norm", tensor] => format!("embeddings.norm.{tensor}"),
        ["norm", tensor] => format!("layernorm.{tensor}"),
        ["layers", level, rest] => format!("encoder.layers.{level}.{rest}"),
        ["layers_up", level, rest] if rest.starts_with("blocks") => {
            format!("encoder.layers.{}.{rest}", 3 - level.parse::<usize>().ok()?)
        }
        _ => return None,
    };
    Some(BLOCK_PARTS.iter().fold(format!("swin.{name}"), |name, (ours, theirs)| name.replace(ours, theirs)))
}

/// Their tensors that are stacked into one of ours.
fn their_names(ours: &str) -> Vec<String> {
    let kinds: &[&str] = if ours.contains("qkv") { &["query", "key", "value"] } else { &["query"] };
    their_name(ours).iter().flat_map(|name| kinds.iter().map(|kind| name.replace("query", kind))).collect()
}

impl Source for Classifier {
    fn covers(&self, name: &str) -> bool {
        their_name(name).is_some()
    }

    fn shape(&self, name: &str) -> Option<Vec<i64>> {
        let shapes = their_names(name).iter().map(|part| self.0.shape(part)).collect::<Option<Vec<_>>>()?;
        let mut shape = shapes.first().filter(|first| shapes.iter().all(|other| other == *first))?.clone();
        *shape.first_mut()? *= shapes.len() as i64;
        Some(shape)
    }

    fn read(&self, name: &str) -> Result<Tensor> {
        let parts = their_names(name).iter().map(|part| self.0.read(part)).collect::<Result<Vec<_>>>()?;
        Tensor::f_cat(&parts, 0).with_context(|| format!("cannot read tensor `{name}`"))
    }
}
