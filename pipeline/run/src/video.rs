//! Videos of an evaluation's episodes.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use lsi_nn::Placement;
use lsi_train_unet::Mapper;
use serde::Serialize;

use crate::{Manifest, Session};

/// One episode of a video.
#[derive(Serialize)]
pub struct Filmed {
    pub episode: usize,
    pub steps: u32,
    pub reward: f32,
    /// Unset if nothing says what success is.
    pub success: Option<bool>,
}

/// `manifest` adopts the agent, and `numbers` count from 1.
pub fn film(
    session: &Session,
    manifest: &Manifest,
    numbers: &[usize],
    with_map: bool,
    path: &Path,
) -> Result<Vec<Filmed>> {
    ensure!(
        path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("gif")),
        "a video is a GIF, so {} must end in .gif",
        path.display()
    );
    ensure!(!path.exists(), "{} is there already\nhint: remove it, or choose another --out", path.display());
    ensure!(std::path::absolute(path)?.with_file_name("").is_dir(), "{} is in no folder", path.display());
    let folder = |name| {
        let artifact = manifest.adoptions.get(name)?;
        Some(session.store.verify(&artifact.id).map(|()| artifact.path.as_path()))
    };
    let agent = folder("train-agent").context("no agent is adopted")??;
    let device = session.announce_device()?;
    let mapper = match folder("train-unet").zip(folder("prompt")) {
        Some((unet, prompt)) => Some(Mapper::load(unet?, prompt?, Placement::fast(device))?),
        None => None,
    };
    let env = manifest.environment()?;
    let episodes = lsi_evaluate::play_again(&manifest.evaluate, agent, mapper, &env, device, numbers)?;

    let chosen = || numbers.iter().map(|number| (*number, &episodes[number]));
    let shown = chosen().map(|(_, own)| (&own.frames[..], if with_map { &own.maps[..] } else { &[] }));
    lsi_report::save_video(shown, path).with_context(|| format!("cannot write {}", path.display()))?;
    let filmed = chosen().map(|(number, episode)| Filmed {
        episode: number,
        steps: episode.last().step,
        reward: episode.episode_return(),
        success: episode.is_judged.then_some(episode.last().is_success),
    });
    Ok(filmed.collect())
}
