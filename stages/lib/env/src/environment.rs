use std::cell::{RefCell, RefMut};
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use lsi_artifacts::episodes::Spaces;
use lsi_engine::Node;
use lsi_vision::{Frame, Size};
use lsi_world::{Action, Goal, Tool};
use rayon::prelude::*;

use crate::bridge::Bridge;
use crate::voxel::Voxel;
use crate::{Env, Kind, MinedojoTask, Observation, Params, Purpose, Task, Worlds};

/// The run's environment. Its copies start when first needed, and serve every stage after that.
pub struct Environment {
    pub(crate) params: Params,
    limit: u32,
    /// Set for the built-in world.
    goal: Option<Goal>,
    minedojo: Option<MinedojoTask>,
    copies: RefCell<Vec<Box<dyn Env>>>,
}

impl Environment {
    pub fn new(params: &Params, task_name: &str, task: &Task) -> Result<Rc<Self>> {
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
            Kind::Gymnasium => ensure!(params.id.is_some(), "a Gymnasium environment needs `env.id`"),
        }
        if params.kind != Kind::Gymnasium {
            ensure!(
                params.id.is_none(),
                "`env.id` is set, and `env.kind` is not \"gymnasium\"\nhint: extend the `gymnasium` manifest"
            );
            params.moves.get_or_insert_with(|| Action::MOVES.map(|action| action as usize).to_vec());
        }
        Ok(Rc::new(Self {
            limit: params.limit.unwrap_or(task.limit),
            params,
            goal,
            minedojo,
            copies: RefCell::default(),
        }))
    }

    /// Resets one copy and takes each action in turn, `steps` in all. Returns the last frame.
    pub fn try_out(&self, steps: usize) -> Result<Frame> {
        let (actions, worlds) = (self.spaces()?.actions, Worlds::new(Purpose::Collecting, 0, 0));
        let env = &mut self.copies(1)?[0];
        let mut frame = env.reset(worlds.seed(0))?.frame;
        for step in 0..steps {
            frame = match env.step(step % actions, 1)? {
                Some(Observation { frame, events, .. })
                    if !(events.success || events.terminated || events.truncated) =>
                {
                    frame
                }
                _ => env.reset(worlds.seed(step + 1))?.frame,
            };
        }
        Ok(frame)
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
        let node = node.param("env", &self.params).param("env.limit", self.limit).param("task", self.goal);
        node.param("task.minedojo", &self.minedojo).without("env.python").without("env.timeout")
    }

    /// Text that differs between environments.
    pub fn identity(&self) -> String {
        format!("{:?} {:?} {:?} {}", self.params, self.goal, self.minedojo, self.limit)
    }

    pub fn spaces(&self) -> Result<Spaces> {
        let spaces = self.copies(1)?[0].spaces();
        let unknown = self.params.moves.iter().flatten().find(|action| **action >= spaces.actions);
        ensure!(unknown.is_none(), "`env.moves` must list actions from 0 to {}", spaces.actions - 1);
        Ok(spaces)
    }

    pub(crate) fn ticks_of(&self, action: usize) -> u32 {
        let Params { kind, repeat, moves, turn, .. } = &self.params;
        match Action::ALL.get(action) {
            _ if moves.iter().flatten().any(|held| *held == action) => *repeat,
            Some(Action::TurnLeft | Action::TurnRight) if *kind != Kind::Gymnasium => *turn,
            _ => 1,
        }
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
