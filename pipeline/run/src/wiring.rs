//! The one place where the stages are wired into a graph.
//!
//! This code is in no key. So it only says which node reads which, and leaves all work to the stages' crates.

use std::rc::Rc;

use anyhow::{Result, ensure};
use lsi_artifacts::spaces::SPACES;
use lsi_engine::{Graph, NodeId, Sharded};
use lsi_env::{Actor, Environment, Kind};
use lsi_nn::DeviceChoice;
use lsi_relabel::Models;

use crate::Manifest;
use crate::code::code;
use crate::nodes::position;

/// Beyond this, `collect` would run out of seeds for worlds. An outside environment has half as many.
const MOST_SHARDS: usize = 16_384;
const MOST_STEPS: usize = 100_000_000;

pub(crate) fn wire(
    graph: &mut Graph,
    manifest: &Manifest,
    env: Rc<Environment>,
    device: DeviceChoice,
    may_download: bool,
) -> Result<()> {
    let mut wiring = Wiring { graph, manifest, env, device, may_download };
    let steps = wiring.steps_to_collect()?;
    let collect = wiring.add_episodes("collect", steps)?;
    let episodes = match wiring.needs_own_rollouts()? {
        true => wiring.add_episodes("rollouts", manifest.relabel.steps)?,
        false => collect.clone(),
    };
    let models = manifest.makes_labels().then(|| wiring.add_labeller(&collect)).transpose()?;
    let models = models.filter(|_| manifest.train_agent.uses_labels());
    let pairs = lsi_relabel::add(
        wiring.graph.with_code(code!("relabel")),
        &manifest.relabel,
        &episodes,
        models,
        device,
    )?;
    wiring.add_agent(pairs, models)
}

struct Wiring<'a> {
    graph: &'a mut Graph,
    manifest: &'a Manifest,
    env: Rc<Environment>,
    device: DeviceChoice,
    may_download: bool,
}

impl Wiring<'_> {
    fn steps_to_collect(&self) -> Result<usize> {
        let Manifest { collect, zoom, relabel, train_unet, .. } = self.manifest;
        let has_unet = self.graph.adopted("train-unet").is_some() || train_unet.updates == 0;
        let zooms = self.manifest.makes_labels() && !has_unet;
        let steps = if zooms { relabel.steps.max(zoom.steps_needed()) } else { relabel.steps };
        ensure!(
            steps <= MOST_STEPS,
            "`zoom.frames` times `zoom.every` is {steps} steps, and the limit is 100 million"
        );
        let shards =
            [collect.steps.unwrap_or(steps).div_ceil(collect.shard), zoom.frames.div_ceil(zoom.shard)];
        let most = if self.manifest.env.kind == Kind::Voxel { MOST_SHARDS } else { MOST_SHARDS / 2 };
        ensure!(
            shards.iter().all(|count| *count <= most),
            "a stage may have {most} shards\nhint: raise `collect.shard` or `zoom.shard`"
        );
        Ok(steps)
    }

    fn add_episodes(&mut self, name: &str, needed: usize) -> Result<Sharded> {
        if let Some(adopted) = self.graph.adopted_shards(name) {
            return Ok(adopted);
        }
        let params = &self.manifest.collect;
        let (actor, code) = match &params.agent {
            Some(agent) => (
                lsi_train_agent::add_actor(self.graph, agent, self.env.clone(), self.device)?,
                concat!(code!("collect"), code!("train-agent")),
            ),
            None => (Actor::random(self.env.clone()), code!("collect")),
        };
        let steps = params.steps.unwrap_or(needed.next_multiple_of(params.shard));
        Ok(lsi_collect::add(self.graph.with_code(code), name, params, steps, &self.env, &actor))
    }

    fn has_screenshots(&self) -> bool {
        self.graph.adopted("collect").is_some_and(|collect| !collect.path.join(SPACES).exists())
    }

    /// The agent starts from episodes of its own environment. The frames of adopted labels may be from another
    /// one, or be screenshots, which have no actions, or have stayed in another store.
    fn needs_own_rollouts(&self) -> Result<bool> {
        let manifest = self.manifest;
        let makes_pairs = self.graph.adopted("relabel").is_none()
            && position(&manifest.stage) >= position("relabel")
            && (manifest.train_agent.offline.is_none() || manifest.stage == "relabel");
        match self.graph.adopted("collect") {
            _ if self.has_screenshots() => Ok(true),
            Some(collect) if makes_pairs && !manifest.adopt.contains_key("collect") => {
                Ok(!self.env.is_that_of(&collect.provenance.recipe.params)?)
            }
            None => Ok(makes_pairs && self.graph.has_lost("collect")),
            Some(_) => Ok(false),
        }
    }

    /// From `zoom` to `train-unet`.
    fn add_labeller(&mut self, collect: &Sharded) -> Result<Models> {
        let mut zoom_params = self.manifest.zoom.clone();
        if self.has_screenshots() {
            zoom_params.every = 1;
            zoom_params.frames = collect.layout.rows;
        }
        let Self { graph, manifest, env, device, may_download } = self;
        let (size, device) = (env.size(), *device);
        let zoom = lsi_zoom::add(graph.with_code(code!("zoom")), &zoom_params, collect, size)?;

        graph.with_code(code!("scorer"));
        let scorer = lsi_score::add_scorer(graph, &manifest.scorer, size, device, *may_download);
        graph.with_code(code!("prompt"));
        let prompt = lsi_score::add_prompt(
            graph,
            manifest.prompt(),
            &manifest.score,
            &manifest.scorer,
            scorer,
            device,
        );
        graph.with_code(code!("embed"));
        let embed = lsi_score::add_embeddings(graph, &zoom, &zoom_params.scan(size), scorer, device);
        let score = lsi_score::add_scores(graph.with_code(code!("score")), &embed, prompt);
        let labels = lsi_fuse::add(graph.with_code(code!("fuse")), &manifest.fuse, &score);

        let inputs = lsi_train_unet::Inputs {
            labelled: [zoom.whole, labels.whole, prompt],
            frames: (zoom.layout.rows, size),
            may_download: *may_download,
        };
        let unet =
            lsi_train_unet::add(graph.with_code(code!("train-unet")), &manifest.train_unet, inputs, device);
        let is_wanted = manifest.relabel.rules.scorer_reward || !graph.has_lost("scorer");
        Ok(Models { unet, scorer: is_wanted.then_some(scorer), prompt })
    }

    /// `train-agent` and `evaluate`.
    fn add_agent(self, pairs: NodeId, models: Option<Models>) -> Result<()> {
        let Self { graph, manifest, env, device, .. } = self;
        let inputs = lsi_train_agent::Inputs {
            pairs,
            side: manifest.relabel.rules.size,
            verdicts: manifest.relabel.verdicts.clone(),
            models,
            env: env.clone(),
        };
        let agent = lsi_train_agent::add(
            graph.with_code(code!("train-agent")),
            &manifest.train_agent,
            inputs,
            device,
        )?;

        let inputs = lsi_evaluate::Inputs { agent, models, env };
        let played =
            lsi_evaluate::add_play(graph.with_code(code!("evaluate")), &manifest.evaluate, &inputs, device);
        lsi_report::add(
            graph.with_code(code!("report")),
            &manifest.evaluate,
            manifest.subject(),
            &inputs,
            played,
            device,
        );
        Ok(())
    }
}
