//! The released MineCLIP: its sizes, tokenizer, calibration and file.

use std::path::Path;

use anyhow::Result;
use instant_clip_tokenizer::Tokenizer;
use lsi_nn::{Source, TorchFile};
use lsi_vision::Size;

use crate::clip::{ClipScorer, Tower};
use crate::{Calibration, Clip, ClipConfig, Scorer};

pub const MINECLIP_CALIBRATION: Calibration = Calibration { slope: 1.2, midpoint: 21.8 };
const CONTEXT: usize = 77;

impl ClipConfig {
    /// The `attn` variant, or else the `avg` one.
    pub fn mineclip(attention: bool) -> Self {
        Self {
            size: Size { height: 160, width: 256 },
            patch: 16,
            vision: Tower { width: 768, layers: 12, heads: 12 },
            text: Tower { width: 512, layers: 12, heads: 8 },
            temporal: Tower { width: 512, layers: if attention { 2 } else { 0 }, heads: 8 },
            vocabulary: 49_408,
            context: CONTEXT as i64,
        }
    }
}

pub fn mineclip_scorer(clip: Clip) -> Box<dyn Scorer> {
    Box::new(ClipScorer { clip, tokenize: |text| Ok(clip_tokens(text)), calibration: MINECLIP_CALIBRATION })
}

/// Opens a released `.pth`, and tells from its tensors which variant it is.
pub(crate) fn open(path: &Path) -> Result<(TorchFile, ClipConfig)> {
    let file = TorchFile::open(path, |key| key.strip_prefix("state_dict.model.").map(str::to_owned))?;
    let attention = file.shape("temporal_encoder.attn.model.pos_emb.emb.weight").is_some();
    Ok((file, ClipConfig::mineclip(attention)))
}

/// CLIP's BPE: the start token, at most 75 others, the end token, and zeros.
pub fn clip_tokens(text: &str) -> Vec<i64> {
    let tokenizer = Tokenizer::new();
    let mut tokens = vec![tokenizer.start_of_text()];
    tokenizer.encode(text, &mut tokens);
    tokens.truncate(CONTEXT - 1);
    tokens.push(tokenizer.end_of_text());
    tokens.into_iter().map(|token| token.to_u16().into()).chain(std::iter::repeat(0)).take(CONTEXT).collect()
}
