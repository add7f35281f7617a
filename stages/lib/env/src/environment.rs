use std::cell::{RefCell, RefMut};
use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use lsi_artifacts::spaces::{ActionSpace, Spaces};
use lsi_engine::{Node, flatten};
use lsi_vision::Size;
use lsi_world::{Action, Goal, Tool};
use rayon::prelude::*;
use serde_json::{Value, json};

use crate::bridge::Bridge;
use crate::voxel::Voxel;
use crate::{Env, Kind, MinedojoTask, Params, Task, Worlds};

const SOURCE: &str = "env.source";

/// The run's environment. Its copies start when first needed, and serve every stage after that.
pub struct Environment {
    pub(crate) params: Params,
    limit: u32,
    /// Set for the built-in world.
    goal: Option<Goal>,
    minedojo: Option<MinedojoTask>,
    /// Names the code of an outside environment.
    source: Rc<dyn Fn() -> Option<String>>,
    copies: RefCell<Vec<Box<dyn Env>>>,
}

impl Environment {
    pub fn new(params: &Params, task_name: &str, task: &Task) -> Result<Self> {
        let (mut params, mut goal, mut minedojo) = (params.clone(), None, None);
        match params.kind {
            Kind::Voxel => {
                let target = task
                    .target
                    .with_context(|| format!("the built-in world needs `tasks.{task_name}.target`"))?;
                let wanted = Goal {
                    target,
                    tool: task.tool.unwrap_or(Tool::Hand),
                    distance: task.distance.unwrap_or([12, 35]),
                };
                goal.insert(wanted).check().with_context(|| format!("`tasks.{task_name}`"))?;
            }
            Kind::Minedojo => {
                minedojo = Some(
                    task.minedojo
                        .clone()
                        .with_context(|| format!("MineDojo needs `tasks.{task_name}.minedojo`"))?,
                )
            }
            _ => {}
        }
        params.check()?;
        if params.kind.is_minecraft() {
            params.moves.get_or_insert_with(|| Action::MOVES.map(|action| action as usize).to_vec());
        }
        Ok(Self {
            limit: params.limit.unwrap_or(task.limit),
            params,
            goal,
            minedojo,
            source: Rc::new(|| None),
            copies: RefCell::default(),
        })
    }

    /// What `source` says of the environment's code enters the key of every node that plays.
    pub fn with_source(self, source: impl Fn() -> Option<String> + 'static) -> Self {
        Self { source: Rc::new(source), ..self }
    }

    pub fn size(&self) -> Size {
        self.params.size.into()
    }

    /// Makes a node that plays depend on the environment's settings, and tries it before any stage starts.
    pub fn declare(self: &Rc<Self>, node: Node) -> Node {
        let environment = self.clone();
        self.describe(node).check(move || environment.spaces().map(drop))
    }

    /// Only the settings, for a node that joins what others played.
    pub fn describe(&self, node: Node) -> Node {
        let node = node.found_param(SOURCE, self.source.clone());
        self.settings().iter().fold(node, |node, (key, value)| node.param(key, value))
    }

    /// Whether a node with these recorded parameters played in this very environment.
    pub fn is_that_of(&self, recorded: &BTreeMap<String, Value>) -> Result<bool> {
        let mut own = self.settings();
        own.extend((self.source)().map(|source| (SOURCE.to_owned(), source.into())));
        let counts = |(key, _): &(&String, &Value)| {
            (key.starts_with("env.") || key.starts_with("task.")) && *key != "env.parallel"
        };
        Ok(own.iter().filter(counts).eq(recorded.iter().filter(counts)))
    }

    /// Those that decide what is played, by their keys.
    fn settings(&self) -> BTreeMap<String, Value> {
        let mut settings = BTreeMap::new();
        let keyed = Params { limit: Some(self.limit), python: None, ..self.params.clone() };
        flatten("env", json!(keyed), &mut settings);
        flatten("task", json!(self.goal), &mut settings);
        flatten("task.minedojo", json!(self.minedojo), &mut settings);
        settings.remove("env.timeout");
        settings
    }

    /// Text that differs between environments.
    pub fn identity(&self) -> String {
        format!("{:?} {:?} {:?} {}", self.params, self.goal, self.minedojo, self.limit)
    }

    pub fn spaces(&self) -> Result<Spaces> {
        let spaces = self.copies(1)?[0].spaces();
        let mut moves = self.params.moves.iter().flatten();
        match spaces.actions {
            ActionSpace::Discrete(size) => {
                ensure!(
                    moves.all(|action| *action < size),
                    "`env.moves` must list actions from 0 to {}",
                    size - 1
                )
            }
            ActionSpace::Compound { .. } => {
                ensure!(moves.count() == 0, "`env.moves` needs Discrete actions\nhint: set `env.repeat_all`")
            }
        }
        Ok(spaces)
    }

    /// Each episode's seed. Many outside environments take no more than an int32.
    pub(crate) fn seeds(&self, worlds: Worlds) -> impl Fn(usize) -> u32 + use<> {
        let mask = if self.goal.is_some() { u32::MAX } else { i32::MAX as u32 };
        move |episode| worlds.seed(episode) & mask
    }

    /// At least `count` copies.
    pub(crate) fn copies(&self, count: usize) -> Result<RefMut<'_, Vec<Box<dyn Env>>>> {
        let mut copies = self.copies.borrow_mut();
        let (params, goal, size, limit) = (&self.params, self.goal, self.size(), self.limit);
        let minedojo = self.minedojo.as_ref();
        let start = |_| -> Result<Box<dyn Env>> {
            Ok(match goal {
                Some(goal) => Box::new(Voxel { goal, size, limit, world: None }),
                None => Box::new(Bridge::start(params, minedojo, limit)?),
            })
        };
        let started = (copies.len()..count).into_par_iter().map(start).collect::<Result<Vec<_>>>()?;
        copies.extend(started);
        Ok(copies)
    }
}
