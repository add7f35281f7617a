//! What `quick` adds to the paper's method, in cases worked by hand.

use lsi_artifacts::episodes::{Episode, Step};
use lsi_artifacts::pairs::{Evidence, JumpPair, Pairs, Views};
use lsi_nn::{Muon, Weights, tensors};
use lsi_relabel::Rules;
use lsi_relabel::intrinsic::{Form, Payer};
use lsi_relabel::pairing::{Opening, Trajectory};
use lsi_train_agent::{Draws, Params, Replay};
use lsi_vision::{Frame, Size};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use tch::{Device, Kind, Tensor};

const SIZE: Size = Size::square(16);

#[test]
fn changes_add_up_to_nothing_over_a_round_trip_and_success_costs_nothing() {
    let mut payer = Payer::new(Form::Change, 2.0);
    assert_eq!([0.0625, 0.25, 0.0625].map(|score| payer.pay([score, 0.0], false)), [0.0, 0.5, -0.5]);
    assert_eq!(payer.pay_zoomed([1.0, 0.0]), 1.5);
    assert_eq!(payer.pay([0.0, 0.0], true), 0.0);
}

#[test]
fn a_reached_jump_pays_all_of_its_change_on_landing() {
    let steps = [Step::default(); 4];
    let trajectory =
        Trajectory { steps: &steps, scores: &[0.0, 0.0, 0.0, 2.0], intrinsic: &[9.0, 0.5, -0.25, 1.0] };
    let rules = Rules {
        size: 16,
        intrinsic: Form::Change,
        scale: 1.0,
        scorer_reward: false,
        max_interval: 9,
        gamma: 0.5,
    };
    let opening = Opening { row: 0, is_jump: true, target_score: 1.0, intrinsic: 7.0 };
    let pair = trajectory.pair(opening, &Episode::default().content_hash(), 0, &rules);
    assert_eq!((pair.interval, pair.intrinsic_between, pair.intrinsic), (Some(3), 0.0, 1.25));
}

#[test]
fn muon_steps_about_as_far_along_a_faint_direction_as_along_a_strong_one() {
    for shape in [[2, 4], [4, 2]] {
        let weight = Tensor::zeros(shape, (Kind::Float, Device::Cpu));
        let weights = Weights([("weight".to_owned(), weight.shallow_clone())].into());
        let muon = Muon::new(&weights, &weights);
        weight.diagonal(0, 0, 1).dot(&Tensor::from_slice(&[30f32, -1.0])).backward();
        assert_eq!(muon.step(1.0).unwrap().len(), 1);
        // A whole step is 0.4 times the root of the longer side.
        let moved = tensors::to_vec(&(weight.detach().diagonal(0, 0, 1) / 0.8));
        assert!((-1.25..-0.65).contains(&moved[0]) && (0.65..1.25).contains(&moved[1]), "{moved:?}");
        assert!(muon.step(1.0).unwrap().is_empty(), "the gradient was used up");
    }
}

fn grey(shades: impl Iterator<Item = u8>) -> Views {
    let frame = |shade| Frame { size: SIZE, pixels: vec![shade; 3 * SIZE.area()] };
    let frames: Vec<Frame> = shades.map(frame).collect();
    Views { maps: vec![vec![0; SIZE.area()]; frames.len()], frames }
}

/// One episode, in which each step has a frame of this shade and a score to match. Shade 255 is rewarded.
fn episode(shades: &[u8]) -> Pairs {
    let step = |shade: &u8| Step { action: Some(0), reward: f32::from(*shade == 255), ..Step::default() };
    let evidence = |shade: &u8| Evidence { gaussian_score: f32::from(*shade), ..Evidence::default() };
    Pairs {
        steps: shades.iter().map(step).collect(),
        evidence: shades.iter().map(evidence).collect(),
        views: grey(shades.iter().copied()),
        ..Pairs::default()
    }
}

/// The shade of each row of a batch of 100 sequences of 4 steps, and then of its landings.
fn sampled(sets: &[Pairs], change: impl FnOnce(&mut Params)) -> Vec<f32> {
    let mut manifest: toml::Table = include_str!("../../manifests/quick.toml").parse().unwrap();
    manifest["train-agent"].as_table_mut().unwrap().insert("seed".into(), 0.into());
    let mut params: Params = manifest["train-agent"].clone().try_into().unwrap();
    (params.learning.batch, params.learning.length, params.replay_mb) = (100, 4, 1);
    change(&mut params);
    let mut replay = Replay::new(&params);
    sets.iter().for_each(|pairs| replay.push(pairs));
    let pictures = replay.sample(SIZE.width, &mut ChaCha8Rng::seed_from_u64(0)).rows.pictures;
    tensors::to_vec(&pictures.flatten(1, 3).select(1, 1).to_kind(Kind::Float))
}

/// How many of the sequences hold a frame of `shade`.
fn holding(shade: f32, sets: &[Pairs], [promising, rewarded]: [f64; 2], map: bool) -> usize {
    let rows =
        sampled(sets, |params| (params.learning.draws, params.map) = (Draws { promising, rewarded }, map));
    (0..100).filter(|sequence| (0..4).any(|time| rows[100 * time + sequence] == shade)).count()
}

#[test]
fn each_share_of_a_batch_comes_from_its_part_of_the_replay() {
    // A megabyte holds some 830 steps, so the first reward is dropped and the second has moved.
    let sets = [&[255][..], &[0; 900], &[255], &[0; 400]].map(episode);
    assert!(holding(255.0, &sets, [0.0; 2], true) < 5);
    assert!((50..55).contains(&holding(255.0, &sets, [0.0, 0.5], true)));

    // One step in ten scores, and an agent without the map must not be helped by it.
    let sets = [&[0; 360][..], &[9; 80], &[0; 360]].map(episode);
    assert!(holding(9.0, &sets, [1.0, 0.0], true) > 90);
    assert!(holding(9.0, &sets, [1.0, 0.0], false) < 20);
}

#[test]
fn only_a_reached_jump_lands_on_a_real_frame() {
    for (interval, real_landings, shade) in
        [(Some(2), true, 30.0), (Some(2), false, 99.0), (None, true, 99.0)]
    {
        let jumps = vec![JumpPair { interval, ..JumpPair::default() }];
        let pairs = Pairs { jumps, zoomed: grey([99].into_iter()), ..episode(&[10, 20, 30, 40]) };
        assert_eq!(sampled(&[pairs], |params| params.real_landings = real_landings)[400], shade);
    }
}
