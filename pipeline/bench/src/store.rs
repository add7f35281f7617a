use std::collections::BTreeMap;

use anyhow::{Context, Result};
use lsi_artifacts::episodes::FRAMES;
use lsi_engine::{Adoptions, Graph, Node, Store};
use lsi_run::Manifest;
use lsi_train_agent::Replay;
use lsi_vision::Frame;

use crate::fixtures;
use crate::timing::{Timing, median_of, memory, timed};

const REPLAY_STEPS: usize = 1_000_000;

/// The replay is `quick`'s, with room for a million steps, and is overfilled by a tenth.
pub(crate) fn store(repeats: usize) -> Result<Timing> {
    let manifest = Manifest::parse(&["train-agent.replay_mb=4850"])?;
    let (side, mut replay) = (manifest.relabel.rules.size, Replay::new(&manifest.train_agent));
    let (pairs, before) = (fixtures::pairs(side)?, memory("VmRSS")?);
    (0..11 * REPLAY_STEPS / 10 / pairs.steps.len()).for_each(|_| replay.push(&pairs));
    let grown = (memory("VmRSS")? - before) as f64;
    let seconds = {
        let config = fixtures::config(&manifest);
        let mut batches = replay.batches(&config, 0);
        median_of(repeats, |_| Ok(batches.next().into_iter().count()))?
    };
    let mut details = vec![
        ("replay_steps", replay.steps() as f64),
        ("share_of_memory_bound", grown / (1e6 * manifest.train_agent.replay_mb as f64)),
    ];
    drop(replay);
    details.extend(frames_a_second(
        fixtures::episodes(&manifest, 20_000)?.into_iter().flat_map(|episode| episode.frames).collect(),
    )?);
    Ok((seconds, details))
}

/// Writing counts hashing and syncing too, as a stage's commit does.
fn frames_a_second(frames: Vec<Frame>) -> Result<[(&'static str, f64); 3]> {
    let (folder, count) = (tempfile::tempdir()?, frames.len());
    let store = Store::open(folder.path())?;
    let mut graph = Graph::new(store.clone(), Adoptions::default());
    let node = graph
        .add(Node::new("frames", move |job| FRAMES.write_frames(job.out(), frames[0].size, 2000, &frames)));
    let (writing, mut made) = timed(|| lsi_engine::run(&graph, node, &BTreeMap::new))?;
    let id = made.remove(0).id.context("the frames were not stored")?;
    let (hashing, ()) = timed(|| Store::open(folder.path())?.verify(&id))?;
    let (reading, _) = timed(|| FRAMES.open(&store.path(&id))?.frames(0..count))?;
    let rates = [
        ("frames_written_a_second", writing),
        ("frames_hashed_a_second", hashing),
        ("frames_read_a_second", reading),
    ];
    Ok(rates.map(|(name, seconds)| (name, count as f64 / seconds)))
}
