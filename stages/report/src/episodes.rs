//! The episodes that a report plays.

use std::path::Path;

use anyhow::Result;
use lsi_evaluate::Clip;
use lsi_vision::{Frame, Plane, Size, picture};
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

/// Episodes as one GIF. Each is its frames and its maps, which are shown beside them if there are any.
pub fn save_video<'a>(episodes: impl Iterator<Item = (&'a [Frame], &'a [Plane])>, path: &Path) -> Result<()> {
    let steps = episodes
        .flat_map(|(frames, maps)| frames.iter().enumerate().map(move |(row, frame)| (frame, maps.get(row))));
    let frames = steps.map(|(frame, map)| {
        let mut views = vec![frame.clone()];
        views.extend(map.map(|map| picture::overlay(frame, map)));
        picture::enlarged(&picture::sheet(&views, views.len()), 192)
    });
    picture::save_animation(frames, 100, path)
}
