//! What the page asks about: the pairs, their pictures, and the verdicts so far.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use lsi_artifacts::episodes::{FRAMES, TRUTH};
use lsi_artifacts::files;
use lsi_artifacts::pairs::{Decision, Evidence, JumpPair, MAPS, ZOOMED_FRAMES};
use lsi_artifacts::verdicts::{Verdict, Verdicts};
use lsi_vision::{Plane, picture};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::checks::{Accuracy, Checks, Suspicion, check_scorer};
use crate::labelling::{Set, read_sets};
use crate::tables::Run;

const PAGE_ITEMS: usize = 24;
const PICTURE_HEIGHT: usize = 192;

/// A step whose jump score passed the threshold: a pair, or a refusal.
struct Item {
    round: usize,
    row: usize,
    pair: Option<usize>,
    suspicions: Vec<Suspicion>,
}

#[derive(Deserialize)]
pub struct Query {
    show: String,
    sort: String,
    round: Option<usize>,
    page: usize,
}

#[derive(Deserialize)]
pub struct Judgement {
    pair_id: String,
    verdict: Option<Verdict>,
    note: String,
}

pub struct Session {
    sets: Vec<Set>,
    items: Vec<Item>,
    verdicts: Verdicts,
    /// The part of the summary that verdicts do not change.
    facts: Value,
}

impl Session {
    pub fn open(run: &Run, verdicts: &Path) -> Result<Self> {
        let (sets, verdicts) = (read_sets(run)?, Verdicts::open_or_start(verdicts)?);
        let (checks, mut items) = (Checks::new(&sets), Vec::new());
        for (round, set) in sets.iter().enumerate() {
            let pair = |(index, pair): (usize, &JumpPair)| Item {
                round,
                row: pair.row as usize,
                pair: Some(index),
                suspicions: checks.of(set, index),
            };
            let is_refused = |row: &usize| {
                matches!(
                    set.evidence[*row].decision,
                    Decision::NoRegion | Decision::NoGain | Decision::Rejected
                )
            };
            items.extend(set.jumps.iter().enumerate().map(pair));
            items.extend((0..set.evidence.len()).filter(is_refused).map(|row| Item {
                round,
                row,
                pair: None,
                suspicions: Vec::new(),
            }));
        }
        let mut suspicions: BTreeMap<Suspicion, usize> = BTreeMap::new();
        items
            .iter()
            .flat_map(|item| &item.suspicions)
            .for_each(|suspicion| *suspicions.entry(*suspicion).or_default() += 1);

        let pairs = || sets.iter().flat_map(|set| &set.jumps);
        let known: HashSet<&str> = pairs().map(|pair| pair.pair_id.as_str()).collect();
        let prompt = run
            .stage("prompt")
            .map(|prompt| files::read_json::<Value>(&prompt.path.join("prompt.json")))
            .transpose()?;
        let facts = json!({
            "artifact": format!("{} {}", run.0[0].name, run.0[0].id.short()),
            "prompt": prompt.map(|prompt| prompt["texts"][0].clone()),
            "rounds": sets.len(),
            "pairs": pairs().count(),
            "closed": pairs().filter(|pair| pair.interval.is_some()).count(),
            "flagged": pairs().filter(|pair| pair.is_jump).count(),
            "refused": items.len() - pairs().count(),
            "suspicions": suspicions,
            "warnings": check_scorer(&sets).into_iter().chain(verdicts.describe_unknown(|id| known.contains(id))).collect::<Vec<_>>(),
            "accuracy": accuracy(run, &sets[0])?,
            "verdicts": verdicts.path,
        });
        Ok(Self { sets, items, verdicts, facts })
    }

    pub fn summary(&self) -> Value {
        let mut summary = self.facts.clone();
        for (name, verdict) in [("accepted", Verdict::Accept), ("rejected", Verdict::Reject)] {
            summary[name] =
                self.items.iter().filter(|item| self.verdict(item) == Some(verdict)).count().into();
        }
        summary
    }

    /// One page of the items that the query shows, the highest by its sort first.
    pub fn items(&self, query: &Query) -> Value {
        let suspicion = serde_json::from_value::<Suspicion>(json!(query.show)).ok();
        let is_shown = |item: &&Item| match (query.show.as_str(), self.pair(item)) {
            _ if query.round.is_some_and(|round| round != item.round) => false,
            (show, None) => show == "refused",
            ("flagged", Some(pair)) => pair.is_jump,
            ("unsuspected", _) => item.suspicions.is_empty(),
            ("undecided", _) => self.verdict(item).is_none(),
            ("accepted", _) => self.verdict(item) == Some(Verdict::Accept),
            ("rejected", _) => self.verdict(item) == Some(Verdict::Reject),
            (show, _) => {
                show == "pairs" || suspicion.is_some_and(|suspicion| item.suspicions.contains(&suspicion))
            }
        };
        let rank = |item: &Item| match query.sort.as_str() {
            "suspicion" => item.suspicions.iter().map(|suspicion| (1 << *suspicion as u32) as f32).sum(),
            "interval" => self.pair(item).and_then(|pair| pair.interval).unwrap_or(0) as f32,
            "jump_score" => self.evidence(item).jump_score,
            "kurtosis" => self.evidence(item).kurtosis,
            _ => 0.0,
        };
        let mut shown: Vec<(f32, &Item)> =
            self.items.iter().filter(is_shown).map(|item| (rank(item), item)).collect();
        shown.sort_by(|a, b| b.0.total_cmp(&a.0));
        let describe = |(_, item): &(f32, &Item)| {
            let note = self
                .pair(item)
                .and_then(|pair| self.verdicts.entries.get(&pair.pair_id))
                .map_or("", |entry| &entry.note);
            json!({
                "round": item.round, "row": item.row, "pair": self.pair(item), "evidence": self.evidence(item),
                "suspicions": item.suspicions, "verdict": self.verdict(item), "note": note,
            })
        };
        let page: Vec<Value> =
            shown.chunks(PAGE_ITEMS).nth(query.page).unwrap_or_default().iter().map(describe).collect();
        json!({ "total": shown.len(), "pages": shown.len().div_ceil(PAGE_ITEMS), "items": page })
    }

    /// The scores and the jumps of the episode that holds `row`.
    pub fn episode(&self, round: usize, row: usize) -> Result<Value> {
        let (set, facts) = self.step(round, row)?;
        let first = row.saturating_sub(facts.step as usize);
        let steps = &set.evidence
            [first..=row + set.evidence[row + 1..].iter().take_while(|facts| facts.step > 0).count()];
        let pairs =
            set.jumps.iter().filter(|pair| (first..first + steps.len()).contains(&(pair.row as usize)));
        let arcs: Vec<_> = pairs.map(|pair| (pair.step, pair.interval)).collect();
        Ok(json!({ "scores": steps.iter().map(|facts| facts.score).collect::<Vec<_>>(), "arcs": arcs }))
    }

    /// As PNG: the `frame`, the `map` over it with the zoom box, or the `zoomed` frame.
    pub fn picture(&self, kind: &str, round: usize, row: usize) -> Result<Vec<u8>> {
        let (set, facts) = self.step(round, row)?;
        let frame = FRAMES.open(&set.folder)?.frames(row..row + 1)?.remove(0);
        let drawn = match (kind, set.jumps.binary_search_by_key(&row, |pair| pair.row as usize)) {
            ("zoomed", Ok(pair)) => ZOOMED_FRAMES.open(&set.folder)?.frames(pair..pair + 1)?.remove(0),
            ("zoomed", Err(_)) => {
                frame.zoomed(facts.zoom_rect(frame.size).context("this step has no zoom box")?, frame.size)
            }
            ("map", _) => {
                let map = Plane::from_bytes(frame.size, &MAPS.open(&set.folder)?.read(row..row + 1)?);
                let mut drawn = picture::enlarged(&picture::overlay(&frame, &map), PICTURE_HEIGHT);
                facts.zoom_rect(drawn.size).inspect(|rect| picture::outline(&mut drawn, *rect));
                drawn
            }
            _ => frame,
        };
        picture::to_png(&drawn)
    }

    /// The file is read again first, so that edits made to it in the meantime are kept.
    pub fn judge(&mut self, Judgement { pair_id, verdict, note }: &Judgement) -> Result<Value> {
        ensure!(
            self.sets.iter().flat_map(|set| &set.jumps).any(|pair| pair.pair_id == *pair_id),
            "there is no pair {pair_id}"
        );
        self.verdicts = Verdicts::open_or_start(&self.verdicts.path)?.save_with(pair_id, *verdict, note)?;
        Ok(self.summary())
    }

    fn step(&self, round: usize, row: usize) -> Result<(&Set, &Evidence)> {
        self.sets
            .get(round)
            .and_then(|set| Some((set, set.evidence.get(row)?)))
            .context("there is no such step")
    }

    fn evidence(&self, item: &Item) -> &Evidence {
        &self.sets[item.round].evidence[item.row]
    }

    fn pair(&self, item: &Item) -> Option<&JumpPair> {
        item.pair.map(|index| &self.sets[item.round].jumps[index])
    }

    fn verdict(&self, item: &Item) -> Option<Verdict> {
        self.verdicts.entries.get(&self.pair(item)?.pair_id)?.verdict
    }
}

/// Only `relabel`'s pairs have truth: their steps are the first of `collect`'s.
fn accuracy(run: &Run, first: &Set) -> Result<Option<Accuracy>> {
    let collect =
        run.stage("rollouts").or_else(|| run.stage("collect")).filter(|collect| TRUTH.is_in(&collect.path));
    let (Some(collect), Some(relabel)) = (collect, run.stage("relabel")) else { return Ok(None) };
    // An agent that learned offline starts from other pairs than its lineage's.
    let table = |folder: &Path| std::fs::read(folder.join("steps.parquet")).ok();
    (table(&relabel.path) == table(&first.folder))
        .then(|| Accuracy::measure(&first.evidence, &collect.path))
        .transpose()
}
