//! Works out keys and ids from the store's records, without running anything.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use serde::Serialize;
use serde_json::Value;

use crate::recipe::Recipe;
use crate::store::Branch;
use crate::{ArtifactId, Graph, Needs, Node, NodeId, Rounding, Store};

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
    /// How much of its work is still to do, in the unit of its progress bar.
    #[serde(skip)]
    pub amount_left: usize,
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

#[derive(Clone)]
pub(crate) struct Plan<'a> {
    pub graph: &'a Graph,
    /// The target's ancestry, the target last.
    pub order: Vec<NodeId>,
    outside: BTreeMap<NodeId, Outside>,
    ids: Vec<Option<ArtifactId>>,
    /// The results that this plan takes in place of those that the store recorded first.
    pub branch: Branch,
    /// The keys that only the remote knows, with their nodes.
    pub remote_keys: BTreeMap<NodeId, String>,
}

/// What a node's recipe takes from outside the graph.
#[derive(Clone, Default)]
struct Outside {
    files: BTreeMap<String, Vec<String>>,
    params: BTreeMap<String, Value>,
}

impl Outside {
    fn of(node: &Node, store: &Store) -> Result<Self> {
        let mut outside = Self::default();
        for (key, path) in &node.files {
            let hash = store.hash_outside(path).with_context(|| key.clone())?;
            outside.files.entry(key.clone()).or_default().push(hash);
        }
        for (key, find) in &node.found_params {
            outside.params.extend(find().map(|value| (key.clone(), value.into())));
        }
        Ok(outside)
    }
}

impl<'a> Plan<'a> {
    pub fn new(graph: &'a Graph, target: NodeId) -> Result<Self> {
        let order = graph.ancestry(target);
        let refused = || order.iter().map(|node| graph.node(*node)).filter(|node| node.refusal.is_some());
        // Of lost artifacts, the target lacks the last. Those before it would serve only to make it.
        let cause = refused().rfind(|node| graph.has_lost(&node.group)).or_else(|| refused().next());
        if let Some(refusal) = cause.and_then(|node| node.refusal.as_ref()) {
            bail!("{refusal}");
        }
        let outside = order.iter().map(|node| Ok((*node, Outside::of(graph.node(*node), &graph.store)?)));
        let mut plan = Self {
            graph,
            outside: outside.collect::<Result<_>>()?,
            order,
            ids: vec![None; target.0 + 1],
            branch: Branch::new(),
            remote_keys: BTreeMap::new(),
        };
        plan.look_up_from(NodeId(0))?;
        plan.on_best_branch()
    }

    /// Follows the branch that leaves least to do, if any leaves less than the first records do.
    fn on_best_branch(self) -> Result<Self> {
        let mut branches = self.graph.store.branches()?;
        if branches.is_empty() {
            return Ok(self);
        }
        let keys: BTreeSet<String> = self.order.iter().filter_map(|node| self.key(*node)).collect();
        branches.retain(|branch| branch.keys().any(|key| keys.contains(key)));
        let mut least = self.pending()?.len();
        let mut best = self;
        for branch in branches {
            let mut plan = Self { branch, ..best.clone() };
            plan.look_up_from(NodeId(0))?;
            let left = plan.pending()?.len();
            if left < least {
                least = left;
                best = plan;
            }
        }
        Ok(best)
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
        self.remote_keys.remove(&node);
        self.ids[node.0] = match (&self.graph.entries[node.0].adopted, self.key(node)) {
            (Some(artifact), _) => Some(artifact.id.clone()),
            (None, Some(key)) => self.find(node, key)?,
            (None, None) => None,
        };
        Ok(())
    }

    fn find(&mut self, node: NodeId, key: String) -> Result<Option<ArtifactId>> {
        if let Some(id) = self.recorded(&key)? {
            return Ok(Some(id));
        }
        if let Some(precision) = self.precision(node)
            && let Some(id) = self.in_any_precision(node)?
            && let Ok(artifact) = self.graph.store.artifact(&id)
            && self.graph.node(node).rounding.answers(&artifact.provenance.machine, precision)
        {
            return Ok(Some(id));
        }
        let Some(remote) = &self.graph.remote else { return Ok(None) };
        let id = remote.recorded(&key)?;
        if id.is_some() {
            self.remote_keys.insert(node, key);
        }
        Ok(id)
    }

    pub fn recorded(&self, key: &str) -> Result<Option<ArtifactId>> {
        match self.branch.get(key) {
            Some(id) => Ok(Some(id.clone())),
            None => self.graph.store.recorded(key),
        }
    }

    /// The result that a run gets if it names no precision.
    pub fn in_any_precision(&self, node: NodeId) -> Result<Option<ArtifactId>> {
        self.recipe(node).map_or(Ok(None), |recipe| self.recorded(&recipe.key()))
    }

    /// The precision that this node's result must have.
    pub fn precision(&self, node: NodeId) -> Option<&'static str> {
        self.graph.precision.filter(|_| self.graph.node(node).rounding != Rounding::Never)
    }

    fn key(&self, node: NodeId) -> Option<String> {
        Some(self.recipe(node)?.in_precision(self.precision(node)).key())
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

    /// The recipe, with no precision, once the id of every input is known.
    pub fn recipe(&self, node: NodeId) -> Option<Recipe> {
        let inputs = &self.graph.node(node).inputs;
        let known =
            self.graph.node(node).waits_for.is_none() && inputs.iter().all(|input| self.id(*input).is_some());
        known.then(|| self.recipe_over(node, inputs.iter().copied()))
    }

    /// The recipe with those of `inputs` whose ids are known.
    pub fn recipe_over(&self, node: NodeId, inputs: impl Iterator<Item = NodeId>) -> Recipe {
        let entry = &self.graph.entries[node.0];
        let Outside { files, mut params } = self.outside[&node].clone();
        params.extend(entry.node.params.clone());
        Recipe {
            name: entry.node.name(),
            params,
            files,
            code: entry.code.clone(),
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
        pending.iter().flat_map(|node| &self.graph.node(*node).checks).try_for_each(|check| check())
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
                let group = &self.graph.node(node).group;
                let parts =
                    pending.iter().map(|part| self.graph.node(*part)).filter(|part| part.group == *group);
                let amount_left = parts.map(|part| part.amount.0).sum();
                Outcome {
                    amount_left,
                    name: self.graph.node(node).name(),
                    id,
                    state,
                    reason,
                    seconds: 0.0,
                    path,
                }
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
