//! Whole updates on the CPU: in mixed precision, and in the form that a CUDA graph needs.

use lsi_artifacts::spaces::ActionSpace;
use lsi_nn::{Placement, Weights};
use lsi_train_agent::learn::{Batch, Figures, Jumps, Learner, Rows, WorldLoss};
use lsi_train_agent::model::{Agent, AgentConfig, Latent, Sampling};
use lsi_train_agent::{Learning, ModelParams, Params};
use tch::{Device, Kind, Tensor};

use crate::learning::quick;

/// Operations that wait for the device, or whose shapes depend on values.
const READ_BACKS: [&str; 9] = [
    "item",
    "_local_scalar_dense",
    "is_nonzero",
    "nonzero",
    "masked_select",
    "index",
    "unique",
    "quantile",
    "equal",
];

fn batch(jumps: i64) -> Batch {
    let floats = |count: i64| Tensor::rand([count], (Kind::Float, Device::Cpu));
    let whole = |limit: i64, count: i64| Tensor::randint(limit, [count], (Kind::Int64, Device::Cpu));
    Batch {
        sequences: 4,
        rows: Rows {
            pictures: whole(256, 20 * 1024).to_kind(Kind::Uint8).view([20, 16, 16, 4]),
            reward_seen: floats(20),
            reward: floats(20),
            vectors: floats(40).view([20, 2]),
            intrinsic: Some(floats(20)),
            is_terminal: floats(20).zero_(),
            is_jump: Some(floats(20).round()),
            weights: Tensor::arange(20, (Kind::Int64, Device::Cpu)).lt(16 + jumps).to_kind(Kind::Float),
        },
        actions: Tensor::stack(&[whole(3, 16).to_kind(Kind::Float), floats(16)], 1),
        is_first: whole(4, 16).eq(0),
        jumps: Some(Jumps {
            sources: whole(16, 4),
            is_measured: floats(4).round(),
            interval: floats(4) * 9,
            reward_between: floats(4),
        }),
    }
}

fn learner(placement: Placement) -> Learner {
    let Params { model, learning, .. } = quick();
    let model = ModelParams { foresight: Some(true), ..model };
    let actions = ActionSpace::Compound { choices: vec![3], reals: 1 };
    let config = AgentConfig { model, actions, vector: 2, side: 16, sees_map: true };
    let (_, weights) = Weights::initialise(0, Device::Cpu, |scope| Agent::new(scope, &config)).unwrap();
    Learner::new(&config, weights, &Learning { batch: 4, ..learning }, placement).unwrap()
}

fn figure(figures: &Figures, wanted: &str) -> f64 {
    figures.iter().find(|(name, _)| *name == wanted).unwrap().1.double_value(&[])
}

/// Makes the world model flag every state or none, and end no episode.
fn set_jump_logit(learner: &Learner, logit: f64) {
    for (head, bias) in [("jump", logit), ("end", -99.0)] {
        drop(learner.weights.0[&format!("_wm.heads.{head}.mean_layer.bias")].detach().fill_(bias));
    }
}

#[test]
fn in_bfloat16_imagination_sees_the_world_models_latest_step() {
    let learner = learner(Placement { device: Device::Cpu, kind: Kind::BFloat16 });
    for (logit, expected) in [(99.0, 36.0), (-99.0, 0.0)] {
        set_jump_logit(&learner, logit);
        assert_eq!(figure(&learner.update(&batch(4)).unwrap(), "imagined_jumps"), expected);
    }
}

#[test]
fn a_sequence_that_carries_on_has_the_states_of_one_that_was_never_split() {
    let (learner, losses) = (learner(Device::Cpu.into()), quick().learning.losses);
    let states = |batch: &Batch, carried: Option<&Latent>| {
        WorldLoss::new(learner.agent(), batch, carried, &losses, Sampling::MostLikely).states
    };
    let mut batch = batch(0);
    drop(batch.is_first.narrow(0, 8, 4).fill_(0));
    let whole = states(&batch, None);
    batch.jumps = None;
    batch.tensors().into_iter().for_each(|rows| *rows = rows.narrow(0, 8, 8));
    let is_same = |half: Latent| half.deter.allclose(&whole.deter.narrow(0, 8, 8), 0.0, 1e-5, false);
    let middle = whole.map(|rows| rows.narrow(0, 4, 4));
    assert!(is_same(states(&batch, Some(&middle))) && !is_same(states(&batch, None)));
}

fn row_loss(learner: &Learner, batch: &Batch, wanted: &str) -> Tensor {
    let loss = WorldLoss::new(learner.agent(), batch, None, &quick().learning.losses, Sampling::MostLikely);
    loss.row_losses.into_iter().find(|(name, _)| *name == wanted).unwrap().1
}

#[test]
fn a_reward_is_foreseen_without_its_own_frame() {
    let learner = learner(Device::Cpu.into());
    drop(learner.weights.0["_wm.heads.reward.mean_layer.weight"].detach().normal_(0.0, 1.0));
    let batch = batch(0);
    let of_last_step =
        || ["prior_reward_loss", "reward_loss"].map(|name| row_loss(&learner, &batch, name).narrow(0, 12, 4));
    let before = of_last_step();
    drop(batch.rows.pictures.narrow(0, 12, 4).fill_(0));
    let after = of_last_step();
    assert!(before[0].equal(&after[0]) && !before[1].equal(&after[1]));
}

#[test]
fn the_world_models_value_learns_the_returns_of_real_steps() {
    let learner = learner(Device::Cpu.into());
    let mut batch = batch(0);
    batch.rows.intrinsic = None;
    drop((batch.rows.reward.fill_(1.0), batch.is_first.fill_(0)));
    let losses = row_loss(&learner, &batch, "value_loss");
    assert_eq!(losses.narrow(0, 12, 8).abs().max().double_value(&[]), 0.0);

    // The head starts even, at a value of 0. So its bias is pulled by the symlog of each target.
    losses.sum(Kind::Float).backward();
    let gradient = learner.weights.0["_wm.heads.value.mean_layer.bias"].grad();
    let pull = -gradient.dot(&learner.agent().reward_bins.centres(&gradient)).double_value(&[]);
    let returns = [1.0, 1.0 + 0.9025, 1.0 + 0.9025 * 1.9025];
    assert!((pull - 4.0 * returns.map(f64::ln_1p).iter().sum::<f64>()).abs() < 1e-3, "{pull}");
}

#[test]
fn an_update_has_fixed_shapes_and_reads_nothing_back() {
    let learner = learner(Device::Cpu.into());
    // In one update no state is flagged, and in the other every state is.
    let [(never, none), (always, many)] = [(-99.0, 0), (99.0, 4)].map(|(logit, jumps)| {
        set_jump_logit(&learner, logit);
        let (batch, mut figures) = (batch(jumps), Vec::new());
        let trace = lsi_native::trace(|| figures = learner.update(&batch).unwrap());
        (trace, figure(&figures, "imagined_jumps"))
    });
    // A fifth of 20 rollouts of 9 transitions.
    assert_eq!((none, many), (0.0, 36.0));
    assert!(never.lines().count() > 1000 && never == always);
    for line in never.lines() {
        assert!(
            !READ_BACKS.iter().any(|name| line.split(' ').next() == Some(&format!("aten::{name}"))),
            "{line}"
        );
    }
    assert!(lsi_native::trace(|| assert!(Tensor::from(1.0).double_value(&[]) > 0.0)).contains("aten::item"));
}
