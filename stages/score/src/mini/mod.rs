//! `mini`: MineCLIP's design at a small size, trained here on clips that the built-in world captions.

mod captions;
mod clips;
mod train;

pub(crate) use captions::tokenize;
use lsi_vision::Size;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub(crate) use train::train;

use crate::ClipConfig;
use crate::clip::Tower;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MiniParams {
    /// Worlds that its training pictures are taken in, 16 in each.
    #[schemars(range(min = 1, max = 10_000))]
    pub worlds: usize,
    /// Gradient steps.
    #[schemars(range(min = 1, max = 1_000_000))]
    pub updates: usize,
    /// Clips in each step.
    #[schemars(range(min = 1, max = 4096))]
    pub batch: usize,
}

pub(crate) fn config() -> ClipConfig {
    let tower = |layers| Tower { width: 48, layers, heads: 2 };
    ClipConfig {
        size: Size::square(24),
        patch: 6,
        vision: tower(2),
        text: tower(1),
        temporal: tower(1),
        vocabulary: captions::end_token() + 1,
        context: captions::CONTEXT as i64,
    }
}
