//! What `quick` adds to the paper's method, in cases worked by hand.

use lsi_artifacts::episodes::{Episode, Step};
use lsi_artifacts::pairs::{Decision, Evidence, JumpPair, Pairs, Views};
use lsi_artifacts::spaces::ActionSpace;
use lsi_artifacts::table;
use lsi_nn::{Weights, tensors};
use lsi_relabel::Rules;
use lsi_relabel::intrinsic::{Form, Payer};
use lsi_relabel::pairing::{Opening, Trajectory};
use lsi_train_agent::learn::Muon;
use lsi_train_agent::learn::{Batch, Played};
use lsi_train_agent::model::{ActionLayout, Agent, AgentConfig};
use lsi_train_agent::{Draws, Exploration, Params, Replay, calibrate};
use lsi_vision::{Frame, Size};
use tch::{Device, Kind, Tensor};

const SIZE: Size = Size::square(16);

pub fn quick() -> Params {
    let mut manifest: toml::Table = include_str!("../../manifests/quick.toml").parse().unwrap();
    manifest["train-agent"].as_table_mut().unwrap().insert("seed".into(), 0.into());
    manifest["train-agent"].clone().try_into().unwrap()
}

#[test]
fn the_entropy_bonus_halves_down_to_its_floor() {
    let mut params = Params { round: 500, ..quick() };
    params.learning.entropy = 0.75;
    params.learning.exploration = Exploration { entropy: 4.0, half_life: 1000 };
    assert_eq!([0, 2, 4, 6].map(|round| params.entropy_bonus_in(round)), [4.0, 2.0, 1.0, 0.75]);
}

/// One sequence of four steps, whose third starts a new episode.
fn played() -> Played {
    Played {
        actions: Tensor::from_slice(&[0f32, 0.0, 1.0]).view([3, 1, 1]),
        goes_on: Tensor::from_slice(&[true, false, true]).view([3, 1]),
        reward: Tensor::from_slice(&[1f32, 99.0, 2.0]).view([3, 1]),
    }
}

#[test]
fn real_returns_stop_at_an_episodes_end_and_lean_on_imagined_ones() {
    let imagined = Tensor::from_slice(&[99f32, 4.0, 99.0, 8.0]);
    let returns = tensors::to_vec(&played().returns(&imagined, 0.5));
    for (found, expected) in returns.iter().zip([1.0 + 0.5 * 4.0, 4.0, 2.0 + 0.5 * 8.0]) {
        assert!((found - expected).abs() < 1e-5, "{returns:?}");
    }
}

#[test]
fn only_real_actions_that_beat_the_critic_are_imitated() {
    // With the share that is uniform, the chances are 0.2525 and 0.7475.
    let logits = Tensor::from_slice(&[0.25f32, 0.75]).log().repeat([3, 1, 1]);
    let policy = ActionLayout::new(&ActionSpace::Discrete(2)).distribution(&logits);
    let advantages = Tensor::from_slice(&[3f32, 99.0, -99.0]).view([3, 1]);
    assert!((played().imitation_loss(&policy, &advantages).double_value(&[]) + 0.2525f64.ln()).abs() < 1e-6);
}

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
        let muon = Muon::new(&weights, &weights, None);
        weight.diagonal(0, 0, 1).dot(&Tensor::from_slice(&[30f32, -1.0])).backward();
        assert_eq!(muon.step(1.0, false).unwrap().len(), 1);
        // A whole step is 0.4 times the root of the longer side.
        let moved = tensors::to_vec(&(weight.detach().diagonal(0, 0, 1) / 0.8));
        assert!((-1.25..-0.65).contains(&moved[0]) && (0.65..1.25).contains(&moved[1]), "{moved:?}");
        assert!(muon.step(1.0, false).unwrap().is_empty(), "the gradient was used up");
    }
}

#[test]
fn muon_in_blocks_steps_each_block_as_if_it_were_alone() {
    let gradient = Tensor::randn([16, 20], (Kind::Float, Device::Cpu));
    let stepped = |gradient: &Tensor, block, side_by_side| {
        let weight = gradient.zeros_like();
        let weights = Weights([("weight".to_owned(), weight.shallow_clone())].into());
        let muon = Muon::new(&weights, &weights, block);
        (&weight * gradient).sum(Kind::Float).backward();
        muon.step(1.0, side_by_side).unwrap();
        weight.detach()
    };
    let halves: Vec<Tensor> = gradient.chunk(2, 0).iter().map(|half| stepped(half, None, false)).collect();
    assert!(stepped(&gradient, Some(10), true).allclose(&Tensor::cat(&halves, 0), 0.0, 1e-4, false));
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

fn config() -> AgentConfig {
    AgentConfig {
        model: quick().model,
        actions: ActionSpace::Discrete(1),
        vector: 0,
        side: SIZE.width,
        sees_map: true,
    }
}

/// A replay with batches of 100 sequences of 4 steps.
fn replay(sets: &[Pairs], change: impl FnOnce(&mut Params)) -> Replay {
    let mut params = quick();
    (params.learning.batch, params.learning.length, params.replay_mb) = (100, 4, 1);
    change(&mut params);
    let mut replay = Replay::new(&params);
    sets.iter().for_each(|pairs| replay.push(pairs));
    replay
}

/// Of each row, time-major, and then of the landings.
fn shades(batch: &Batch) -> Vec<f32> {
    tensors::to_vec(&batch.rows.pictures.flatten(1, 3).select(1, 1).to_kind(Kind::Float))
}

fn sampled(sets: &[Pairs], change: impl FnOnce(&mut Params)) -> Vec<f32> {
    shades(&replay(sets, change).batches(&config(), 0).next().unwrap())
}

/// How many of the sequences hold a frame of `shade`.
fn holding(shade: f32, sets: &[Pairs], [promising, rewarded]: [f64; 2], map: bool) -> usize {
    let draws = Draws { promising, rewarded, onward: 0.0 };
    let rows = sampled(sets, |params| (params.learning.draws, params.map) = (draws, map));
    (0..100).filter(|sequence| (0..4).any(|time| rows[100 * time + sequence] == shade)).count()
}

#[test]
fn each_share_of_a_batch_comes_from_its_part_of_the_replay() {
    // A megabyte holds some 770 steps, so the first reward is dropped and the second has moved.
    let sets = [&[255][..], &[0; 900], &[255], &[0; 400]].map(episode);
    assert!(holding(255.0, &sets, [0.0; 2], true) < 5);
    assert!((50..55).contains(&holding(255.0, &sets, [0.0, 0.5], true)));

    // One step in ten scores, and an agent without the map must not be helped by it.
    let sets = [&[0; 360][..], &[9; 80], &[0; 360]].map(episode);
    assert!(holding(9.0, &sets, [1.0, 0.0], true) > 90);
    assert!(holding(9.0, &sets, [1.0, 0.0], false) < 20);
}

#[test]
fn draws_do_not_make_discoveries_and_common_rewards_look_likelier() {
    // Only a sequence that was chosen for a later step would often go from nothing to a score.
    let sets = vec![episode(&[0, 0, 0, 0, 9]); 100];
    let rows = sampled(&sets, |params| params.learning.draws.promising = 1.0);
    assert_eq!(rows[..100], [9.0; 100]);

    // With 120 rewards a quarter of the share is left, and an even draw holds one 15% of the time.
    let sets = [&[0; 340][..], &[255; 120], &[0; 340]].map(episode);
    assert!((25..50).contains(&holding(255.0, &sets, [0.0, 1.0], true)));
}

#[test]
fn an_onward_sequence_follows_its_own_end_and_keeps_its_action() {
    let draws = Draws { promising: 0.0, rewarded: 0.0, onward: 0.5 };
    let replay = replay(&[episode(&Vec::from_iter(0..250))], |params| params.learning.draws = draws);
    let batches: Vec<Batch> = replay.batches(&config(), 0).take(2).collect();
    let onward =
        |batch: &Batch| Vec::from_iter((0..100).filter(|row| batch.is_first.int64_value(&[*row]) == 0));
    assert!(onward(&batches[0]).is_empty() && (35..65).contains(&onward(&batches[1]).len()));
    let (before, after) = (shades(&batches[0]), shades(&batches[1]));
    assert!(onward(&batches[1]).iter().all(|row| after[*row as usize] == before[300 + *row as usize] + 1.0));
}

#[test]
fn a_real_landing_is_where_the_jump_was_reached_or_else_sixteen_steps_on() {
    let landing = |interval, real_landings, steps: u8| {
        let jumps = vec![JumpPair { interval, intrinsic: 7.0, ..JumpPair::default() }];
        let mut pairs = Pairs { jumps, zoomed: grey([99].into_iter()), ..episode(&Vec::from_iter(0..20)) };
        pairs.evidence.iter_mut().for_each(|step| step.intrinsic = 0.5);
        pairs.steps[usize::from(steps)].is_first = true;
        let replay = replay(&[pairs], |params| params.real_landings = real_landings);
        let batch = replay.batches(&config(), 0).next().unwrap();
        let jumps = batch.jumps.as_ref().unwrap();
        let [interval, between] = [&jumps.interval, &jumps.reward_between].map(|row| tensors::to_vec(row)[0]);
        [shades(&batch)[400], interval, between, tensors::to_vec(batch.rows.intrinsic.as_ref().unwrap())[400]]
    };
    assert_eq!(landing(Some(2), true, 19), [2.0, 2.0, 0.0, 7.0]);
    assert_eq!(landing(None, true, 19), [16.0, 16.0, 0.5, 0.5]);
    assert_eq!(landing(None, true, 6), [5.0, 5.0, 0.5, 0.5]);
    assert_eq!(landing(Some(2), false, 19), [99.0, 2.0, 0.0, 7.0]);
    assert_eq!(landing(None, false, 19), [99.0, 0.0, 0.0, 7.0]);
}

#[test]
fn calibration_sets_an_untrained_agents_zeros_beside_the_real_returns() {
    let mut params = quick();
    (params.model.reward_scale, params.learning.gamma) = (8.0, 0.5);
    let config = AgentConfig { model: params.model.clone(), ..config() };
    let (agent, weights) = Weights::initialise(0, Device::Cpu, |scope| Agent::new(scope, &config)).unwrap();
    // With weights of 1, the jump head always fires.
    for weight in weights.under("_wm.heads.jump.").0.values() {
        weight.detach().copy_(&weight.ones_like());
    }
    // The steps pay 0, 8, 0, 8 and 0, so the returns are 10, 4, 8, 0 and 0.
    let pair = |row, interval, is_jump| JumpPair { row, interval, is_jump, ..JumpPair::default() };
    let jumps = vec![pair(0, Some(2), true), pair(1, None, true), pair(2, Some(1), false)];
    let mut pairs = Pairs { jumps, zoomed: grey(0..3), ..episode(&[0, 255, 0, 255, 0]) };
    let figures = calibrate(&agent, &pairs, &params, 0);
    assert_eq!(figures.len(), 11);
    for (name, value) in figures {
        let expected = match name {
            "jump_return_real" => 7.0,
            // The first lands on step 2, and the second at the episode's end.
            "jump_reward_real" => (8.0 + 4.0) / 2.0,
            "landing_value_real" => 4.0,
            "jump_head_flagged" | "jump_head_unflagged" => 1.0,
            _ => 0.0,
        };
        assert!((value - expected).abs() < 1e-4, "{name} is {value}");
    }

    pairs.evidence.iter_mut().for_each(|step| step.decision = Decision::Jump);
    let mut of_head = calibrate(&agent, &pairs, &params, 0);
    of_head.retain(|(name, _)| name.starts_with("jump_head"));
    assert_eq!(of_head, [("jump_head_flagged", 1.0)], "no step is left unflagged");
}

#[test]
fn a_pair_that_points_past_its_steps_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    episode(&[1, 2, 3]).write(folder.path(), SIZE).unwrap();
    table::write(folder.path(), &[JumpPair { row: 1, interval: Some(2), ..JumpPair::default() }]).unwrap();
    let error = Pairs::read(folder.path()).unwrap_err().to_string();
    assert!(
        error.contains("jump_pairs.parquet") && error.ends_with("row 3, and there are 3 steps"),
        "{error}"
    );
}
