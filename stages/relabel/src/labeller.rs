use std::path::Path;
use std::rc::Rc;

use anyhow::Result;
use lsi_artifacts::episodes::{Episode, Step};
use lsi_artifacts::pairs::{Decision, Pairs, Views};
use lsi_artifacts::{SUMMARY, files};
use lsi_engine::Job;
use lsi_nn::Placement;
use lsi_score::{Prompt, Scorer, load_scorer};
use lsi_train_unet::Mapper;
use lsi_vision::{Frame, Plane, Size};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tch::{Device, Tensor};

use crate::Models;
use crate::centre::Centre;
use crate::intrinsic::{Form, Payer};
use crate::jump::{Candidate, Thresholds};
use crate::pairing::{Opening, Trajectory};

/// Holds the [`Thresholds`] as a set of pairs left them. One without labels has none.
pub const THRESHOLDS: &str = "thresholds.json";
const RULES: &str = "rules.json";

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Rules {
    /// The side of the frames and maps in the pairs, which is what the agent sees: 16, 32, 64 or 128.
    pub size: usize,
    /// `change` pays the rise in the score's square root. `record` pays a score when it is the episode's best, as in the paper. `level` always pays it.
    pub intrinsic: Form,
    /// What the intrinsic reward is multiplied by.
    #[schemars(range(min = 1e-6, max = 100.0))]
    pub scale: f64,
    /// Whether the scorer's view of the last 16 frames adds to the intrinsic reward.
    pub scorer_reward: bool,
    /// A jump that is not reached in this many steps stays open.
    #[schemars(range(min = 1, max = 100_000))]
    pub max_interval: usize,
    /// The discount in a jump's mean reward, which is the agent's own.
    #[schemars(range(min = 0.01, max = 0.9999))]
    pub gamma: f64,
}

impl Rules {
    /// From a set of pairs.
    pub fn read(folder: &Path) -> Result<Self> {
        files::read_json(&folder.join(RULES))
    }
}

/// Turns episodes into pairs, in order, because each step moves the thresholds.
pub struct Labeller {
    pub mapper: Rc<Mapper>,
    scorer: Option<(Box<dyn Scorer>, Prompt)>,
    rules: Rules,
    thresholds: Thresholds,
    pairs: Pairs,
}

/// The far side of a candidate.
struct Zoomed {
    frame: Frame,
    map: Plane,
    gaussian: f64,
}

impl Labeller {
    pub fn load(
        job: &Job,
        models: Models,
        rules: Rules,
        thresholds: Thresholds,
        device: Device,
    ) -> Result<Self> {
        let load = |scorer| {
            anyhow::Ok((
                load_scorer(job.input(scorer), Placement::fast(device))?,
                Prompt::read(job.input(models.prompt))?,
            ))
        };
        let scorer = models.scorer.filter(|_| rules.scorer_reward).map(load).transpose()?;
        Ok(Self::new(models.mapper(job, device)?, scorer, rules, thresholds))
    }

    pub fn new(
        mapper: Mapper,
        scorer: Option<(Box<dyn Scorer>, Prompt)>,
        rules: Rules,
        thresholds: Thresholds,
    ) -> Self {
        Self { mapper: Rc::new(mapper), scorer, rules, thresholds, pairs: Pairs::default() }
    }

    /// The episode needs its maps. `embeddings` are the scorer's of its frames, if they are at hand.
    pub fn label(&mut self, episode: &Episode, embeddings: Option<Tensor>) {
        let centre = Centre::new(episode.maps[0].size);
        let candidates: Vec<Candidate> =
            episode.maps.iter().map(|map| self.thresholds.observe(map, &centre)).collect();
        let zoomed = self.zoom(episode, &candidates, &centre);
        let clip_scores = self.clip_scores(episode, embeddings);

        let mut payer = Payer::new(self.rules.intrinsic, self.rules.scale);
        let (mut evidence, mut opened) = (Vec::new(), Vec::new());
        for (row, (candidate, zoomed)) in candidates.iter().zip(&zoomed).enumerate() {
            let clip_score = clip_scores.as_ref().map(|scores| scores[row]);
            let terms = [candidate.scores.gaussian, clip_score.map_or(0.0, f64::from)];
            let mut facts = candidate.evidence(
                &episode.steps[row],
                zoomed.as_ref().map(|zoomed| zoomed.gaussian),
                centre.weights.size,
            );
            (facts.intrinsic, facts.score, facts.clip_score) = (
                payer.pay(terms, episode.steps[row].is_terminal) as f32,
                payer.score(terms) as f32,
                clip_score,
            );
            if let (true, Some(zoom), Some(zoomed)) = (facts.decision.is_pair(), candidate.zoom, zoomed) {
                // The box's mean stands in for the scorer, so it goes when the scorer's term does.
                let terms = [zoomed.gaussian, clip_score.map_or(0.0, |_| zoom.mean)];
                opened.push((row, zoomed, payer.score(terms) as f32, payer.pay_zoomed(terms) as f32));
            }
            evidence.push(facts);
        }

        let (scores, intrinsic): (Vec<f32>, Vec<f32>) =
            evidence.iter().map(|facts| (facts.score, facts.intrinsic)).unzip();
        let trajectory = Trajectory { steps: &episode.steps, scores: &scores, intrinsic: &intrinsic };
        let (hash, size, pairs) = (episode.content_hash(), Size::square(self.rules.size), &mut self.pairs);
        for (row, zoomed, target_score, intrinsic) in opened {
            let opening =
                Opening { row, is_jump: evidence[row].decision == Decision::Jump, target_score, intrinsic };
            pairs.jumps.push(trajectory.pair(opening, &hash, pairs.steps.len(), &self.rules));
            push_view(&mut pairs.zoomed, &zoomed.frame, &zoomed.map, size);
        }
        episode
            .frames
            .iter()
            .zip(&episode.maps)
            .for_each(|(frame, map)| push_view(&mut pairs.views, frame, map, size));
        pairs.steps.extend(&episode.steps);
        pairs.extras.append(episode.extras.clone());
        pairs.evidence.extend(evidence);
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        write_pairs(folder, &self.pairs, &self.rules, Some(&self.thresholds))
    }

    /// Enlarges and maps every proposed box. Nothing follows an episode's last step, so it has no jump.
    fn zoom(&self, episode: &Episode, candidates: &[Candidate], centre: &Centre) -> Vec<Option<Zoomed>> {
        let enlarge = |((candidate, frame), step): ((&Candidate, &Frame), &Step)| {
            let zoom = candidate.zoom.filter(|_| !step.is_last)?;
            Some(frame.zoomed(zoom.rect.rescaled(centre.weights.size, frame.size), frame.size))
        };
        let frames: Vec<Option<Frame>> =
            candidates.iter().zip(&episode.frames).zip(&episode.steps).map(enlarge).collect();
        let mut maps = self.mapper.maps(frames.iter().flatten()).into_iter();
        let with_map = |frame: Option<Frame>| {
            let (frame, map) = (frame?, maps.next()?);
            Some(Zoomed { gaussian: centre.score(&map).gaussian, frame, map })
        };
        frames.into_iter().map(with_map).collect()
    }

    fn clip_scores(&self, episode: &Episode, embeddings: Option<Tensor>) -> Option<Vec<f32>> {
        let (scorer, prompt) = self.scorer.as_ref()?;
        let clips = scorer.embed_recent(&embeddings.unwrap_or_else(|| scorer.embed_frames(&episode.frames)));
        let mut scores: Vec<f32> =
            prompt.logits(&clips).into_iter().map(|logit| prompt.calibration.squash(logit)).collect();
        scores[0] = 0.0;
        Some(scores)
    }
}

/// Writes pairs, with what the next labeller needs to carry on from them.
pub fn write_pairs(
    folder: &Path,
    pairs: &Pairs,
    rules: &Rules,
    thresholds: Option<&Thresholds>,
) -> Result<()> {
    pairs.write(folder, Size::square(rules.size))?;
    files::write_json(&folder.join(RULES), rules)?;
    thresholds.iter().try_for_each(|thresholds| files::write_json(&folder.join(THRESHOLDS), thresholds))?;
    files::write_json(&folder.join(SUMMARY), &pairs.counts())
}

fn push_view(views: &mut Views, frame: &Frame, map: &Plane, size: Size) {
    views.frames.push(frame.resized(size));
    views.maps.push(map.to_bytes(size));
}
