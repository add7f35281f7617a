//! Runs a plan's pending nodes, one at a time, in this process.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, anyhow};

use crate::plan::Plan;
use crate::progress::Progress;
use crate::recipe::Recipe;
use crate::{ArtifactId, Graph, Job, Lane, NodeId, Outcome, Provenance, State};

/// Host, device and the like. It is asked only when something is made.
pub type Machine<'a> = &'a dyn Fn() -> BTreeMap<String, String>;

/// Makes `target` and whatever it lacks.
pub fn run(graph: &Graph, target: NodeId, machine: Machine) -> Result<Vec<Outcome>> {
    let mut run = Run::start(graph, target, machine)?;
    run.resolve(|_| true)?;
    while !run.obtain(target)? {
        run.resolve(|_| true)?;
    }
    let mut outcomes = run.plan.outcomes(&[]);
    for outcome in &mut outcomes {
        if let Some((reason, seconds)) = run.ran.remove(outcome.name.as_str()) {
            (outcome.state, outcome.reason, outcome.seconds) = (State::Ran, reason, seconds);
        }
    }
    Ok(outcomes)
}

/// Makes one lane's share of the shards of `target`, and not `target` itself.
pub fn run_lane(graph: &Graph, target: NodeId, lane: Lane, machine: Machine) -> Result<()> {
    let mut run = Run::start(graph, target, machine)?;
    let shards = run.plan.shards_of(target);
    let own: BTreeSet<NodeId> = shards.into_iter().skip(lane.index).step_by(lane.count).collect();
    run.resolve(|node| own.contains(&node) || graph.node(node).group != graph.node(target).group)
}

struct Run<'a> {
    plan: Plan<'a>,
    machine: Machine<'a>,
    /// What was to do at the start.
    pending: Vec<NodeId>,
    made: BTreeSet<NodeId>,
    /// Nodes whose artifacts are pinned, here and sound.
    ready: BTreeSet<NodeId>,
    /// The reason and the seconds of each named node that had work.
    ran: BTreeMap<&'a str, (String, f64)>,
    shown: Option<(&'a str, Progress)>,
    /// How long the next node has worked already.
    head_start: Cell<Duration>,
}

impl<'a> Run<'a> {
    fn start(graph: &'a Graph, target: NodeId, machine: Machine<'a>) -> Result<Self> {
        let plan = Plan::new(graph, target)?;
        let pending = plan.pending()?;
        plan.check(&pending)?;
        if !pending.is_empty() {
            graph.store.pin(plan.order.iter().filter_map(|node| plan.id(*node)))?;
        }
        Ok(Self {
            plan,
            machine,
            pending,
            made: BTreeSet::new(),
            ready: BTreeSet::new(),
            ran: BTreeMap::new(),
            shown: None,
            head_start: Cell::default(),
        })
    }

    /// Finds the id of each chosen node, making those that have none.
    fn resolve(&mut self, is_chosen: impl Fn(NodeId) -> bool) -> Result<()> {
        let (order, store) = (self.plan.order.clone(), &self.plan.graph.store);
        'again: loop {
            for &node in order.iter().filter(|node| is_chosen(**node)) {
                if self.plan.id(node).is_none() {
                    // Each result can settle later keys.
                    self.plan.look_up(node)?;
                    store.pin(self.plan.id(node))?;
                    if self.plan.id(node).is_some() {
                        self.release_superseded(node)?;
                    }
                }
                if let Some((key, id)) = self.plan.remote_keys.get(&node).zip(self.plan.id(node)) {
                    store.record(key, id)?;
                }
                if self.plan.id(node).is_none() && !self.obtain(node)? {
                    continue 'again;
                }
            }
            return Ok(());
        }
    }

    /// Gets a node's artifact into the store, and first those of its inputs that it takes. Returns false if
    /// one that was made again came out differently, which changes the keys that follow it.
    fn obtain(&mut self, goal: NodeId) -> Result<bool> {
        let (graph, mut wanted) = (self.plan.graph, vec![goal]);
        while let Some(&next) = wanted.last() {
            if self.plan.is_held(next) {
                wanted.pop();
            } else if let (true, Some(remote), Some(id)) =
                (self.plan.is_on_remote(next)?, &graph.remote, self.plan.id(next))
            {
                remote.fetch(id, &graph.store)?;
            } else {
                let absent = self
                    .absent_inputs(next)
                    .with_context(|| format!("{} cannot run", graph.node(next).group))?;
                if absent.is_empty()
                    && self.make(next).with_context(|| format!("{} failed", graph.node(next).group))?
                {
                    self.ready.clear();
                    return Ok(false);
                }
                wanted.extend(absent.into_iter().rev());
            }
        }
        Ok(true)
    }

    /// Checks every byte of the others.
    fn absent_inputs(&mut self, node: NodeId) -> Result<Vec<NodeId>> {
        let (graph, mut absent) = (self.plan.graph, Vec::new());
        for input in graph.node(node).reads() {
            if !self.ready.contains(&input) {
                graph.store.pin(self.plan.id(input))?;
                match self.plan.id(input).filter(|id| graph.store.holds(id)) {
                    Some(id) => {
                        graph.store.verify(id)?;
                        graph.store.mark_used(id);
                        self.ready.insert(input);
                    }
                    None => absent.push(input),
                }
            }
        }
        Ok(absent)
    }

    /// Makes one node under its key's lock, and says whether the result replaces another.
    fn make(&mut self, id: NodeId) -> Result<bool> {
        let start = Instant::now();
        let graph = self.plan.graph;
        let node = graph.node(id);
        self.show(id);
        let progress = &self.shown.as_ref().expect("it is shown").1;
        let recipe = self.plan.recipe(id).with_context(|| node.waits_for.clone().unwrap_or_default())?;
        let key = recipe.in_precision(self.plan.precision(id)).key();
        let _lock =
            graph.store.lock(&key, || progress.say("waiting for another process that is making this"))?;
        let done = match self.made_meanwhile(&key)? {
            Some(done) => done,
            None => self.work(id, &recipe, progress)?,
        };
        // A record never changes, since other runs are built on it. Other bytes start a branch.
        let first = graph.store.record(&key, &done)?;
        if *self.plan.branch.get(&key).unwrap_or(&first) != done {
            self.plan.branch.insert(key, done.clone());
            graph.store.add_branch(&self.plan.branch)?;
        }
        self.made.insert(id);
        if let Some(older) = self.release_superseded(id)?.filter(|older| self.made.contains(older))
            && let Err(error) = graph.store.evict(self.plan.id(older).expect("it was an input"))
        {
            eprintln!("warning: an older checkpoint stays in the store: {error:#}");
        }
        self.ran.entry(&node.group).or_default().1 += start.elapsed().as_secs_f64();
        self.plan.settle(id, done)
    }

    /// A result of this key that is in the store, as after waiting for another process.
    fn made_meanwhile(&self, key: &str) -> Result<Option<ArtifactId>> {
        let store = &self.plan.graph.store;
        let mut results = Vec::from_iter(self.plan.recorded(key)?);
        if !results.is_empty() {
            results.extend(store.branches()?.into_iter().filter_map(|mut branch| branch.remove(key)));
        }
        store.pin(&results)?;
        Ok(results.into_iter().find(|result| store.holds(result)))
    }

    /// Of the processes that run one chain, the last to let go of a superseded artifact can then delete it.
    fn release_superseded(&mut self, node: NodeId) -> Result<Option<NodeId>> {
        let older = self.plan.graph.node(node).supersedes;
        if let Some((older, id)) = older.and_then(|older| Some((older, self.plan.id(older)?))) {
            self.ready.remove(&older);
            self.plan.graph.store.unpin(id)?;
        }
        Ok(older)
    }

    /// `recipe` holds no precision.
    fn work(&self, id: NodeId, recipe: &Recipe, progress: &Progress) -> Result<ArtifactId> {
        let start = Instant::now() - self.head_start.take();
        let plan = &self.plan;
        let store = &plan.graph.store;
        let node = plan.graph.node(id);
        let asked = recipe.in_precision(plan.precision(id));
        let draft = store.draft(&asked.key())?;
        let lineage = plan.lineage(id);
        let mut ancestors: Vec<_> = lineage.clone().into_iter().collect();
        ancestors.sort_by_cached_key(|(name, _)| plan.graph.named(name));
        let job = Job { lineage: &ancestors, out: &draft.0, ..self.job_of(id, progress) };
        catching_panics(|| (node.work)(&job))?;
        let late_writes = job.late_writes.into_inner().expect("pushing does not panic");

        let machine = (self.machine)();
        let mut provenance = Provenance {
            recipe: asked,
            lineage,
            created: now(),
            machine: node.rounding.facts(&machine, &self.parts_read_by(id)?),
            manifest: plan.graph.manifest.clone().filter(|_| node.part.is_none()),
            ..Provenance::default()
        };
        let layout = node.layout;
        let precision = node.rounding.precision_on(&machine);
        let save = move || {
            catching_panics(|| late_writes.into_iter().try_for_each(|write| write(&draft.0)))?;
            provenance.seconds = start.elapsed().as_secs_f64();
            let done = store.commit(draft, layout, provenance)?;
            if precision.is_some() {
                store.record(&recipe.key(), &done)?;
                store.record(&recipe.in_precision(precision).key(), &done)?;
            }
            anyhow::Ok(done)
        };
        let done = self.beside_head_start(id, progress, save)?;
        if node.part.is_none() {
            store.append_history(&plan.outline(id), &done)?;
        }
        Ok(done)
    }

    /// With the inputs that have ids, and no folder.
    fn job_of<'job>(&self, id: NodeId, progress: &'job Progress) -> Job<'job> {
        let graph = self.plan.graph;
        let folder = |input| Some((input, graph.store.path(self.plan.id(input)?)));
        let inputs = graph.node(id).reads().filter_map(folder).collect();
        Job { inputs, lineage: &[], out: Path::new(""), progress, late_writes: Mutex::default() }
    }

    /// Saves a node. If the next one waits for nothing else, it gets its head start meanwhile.
    fn beside_head_start(
        &self,
        id: NodeId,
        progress: &Progress,
        save: impl FnOnce() -> Result<ArtifactId> + Send,
    ) -> Result<ArtifactId> {
        let graph = self.plan.graph;
        let can_start = |next: &NodeId| {
            let mut others = graph.node(*next).reads().filter(|input| *input != id);
            self.plan.id(*next).is_none() && others.all(|input| self.ready.contains(&input))
        };
        let next = self.pending.iter().copied().find(|next| *next > id).filter(can_start);
        let Some((next, head_start)) =
            next.and_then(|next| Some((next, graph.node(next).head_start.as_ref()?)))
        else {
            return save();
        };
        std::thread::scope(|threads| {
            let saving = threads.spawn(save);
            let start = Instant::now();
            let started = catching_panics(|| {
                head_start(&self.job_of(next, progress));
                Ok(())
            });
            self.head_start.set(start.elapsed());
            let done = saving.join().unwrap_or_else(|panic| resume_unwind(panic))?;
            started.map(|()| done)
        })
    }

    /// Of the inputs that belong to the same named node.
    fn parts_read_by(&self, id: NodeId) -> Result<Vec<Provenance>> {
        let graph = self.plan.graph;
        let node = graph.node(id);
        let parts = node.inputs.iter().filter(|input| graph.node(**input).group == node.group);
        let parts = parts.filter_map(|part| self.plan.id(*part));
        parts.map(|part| Ok(graph.store.artifact(part)?.provenance)).collect()
    }

    /// Starts the progress bar of a node's stage, unless it is the one on show.
    fn show(&mut self, node: NodeId) {
        let (graph, plan) = (self.plan.graph, &self.plan);
        let group = graph.node(node).group.as_str();
        if self.shown.as_ref().is_some_and(|(name, _)| *name == group) {
            return;
        }
        self.shown = None;
        let pending: Vec<NodeId> = self
            .pending
            .iter()
            .copied()
            .filter(|other| *other >= node && graph.node(*other).group == group)
            .collect();
        let amounts = pending.iter().map(|other| graph.node(*other).amount);
        let (amount, unit) = amounts.fold((0, ""), |(sum, unit), other| (sum + other.0, unit.max(other.1)));
        let whole = graph.named(group).filter(|whole| plan.order.binary_search(whole).is_ok());
        let reason = || (whole.map_or_else(String::new, |whole| plan.explain(whole, &pending)), 0.0);
        let (reason, _) = self.ran.entry(group).or_insert_with(reason);
        self.shown = Some((group, Progress::start(group, reason, amount, unit)));
    }
}

/// Tensor libraries report failures such as exhausted memory by panicking.
fn catching_panics(work: impl FnOnce() -> Result<()>) -> Result<()> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|_| anyhow!("it stopped with the message above"))?
}

pub(crate) fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs())
}
