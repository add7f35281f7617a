//! Many runs as one graph of jobs, for other processes to work through.
//!
//! A key is unknown until its inputs are made, so jobs are matched across runs by all that goes into
//! their keys. Each job works out its own key when it starts.

mod pool;
mod slurm;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::Result;
pub use pool::run_locally;
pub use slurm::{Request, Submitted};

use crate::plan::Plan;
use crate::{ArtifactId, Graph, Needs, NodeId, digest};

/// One of several processes that share a node's shards.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lane {
    pub index: usize,
    pub count: usize,
}

impl FromStr for Lane {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = |(index, count): (&str, &str)| {
            Some(Self { index: index.parse().ok()?, count: count.parse().ok()? })
        };
        text.split_once('/')
            .and_then(parse)
            .filter(|lane| lane.index < lane.count)
            .ok_or("expected INDEX/COUNT")
    }
}

/// Making one named node, or its shards.
#[derive(Debug)]
pub struct Task {
    /// The first run that needs it.
    pub run: usize,
    pub node: String,
    /// Set if it makes only the node's shards, which may be spread over up to this many lanes.
    pub shards: Option<usize>,
    /// Earlier tasks that must have succeeded.
    pub after: BTreeSet<usize>,
    pub needs: Needs,
}

/// How to start a task. A lane adds `--lane INDEX/COUNT`.
pub struct Launch {
    pub label: String,
    pub words: Vec<String>,
    /// All of the task's output is appended here.
    pub log: PathBuf,
}

impl Launch {
    /// Starts the line on which a task logs its time. Artifacts cannot tell it, as older checkpoints are dropped.
    pub const SECONDS: &str = "seconds: ";

    /// The error that the task ended with, if it said one.
    pub fn error(&self) -> Option<String> {
        Some(format!("{} (see {})", self.logged("error: ").pop()?, self.log.display()))
    }

    /// Over all of its lanes.
    pub fn seconds(&self) -> f64 {
        self.logged(Self::SECONDS).iter().filter_map(|seconds| seconds.parse::<f64>().ok()).sum()
    }

    /// The rest of each line that starts so.
    fn logged(&self, start: &str) -> Vec<String> {
        let log = std::fs::read_to_string(&self.log).unwrap_or_default();
        log.lines().filter_map(|line| line.strip_prefix(start)).map(str::to_owned).collect()
    }
}

#[derive(Default)]
pub struct Batch {
    pub tasks: Vec<Task>,
    /// The last task of each node, by its identity.
    known: BTreeMap<ArtifactId, usize>,
}

impl Batch {
    /// Adds what `target` lacks and no earlier run brings, and returns all the tasks that this run waits for.
    /// `check` tries the environment and the weights here first.
    pub fn add(&mut self, run: usize, graph: &Graph, target: NodeId, check: bool) -> Result<Vec<usize>> {
        let plan = Plan::new(graph, target)?;
        let (pending, identities) = (plan.pending()?, plan.identities());
        if check {
            plan.check(&pending)?;
        }
        let mut own = BTreeMap::new();
        for &whole in pending.iter().filter(|node| graph.node(**node).part.is_none()) {
            let (name, ancestors) = (&graph.node(whole).group, &graph.entries[whole.0].named_ancestors);
            let last = *self.known.entry(identities[&whole].clone()).or_insert_with(|| {
                let group: Vec<NodeId> =
                    pending.iter().copied().filter(|node| graph.node(*node).group == *name).collect();
                let task = |shards, after| Task {
                    run,
                    node: name.clone(),
                    shards,
                    after,
                    needs: plan.needs(&group),
                };
                let mut after: BTreeSet<usize> =
                    ancestors.iter().filter_map(|ancestor| own.get(ancestor)).copied().collect();
                let shards = plan.shards_of(whole);
                if shards.iter().filter(|shard| group.binary_search(shard).is_ok()).count() > 1 {
                    self.tasks.push(task(Some(shards.len()), after));
                    after = [self.tasks.len() - 1].into();
                }
                self.tasks.push(task(None, after));
                self.tasks.len() - 1
            });
            own.insert(whole, last);
        }
        let with_shards = |last: usize| {
            self.tasks[last]
                .after
                .iter()
                .copied()
                .filter(|task| self.tasks[*task].shards.is_some())
                .chain([last])
        };
        Ok(own.into_values().flat_map(with_shards).collect())
    }
}

impl Plan<'_> {
    /// The parts of a named node that need none of its other parts.
    pub(crate) fn shards_of(&self, whole: NodeId) -> Vec<NodeId> {
        let is_own =
            |node: NodeId| node != whole && self.graph.node(node).group == self.graph.node(whole).group;
        self.order
            .iter()
            .copied()
            .filter(|node| is_own(*node) && !self.graph.node(*node).reads().any(is_own))
            .collect()
    }

    /// A node's id if that is known, and otherwise the hash of its recipe over its inputs' identities.
    fn identities(&self) -> BTreeMap<NodeId, ArtifactId> {
        let mut identities = BTreeMap::new();
        for &node in &self.order {
            let identity = self.id(node).cloned().unwrap_or_else(|| {
                let inputs: Vec<_> =
                    self.graph.node(node).inputs.iter().map(|input| &identities[input]).collect();
                ArtifactId(digest::of_value(&(self.recipe_over(node, std::iter::empty()), inputs)))
            });
            identities.insert(node, identity);
        }
        identities
    }
}
