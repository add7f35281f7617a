//! Works out keys and ids from the store's records, without running anything.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use serde::Serialize;

use crate::recipe::Recipe;
use crate::{ArtifactId, Graph, Needs, NodeId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Cached,
    Ran,
    Pending,
}

/// What became, or would become, of one named node.
#[derive(Clone, Debug, Serialize)]
pub struct Outcome {
    pub name: String,
    pub id: Option<ArtifactId>,
    pub state: State,
    pub reason: String,
    pub seconds: f64,
    pub path: Option<PathBuf>,
}

#[derive(Debug, Serialize)]
pub struct Status {
    pub stages: Vec<Outcome>,
    /// What the pending nodes would take.
    pub needs: Needs,
    #[serde(skip)]
    pub awaits_download: bool,
}

/// What is cached on the way to `target`, what would run, and why.
pub fn status(graph: &Graph, target: NodeId) -> Result<Status> {
    let plan = Plan::new(graph, target)?;
    let awaits_download = plan.order.iter().any(|node| graph.node(*node).waits_for.is_some());
    let pending = plan.pending()?;
    Ok(Status { stages: plan.outcomes(&pending), needs: plan.needs(&pending), awaits_download })
}

pub(crate) struct Plan<'a> {
    pub graph: &'a Graph,
    /// The target's ancestry, the target last.
    pub order: Vec<NodeId>,
    files: BTreeMap<NodeId, BTreeMap<String, Vec<String>>>,
    ids: Vec<Option<ArtifactId>>,
    /// The keys that only the remote knows, with their nodes.
    pub remote_keys: BTreeMap<NodeId, String>,
}

impl<'a> Plan<'a> {
    pub fn new(graph: &'a Graph, target: NodeId) -> Result<Self> {
        let order = graph.ancestry(target);
        let mut files: BTreeMap<_, BTreeMap<_, Vec<_>>> = BTreeMap::new();
        for &node in &order {
            if let Some(refusal) = &graph.node(node).refusal {
                bail!("{refusal}");
            }
            for (key, path) in &graph.node(node).files {
                let hash = graph.store.hash_outside(path).with_context(|| key.clone())?;
                files.entry(node).or_default().entry(key.clone()).or_default().push(hash);
            }
        }
        let mut plan =
            Self { graph, order, files, ids: vec![None; target.0 + 1], remote_keys: BTreeMap::new() };
        plan.look_up_from(NodeId(0))?;
        Ok(plan)
    }

    pub fn id(&self, node: NodeId) -> Option<&ArtifactId> {
        self.ids[node.0].as_ref()
    }

    pub fn target(&self) -> NodeId {
        NodeId(self.ids.len() - 1)
    }

    /// Takes a node's result, and says whether it replaces another one. If so, all that follows is looked up again.
    pub fn settle(&mut self, node: NodeId, id: ArtifactId) -> Result<bool> {
        let is_other = self.ids[node.0].replace(id.clone()).is_some_and(|old| old != id);
        if is_other {
            self.look_up_from(NodeId(node.0 + 1))?;
        }
        Ok(is_other)
    }

    pub fn look_up(&mut self, node: NodeId) -> Result<()> {
        let (graph, key) = (self.graph, self.recipe(node).map(|recipe| recipe.key()));
        self.remote_keys.remove(&node);
        self.ids[node.0] = match (&graph.entries[node.0].adopted, key) {
            (Some(artifact), _) => Some(artifact.id.clone()),
            (None, None) => None,
            (None, Some(key)) => match (graph.store.recorded(&key), &graph.remote) {
                (None, Some(remote)) => {
                    remote.recorded(&key)?.inspect(|_| drop(self.remote_keys.insert(node, key)))
                }
                (id, _) => id,
            },
        };
        Ok(())
    }

    fn look_up_from(&mut self, first: NodeId) -> Result<()> {
        self.order.clone().into_iter().filter(|node| *node >= first).try_for_each(|node| self.look_up(node))
    }

    pub fn is_held(&self, node: NodeId) -> bool {
        self.id(node).is_some_and(|id| self.graph.store.holds(id))
    }

    pub fn is_on_remote(&self, node: NodeId) -> Result<bool> {
        self.graph.remote.as_ref().zip(self.id(node)).map_or(Ok(false), |(remote, id)| remote.holds(id))
    }

    /// The recipe, once the id of every input is known.
    pub fn recipe(&self, node: NodeId) -> Option<Recipe> {
        let inputs = &self.graph.node(node).inputs;
        let known =
            self.graph.node(node).waits_for.is_none() && inputs.iter().all(|input| self.id(*input).is_some());
        known.then(|| self.recipe_over(node, inputs.iter().copied()))
    }

    /// The recipe with those of `inputs` whose ids are known.
    pub fn recipe_over(&self, node: NodeId, inputs: impl Iterator<Item = NodeId>) -> Recipe {
        let entry = &self.graph.entries[node.0];
        Recipe {
            name: entry.node.name(),
            params: entry.node.params.clone(),
            files: self.files.get(&node).cloned().unwrap_or_default(),
            code: entry.code.to_owned(),
            inputs: inputs
                .filter_map(|input| Some((self.graph.node(input).name(), self.id(input)?.clone())))
                .collect(),
        }
    }

    /// The nodes that may have to run, in order: those with no known result, and the deleted
    /// artifacts that they or the user need.
    pub fn pending(&self) -> Result<Vec<NodeId>> {
        let mut needed = vec![false; self.ids.len()];
        needed[self.target().0] = true;
        let mut pending = Vec::new();
        for &node in self.order.iter().rev() {
            if self.id(node).is_none() || needed[node.0] && !self.is_held(node) && !self.is_on_remote(node)? {
                self.graph.node(node).reads().for_each(|input| needed[input.0] = true);
                pending.push(node);
            }
        }
        pending.reverse();
        Ok(pending)
    }

    /// What can be found wrong before any work starts.
    pub fn check(&self, pending: &[NodeId]) -> Result<()> {
        pending.iter().filter_map(|node| self.graph.node(*node).check.as_ref()).try_for_each(|check| check())
    }

    pub fn outcomes(&self, pending: &[NodeId]) -> Vec<Outcome> {
        let store = &self.graph.store;
        let named = self.order.iter().filter(|node| self.graph.node(**node).part.is_none());
        named
            .map(|&node| {
                let (state, reason) = match &self.graph.entries[node.0].adopted {
                    _ if pending.contains(&node) => (State::Pending, self.explain(node, pending)),
                    None if self.remote_keys.contains_key(&node) => {
                        (State::Cached, "on the remote".to_owned())
                    }
                    Some(_) => (State::Cached, "adopted".to_owned()),
                    None => (State::Cached, "up to date".to_owned()),
                };
                let id = self.id(node).cloned();
                let path = id.as_ref().filter(|id| store.holds(id)).map(|id| store.path(id));
                Outcome { name: self.graph.node(node).name(), id, state, reason, seconds: 0.0, path }
            })
            .collect()
    }

    /// The id of every named ancestor, those of adopted artifacts included.
    pub fn lineage(&self, node: NodeId) -> BTreeMap<String, ArtifactId> {
        let (mut inherited, mut own) = (BTreeMap::new(), BTreeMap::new());
        for &ancestor in &self.graph.entries[node.0].named_ancestors {
            let entry = &self.graph.entries[ancestor.0];
            if let Some(id) = self.id(ancestor) {
                own.insert(entry.node.name(), id.clone());
            }
            // An artifact of another run that is only read, such as a policy, brings no ancestors.
            if let Some(artifact) =
                entry.adopted.as_ref().filter(|artifact| artifact.name == entry.node.group)
            {
                inherited.extend(artifact.provenance.lineage.clone());
            }
        }
        inherited.extend(own);
        inherited
    }
}
