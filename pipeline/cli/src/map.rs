//! `lsi map`: the labeller's view of the user's own pictures.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use clap::Args;
use indicatif::ProgressIterator;
use lsi_artifacts::files;
use lsi_artifacts::pairs::Decision;
use lsi_engine::Outcome;
use lsi_fuse::Fusion;
use lsi_relabel::THRESHOLDS;
use lsi_relabel::jump::{Centre, Thresholds};
use lsi_score::{Prompt, Scanner};
use lsi_train_unet::Mapper;
use lsi_vision::{Frame, Plane, Rect, Size, picture};
use serde::Serialize;
use serde_json::json;

use crate::Context;
use crate::manifest::Manifest;
use crate::output::columns;
use crate::pipeline;

const PICTURE_ENDINGS: [&str; 4] = ["png", "jpg", "jpeg", "gif"];

#[derive(Args)]
pub struct Options {
    /// PNG or JPEG files, then manifests and KEY=VALUE overrides as for `run`
    #[arg(required = true, value_name = "IMAGE | MANIFEST | KEY=VALUE")]
    arguments: Vec<String>,
    /// Use the run's U-Net, training it if need be, in place of the scorer's scan
    #[arg(long)]
    unet: bool,
    /// The folder for the overlays
    #[arg(long, default_value = "maps", value_name = "DIR")]
    out: PathBuf,
}

/// Positions are in the picture's own pixels.
#[derive(Serialize)]
struct Finding {
    image: String,
    overlay: PathBuf,
    peak: f32,
    peak_x: usize,
    peak_y: usize,
    gaussian_score: f64,
    jump_score: f64,
    threshold: f64,
    decision: Decision,
    zoom: Option<Rect>,
}

type MapOf = Box<dyn Fn(&Frame) -> Plane>;

pub fn map(context: &Context, options: &Options) -> Result<()> {
    let is_picture = |word: &String| {
        let has_ending = Path::new(word)
            .extension()
            .is_some_and(|ending| PICTURE_ENDINGS.iter().any(|known| ending.eq_ignore_ascii_case(known)));
        has_ending && (!word.contains('=') || Path::new(word).exists())
    };
    let (images, settings): (Vec<String>, Vec<String>) =
        options.arguments.iter().cloned().partition(is_picture);
    ensure!(
        !images.is_empty(),
        "no picture was given: name files that end in .{}",
        PICTURE_ENDINGS.join(", .")
    );
    let mut manifest = Manifest::load(&settings)?;
    images.iter().try_for_each(|image| picture::load(Path::new(image)).map(drop))?;
    fs::create_dir_all(&options.out).with_context(|| format!("cannot create {}", options.out.display()))?;

    let map_of = mapper(context, &mut manifest, options.unet)?;
    manifest.stage = "relabel".to_owned();
    let thresholds = match folder(context, &pipeline::status(context, &manifest)?.stages, "relabel")? {
        Some(pairs) => files::read_json(&pairs.join(THRESHOLDS))?,
        None => Thresholds::ASSUMED,
    };
    let mut findings: Vec<Finding> = Vec::new();
    for image in images.into_iter().progress() {
        let stem = Path::new(&image).file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let mut names = (1..).map(|copy| {
            options.out.join(if copy == 1 {
                format!("{stem}.map.png")
            } else {
                format!("{stem}.{copy}.map.png")
            })
        });
        let overlay = names
            .find(|name| findings.iter().all(|other| other.overlay != *name))
            .expect("the names never end");
        findings.push(examine(image, overlay, manifest.env.size.into(), &map_of, &thresholds)?);
    }
    context.print(&json!({ "images": findings }), || {
        columns(findings.iter().map(|found| {
            let peak = format!("peak {:.2} at ({}, {})", found.peak, found.peak_x, found.peak_y);
            let decision = json!(found.decision).as_str().unwrap_or_default().replace('_', " ");
            [found.image.clone(), peak, decision, found.overlay.display().to_string()]
        }))
    })
}

/// Makes whatever the chosen kind of map needs.
fn mapper(context: &Context, manifest: &mut Manifest, use_unet: bool) -> Result<MapOf> {
    manifest.stage = if use_unet { "relabel" } else { "prompt" }.to_owned();
    let (made, device) = (pipeline::run(context, manifest, None)?, context.device.get()?);
    // An adopted target lists no ancestors, so each is looked up as a target of its own.
    let mut find = |name: &str| {
        manifest.stage = name.to_owned();
        match folder(context, &made, name)? {
            Some(found) => Ok(found),
            None => folder(context, &pipeline::run(context, manifest, None)?, name)?
                .with_context(|| format!("{name} is not in the store")),
        }
    };
    if use_unet {
        let unet = Mapper::load(&find("train-unet")?, &find("prompt")?, device)?;
        return Ok(Box::new(move |frame| unet.maps([frame]).remove(0)));
    }
    let (scorer, prompt) = (find("scorer")?, Prompt::read(&find("prompt")?)?);
    let scan = manifest.zoom.scan(manifest.env.size.into());
    let scanner = Scanner::load(&scorer, &scan, device)?;
    let fusion = Fusion::new(&scan, &manifest.fuse);
    Ok(Box::new(move |frame| fusion.label(&prompt.logits(&scanner.embed(frame)), prompt.calibration)))
}

fn folder(context: &Context, outcomes: &[Outcome], name: &str) -> Result<Option<PathBuf>> {
    let Some(Outcome { id: Some(id), path: Some(path), .. }) =
        outcomes.iter().find(|outcome| outcome.name == name)
    else {
        return Ok(None);
    };
    context.store.verify(id).map(|()| Some(path.clone()))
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
