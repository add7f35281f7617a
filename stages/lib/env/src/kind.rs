//! The kinds of environment, and the Python that runs each.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

macro_rules! modules {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("python/", $name, ".py")))),*] };
}

/// The bridge imports these by their names.
pub const MODULES: [(&str, &str); 11] = modules![
    "lsi_actions",
    "lsi_adapter",
    "lsi_info",
    "lsi_observations",
    "lsi_pictures",
    "lsi_player",
    "atari_adapter",
    "crafter_adapter",
    "dmc_adapter",
    "gymnasium_adapter",
    "minedojo_adapter"
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Voxel,
    Gymnasium,
    Minedojo,
    Crafter,
    Atari,
    Dmc,
}

impl Kind {
    /// Whether it has the paper's tasks and its twelve actions.
    pub fn is_minecraft(self) -> bool {
        matches!(self, Self::Voxel | Self::Minedojo)
    }

    /// Whether `env.id` says which of its kind to play.
    pub(crate) fn takes_id(self) -> bool {
        matches!(self, Self::Gymnasium | Self::Atari | Self::Dmc)
    }

    /// One of [`MODULES`].
    pub(crate) fn adapter(self) -> String {
        format!("{self:?}_adapter").to_lowercase()
    }
}
