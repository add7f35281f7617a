use std::collections::BTreeSet;
use std::rc::Rc;

use anyhow::{Context, Result, bail};

use crate::{Adoptions, Artifact, ArtifactId, Node, Store};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct NodeId(pub(crate) usize);

pub(crate) struct Entry {
    pub node: Node,
    pub code: String,
    /// Set when the node stands for an artifact that is already in the store.
    pub adopted: Option<Artifact>,
    pub named_ancestors: BTreeSet<NodeId>,
}

/// Somewhere else that may hold what a run needs.
pub trait Remote {
    fn recorded(&self, key: &str) -> Result<Option<ArtifactId>>;

    fn holds(&self, id: &ArtifactId) -> Result<bool>;

    /// Brings an artifact that it holds into the store.
    fn fetch(&self, id: &ArtifactId, store: &Store) -> Result<()>;
}

/// Nodes in the order added, which is therefore an order in which they can run.
pub struct Graph {
    pub(crate) store: Store,
    pub remote: Option<Rc<dyn Remote>>,
    /// The settings that the nodes came from, for their provenance.
    pub manifest: Option<String>,
    /// The precision that the user asked for by name. Without one, a result in any precision serves.
    pub precision: Option<&'static str>,
    pub(crate) entries: Vec<Entry>,
    /// The named nodes.
    wholes: Vec<NodeId>,
    adoptions: Adoptions,
    code: String,
}

impl Graph {
    pub fn new(store: Store, adoptions: Adoptions) -> Self {
        Self {
            store,
            remote: None,
            manifest: None,
            precision: None,
            entries: Vec::new(),
            wholes: Vec::new(),
            adoptions,
            code: String::new(),
        }
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    /// Sets the revision of the code of the nodes that are added next.
    pub fn with_code(&mut self, revision: &str) -> &mut Self {
        self.code = revision.to_owned();
        self
    }

    pub fn adopted(&self, name: &str) -> Option<&Artifact> {
        self.adoptions.get(name)
    }

    /// Whether an adopted artifact was made from one of this name that is not in the store.
    pub fn has_lost(&self, name: &str) -> bool {
        self.adoptions.lost(name).is_some()
    }

    pub fn add(&mut self, mut node: Node) -> NodeId {
        if node.part.is_some() {
            return self.push(node, None);
        }
        if let Some(adopted) = self.add_adopted(&node.group) {
            return adopted;
        }
        if let Some(id) = self.adoptions.lost(&node.group) {
            node.refusal = Some(format!(
                "an adopted artifact was made from {} {}, which is not in the store\nhint: pull it, or run the manifest that `lsi config` prints for the adopted one",
                node.group,
                id.short()
            ));
        }
        // A named node also depends on the whole of whatever its parts read, which completes its lineage.
        let read: BTreeSet<&str> = (self.entries.iter().map(|entry| &entry.node))
            .filter(|part| part.group == node.group)
            .flat_map(|part| &part.inputs)
            .map(|input| self.node(*input).group.as_str())
            .collect();
        for whole in read.into_iter().filter_map(|name| self.named(name)) {
            if !node.inputs.contains(&whole) {
                node.inputs.push(whole);
            }
        }
        self.push(node, None)
    }

    /// Adds the artifact that is adopted for this name, if there is one.
    pub fn add_adopted(&mut self, name: &str) -> Option<NodeId> {
        let artifact = self.adopted(name)?.clone();
        Some(self.add_existing(name, artifact))
    }

    /// Adds an artifact of another run as an input, under the manifest key that names it.
    pub(crate) fn add_existing(&mut self, key: &str, artifact: Artifact) -> NodeId {
        let id = artifact.id.clone();
        self.push(Node::new(key, move |_| bail!("artifact {id} has left the store")), Some(artifact))
    }

    /// Adds another run's artifact, which the manifest's `key` refers to and which must be of one of `kinds`.
    pub fn add_referred(&mut self, key: &str, reference: &str, kinds: &[&str]) -> Result<(NodeId, Artifact)> {
        let artifact = self.store.find_among(reference, kinds).with_context(|| format!("`{key}`"))?;
        Ok((self.add_existing(key, artifact.clone()), artifact))
    }

    /// Adds another run's artifact, which must be of the first of `names`, and its ancestors of the others.
    pub fn add_foreign<const N: usize>(
        &mut self,
        key: &str,
        reference: &str,
        names: [&str; N],
    ) -> Result<[NodeId; N]> {
        let (own, artifact) = self.add_referred(key, reference, &names[..1])?;
        let mut nodes = [own; N];
        for (node, name) in nodes.iter_mut().zip(names).skip(1) {
            let id = artifact
                .provenance
                .lineage
                .get(name)
                .with_context(|| format!("`{key}`: {reference} has no `{name}` in its lineage"))?;
            *node = self.add_existing(&format!("{key}'s {name}"), self.store.artifact(id)?);
        }
        Ok(nodes)
    }

    pub(crate) fn add_existing_part(&mut self, name: &str, kind: &'static str, artifact: Artifact) -> NodeId {
        let node = self.add_existing(name, artifact);
        self.entries[node.0].node.part = Some(kind);
        self.wholes.pop();
        node
    }

    pub fn named(&self, name: &str) -> Option<NodeId> {
        self.wholes.iter().copied().find(|whole| self.node(*whole).group == name)
    }

    pub(crate) fn node(&self, id: NodeId) -> &Node {
        &self.entries[id.0].node
    }

    /// `target` and all that it depends on, in running order.
    pub(crate) fn ancestry(&self, target: NodeId) -> Vec<NodeId> {
        let mut needed = vec![false; target.0 + 1];
        needed[target.0] = true;
        for index in (0..=target.0).rev() {
            if needed[index] {
                self.entries[index].node.inputs.iter().for_each(|input| needed[input.0] = true);
            }
        }
        (0..=target.0).filter(|index| needed[*index]).map(NodeId).collect()
    }

    fn push(&mut self, node: Node, adopted: Option<Artifact>) -> NodeId {
        let of_input = |input: &NodeId| {
            let entry = &self.entries[input.0];
            entry.named_ancestors.iter().copied().chain(entry.node.part.is_none().then_some(*input))
        };
        let named_ancestors = node.inputs.iter().flat_map(of_input).collect();
        self.wholes.extend(node.part.is_none().then_some(NodeId(self.entries.len())));
        self.entries.push(Entry { node, code: self.code.clone(), adopted, named_ancestors });
        NodeId(self.entries.len() - 1)
    }
}
