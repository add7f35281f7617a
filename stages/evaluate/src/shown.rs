//! The episodes that the report shows: the first that succeeded, and the first that failed.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use lsi_artifacts::array::Field;
use lsi_artifacts::episodes::{Episode, FRAMES};
use lsi_artifacts::files;
use lsi_vision::{Frame, Plane};
use serde::{Deserialize, Serialize};

const CLIPS_OF_EACH_OUTCOME: usize = 3;
const MOST_FRAMES: usize = 80;
const CLIPS: &str = "clips.json";
/// `[frame, height, width]`
const MAPS: Field<f32> = Field::new("exact_maps.zarr");

/// Evenly spaced steps of one episode, from its first to its last.
#[derive(Serialize, Deserialize)]
pub struct Clip {
    /// Among the evaluation's episodes, from 1.
    pub number: usize,
    pub is_success: bool,
    pub has_crashed: bool,
    pub episode_return: f32,
    /// Of each frame.
    pub steps: Vec<u32>,
    pub ticks: Vec<u32>,
    #[serde(skip)]
    pub frames: Vec<Frame>,
    #[serde(skip)]
    pub maps: Vec<Plane>,
}

impl Clip {
    fn new(index: usize, episode: &Episode) -> Self {
        let last = episode.steps.len() - 1;
        let count = episode.steps.len().min(MOST_FRAMES);
        let rows = || (0..count).map(|frame| frame * last / (count - 1).max(1));
        Self {
            number: index + 1,
            is_success: episode.last().is_success,
            has_crashed: episode.has_crashed,
            episode_return: episode.episode_return(),
            steps: rows().map(|row| episode.steps[row].step).collect(),
            ticks: rows().map(|row| episode.steps[row].tick).collect(),
            frames: rows().map(|row| episode.frames[row].clone()).collect(),
            maps: rows().filter_map(|row| episode.maps.get(row).cloned()).collect(),
        }
    }
}

/// The successes and the failures, by their indices.
#[derive(Default)]
pub(crate) struct Shown([BTreeMap<usize, Clip>; 2]);

impl Shown {
    /// Episodes end in any order.
    pub fn offer(&mut self, index: usize, episode: &Episode) {
        let alike = &mut self.0[usize::from(!episode.last().is_success)];
        if alike.range(..index).count() < CLIPS_OF_EACH_OUTCOME {
            alike.insert(index, Clip::new(index, episode));
        }
        if alike.len() > CLIPS_OF_EACH_OUTCOME {
            alike.pop_last();
        }
    }

    pub fn write(self, folder: &Path) -> Result<()> {
        let clips: Vec<Clip> = self.0.into_iter().flat_map(BTreeMap::into_values).collect();
        files::write_json(&folder.join(CLIPS), &clips)?;
        let frames: Vec<Frame> = clips.iter().flat_map(|clip| clip.frames.clone()).collect();
        let maps: Vec<Plane> = clips.into_iter().flat_map(|clip| clip.maps).collect();
        FRAMES.write_frames(folder, frames[0].size, frames.len(), &frames)?;
        if maps.is_empty() { Ok(()) } else { MAPS.write_planes(folder, maps.len(), &maps) }
    }
}

/// From the part that played.
pub fn read_clips(folder: &Path) -> Result<Vec<Clip>> {
    let mut clips: Vec<Clip> = files::read_json(&folder.join(CLIPS))?;
    let frames = FRAMES.open(folder)?;
    let maps = MAPS.is_in(folder).then(|| MAPS.open(folder)).transpose()?;
    let mut first = 0;
    for clip in &mut clips {
        let rows = first..first + clip.steps.len();
        first = rows.end;
        clip.frames = frames.frames(rows.clone())?;
        clip.maps = maps.as_ref().map_or(Ok(Vec::new()), |maps| maps.planes(rows))?;
    }
    Ok(clips)
}
