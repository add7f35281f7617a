//! The one place where the stages are wired into a graph.

use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::{Result, ensure};
use lsi_artifacts::episodes::SPACES;
use lsi_collect::Actor;
use lsi_engine::{Graph, NodeId, Outcome, State, Status};
use lsi_env::{Environment, Kind, RandomPolicy};
use lsi_nn::{DeviceChoice, Placement, Precision};
use lsi_relabel::Models;
use lsi_train_agent::{AgentPolicy, load_agent};
use lsi_train_unet::Mapper;

use crate::manifest::Manifest;
use crate::{Context, resources};

/// The fingerprint of a stage's source, from `build.rs`.
macro_rules! code {
    ($stage:literal) => {
        env!(concat!("LSI_CODE_", $stage))
    };
}
pub(crate) use code;

/// Beyond this, `collect` would run out of seeds for worlds.
const MOST_SHARDS: usize = 16_384;
const MOST_STEPS: usize = 100_000_000;

/// A manifest's graph, and the node of its `stage`.
pub struct Pipeline {
    pub graph: Graph,
    pub target: NodeId,
    pub status: Status,
}

impl Pipeline {
    /// If it `may_download`, it fetches the models that the plan needs.
    pub fn new(
        context: &Context,
        manifest: &Manifest,
        remote: Option<&str>,
        may_download: bool,
    ) -> Result<Self> {
        let remote = remote.map(|place| lsi_share::Remote::open(place, false)).transpose()?.map(Rc::new);
        let plan = |may_download| {
            let (mut graph, target) = wire(context, manifest, may_download)?;
            graph.remote = remote.clone().map(|remote| remote as _);
            // Provenance is shared, so what is particular to this machine stays out of it.
            graph.manifest = Some(manifest.text(&["stage", "env.python", "resources."]));
            anyhow::Ok(Self { status: lsi_engine::status(&graph, target)?, graph, target })
        };
        let pipeline = plan(false)?;
        if pipeline.status.awaits_download && may_download { plan(true) } else { Ok(pipeline) }
    }
}

pub fn status(context: &Context, manifest: &Manifest) -> Result<Status> {
    Pipeline::new(context, manifest, None, false).map(|pipeline| pipeline.status)
}

/// Refuses a plan that cannot fit, and runs any other.
pub fn run(context: &Context, manifest: &Manifest, remote: Option<&str>) -> Result<Vec<Outcome>> {
    let Pipeline { graph, target, status } = Pipeline::new(context, manifest, remote, true)?;
    if remote.is_none() && status.stages.iter().all(|stage| stage.state == State::Cached) {
        return Ok(status.stages);
    }
    resources::check(context, status.needs)?;
    if manifest.scorer.is_mini() && manifest.env.kind != Kind::Voxel && graph.adopted("scorer").is_none() {
        eprintln!(
            "warning: the `mini` scorer knows only the built-in world; the `gymnasium` manifest uses SigLIP"
        );
    }
    lsi_engine::run(&graph, target, &|| machine(context))
}

/// What an artifact's provenance says of where it was made.
pub fn machine(context: &Context) -> BTreeMap<String, String> {
    let host = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default().trim().to_owned();
    let Placement { device, kind } = Placement::fast(context.device.get().unwrap_or(tch::Device::Cpu));
    let facts = [
        ("host", host),
        ("device", format!("{device:?}").to_lowercase()),
        (
            "precision",
            if kind == tch::Kind::Float { Precision::Full } else { Precision::Reduced }.name().to_owned(),
        ),
        ("threads", lsi_nn::tuning().threads.to_string()),
        ("lsi", env!("CARGO_PKG_VERSION").to_owned()),
    ];
    BTreeMap::from(facts.map(|(name, fact)| (name.to_owned(), fact)))
}

/// The whole graph, and the node of the manifest's `stage`.
fn wire(context: &Context, m: &Manifest, may_download: bool) -> Result<(Graph, NodeId)> {
    let (mut graph, device) = (Graph::new(context.store.clone(), &m.adopt)?, context.device);
    let env = Environment::new(&m.env, &m.task, m.task())?;

    let actor = actor(&mut graph, m.collect.agent.as_deref(), &env, device)?;
    let has_unet = graph.adopted("train-unet").is_some() || m.train_unet.updates == 0;
    let steps_needed = if has_unet { m.relabel.steps } else { m.relabel.steps.max(m.zoom.steps_needed()) };
    ensure!(
        steps_needed <= MOST_STEPS,
        "`zoom.frames` times `zoom.every` is {steps_needed} steps, and the limit is 100 million"
    );
    let shards = [
        m.collect.steps.unwrap_or(steps_needed).div_ceil(m.collect.shard),
        m.zoom.frames.div_ceil(m.zoom.shard),
    ];
    ensure!(
        shards.iter().all(|count| *count <= MOST_SHARDS),
        "a stage may have {MOST_SHARDS} shards\nhint: raise `collect.shard` or `zoom.shard`"
    );
    let collect_code = if m.collect.agent.is_some() {
        concat!(code!("collect"), code!("train-agent"))
    } else {
        code!("collect")
    };
    let add_collect = |graph: &mut Graph, name: &str, needed: usize| {
        let steps = m.collect.steps.unwrap_or(needed.next_multiple_of(m.collect.shard));
        lsi_collect::add(graph.with_code(collect_code), name, &m.collect, steps, &env, &actor)
    };
    let collect = add_collect(&mut graph, "collect", steps_needed);
    // Screenshots are all labelled, and since they have no actions, `relabel` gets rollouts of its own.
    let is_screenshots =
        graph.adopted("collect").is_some_and(|artifact| !artifact.path.join(SPACES).exists());
    let (zoom, episodes) = match is_screenshots {
        true => (
            lsi_zoom::Params { every: 1, frames: collect.layout.rows, ..m.zoom.clone() },
            add_collect(&mut graph, "rollouts", m.relabel.steps),
        ),
        false => (m.zoom.clone(), collect.clone()),
    };
    let zoom = lsi_zoom::add(graph.with_code(code!("zoom")), &zoom, &collect, env.size())?;

    let scorer =
        lsi_score::add_scorer(graph.with_code(code!("score")), &m.scorer, env.size(), device, may_download);
    let prompt = lsi_score::add_prompt(&mut graph, m.prompt(), &m.score, &m.scorer, scorer, device);
    let score = lsi_score::add_scores(&mut graph, &zoom, scorer, prompt, device);
    let labels = lsi_fuse::add(graph.with_code(code!("fuse")), &m.fuse, &score).whole;

    let inputs = lsi_train_unet::Inputs {
        labelled: [zoom.whole, labels, prompt],
        frames: (zoom.layout.rows, env.size()),
        may_download,
    };
    let unet = lsi_train_unet::add(graph.with_code(code!("train-unet")), &m.train_unet, inputs, device);
    let models = Models { unet, scorer, prompt };
    let pairs = lsi_relabel::add(graph.with_code(code!("relabel")), &m.relabel, &episodes, models, device)?;

    let inputs = lsi_train_agent::Inputs {
        pairs,
        side: m.relabel.rules.size,
        verdicts: m.relabel.verdicts.clone(),
        models,
        env: env.clone(),
    };
    let agent = lsi_train_agent::add(graph.with_code(code!("train-agent")), &m.train_agent, inputs, device)?;
    lsi_evaluate::add(
        graph.with_code(code!("evaluate")),
        &m.evaluate,
        lsi_evaluate::Inputs { agent, unet, prompt, env },
        device,
    );

    let target = graph.named(&m.stage).expect("every stage is in the graph");
    Ok((graph, target))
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
    let [agent, unet, prompt] =
        graph.add_foreign("collect.agent", id, ["train-agent", "train-unet", "prompt"])?;
    Ok(Actor {
        inputs: vec![agent, unet, prompt],
        policy: Rc::new(move |job, seed| {
            let (agent, _) = load_agent(job.input(agent), Placement::fast(device.get()?))?;
            let mapper = Mapper::load(job.input(unet), job.input(prompt), device.get()?)?;
            Ok(Box::new(AgentPolicy::new(agent, mapper, env.spaces()?, seed)?))
        }),
    })
}
