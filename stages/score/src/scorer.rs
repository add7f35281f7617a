use anyhow::Result;
use lsi_nn::tensors;
use lsi_vision::{Frame, Rect};
use lsi_zoom::LEVELS;
use tch::Tensor;

use crate::Prompt;

/// A model that says how well a short video matches a text.
pub trait Scorer {
    /// How many pictures are best embedded at once.
    fn batch(&self) -> usize;

    /// `[crop, feature]`, for at most one batch.
    fn embed_batch(&self, crops: &[(&Frame, Rect)]) -> Tensor;

    /// From `[video, picture, feature]` to unit vectors `[video, feature]`. `levels` gives each
    /// picture's place among the 16 of a full video.
    fn pool(&self, pictures: &Tensor, levels: &[usize]) -> Tensor;

    /// `contrast` serves scorers whose logits mean little by themselves.
    fn prompt(&self, text: &str, contrast: &[String]) -> Result<Prompt>;
}

impl dyn Scorer + '_ {
    /// `[frame, feature]`
    pub fn embed_frames(&self, frames: &[Frame]) -> Tensor {
        self.embed(&frames.iter().map(|frame| (frame, frame.size.rect())).collect::<Vec<_>>())
    }

    /// `[step, feature]` for the last 16 frames at each step of an episode, with zeros before its start.
    pub fn embed_recent(&self, frames: &Tensor) -> Vec<f32> {
        let padded = frames.constant_pad_nd([0, 0, LEVELS as i64 - 1, 0]);
        let clips = padded.unfold(0, LEVELS as i64, 1).transpose(1, 2); // [step, level, feature]
        let levels: Vec<usize> = (0..LEVELS).collect();
        clips.split(256, 0).iter().flat_map(|clips| tensors::to_vec(&self.pool(clips, &levels))).collect()
    }

    pub(crate) fn embed(&self, crops: &[(&Frame, Rect)]) -> Tensor {
        Tensor::cat(&crops.chunks(self.batch()).map(|batch| self.embed_batch(batch)).collect::<Vec<_>>(), 0)
    }
}
