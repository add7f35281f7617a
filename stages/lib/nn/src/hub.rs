//! Models on huggingface.co, in the cache that `transformers` uses too.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use hf_hub::{HFClientSync, split_id};

/// The commits of the models that the built-in manifests name, so that everyone gets the same weights.
const PINNED: [(&str, &str); 2] = [
    ("google/siglip-base-patch16-224", "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed"),
    ("microsoft/swin-tiny-patch4-window7-224", "d00d478bfaf1f417d34a1186673ad4b4be264c51"),
];
const MAIN: &str = "main";

/// Whether `owner/model` is more likely meant than a file that is missing.
pub fn is_name(text: &str) -> bool {
    let text = text.split_once('@').map_or(text, |(name, _)| name);
    let is_file = Path::new(text)
        .extension()
        .is_some_and(|ending| ["pth", "pt", "safetensors"].iter().any(|known| ending == *known));
    !is_file
        && matches!(text.split('/').collect::<Vec<_>>()[..], [owner, _] if !owner.is_empty() && !owner.starts_with(['.', '~']))
}

/// One file of `owner/model` or `owner/model@revision`. `None` if it is not on this machine and may not be downloaded.
pub fn file(model: &str, name: &str, may_download: bool) -> Result<Option<PathBuf>> {
    let pinned = PINNED.iter().find(|(known, _)| *known == model).map_or(MAIN, |(_, commit)| commit);
    let (id, revisions) = match model.split_once('@') {
        Some((id, revision)) => (id, vec![revision]),
        // A copy is never refreshed: other weights would change every key that follows them.
        None => (model, vec![MAIN, pinned]),
    };
    let (owner, model_name) = split_id(id);
    let repository = HFClientSync::new()?.model(owner, model_name);
    let request = |revision: &str| repository.download_file().filename(name).revision(revision.to_owned());
    let copy =
        revisions.iter().rev().find_map(|revision| request(revision).local_files_only(true).send().ok());
    if copy.is_some() || !may_download {
        return Ok(copy);
    }
    let failure = || format!("`{model}` is not a file or folder, and its {name} cannot be downloaded");
    ensure!(!is_offline(), "{}: HF_HUB_OFFLINE is set", failure());
    eprintln!("downloading {name} of {model}");
    request(revisions[revisions.len() - 1]).send().map(Some).with_context(failure)
}

/// With the spellings that `huggingface_hub` takes.
fn is_offline() -> bool {
    let value = std::env::var("HF_HUB_OFFLINE").unwrap_or_default();
    ["1", "on", "yes", "true"].iter().any(|spelling| value.eq_ignore_ascii_case(spelling))
}
