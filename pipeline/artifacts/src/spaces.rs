//! What an agent must know of an environment.

use std::fmt::{self, Display, Formatter};

use serde::{Deserialize, Serialize};

/// Holds [`Spaces`].
pub const SPACES: &str = "env.json";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spaces {
    pub actions: ActionSpace,
    /// The most ticks that an episode lasts.
    pub limit: u32,
    /// How many numbers are observed beside the picture.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub vector: usize,
    /// The names of the columns of `info.zarr`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub info: Vec<String>,
}

impl Spaces {
    /// With pictures alone.
    pub fn discrete(actions: usize, limit: u32) -> Self {
        Self { actions: ActionSpace::Discrete(actions), limit, vector: 0, info: Vec::new() }
    }
}

/// The index of each choice, and then each real, from -1 to 1.
pub type Action = Vec<f32>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum ActionSpace {
    /// One of so many.
    Discrete(usize),
    /// Any other space, flattened. `choices` holds the size of each.
    Compound { choices: Vec<usize>, reals: usize },
}

impl ActionSpace {
    pub fn choices(&self) -> &[usize] {
        match self {
            Self::Discrete(size) => std::slice::from_ref(size),
            Self::Compound { choices, .. } => choices,
        }
    }

    pub fn reals(&self) -> usize {
        match self {
            Self::Discrete(_) => 0,
            Self::Compound { reals, .. } => *reals,
        }
    }

    /// The length of an [`Action`].
    pub fn parts(&self) -> usize {
        self.choices().len() + self.reals()
    }
}

impl Display for ActionSpace {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Discrete(size) => write!(f, "{size} actions"),
            Self::Compound { choices, reals } if choices.is_empty() => write!(f, "{reals} real actions"),
            Self::Compound { choices, reals: 0 } => write!(f, "choices of {choices:?}"),
            Self::Compound { choices, reals } => write!(f, "choices of {choices:?} and {reals} real actions"),
        }
    }
}

pub fn is_zero(count: &usize) -> bool {
    *count == 0
}
