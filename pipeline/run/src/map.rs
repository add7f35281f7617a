//! The labeller's view of the user's own pictures.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use indicatif::ProgressIterator;
use lsi_artifacts::files;
use lsi_artifacts::pairs::Decision;
use lsi_engine::Outcome;
use lsi_fuse::Fusion;
use lsi_relabel::THRESHOLDS;
use lsi_relabel::centre::Centre;
use lsi_relabel::jump::Thresholds;
use lsi_score::{Prompt, Scanner};
use lsi_train_unet::Mapper;
use lsi_vision::{Frame, Plane, Rect, Size, picture};
use serde::Serialize;

use crate::{Manifest, Planner, Session};

/// Positions are in the picture's own pixels.
#[derive(Serialize)]
pub struct Finding {
    pub image: String,
    pub overlay: PathBuf,
    pub peak: f32,
    pub peak_x: usize,
    pub peak_y: usize,
    pub gaussian_score: f64,
    pub jump_score: f64,
    pub threshold: f64,
    pub decision: Decision,
    pub zoom: Option<Rect>,
}

type MapOf = Box<dyn Fn(&Frame) -> Plane>;

/// Draws an overlay of each picture into `out`. The maps are the scorer's scan, or else the run's U-Net's.
pub fn examine_all(
    session: &Session,
    mut manifest: Manifest,
    images: Vec<String>,
    use_unet: bool,
    out: &Path,
) -> Result<Vec<Finding>> {
    let planner = Planner::new(session, None)?;
    images.iter().try_for_each(|image| picture::load(Path::new(image)).map(drop))?;
    fs::create_dir_all(out).with_context(|| format!("cannot create {}", out.display()))?;

    // These maps are wanted even if the manifest's agent sees none.
    manifest.train_agent.map = true;
    let map_of = mapper(&planner, &mut manifest, use_unet)?;
    manifest.stage = "relabel".to_owned();
    let thresholds = match folder(session, &planner.status(&manifest)?.stages, "relabel")? {
        Some(pairs) => files::read_json(&pairs.join(THRESHOLDS))?,
        None => Thresholds::ASSUMED,
    };
    let mut findings: Vec<Finding> = Vec::new();
    for image in images.into_iter().progress() {
        let stem = Path::new(&image).file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let mut names = (1..).map(|copy| {
            out.join(if copy == 1 { format!("{stem}.map.png") } else { format!("{stem}.{copy}.map.png") })
        });
        let overlay = names
            .find(|name| findings.iter().all(|other| other.overlay != *name))
            .expect("the names never end");
        findings.push(examine(image, overlay, manifest.env.size.into(), &map_of, &thresholds)?);
    }
    Ok(findings)
}

/// Makes whatever the chosen kind of map needs.
fn mapper(planner: &Planner, manifest: &mut Manifest, use_unet: bool) -> Result<MapOf> {
    let session = planner.session;
    manifest.stage = if use_unet { "relabel" } else { "prompt" }.to_owned();
    let (made, device) = (planner.run(manifest)?, session.device.get()?);
    // An adopted target lists no ancestors, so each is looked up as a target of its own.
    let mut find = |name: &str| {
        manifest.stage = name.to_owned();
        match folder(session, &made, name)? {
            Some(found) => Ok(found),
            None => folder(session, &planner.run(manifest)?, name)?
                .with_context(|| format!("{name} is not in the store")),
        }
    };
    if use_unet {
        let unet = Mapper::load(&find("train-unet")?, &find("prompt")?, lsi_nn::Placement::fast(device))?;
        return Ok(Box::new(move |frame| unet.maps([frame]).remove(0)));
    }
    let (scorer, prompt) = (find("scorer")?, Prompt::read(&find("prompt")?)?);
    let scan = manifest.zoom.scan(manifest.env.size.into());
    let scanner = Scanner::load(&scorer, &scan, device)?;
    let fusion = Fusion::new(&scan, &manifest.fuse);
    Ok(Box::new(move |frame| fusion.label(&prompt.logits(&scanner.embed(frame)), prompt.calibration)))
}

fn folder(session: &Session, outcomes: &[Outcome], name: &str) -> Result<Option<PathBuf>> {
    let Some(Outcome { id: Some(id), path: Some(path), .. }) =
        outcomes.iter().find(|outcome| outcome.name == name)
    else {
        return Ok(None);
    };
    session.store.verify(id).map(|()| Some(path.clone()))
}

/// Judges one picture at the environment's frame `size`, and draws the result on the original.
fn examine(
    image: String,
    overlay: PathBuf,
    size: Size,
    map_of: &MapOf,
    thresholds: &Thresholds,
) -> Result<Finding> {
    let original = picture::load(Path::new(&image))?;
    let frame = picture::resampled(&original, size);
    let map = map_of(&frame);
    let centre = Centre::new(map.size);
    let candidate = thresholds.judge(&map, centre.score(&map), &centre);
    let zoomed = candidate.zoom.map(|zoom| map_of(&frame.zoomed(zoom.rect.rescaled(map.size, size), size)));

    let zoom = candidate.zoom.map(|zoom| zoom.rect.rescaled(map.size, original.size));
    let mut drawn = picture::overlay(&original, &map);
    zoom.inspect(|rect| picture::outline(&mut drawn, *rect));
    picture::save(&picture::enlarged(&picture::sheet(&[original.clone(), drawn], 2), 256), &overlay)?;
    let (x, y) = map.peak();
    Ok(Finding {
        image,
        overlay,
        peak: map.at(x, y),
        peak_x: (2 * x + 1) * original.size.width / (2 * map.size.width),
        peak_y: (2 * y + 1) * original.size.height / (2 * map.size.height),
        gaussian_score: candidate.scores.gaussian,
        jump_score: candidate.scores.jump,
        threshold: candidate.threshold,
        decision: candidate.decide(zoomed.map(|zoomed| centre.score(&zoomed).gaussian)),
        zoom,
    })
}
