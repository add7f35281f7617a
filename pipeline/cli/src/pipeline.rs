//! The one place where the stages are wired into a graph.

use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::{Context as _, Result, ensure};
use lsi_collect::Actor;
use lsi_engine::{Graph, NodeId, Outcome};
use lsi_env::{Environment, Kind, RandomPolicy};
use lsi_nn::DeviceChoice;
use lsi_relabel::Models;
use lsi_train_agent::model::Sampling;
use lsi_train_agent::{AgentPolicy, load_agent};
use lsi_train_unet::Mapper;

use crate::Context;
use crate::manifest::Manifest;

/// The fingerprint of a stage's source, from `build.rs`.
macro_rules! code {
    ($stage:literal) => {
        env!(concat!("LSI_CODE_", $stage))
    };
}

pub struct Pipeline {
    graph: Graph,
    target: NodeId,
}

impl Pipeline {
    /// Only a pipeline that `will_run` downloads what it lacks.
    pub fn new(context: &Context, manifest: &Manifest, will_run: bool) -> Result<Self> {
        let (m, device) = (manifest, context.device);
        let mut graph = Graph::new(context.store.clone(), &m.adopt)?;
        let env = Environment::new(&m.env, &m.task, m.task())?;

        let actor = actor(&mut graph, m.collect.agent.as_deref(), &env, device)?;
        let steps = m
            .collect
            .steps
            .unwrap_or(m.zoom.steps_needed().max(m.relabel.steps).next_multiple_of(m.collect.shard));
        ensure!(
            steps <= 100_000_000,
            "`zoom.frames` times `zoom.every` is {steps} steps, and the limit is 100 million"
        );
        let collect_code = if m.collect.agent.is_some() {
            concat!(code!("collect"), code!("train-agent"))
        } else {
            code!("collect")
        };
        let collect = lsi_collect::add(graph.with_code(collect_code), &m.collect, steps, &env, &actor);
        // What a later stage would ask of `collect` must not stand in the way of collecting.
        if m.stage == "collect" {
            return Ok(Self { graph, target: collect.whole });
        }
        let zoom = lsi_zoom::add(graph.with_code(code!("zoom")), &m.zoom, &collect)?;

        let may_download = will_run && m.stage != "zoom";
        if will_run && m.scorer.is_mini() && m.env.kind != Kind::Voxel && graph.adopted("scorer").is_none() {
            eprintln!(
                "warning: the `mini` scorer knows only the built-in world; the `gymnasium` manifest uses SigLIP"
            );
        }
        let scorer = lsi_score::add_scorer(
            graph.with_code(code!("score")),
            &m.scorer,
            env.size(),
            device,
            may_download,
        )?;
        let prompt = lsi_score::add_prompt(&mut graph, m.prompt(), &m.score, &m.scorer, scorer, device);
        let score = lsi_score::add_scores(&mut graph, &zoom, scorer, prompt, device);
        let labels = lsi_fuse::add(graph.with_code(code!("fuse")), &m.fuse, &score).whole;

        let inputs = lsi_train_unet::Inputs { zoom: zoom.whole, labels, prompt };
        let unet = lsi_train_unet::add(graph.with_code(code!("train-unet")), &m.train_unet, inputs, device)?;
        let models = Models { unet, scorer, prompt };
        if graph.named(&m.stage).is_none() {
            let pairs =
                lsi_relabel::add(graph.with_code(code!("relabel")), &m.relabel, &collect, models, device)?;
            let inputs =
                lsi_train_agent::Inputs { pairs, side: m.relabel.rules.size, models, env: env.clone() };
            let agent =
                lsi_train_agent::add(graph.with_code(code!("train-agent")), &m.train_agent, inputs, device)?;
            lsi_evaluate::add(
                graph.with_code(code!("evaluate")),
                &m.evaluate,
                lsi_evaluate::Inputs { agent, unet, prompt, env },
                device,
            );
        }
        Ok(Self { target: graph.named(&m.stage).expect("every stage is in the graph"), graph })
    }

    pub fn status(&self) -> Result<Vec<Outcome>> {
        lsi_engine::status(&self.graph, self.target)
    }

    pub fn run(&self, context: &Context) -> Result<Vec<Outcome>> {
        let machine = || {
            let host =
                std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default().trim().to_owned();
            let device =
                context.device.get().map_or(String::new(), |device| format!("{device:?}").to_lowercase());
            let facts = [
                ("host", host),
                ("device", device),
                ("threads", context.threads.to_string()),
                ("lsi", env!("CARGO_PKG_VERSION").to_owned()),
            ];
            BTreeMap::from(facts.map(|(name, fact)| (name.to_owned(), fact)))
        };
        lsi_engine::run(&self.graph, self.target, &machine)
    }
}

/// Who collects: a random policy, or the agent with this id and the U-Net that it was trained with.
fn actor(
    graph: &mut Graph,
    agent: Option<&str>,
    env: &Rc<Environment>,
    device: DeviceChoice,
) -> Result<Actor> {
    let env = env.clone();
    let Some(id) = agent else {
        return Ok(Actor {
            inputs: Vec::new(),
            policy: Rc::new(move |_, _| Ok(Box::new(RandomPolicy { actions: env.spaces()?.actions }))),
        });
    };
    let agent = graph.store().find(id).context("`collect.agent`")?;
    ensure!(
        agent.name == "train-agent",
        "`collect.agent`: {id} is an artifact of `{}`, not of `train-agent`",
        agent.name
    );
    let mut ancestor = |name: &str| {
        let id = agent
            .provenance
            .lineage
            .get(name)
            .with_context(|| format!("`collect.agent`: its lineage has no {name}"))?;
        let artifact = graph.store().artifact(id)?;
        anyhow::Ok(graph.add_existing(&format!("collect.agent's {name}"), artifact))
    };
    let (unet, prompt) = (ancestor("train-unet")?, ancestor("prompt")?);
    let agent = graph.add_existing("collect.agent", agent);
    Ok(Actor {
        inputs: vec![agent, unet, prompt],
        policy: Rc::new(move |job, seed| {
            let (agent, _) = load_agent(job.input(agent), device.get()?)?;
            let mapper = Mapper::load(job.input(unet), job.input(prompt), device.get()?)?;
            Ok(Box::new(AgentPolicy::new(agent, mapper, env.spaces()?, Sampling::Random, seed)?))
        }),
    })
}
