//! The episodes that a report plays.

use std::path::Path;

use anyhow::Result;
use lsi_evaluate::Clip;
use lsi_vision::{Frame, Size, picture};
use serde::Serialize;

use crate::pictures::film;

/// Larger frames would make the page too large to mail.
const LONGEST_SIDE: usize = 128;

#[derive(Serialize)]
pub(crate) struct Player<'a> {
    clip: &'a Clip,
    height: usize,
    width: usize,
    frames: String,
    overlays: Option<String>,
}

pub(crate) fn players(clips: &[Clip], has_map: bool) -> Result<Vec<Player<'_>>> {
    clips.iter().map(|clip| Player::new(clip, has_map)).collect()
}

impl<'a> Player<'a> {
    fn new(clip: &'a Clip, has_map: bool) -> Result<Self> {
        let Clip { frames, maps, .. } = clip;
        let size = shrunk(frames[0].size);
        let frames: Vec<Frame> = frames.iter().map(|frame| picture::resampled(frame, size)).collect();
        let overlays =
            || Vec::from_iter(frames.iter().zip(maps).map(|(frame, map)| picture::overlay(frame, map)));
        Ok(Self {
            clip,
            height: size.height,
            width: size.width,
            frames: film(&frames)?,
            overlays: has_map.then(|| film(&overlays())).transpose()?,
        })
    }
}

fn shrunk(size: Size) -> Size {
    let longest = size.height.max(size.width).max(LONGEST_SIDE);
    Size { height: size.height * LONGEST_SIDE / longest, width: size.width * LONGEST_SIDE / longest }
}

/// The same episodes as one GIF, for slides.
pub(crate) fn save_animation(clips: &[Clip], has_map: bool, path: &Path) -> Result<()> {
    let steps = clips
        .iter()
        .flat_map(|clip| clip.frames.iter().enumerate().map(|(row, frame)| (frame, clip.maps.get(row))));
    let frames = steps.map(|(frame, map)| {
        let mut views = vec![frame.clone()];
        views.extend(map.filter(|_| has_map).map(|map| picture::overlay(frame, map)));
        picture::enlarged(&picture::sheet(&views, views.len()), 192)
    });
    picture::save_animation(frames, 100, path)
}
