use lsi_artifacts::spaces::ActionSpace;
use lsi_nn::{Source, Weights};
use lsi_train_agent::ModelParams;
use lsi_train_agent::learn::{Batch, Jumps, Rows, WorldLoss};
use lsi_train_agent::model::{Agent, AgentConfig, Sampling, WORLD_MODEL};
use serde_json::Value;
use tch::{Device, Kind, Tensor};

use crate::vectors::Within::Either;
use crate::vectors::{Formula, Vectors, assert_close, json, number};

fn paper() -> toml::Value {
    include_str!("../../manifests/paper.toml").parse::<toml::Table>().unwrap()["train-agent"].clone()
}

fn config(sizes: &Value) -> AgentConfig {
    let size = |name: &str| sizes[name].as_i64().unwrap();
    let model = ModelParams {
        deter: size("deter"),
        hidden: size("hidden"),
        stoch: size("stoch"),
        classes: size("classes"),
        depth: size("cnn_depth"),
        patch: None,
        foresight: None,
        units: size("units"),
        head_layers: size("head_layers") as usize,
        actor_layers: size("actor_layers") as usize,
        critic_layers: size("critic_layers") as usize,
        reward_layers: size("encoder_mlp_layers") as usize,
        reward_units: size("encoder_mlp_units"),
        bins: 255,
        bin_limit: 20.0,
        reward_scale: 1.0,
    };
    AgentConfig {
        model,
        actions: ActionSpace::Discrete(size("actions") as usize),
        vector: 0,
        side: 64,
        sees_map: true,
    }
}

/// The small agent, and its loss on the batch. The vectors are `[sequence, time]`, and we are time-major.
struct Fixture {
    vectors: Vectors,
    agent: Agent,
    weights: Weights,
    loss: WorldLoss,
    sequences: i64,
    steps: i64,
}

impl Fixture {
    fn new() -> Self {
        let vectors = Vectors::open("agent");
        let listing = json("containers/latest.json");
        let mut formula = Formula::new(&listing["tensors"], |key| key.replace("_orig_mod.", ""));
        for name in [
            "_wm.heads.end.mean_layer.bias",
            "_wm.heads.jump.mean_layer.bias",
            "_wm.heads.jumping_steps.mean_layer.bias",
        ] {
            formula.replacements.insert(name.to_owned(), vectors.get(&format!("weight.{name}")));
        }
        let config = config(&json("agent.json")["config"]);
        let (agent, weights) =
            Weights::load(&formula, Device::Cpu, |scope| Agent::new(scope, &config)).unwrap();
        weights.under(WORLD_MODEL).0.values().for_each(|weight| drop(weight.set_requires_grad(true)));
        let batch = batch(&vectors);
        let losses = paper()["learning"]["losses"].clone().try_into().unwrap();
        let loss = WorldLoss::new(&agent, &batch, None, &losses, Sampling::MostLikely);
        Self { vectors, agent, weights, loss, sequences: batch.sequences, steps: batch.steps() }
    }

    fn check_steps(&self, name: &str, ours: &Tensor) {
        let by_sequence = ours.narrow(0, 0, self.steps).unflatten(0, [-1, self.sequences]).transpose(0, 1);
        assert_close(name, &by_sequence, &self.vectors.get(name), Either(1e-4));
    }

    fn check_jumps(&self, name: &str, ours: &Tensor) {
        let theirs = self.vectors.get(name);
        assert_close(name, &ours.slice(0, -theirs.size()[0], None, 1), &theirs, Either(1e-4));
    }
}

/// The time-major row of each jump, in the vectors' order.
fn sources(vectors: &Vectors) -> Tensor {
    let (is_zoomed, places) = (vectors.get("batch.is_zoomed"), vectors.get("batch.is_zoomed").nonzero());
    places.select(1, 1) * is_zoomed.size()[0] + places.select(1, 0)
}

fn batch(vectors: &Vectors) -> Batch {
    let (sequences, sources) = (vectors.get("batch.is_first").size()[0], sources(vectors));
    let steps = |name: &str| vectors.floats(&format!("batch.{name}")).transpose(0, 1).flatten(0, 1);
    let jumps = |name: &str| steps(name).index_select(0, &sources);
    let rows = |step: &str, jump: &str| Tensor::cat(&[steps(step), jumps(jump)], 0);
    let pictures =
        Tensor::cat(&[rows("heatmap", "heatmap_on_zoomed").unsqueeze(3), rows("image", "zoomed_image")], 3);
    let actions = steps("action").argmax(1, false).masked_fill(&steps("is_first").gt(0), -1);
    drop(actions.narrow(0, 0, sequences).fill_(-1));
    Batch {
        sequences,
        rows: Rows {
            pictures: pictures.to_kind(Kind::Uint8),
            reward_seen: rows("obs_reward", "obs_reward").view(-1),
            reward: rows("reward", "reward_on_zoomed"),
            intrinsic: Some(rows("intrinsic", "intrinsic_on_zoomed")),
            is_terminal: rows("is_terminal", "is_terminal"),
            is_jump: Some(Tensor::cat(&[steps("jump"), jumps("jump").zeros_like()], 0)),
            vectors: Tensor::new(),
            weights: rows("reward", "reward").ones_like(),
        },
        is_first: actions.lt(0),
        actions: actions.clamp_min(0).to_kind(Kind::Float).unsqueeze(1),
        jumps: Some(Jumps {
            is_measured: jumps("is_calculated"),
            interval: jumps("jumping_steps"),
            reward_between: jumps("accumulated_reward"),
            sources,
        }),
    }
}

#[test]
fn states_and_heads() {
    let fixture = Fixture::new();
    let Fixture { vectors, agent, loss, .. } = &fixture;
    let (world, features, classes) = (&agent.world, loss.states.features(), agent.config.model.classes);
    let index = |stoch: &Tensor| stoch.unflatten(1, [-1, classes]).argmax(2, false);
    let initial = world.dynamics.initial();
    assert_close("initial.deter", &initial.deter, &vectors.get("initial.deter"), Either(1e-4));
    assert_close("initial.index", &index(&initial.stoch), &vectors.get("initial.index"), Either(1e-9));

    let (reward, intrinsic) = (world.reward.forward(&features), world.intrinsic.forward(&features));
    for (name, ours) in [
        ("embed", &loss.embeddings),
        ("deter", &loss.states.deter),
        ("post_logits", &loss.posterior_logits),
        ("prior_logits", &loss.prior_logits),
        ("post_index", &index(&loss.states.stoch)),
        ("head.reward.logits", &reward),
        ("head.reward.mode", &agent.reward_bins.mean(&reward)),
        ("head.intrinsic.logits", &intrinsic),
        ("head.intrinsic.mode", &agent.reward_bins.mean(&intrinsic)),
        ("head.end.logit", &world.end.logit(&features)),
        ("head.jump.logit", &world.jump.logit(&features)),
        ("loss.kl", &loss.kl),
        ("loss.dyn", &loss.kl.clamp_min(1.0)),
        ("loss.rep", &loss.kl.clamp_min(1.0)),
    ] {
        fixture.check_steps(name, ours);
        fixture.check_jumps(&format!("zoomed.{name}"), ours);
    }

    let ends = Tensor::cat(
        &[features.index_select(0, &sources(vectors)), features.slice(0, fixture.steps, None, 1)],
        1,
    );
    for (name, head, bins) in [
        ("jumping_steps", &world.interval, agent.interval_bins),
        ("accumulated_reward", &world.reward_between, agent.reward_bins),
    ] {
        fixture.check_jumps(&format!("zoomed.head.{name}.logits"), &head.forward(&ends));
        fixture.check_jumps(&format!("zoomed.head.{name}.mode"), &bins.mean(&head.forward(&ends)));
    }

    let picture = world.decoder.forward(&features).get(4 * fixture.sequences + 1) + 0.5;
    assert_close("head.heatmap", &picture.narrow(2, 0, 1), &vectors.get("head.heatmap"), Either(1e-4));
    assert_close("head.image", &picture.narrow(2, 1, 3), &vectors.get("head.image"), Either(1e-4));

    let policy = agent.policy(&features);
    fixture.check_steps("actor.logits", &agent.actor.forward(&features));
    let log_prob = |action| policy.log_prob(&features.narrow(1, 0, 1).full_like(action));
    let log_probs: Vec<Tensor> = (0..agent.actions.width()).map(log_prob).collect();
    fixture.check_steps("actor.log_probs", &Tensor::stack(&log_probs, 1));
    fixture.check_steps("actor.entropy", &policy.entropy());
    fixture.check_steps("critic.mode", &agent.reward_bins.mean(&agent.critic.forward(&features)));
}

/// `paired`, not `released`: each jump learns its own targets and not the batch's average.
#[test]
fn paired_losses_and_gradients() {
    let (fixture, expected) = (Fixture::new(), &json("agent.json")["paired"]);
    let Fixture { vectors, weights, loss, .. } = &fixture;
    for (name, ours) in &loss.row_losses {
        let name = name.trim_end_matches("_loss").replace("map", "heatmap");
        fixture.check_steps(&format!("loss.{name}"), ours);
        fixture.check_jumps(&format!("paired.zoomed_loss.{name}"), ours);
    }
    for (name, (_, ours)) in ["jumping_steps", "accumulated_reward"].iter().zip(&loss.jump_losses) {
        fixture.check_jumps(&format!("paired.zoomed_loss.{name}"), ours);
    }
    assert_close("total", &loss.total, &Tensor::from(number(&expected["total"])), Either(1e-4));

    loss.total.backward();
    let (norms, mut compared) = (expected["grad_norms"].as_object().unwrap(), 0);
    assert_eq!(norms.len(), weights.under(WORLD_MODEL).0.len());
    for (name, norm) in norms {
        let (gradient, allowed, stored) =
            (weights.0[name].grad(), 1e-3 * number(norm), format!("paired.grad.{name}"));
        assert!(
            (gradient.norm().double_value(&[]) - number(norm)).abs() <= allowed,
            "the gradient norm of {name}"
        );
        if vectors.0.shape(&stored).is_some() {
            assert!(
                (gradient - vectors.get(&stored)).norm().double_value(&[]) <= allowed,
                "the gradient of {name}"
            );
            compared += 1;
        }
    }
    assert!(compared > 0);
}

#[test]
fn the_paper_manifest_has_the_tensors_of_the_authors_checkpoints() {
    let model = paper()["model"].clone().try_into().unwrap();
    let formula = Formula::new(&json("agent_keys.json")["keys"], |key| key.replace("_orig_mod.", ""));
    let config =
        AgentConfig { model, actions: ActionSpace::Discrete(12), vector: 0, side: 64, sees_map: true };
    Weights::check(&formula, |scope| Agent::new(scope, &config)).unwrap();
}
