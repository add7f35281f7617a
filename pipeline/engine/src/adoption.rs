//! Artifacts that stand in for a graph's nodes.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use crate::{Artifact, ArtifactId, Store};

/// By the names of their nodes.
#[derive(Clone, Default)]
pub struct Adoptions {
    held: BTreeMap<String, Artifact>,
    /// Ancestors that are not in the store. The manifest's own might not match them.
    lost: BTreeMap<String, ArtifactId>,
}

impl Adoptions {
    /// Each artifact stands in for its node, and its lineage for the ancestors. It comes with the
    /// manifest key that chose it.
    pub fn new(store: &Store, chosen: &[(String, Artifact)]) -> Result<Self> {
        let mut claims: BTreeMap<&String, (&String, &ArtifactId)> = BTreeMap::new();
        for (key, artifact) in chosen.iter().filter(|(_, artifact)| !is_ancestor(artifact, chosen)) {
            let ancestors = artifact.provenance.lineage.iter();
            let ancestors = ancestors.filter(|(name, _)| !has_other_choice(artifact, name, chosen));
            for (name, id) in ancestors.chain([(&artifact.name, &artifact.id)]) {
                let (other_key, other_id) = *claims.entry(name).or_insert((key, id));
                ensure!(
                    other_id == id,
                    "`{other_key}` and `{key}` do not belong together: one needs {name} {}, and the other {}\n\
                     hint: leave one of them out",
                    other_id.short(),
                    id.short()
                );
            }
        }
        let mut adoptions = Self::default();
        for (name, (_, id)) in claims {
            if store.holds(id) {
                adoptions.held.insert(name.clone(), store.artifact(id)?);
            } else {
                adoptions.lost.insert(name.clone(), id.clone());
            }
        }
        Ok(adoptions)
    }

    pub fn get(&self, name: &str) -> Option<&Artifact> {
        self.held.get(name)
    }

    pub(crate) fn lost(&self, name: &str) -> Option<&ArtifactId> {
        self.lost.get(name)
    }
}

/// Whether one of the `chosen` was made from it. Then the descendant's lineage counts, and not its own: another run may have made the same bytes first.
pub fn is_ancestor(artifact: &Artifact, chosen: &[(String, Artifact)]) -> bool {
    chosen.iter().any(|(_, other)| other.provenance.lineage.get(&artifact.name) == Some(&artifact.id))
}

/// Whether `artifact` was made from several of this name, such as prompts, and another of them is chosen.
fn has_other_choice(artifact: &Artifact, name: &str, chosen: &[(String, Artifact)]) -> bool {
    let is_input = |id: &ArtifactId| artifact.provenance.recipe.inputs.iter().any(|(_, input)| input == id);
    chosen.iter().any(|(_, other)| other.name == name && is_input(&other.id) && !is_ancestor(other, chosen))
}
