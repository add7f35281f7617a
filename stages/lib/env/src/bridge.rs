//! A Python environment, kept going through crashes and hangs.
//!
//! After a failure a new child replays the episode from its seed, so a deterministic environment
//! loses nothing. If the replay ends on another frame, only that episode is dropped.

use anyhow::{Context, Result};
use lsi_artifacts::episodes::Spaces;
use lsi_vision::Frame;
use serde_json::{Value, json};

use crate::child::{Child, Reply};
use crate::{Env, MinedojoTask, Observation, Params, Purpose};

const GYMNASIUM: &str = include_str!("python/gymnasium_adapter.py");
const MINEDOJO: &str = include_str!("python/minedojo_adapter.py");

/// Failures with no finished episode between them, after which the run stops.
const MOST_FAILURES: usize = 4;
/// How many times longer than a step a launch or a reset may take.
const PATIENCE: f64 = 10.0;

pub(crate) struct Bridge {
    params: Params,
    /// The request that launches the environment.
    greeting: Value,
    spaces: Spaces,
    is_deterministic: bool,
    child: Option<Child>,
    /// The requests of the present episode, from its reset on.
    requests: Vec<Value>,
    last_frame: Option<Frame>,
    failures: usize,
}

impl Bridge {
    pub fn start(params: &Params, minedojo: Option<&MinedojoTask>, limit: u32) -> Result<Self> {
        let mut greeting = serde_json::to_value(params)?;
        greeting["task"] = json!(minedojo);
        greeting["adapter"] = json!(if minedojo.is_some() { MINEDOJO } else { GYMNASIUM });
        let (child, Reply { actions, limit: own_limit, is_deterministic, .. }) = launch(params, &greeting)?;
        Ok(Self {
            params: params.clone(),
            greeting,
            spaces: Spaces { actions, limit: own_limit.map_or(limit, |own| own.min(limit)) },
            is_deterministic,
            child: Some(child),
            requests: Vec::new(),
            last_frame: None,
            failures: 0,
        })
    }

    /// Sends one request, launching a child if there is none. A child that fails is stopped.
    fn send(&mut self, request: &Value) -> Result<Observation> {
        let mut child = self
            .child
            .take()
            .map_or_else(|| launch(&self.params, &self.greeting).map(|(child, _)| child), Ok)?;
        let patience = if request.get("reset").is_some() { PATIENCE } else { 1.0 };
        let (reply, frame) = child.ask(request, patience * self.params.timeout)?;
        let frame = frame.context("the environment sent no frame")?.resized(self.params.size.into());
        self.child = Some(child);
        Ok(Observation { frame, truth: None, events: reply.events })
    }

    /// Brings a new child to where the episode was and repeats `request`. `None` if it got elsewhere.
    fn replay(&mut self, request: &Value) -> Result<Option<Observation>> {
        if !self.is_deterministic {
            return Ok(None);
        }
        let mut frame = None;
        for earlier in self.requests.clone() {
            let observation = self.send(&earlier)?;
            if observation.events.terminated || observation.events.truncated {
                return Ok(None);
            }
            frame = Some(observation.frame);
        }
        if frame == self.last_frame { self.send(request).map(Some) } else { Ok(None) }
    }

    /// `None` means that the episode cannot go on.
    fn advance(&mut self, request: Value) -> Result<Option<Observation>> {
        let observation = match self.send(&request) {
            Ok(observation) => Some(observation),
            Err(error) => {
                self.count_failure(error)?;
                self.replay(&request).or_else(|error| self.count_failure(error).map(|()| None))?
            }
        };
        self.last_frame = observation.as_ref().map(|observation| observation.frame.clone());
        self.requests.push(request);
        if observation.is_none() {
            self.requests.clear();
        }
        Ok(observation)
    }

    fn count_failure(&mut self, error: anyhow::Error) -> Result<()> {
        self.failures += 1;
        if self.failures >= MOST_FAILURES {
            return Err(error.context(format!("{MOST_FAILURES} failures in a row")));
        }
        eprintln!("warning: {}; restarting it", error.to_string().split(';').next().unwrap_or_default());
        Ok(())
    }
}

impl Env for Bridge {
    fn spaces(&self) -> Spaces {
        self.spaces
    }

    fn reset(&mut self, seed: u32) -> Result<Observation> {
        // Requests remain only if the episode before was played to its end.
        if !self.requests.is_empty() {
            self.failures = 0;
        }
        (self.requests, self.last_frame) = (Vec::new(), None);
        loop {
            if let Some(observation) =
                self.advance(json!({ "reset": seed, "is_evaluation": Purpose::Evaluating.owns(seed) }))?
            {
                return Ok(observation);
            }
        }
    }

    fn step(&mut self, action: usize, ticks: u32) -> Result<Option<Observation>> {
        let observation = self.advance(json!({ "action": action, "ticks": ticks }))?;
        if observation.is_none() {
            eprintln!("warning: an unfinished episode could not be replayed, and another takes its place");
        }
        Ok(observation)
    }
}

fn launch(params: &Params, greeting: &Value) -> Result<(Child, Reply)> {
    let mut child = Child::spawn(params)?;
    let name = params.id.as_deref().unwrap_or("MineDojo");
    let (reply, _) =
        child.ask(greeting, PATIENCE * params.timeout).with_context(|| format!("cannot launch {name}"))?;
    Ok((child, reply))
}
