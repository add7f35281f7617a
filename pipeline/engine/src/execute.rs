//! Runs a plan's pending nodes, one at a time, in this process.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime};

use anyhow::{Context, Result, anyhow};

use crate::plan::Plan;
use crate::progress::Progress;
use crate::{ArtifactId, Graph, NodeId, Outcome, Provenance, State};

/// What a node's work sees: its declared inputs, an empty folder, and its progress bar.
pub struct Job<'a> {
    inputs: BTreeMap<NodeId, PathBuf>,
    lineage: &'a [(String, ArtifactId)],
    out: &'a Path,
    progress: &'a Progress,
}

impl Job<'_> {
    pub fn input(&self, node: NodeId) -> &Path {
        self.inputs.get(&node).expect("a node reads only the inputs that it declares")
    }

    pub fn inputs(&self, nodes: &[NodeId]) -> Vec<&Path> {
        nodes.iter().map(|node| self.input(*node)).collect()
    }

    /// The named ancestors, in running order.
    pub fn lineage(&self) -> &[(String, ArtifactId)] {
        self.lineage
    }

    pub fn out(&self) -> &Path {
        self.out
    }

    pub fn advance(&self, amount: usize) {
        self.progress.advance(amount);
    }

    /// Shows a figure beside the progress bar.
    pub fn note(&self, message: String) {
        self.progress.note(message);
    }
}

/// Makes `target` and whatever it lacks. `machine` is asked for provenance when something is made.
pub fn run(
    graph: &Graph,
    target: NodeId,
    machine: &dyn Fn() -> BTreeMap<String, String>,
) -> Result<Vec<Outcome>> {
    let mut plan = Plan::new(graph, target)?;
    for node in plan.pending() {
        graph.node(node).check.as_ref().map_or(Ok(()), |check| check())?;
    }
    let mut ran: BTreeMap<&str, (String, f64)> = BTreeMap::new();
    let mut made = BTreeSet::new();
    let mut shown: Option<(&str, Progress)> = None;
    loop {
        // Each result can settle later keys, so the plan is asked again after every node.
        let pending = plan.pending();
        let Some(&next) = pending.first() else { break };
        let node = graph.node(next);
        let group = node.group.as_str();
        let amounts = pending.iter().map(|other| graph.node(*other)).filter(|other| other.group == group);
        let (remaining, unit) =
            amounts.fold((0, ""), |(sum, unit), other| (sum + other.amount.0, unit.max(other.amount.1)));
        let (reason, seconds) = ran.entry(group).or_insert_with(|| {
            let whole = graph.named(group).filter(|whole| plan.order.contains(whole));
            (whole.map_or_else(String::new, |whole| plan.explain(whole, &pending)), 0.0)
        });
        shown.take_if(|(name, _)| *name != group);
        let (_, progress) =
            shown.get_or_insert_with(|| (group, Progress::start(group, reason, remaining, unit)));
        progress.set_remaining(remaining);

        let start = Instant::now();
        if let Some(id) = make(&plan, next, progress, machine).with_context(|| format!("{group} failed"))? {
            if let Some(older) =
                node.supersedes.filter(|older| made.contains(older)).and_then(|older| plan.id(older))
            {
                graph.store.evict(older)?;
            }
            made.insert(next);
            plan.settle(next, id);
        }
        *seconds += start.elapsed().as_secs_f64();
    }
    let mut outcomes = plan.outcomes();
    for outcome in &mut outcomes {
        if let Some((reason, seconds)) = ran.remove(outcome.name.as_str()) {
            (outcome.state, outcome.reason, outcome.seconds) = (State::Ran, reason, seconds);
        }
    }
    Ok(outcomes)
}

/// Makes one node under its key's lock. `None` means that another process has just evicted an input.
fn make(
    plan: &Plan,
    id: NodeId,
    progress: &Progress,
    machine: &dyn Fn() -> BTreeMap<String, String>,
) -> Result<Option<ArtifactId>> {
    let (store, node) = (&plan.graph.store, plan.graph.node(id));
    let recipe = plan.recipe(id).with_context(|| node.waits_for.clone().unwrap_or_default())?;
    let key = recipe.key();
    let _lock = store.lock(&key, || progress.say("waiting for another process that is making this"))?;
    if let Some(done) = store.recorded(&key).filter(|done| plan.id(id).is_none() || store.holds(done)) {
        return Ok(Some(done));
    }
    let input_id = |input: NodeId| plan.id(input).expect("the recipe is complete");
    if !recipe.inputs.iter().all(|(_, input)| store.holds(input)) {
        return Ok(None);
    }
    let _held = match node.supersedes.map(|older| store.hold(input_id(older))) {
        Some(None) => return Ok(None),
        held => held,
    };

    let start = Instant::now();
    let draft = store.draft(&key)?;
    let inputs = node.inputs.iter().map(|input| (*input, store.path(input_id(*input)))).collect();
    let lineage = plan.lineage(id);
    let mut ancestors: Vec<_> = lineage.clone().into_iter().collect();
    ancestors.sort_by_key(|(name, _)| plan.graph.named(name));
    let job = Job { inputs, lineage: &ancestors, out: &draft.0, progress };
    // Tensor libraries report failures such as exhausted memory by panicking.
    catch_unwind(AssertUnwindSafe(|| (node.work)(&job)))
        .map_err(|_| anyhow!("it stopped with the message above"))??;

    let seconds = start.elapsed().as_secs_f64();
    let provenance =
        Provenance { recipe, lineage, created: now(), seconds, machine: machine(), files: BTreeMap::new() };
    let done = store.commit(draft, node.layout, provenance)?;
    if node.part.is_none() {
        store.append_history(&plan.outline(id), &done)?;
    }
    Ok(Some(done))
}

pub(crate) fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs())
}
