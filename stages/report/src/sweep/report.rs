use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use lsi_artifacts::files;
use serde_json::{Value, json};

use super::Group;
use super::group::measure_of;
use crate::chart::{Chart, Series};
use crate::facts::{FACTS, Facts};
use crate::measure::STEPS_AXIS;
use crate::page;
use crate::repeating::{ManifestFile, Repeating, is_private};

pub struct Arm<'a> {
    pub group: &'a Group,
    /// The settings that set it apart.
    pub words: &'a [String],
    /// Of its first run.
    pub manifest: &'a str,
}

/// `words` are the sweep's own settings.
pub fn write_report(arms: &[Arm], words: &[String], path: &Path) -> Result<()> {
    let manifest =
        |(arm, number): (&Arm, usize)| ManifestFile::new(&format!("arm-{number}.toml"), arm.manifest);
    let repeating = Repeating {
        commands: vec![format!("lsi sweep {}", shlex::try_join(public(words).iter().map(String::as_str))?)],
        manifests: arms.iter().zip(1..).map(manifest).collect(),
    };
    let measure = measure_of(arms.iter().map(|arm| arm.group));
    let curve = |(arm, number): (&Arm, usize)| Series {
        label: arm.label(number),
        points: arm.group.shown(measure).0,
    };
    let curves: Vec<Series> = arms.iter().zip(1..).map(curve).collect();
    let content = json!({
        "runs": arms.iter().map(|arm| arm.group.runs).sum::<usize>(),
        "arms": arms.iter().zip(1..).map(Arm::card).collect::<Result<Vec<_>>>()?,
        "learning": Chart::new(measure.title(), [STEPS_AXIS, measure.axis()], &curves, measure.reaches()),
        "repeating": repeating,
    });
    fs::write(path, page::render("sweep.html", &content)?)
        .with_context(|| format!("cannot write {}", path.display()))
}

impl Arm<'_> {
    fn label(&self, number: usize) -> String {
        format!(
            "{number}. {}",
            if self.words.is_empty() { "all".to_owned() } else { public(self.words).join(" ") }
        )
    }

    fn card((arm, number): (&Self, usize)) -> Result<Value> {
        // An evaluation of an earlier release has none.
        let paths =
            arm.group.evaluations.iter().map(|folder| folder.join(FACTS)).filter(|path| path.exists());
        let facts = paths.map(|path| files::read_json(&path)).collect::<Result<Vec<Facts>>>()?;
        Ok(json!({ "label": arm.label(number), "group": arm.group, "facts": facts }))
    }
}

fn public(words: &[String]) -> Vec<String> {
    let shown = |word: &String| match word.split_once('=') {
        Some((key, value)) if is_private(key) || key == "env" && value.contains("variables") => {
            format!("{key}=...")
        }
        _ => word.clone(),
    };
    words.iter().map(shown).collect()
}
