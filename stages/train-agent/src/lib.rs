//! `train-agent`: the long short-term world model and the agent that learns in its imagination.
//!
//! [`model`] holds the networks, [`learn`] one update, and the rest runs that in cached rounds.

mod actor;
mod bins;
mod calibration;
mod checkpoint;
mod inspect;
pub mod learn;
pub mod model;
mod needs;
mod params;
mod percept;
mod policy;
mod replay;
mod rounds;
mod stage;
mod tensorboard;

pub use actor::add_actor;
pub use calibration::calibrate;
pub use checkpoint::{AUTHORS_REWARD, checkpoint_node, load_agent, read_config};
pub use inspect::{ImaginedState, IntervalError};
pub use needs::update_operations;
pub use params::{Draws, Exploration, Learning, Losses, ModelParams, OnReplay, Params};
pub use policy::{AgentPolicy, Observation};
pub use replay::Replay;
pub use stage::{INIT_KINDS, Inputs, OFFLINE_KINDS, add};
