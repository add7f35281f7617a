//! Actions of several parts, and pictures in patches, in cases worked by hand.

use std::cell::RefCell;
use std::f64::consts::PI;

use lsi_artifacts::spaces::ActionSpace;
use lsi_nn::{Weights, tensors};
use lsi_train_agent::ModelParams;
use lsi_train_agent::model::{ActionDistribution, ActionLayout, Agent, AgentConfig, Sampling};
use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use tch::{Device, Kind, Tensor};

use crate::learning::quick;
use crate::vectors::Within::Either;
use crate::vectors::assert_close;

fn layout() -> ActionLayout {
    ActionLayout::new(&ActionSpace::Compound { choices: vec![2, 2, 3], reals: 1 })
}

/// The chances are [0.2525, 0.7475], [0.5, 0.5] and all but 0.02 / 3 on the third option. The real has a
/// mean of 0.5 and a deviation of 0.55.
fn distribution(rows: i64) -> ActionDistribution {
    let outputs = [0.0, 3f32.ln(), 0.0, 0.0, -99.0, -99.0, 0.0, 0.5f32.atanh(), -2.0];
    layout().distribution(&Tensor::from_slice(&outputs).repeat([rows, 1]))
}

#[test]
fn an_action_is_encoded_as_one_hot_choices_and_then_bounded_reals() {
    let actions = Tensor::from_slice2(&[[1f32, 0.0, 2.0, 0.25], [0.0, 1.0, 0.0, -7.0]]);
    let expected = [[0.0, 1.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.25], [1.0, 0.0, 0.0, 1.0, 1.0, 0.0, 0.0, -1.0]];
    assert_eq!(tensors::to_vec(&layout().encode(&actions)), expected.as_flattened());
}

#[test]
fn log_probabilities_and_entropies_add_up_over_the_parts() {
    let rare = 0.01f64 / 3.0;
    let likely = 1.0 - 2.0 * rare;
    // The real lies one deviation from its mean.
    let of_real = -0.5 - (0.55 * (2.0 * PI).sqrt()).ln();
    let log_prob = distribution(1).log_prob(&Tensor::from_slice2(&[[1f32, 0.0, 0.0, 1.05]]));
    assert!((log_prob.double_value(&[0]) - ((0.7475 * 0.5 * rare).ln() + of_real)).abs() < 1e-5);

    let of_choices: f64 = [0.2525, 0.7475, 0.5, 0.5, rare, rare, likely].iter().map(|p| -p * p.ln()).sum();
    assert!((distribution(1).entropy().double_value(&[0]) - (of_choices - of_real)).abs() < 1e-5);
}

#[test]
fn samples_follow_the_distribution_and_the_likeliest_action_is_its_mode() {
    let mode = distribution(1).choose(Sampling::MostLikely);
    assert_close("mode", &mode, &Tensor::from_slice2(&[[1f32, 0.0, 2.0, 0.5]]), Either(1e-6));

    let rng = RefCell::new(ChaCha8Rng::seed_from_u64(0));
    let samples = distribution(40_000).choose(Sampling::By(&rng));
    let means = samples.mean_dim(0, false, Kind::Float);
    assert_close("means", &means, &Tensor::from_slice(&[0.7475f32, 0.5, 1.99, 0.5]), Either(0.01));
    assert!((samples.select(1, 3).std(true).double_value(&[]) - 0.55).abs() < 0.01);
}

#[test]
fn a_decoder_of_patches_is_scored_on_the_picture_that_it_draws() {
    for patch in [None, Some(4), Some(8)] {
        let model = ModelParams { patch, ..quick().model };
        let width = model.stoch * model.classes + model.deter;
        let config =
            AgentConfig { model, actions: ActionSpace::Discrete(2), vector: 0, side: 32, sees_map: true };
        let (agent, _) = Weights::initialise(0, Device::Cpu, |scope| Agent::new(scope, &config)).unwrap();
        let features = Tensor::randn([3, width], (Kind::Float, Device::Cpu));
        let pictures = Tensor::randint(256, [3, 32, 32, 4], (Kind::Uint8, Device::Cpu));
        let errors = agent.world.decoder.forward(&features) + 0.5 - pictures.to_kind(Kind::Float) / 255.0;
        let expected = errors.square().sum_dim_intlist([1, 2].as_slice(), false, Kind::Float);
        assert_close("errors", &agent.world.decoder.errors(&features, &pictures), &expected, Either(1e-4));
    }
}
