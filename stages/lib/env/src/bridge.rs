//! A Python environment, kept going through crashes and hangs.
//!
//! After a failure a new child replays the episode from its seed, so a deterministic environment
//! loses nothing. If the replay goes otherwise, or fails too, that episode is lost.

use std::collections::BTreeMap;

use anyhow::{Context, Error, Result};
use lsi_artifacts::spaces::Spaces;
use lsi_vision::{Frame, Size, picture};
use serde_json::{Value, json};

use crate::child::{Child, Refusal, Reply};
use crate::kind::MODULES;
use crate::{Env, Events, MinedojoTask, Observation, Params, Purpose};

/// Failures with no finished episode between them, after which the run stops.
const MOST_FAILURES: usize = 4;
/// How many times longer than a step a launch or a reset may take.
const PATIENCE: f64 = 10.0;

pub(crate) struct Bridge {
    params: Params,
    /// The request that launches the environment.
    greeting: Value,
    spaces: Spaces,
    taken: BTreeMap<String, Vec<String>>,
    is_deterministic: bool,
    child: Option<Child>,
    /// The present episode, from its reset on.
    history: Vec<Exchange>,
    is_evaluation: bool,
    failures: usize,
}

/// A request, and what a replay of it must give again.
#[derive(Clone, PartialEq)]
struct Exchange {
    request: Value,
    frame: blake3::Hash,
    vector: Vec<f32>,
    events: Events,
}

impl Exchange {
    fn new(request: &Value, observation: &Observation) -> Self {
        Self {
            request: request.clone(),
            frame: blake3::hash(&observation.frame.pixels),
            vector: observation.vector.clone(),
            events: observation.events,
        }
    }
}

impl Bridge {
    pub fn start(params: &Params, minedojo: Option<&MinedojoTask>, limit: u32) -> Result<Self> {
        let mut greeting = serde_json::to_value(params)?;
        greeting["id"] = json!(params.full_id());
        greeting["limit"] = json!(limit);
        greeting["task"] = json!(minedojo);
        greeting["adapter"] = json!(params.kind.adapter());
        greeting["modules"] = json!(BTreeMap::from(MODULES));
        let (child, reply) = launch(params, &greeting)?;
        Ok(Self {
            params: params.clone(),
            greeting,
            spaces: reply.spaces.context("the environment sent no spaces")?,
            taken: reply.taken,
            is_deterministic: reply.is_deterministic,
            child: Some(child),
            history: Vec::new(),
            is_evaluation: false,
            failures: 0,
        })
    }

    /// Sends one request, launching a child if there is none. A child that fails is stopped.
    fn send(&mut self, request: &Value) -> Result<Observation> {
        let mut child = match self.child.take() {
            Some(child) => child,
            None => launch(&self.params, &self.greeting)?.0,
        };
        let patience = if request.get("reset").is_some() { PATIENCE } else { 1.0 };
        let (reply, frame) = child.ask(request, patience * self.params.timeout)?;
        self.child = Some(child);
        Ok(Observation {
            frame: fitted(&frame.context("the environment sent no frame")?, self.params.size.into()),
            truth: None,
            vector: reply.vector,
            info: reply.info.into_iter().map(|entry| entry.unwrap_or(f32::NAN)).collect(),
            events: reply.events,
        })
    }

    /// Brings a new child to where the episode was, and repeats `request`. `None` if it does not get there.
    fn replay(&mut self, request: &Value) -> Option<Observation> {
        if !self.is_deterministic {
            return None;
        }
        for earlier in self.history.clone() {
            let observation = self.send(&earlier.request).ok()?;
            if Exchange::new(&earlier.request, &observation) != earlier {
                return None;
            }
        }
        self.send(request).ok()
    }

    /// Says what happened, or stops the run.
    fn count_failure(&mut self, error: Error) -> Result<()> {
        if error.is::<Refusal>() {
            return Err(error);
        }
        self.failures += 1;
        if self.failures >= MOST_FAILURES {
            return Err(error.context(format!("{MOST_FAILURES} failures in a row")));
        }
        let message = format!("{error:#}");
        let (cause, output) = message.split_once(';').unwrap_or((&message, ""));
        let last_words = output.lines().last().map_or_default(|line| format!(" ({line})"));
        eprintln!("warning: {cause}{last_words}; restarting it");
        Ok(())
    }
}

impl Env for Bridge {
    fn spaces(&self) -> Spaces {
        self.spaces.clone()
    }

    fn taken(&self) -> BTreeMap<String, Vec<String>> {
        self.taken.clone()
    }

    fn reset(&mut self, seed: u32) -> Result<Observation> {
        // A history remains only of an episode that was not lost. Evaluation counts its own crashes.
        if !self.history.is_empty() || self.is_evaluation {
            self.failures = 0;
        }
        self.is_evaluation = Purpose::Evaluating.owns(seed);
        let request = json!({ "reset": seed, "is_evaluation": self.is_evaluation });
        loop {
            match self.send(&request) {
                Ok(observation) => {
                    self.history = vec![Exchange::new(&request, &observation)];
                    return Ok(observation);
                }
                Err(error) => self.count_failure(error)?,
            }
        }
    }

    fn step(&mut self, action: &[f32], ticks: u32) -> Result<Option<Observation>> {
        let request = json!({ "action": action, "ticks": ticks });
        let observation = match self.send(&request) {
            Ok(observation) => Some(observation),
            Err(error) => {
                self.count_failure(error)?;
                self.replay(&request)
            }
        };
        match &observation {
            Some(observation) => self.history.push(Exchange::new(&request, observation)),
            None => self.history.clear(),
        }
        Ok(observation)
    }
}

fn launch(params: &Params, greeting: &Value) -> Result<(Child, Reply)> {
    let mut child = Child::spawn(params)?;
    let answer = child.ask(greeting, PATIENCE * params.timeout);
    let (reply, _) = answer.with_context(|| format!("cannot launch {}", params.name()))?;
    Ok((child, reply))
}

/// Shrinking by more than half, bilinear sampling would skip whole pixels, and with them a ball or a pole.
pub fn fitted(frame: &Frame, size: Size) -> Frame {
    let skips_pixels = frame.size.height > 2 * size.height || frame.size.width > 2 * size.width;
    if skips_pixels { picture::resampled(frame, size) } else { frame.resized(size) }
}
