//! A rough estimate of how long a plan takes. Its rates are round guesses for two AVX2 cores, and
//! only their sum for `quick` has been compared with a run.

use lsi_engine::Outcome;
use lsi_env::Kind;
use lsi_train_agent::update_operations;
use lsi_train_unet::Model;

use crate::Manifest;

const OPERATIONS_A_SECOND: f64 = 130e9;
/// What an update takes however small it is.
const UPDATE_OVERHEAD: f64 = 0.06;
const VOXEL_STEP_PER_PIXEL: f64 = 3e-8;
/// An outside environment's speed is not known before it runs. The built-in ones are near this.
const OUTSIDE_STEP: f64 = 2e-3;
const MINI_TRAINING_CLIP: f64 = 3.7e-4;
const MINI_CROP: f64 = 1e-4;
const PRETRAINED_CROP: f64 = 0.25;
const CONV_MAP_PER_PIXEL: f64 = 8e-8;
const SWIN_MAP: f64 = 0.15;
/// Steps in an episode of evaluation.
const USUAL_EPISODE: f64 = 200.0;

/// In seconds, for what is left of these stages.
pub fn estimate(manifest: &Manifest, stages: &[Outcome]) -> f64 {
    stages.iter().map(|stage| stage.amount_left as f64 * seconds_for_unit(manifest, &stage.name)).sum()
}

/// The unit is that of the stage's progress bar.
fn seconds_for_unit(manifest: &Manifest, stage: &str) -> f64 {
    let Manifest { env, scorer, train_unet, train_agent, relabel, zoom, .. } = manifest;
    let step = match env.kind {
        Kind::Voxel => VOXEL_STEP_PER_PIXEL * (env.size[0] * env.size[1]) as f64,
        _ => OUTSIDE_STEP,
    };
    let crop = if scorer.is_mini() { MINI_CROP } else { PRETRAINED_CROP };
    let map = match train_unet.model {
        Model::Conv => CONV_MAP_PER_PIXEL * train_unet.size.pow(2) as f64,
        Model::Swin => SWIN_MAP,
    };
    let labelling = match train_agent.uses_labels() {
        true => map + if relabel.rules.scorer_reward { crop } else { 0.0 },
        false => 0.0,
    };
    match stage {
        "collect" | "rollouts" => step,
        "scorer" => MINI_TRAINING_CLIP * scorer.mini.batch as f64,
        "embed" => crop * zoom.scan(env.size.into()).selection().crops.len() as f64,
        "train-unet" => 3.0 * map * train_unet.batch as f64,
        "relabel" => labelling,
        "train-agent" => {
            let steps = if train_agent.offline.is_some() { 0 } else { train_agent.steps_per_update };
            let learning = update_operations(train_agent, relabel.rules.size) / OPERATIONS_A_SECOND;
            UPDATE_OVERHEAD + learning + steps as f64 * (step + labelling)
        }
        "evaluate" => USUAL_EPISODE * (step + labelling / 2.0),
        _ => 0.0,
    }
}
