use std::rc::Rc;

use anyhow::Result;
use lsi_artifacts::episodes::{Episode, FRAMES, Step, TRUTH};
use lsi_artifacts::extras::EXTRAS;
use lsi_artifacts::spaces::SPACES;
use lsi_artifacts::{SUMMARY, files, table};
use lsi_engine::{Graph, Job, Layout, Needs, Node, NodeId, Rounding, Sharded};
use lsi_env::{Actor, Budget, Environment, Purpose, Worlds, derive_seed};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Params {
    /// Steps to collect. Unset: as many as `zoom` and `relabel` need.
    #[schemars(range(min = 2, max = 100_000_000))]
    pub steps: Option<usize>,
    /// Steps in each cached shard. A shard's last episode is cut off there.
    #[schemars(range(min = 16, max = 65_536))]
    pub shard: usize,
    /// Steps after which an episode is cut off, so that more frames are near a spawn and its target. 0: never.
    #[schemars(range(max = 100_000))]
    pub cut: usize,
    /// The id of a `train-agent` artifact to play with. Unset: random actions.
    pub agent: Option<String>,
    /// Picks the worlds.
    pub seed: u64,
}

pub fn add(
    graph: &mut Graph,
    name: &str,
    params: &Params,
    steps: usize,
    env: &Rc<Environment>,
    actor: &Actor,
) -> Sharded {
    let (seed, shard_rows, cut) = (params.seed, params.shard, params.cut);
    let declare = |node: Node| {
        let node = env
            .declare(node)
            .param("collect.seed", seed)
            .param("collect.shard", shard_rows)
            .param("collect.cut", cut);
        // Random actions do not depend on how episodes are batched.
        if actor.inputs.is_empty() { node.without("env.parallel") } else { node }
    };
    let shard = |index: usize, rows: std::ops::Range<usize>| {
        // Frames compress to about two thirds. In memory, a shard's last episode may overrun it.
        let pixels = (rows.len() * env.size().area()) as u64;
        let needs = Needs { disk: 2 * pixels, memory: 12 * pixels, device_memory: 0 };
        let (env, policy, count) = (env.clone(), actor.policy.clone(), rows.len());
        let node = Node::new(name, move |job| {
            let mut policy = policy(job, derive_seed(seed, "collect", index as u64))?;
            let worlds = Worlds::new(Purpose::Collecting, seed, index);
            let episodes = env.gather(policy.as_mut(), worlds, Budget::Steps { rows: count, cut })?;
            write_shard(job, &env, episodes, count, shard_rows)
        });
        let rounding = if actor.inputs.is_empty() { Rounding::Never } else { Rounding::Always };
        declare(node).inputs(actor.inputs.clone()).rounding(rounding).needs(needs).amount(count, "steps")
    };
    let join = |shards: Vec<NodeId>| {
        let node = Node::new(name, move |job| {
            let (parts, out) = (job.inputs(&shards), job.out());
            for array in [FRAMES, TRUTH].iter().filter(|array| array.is_in(parts[0])) {
                array.join(&parts, out, shard_rows)?;
            }
            for array in EXTRAS.iter().filter(|array| array.is_in(parts[0])) {
                array.join(&parts, out, shard_rows)?;
            }
            files::link_each(parts[0], out, &[SPACES])?;
            let steps = table::join::<Step>(&parts, out)?;
            let count = |is: fn(&&Step) -> bool| steps.iter().filter(is).count();
            let (episodes, successes) = (count(|step| step.is_first), count(|step| step.is_success));
            files::write_json(
                &out.join(SUMMARY),
                &json!({ "steps": steps.len(), "episodes": episodes, "successes": successes }),
            )
        });
        declare(node).param("collect.steps", steps)
    };
    graph.add_sharded(name, Layout { rows: steps, shard_rows }, shard, join)
}

/// Writes exactly `rows` rows, so that shards line up with Zarr's and join without copying.
fn write_shard(
    job: &Job,
    env: &Environment,
    episodes: Vec<Episode>,
    rows: usize,
    shard_rows: usize,
) -> Result<()> {
    let mut all = Episode::default();
    for episode in episodes {
        all.steps.extend(episode.steps);
        all.frames.extend(episode.frames);
        all.truth.extend(episode.truth);
        all.extras.append(episode.extras);
    }
    all.steps[rows - 1].is_last = true;
    table::write(job.out(), &all.steps[..rows])?;
    FRAMES.write_frames(job.out(), env.size(), shard_rows, &all.frames[..rows])?;
    if let Some(truth) = all.truth.get(..rows) {
        TRUTH.write_masks(job.out(), env.size(), shard_rows, truth)?;
    }
    all.extras.write(job.out(), rows, shard_rows)?;
    job.advance(rows);
    files::write_json(&job.out().join(SPACES), &env.spaces()?)
}
