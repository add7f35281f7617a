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
    Ok(Status { stages: plan.outcomes(), needs: plan.needs(&plan.pending()), awaits_download })
}

pub(crate) struct Plan<'a> {
    pub graph: &'a Graph,
    /// The target's ancestry, the target last.
    pub order: Vec<NodeId>,
    files: BTreeMap<NodeId, BTreeMap<String, Vec<String>>>,
    ids: Vec<Option<ArtifactId>>,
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
        let mut plan = Self { graph, order, files, ids: vec![None; target.0 + 1] };
        for node in plan.order.clone() {
            plan.ids[node.0] = plan.look_up(node);
        }
        Ok(plan)
    }

    pub fn id(&self, node: NodeId) -> Option<&ArtifactId> {
        self.ids[node.0].as_ref()
    }

    /// Takes a node's result, and looks up what follows from it.
    pub fn settle(&mut self, node: NodeId, id: ArtifactId) {
        let mut changed = vec![false; self.ids.len()];
        changed[node.0] = self.ids[node.0].as_ref() != Some(&id);
        self.ids[node.0] = Some(id);
        for later in self.order.clone() {
            if self.graph.node(later).inputs.iter().any(|input| changed[input.0]) {
                let id = self.look_up(later);
                changed[later.0] = id != self.ids[later.0];
                self.ids[later.0] = id;
            }
        }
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
    pub fn pending(&self) -> Vec<NodeId> {
        let mut needed = vec![false; self.ids.len()];
        *needed.last_mut().expect("a plan has a target") = true;
        let mut pending = Vec::new();
        for &node in self.order.iter().rev() {
            if self.id(node).is_none_or(|id| needed[node.0] && !self.graph.store.holds(id)) {
                self.graph.node(node).inputs.iter().for_each(|input| needed[input.0] = true);
                pending.push(node);
            }
        }
        pending.reverse();
        pending
    }

    pub fn outcomes(&self) -> Vec<Outcome> {
        let (store, pending) = (&self.graph.store, self.pending());
        let named = self.order.iter().filter(|node| self.graph.node(**node).part.is_none());
        named
            .map(|&node| {
                let (state, reason) = match &self.graph.entries[node.0].adopted {
                    _ if pending.contains(&node) => (State::Pending, self.explain(node, &pending)),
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
        for ancestor in self.graph.ancestry(node).into_iter().filter(|ancestor| *ancestor != node) {
            let entry = &self.graph.entries[ancestor.0];
            if let (None, Some(id)) = (entry.node.part, self.id(ancestor)) {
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

    fn look_up(&self, node: NodeId) -> Option<ArtifactId> {
        match &self.graph.entries[node.0].adopted {
            Some(artifact) => Some(artifact.id.clone()),
            None => self.graph.store.recorded(&self.recipe(node)?.key()),
        }
    }
}
