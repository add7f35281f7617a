//! A sweep's runs in groups that differ only in their seeds.

use std::path::Path;

use anyhow::Result;
pub use lsi_evaluate::Estimate;
use lsi_manifest::Variant;
use lsi_report::sweep::{Arm, Member};
pub use lsi_report::sweep::{Group, draw};

use crate::jobs::Run;

pub struct Sweep {
    /// In the order of their first runs.
    pub groups: Vec<Group>,
    /// Each group's own settings, and the manifest of its first run.
    settings: Vec<(Vec<String>, String)>,
}

impl Sweep {
    pub fn new(variants: &[Variant], runs: &[Run]) -> Result<Self> {
        let mut grouped: Vec<(Vec<String>, Vec<&Run>)> = Vec::new();
        for (words, run) in variants.iter().map(without_seeds).zip(runs) {
            match grouped.iter_mut().find(|(known, _)| *known == words) {
                Some((_, runs)) => runs.push(run),
                None => grouped.push((words, vec![run])),
            }
        }
        let mut sweep = Self { groups: Vec::new(), settings: Vec::new() };
        for (words, runs) in grouped {
            let name = if words.is_empty() { "all".to_owned() } else { words.join(" ") };
            sweep.groups.push(Group::new(name, &Vec::from_iter(runs.iter().copied().map(member)))?);
            sweep.settings.push((words, runs[0].manifest.clone()));
        }
        Ok(sweep)
    }

    pub fn has_figures(&self) -> bool {
        self.groups.iter().any(|group| {
            group.mean_return.is_some() || group.area.is_some() || !group.return_curve.is_empty()
        })
    }

    /// `words` are those that the sweep was given.
    pub fn write_report(&self, words: &[String], path: &Path) -> Result<()> {
        let arms = self.groups.iter().zip(&self.settings).map(|(group, (words, manifest))| Arm {
            group,
            words,
            manifest,
        });
        lsi_report::sweep::write_report(&Vec::from_iter(arms), words, path)
    }
}

fn without_seeds(variant: &Variant) -> Vec<String> {
    let is_seed =
        |word: &str| word.split_once('=').is_some_and(|(key, _)| key.rsplit('.').next() == Some("seed"));
    variant.swept.iter().filter(|word| !is_seed(word)).cloned().collect()
}

fn member(run: &Run) -> Member {
    let folder = |name: &str| run.stages.iter().find(|stage| stage.name == name)?.path.clone();
    Member { agent: folder("train-agent"), evaluation: folder("evaluate"), has_failed: run.error.is_some() }
}
