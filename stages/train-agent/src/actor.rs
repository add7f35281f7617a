//! A trained agent as the one who collects.

use std::rc::Rc;

use anyhow::{Context, Result};
use lsi_engine::{Graph, Job};
use lsi_env::{Actor, Environment, Policy};
use lsi_nn::{DeviceChoice, Placement};
use lsi_train_unet::Mapper;

use crate::{AgentPolicy, load_agent, read_config};

const KEY: &str = "collect.agent";

/// The agent that `collect.agent` refers to, with the U-Net that it was trained with, if it sees a map.
pub fn add_actor(
    graph: &mut Graph,
    reference: &str,
    env: Rc<Environment>,
    device: DeviceChoice,
) -> Result<Actor> {
    let artifact =
        graph.store().find_among(reference, &["train-agent"]).with_context(|| format!("`{KEY}`"))?;
    let inputs = match read_config(&artifact.path)?.sees_map {
        true => graph.add_foreign(KEY, reference, ["train-agent", "train-unet", "prompt"])?.to_vec(),
        false => graph.add_foreign(KEY, reference, ["train-agent"])?.to_vec(),
    };
    let nodes = inputs.clone();
    let policy = move |job: &Job, seed| -> Result<Box<dyn Policy>> {
        let placement = Placement::fast(device.get()?);
        let folders = job.inputs(&nodes);
        let (agent, _) = load_agent(folders[0], placement)?;
        let mapper = match folders[..] {
            [_, unet, prompt] => Some(Rc::new(Mapper::load(unet, prompt, placement)?)),
            _ => None,
        };
        Ok(Box::new(AgentPolicy::new(agent, mapper, &env.spaces()?, seed)?))
    };
    Ok(Actor { inputs, policy: Rc::new(policy) })
}
