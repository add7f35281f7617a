//! A trained agent, with all that it needs in order to act.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use lsi_artifacts::pairs::ROUNDS;
use lsi_engine::{Artifact, ArtifactId, Store};
use lsi_nn::Placement;
use lsi_share::Parcel;
use lsi_train_agent::read_config;
use lsi_train_unet::Mapper;

use crate::Manifest;

const AGENT: &str = "train-agent";
/// An evaluation stands for its agent, and knows the U-Net of one that was imported.
const KINDS: [&str; 3] = [AGENT, "train-agent.checkpoint", "evaluate"];

pub struct StoredAgent {
    store: Store,
    pub artifact: Artifact,
    /// The settings that it was trained or evaluated with.
    pub manifest: Manifest,
    /// Its U-Net and its prompt, if it uses labels.
    labeller: Vec<Artifact>,
}

impl StoredAgent {
    pub fn new(store: &Store, found: &Artifact) -> Result<Self> {
        let found = store.find_among(found.id.as_str(), &KINDS)?;
        let artifact = match found.provenance.lineage.get(AGENT) {
            Some(id) if found.name == "evaluate" => ancestor(store, AGENT, id)?,
            _ => found.clone(),
        };
        let is_imported = found.provenance.manifest.is_none() && found.provenance.lineage.is_empty();
        let manifest = if is_imported { Manifest::parse(&["paper"])? } else { Manifest::of(store, &found)? };
        let ids = labeller_of(store, &found)?.into_iter().zip(LABELLER);
        let labeller = ids.map(|(id, name)| ancestor(store, name, &id)).collect::<Result<_>>()?;
        Ok(Self { store: store.clone(), artifact, manifest, labeller })
    }

    /// Its folder, after every byte has been checked.
    pub fn folder(&self) -> Result<&Path> {
        self.store.verify(&self.artifact.id)?;
        Ok(&self.artifact.path)
    }

    pub fn mapper(&self, placement: Placement) -> Result<Option<Mapper>> {
        let [unet, prompt] = &self.labeller[..] else {
            ensure!(
                !read_config(&self.artifact.path)?.sees_map,
                "the agent sees an affordance map, and no U-Net is known for it\n\
                 hint: evaluate it with `use.train-unet`, and give the evaluation's id"
            );
            return Ok(None);
        };
        self.store.verify(&unet.id)?;
        self.store.verify(&prompt.id)?;
        Mapper::load(&unet.path, &prompt.path, placement).map(Some)
    }

    /// Without the pairs that it learnt from, which are nearly all of its bytes.
    pub fn parcel(&self) -> Result<Parcel> {
        let mut ancestors = self.labeller.clone();
        // Further training needs a scorer that pays a reward. One that we did not train is not ours to pass on.
        if self.manifest.relabel.rules.scorer_reward
            && self.manifest.scorer.is_mini()
            && let Some(id) = self.artifact.provenance.lineage.get("scorer").filter(|id| self.store.holds(id))
        {
            ancestors.push(self.store.artifact(id)?);
        }
        Parcel::trimmed(&self.store, &self.artifact, ROUNDS, &ancestors)
    }
}

const LABELLER: [&str; 2] = ["train-unet", "prompt"];

/// The U-Net and the prompt that made an artifact's maps, or nothing if it has none.
pub(crate) fn labeller_of(store: &Store, artifact: &Artifact) -> Result<Vec<ArtifactId>> {
    let mut lineage = artifact.provenance.lineage.clone();
    // An agent that learnt offline has them through its pairs.
    let mut seen = BTreeSet::new();
    while let Some(pairs) =
        lineage.get("train-agent.offline").filter(|pairs| store.holds(pairs) && seen.insert((*pairs).clone()))
    {
        lineage = store.artifact(pairs)?.provenance.lineage;
    }
    Ok(LABELLER.into_iter().filter_map(|name| lineage.remove(name)).collect())
}

fn ancestor(store: &Store, name: &str, id: &ArtifactId) -> Result<Artifact> {
    let missing =
        || format!("the agent needs {name} {}, which is not in the store\nhint: pull it", id.short());
    store.holds(id).then(|| store.artifact(id)).with_context(missing)?
}
