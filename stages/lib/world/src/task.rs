use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Thing;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    Log,
    Water,
    Sand,
    Sheep,
    Stone,
    IronOre,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Tool {
    Hand,
    Bucket,
    Shears,
    Pickaxe,
}

impl Target {
    pub const ALL: [Self; 6] = [Self::Log, Self::Water, Self::Sand, Self::Sheep, Self::Stone, Self::IronOre];

    pub fn thing(self) -> Thing {
        match self {
            Self::Log => Thing::Log,
            Self::Water => Thing::Water,
            Self::Sand => Thing::Sand,
            Self::Sheep => Thing::Sheep,
            Self::Stone => Thing::Stone,
            Self::IronOre => Thing::IronOre,
        }
    }
}

/// What an episode is about.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Goal {
    pub target: Target,
    pub tool: Tool,
    /// The nearest target lies between these distances from the spawn. A sheep starts within the second.
    pub distance: [u32; 2],
}

impl Goal {
    pub fn check(&self) -> Result<()> {
        let needed = self.target.thing().tool_needed().unwrap_or(self.tool);
        ensure!(
            needed == self.tool,
            "its target can only be taken with tool = \"{}\"",
            format!("{needed:?}").to_lowercase()
        );
        ensure!(
            self.distance[0] + 4 <= self.distance[1],
            "the two ends of its distance must be at least 4 blocks apart"
        );
        Ok(())
    }
}
