use tch::{Kind, Reduction, Tensor};

use super::foresight::{VALUE_SHARE, prior_reward_loss, value_loss};
use super::{Batch, Figures, Jumps, Rows};
use crate::Losses;
use crate::model::{Agent, Categorical, Latent, Sampling, symlog};

const FREE_NATS: f64 = 1.0;

/// The world model's loss on a batch, with all that led to it. Rows are those of [`Batch::rows`].
pub struct WorldLoss {
    pub embeddings: Tensor,
    pub states: Latent,
    pub posterior_logits: Tensor,
    pub prior_logits: Tensor,
    /// `[row]`, before the floor.
    pub kl: Tensor,
    /// Negative log-likelihoods, `[row]`.
    pub row_losses: Figures,
    /// `[jump]`, and 0 for a jump that was not measured.
    pub jump_losses: Figures,
    pub total: Tensor,
}

/// One head's negative log-likelihood.
struct Term {
    name: &'static str,
    weight: f64,
    /// `[row]`
    loss: Tensor,
}

impl WorldLoss {
    /// `carried` is where each sequence of the batch before ended.
    pub fn new(
        agent: &Agent,
        batch: &Batch,
        carried: Option<&Latent>,
        weights: &Losses,
        sampling: Sampling,
    ) -> Self {
        let world = &agent.world;
        let rows = &batch.rows;
        let embeddings = world.encoder.forward(&rows.pictures, &rows.reward_seen, &rows.vectors);
        let (states, posterior_logits) = observe(agent, batch, carried, &embeddings, sampling);
        let prior_logits = world.dynamics.prior_logits(&states.deter); // [row, stoch, classes]

        let posterior = Categorical::new(&posterior_logits).probs;
        let prior = Categorical::new(&prior_logits).probs;
        let dynamics = divergence(&posterior.detach(), &prior); // [row]
        let kl = divergence(&posterior, &prior.detach());

        let features = states.features(); // [row, feature]
        let mut terms = predictions(agent, &features, rows, weights);
        if let Some(head) = &world.value {
            let priors = Latent::drawn(&prior_logits, states.deter.shallow_clone(), sampling);
            let loss = prior_reward_loss(agent, &priors, batch);
            terms.push(Term { name: "prior_reward_loss", weight: weights.outcome, loss });
            let loss = value_loss(agent, head, &features, batch);
            terms.push(Term { name: "value_loss", weight: VALUE_SHARE * weights.outcome, loss });
        }
        let jump_losses = batch.jumps.as_ref().map_or_default(|jumps| of_jumps(agent, &features, jumps));

        let regulariser = weights.dynamics * dynamics.clamp_min(FREE_NATS)
            + weights.representation * kl.clamp_min(FREE_NATS);
        let by_row = terms.iter().fold(regulariser, |sum, term| sum + &term.loss * term.weight);
        let sum =
            jump_losses.iter().fold(by_row.dot(&rows.weights), |sum, (_, loss)| sum + loss.sum(Kind::Float));
        let total = sum / rows.weights.sum(Kind::Float);
        let row_losses = terms.into_iter().map(|term| (term.name, term.loss)).collect();
        Self { embeddings, states, posterior_logits, prior_logits, kl, row_losses, jump_losses, total }
    }

    pub(super) fn figures(&self, batch: &Batch) -> Figures {
        let weights = &batch.rows.weights;
        let mean = |values: &Tensor| values.detach().dot(weights) / weights.sum(Kind::Float);
        let mut figures = vec![("model_loss", self.total.detach()), ("kl", mean(&self.kl))];
        figures.extend(self.row_losses.iter().map(|(name, loss)| (*name, mean(loss))));
        if let Some(jumps) = &batch.jumps {
            let measured = jumps.is_measured.sum(Kind::Float);
            for (name, loss) in &self.jump_losses {
                figures.push((name, loss.detach().sum(Kind::Float) / measured.clamp_min(1.0)));
            }
            figures.push(("batch_jump_pairs", weights.sum(Kind::Float) - batch.steps()));
            figures.push(("batch_closed_pairs", measured));
        }
        figures
    }
}

/// From `[row, stoch, classes]` to `[row]`.
fn divergence(p: &Tensor, q: &Tensor) -> Tensor {
    (p * (p / q).log()).sum_dim_intlist([1, 2].as_slice(), false, Kind::Float)
}

/// A term for each target that the rows have.
fn predictions(agent: &Agent, features: &Tensor, rows: &Rows, weights: &Losses) -> Vec<Term> {
    let world = &agent.world;
    let bins = agent.reward_bins;
    let binary = |logit: Tensor, target: &Tensor| {
        logit.binary_cross_entropy_with_logits::<Tensor>(target, None, None, Reduction::None)
    };
    let mut terms = Vec::new();
    let mut add = |name, weight, loss| terms.push(Term { name, weight, loss });

    let errors = world.decoder.errors(features, &rows.pictures); // [row, map and RGB]
    let reward = world.reward.forward(features); // [row, bin]
    let intrinsic = rows.intrinsic.as_ref().map(|target| (world.intrinsic.forward(features), target));
    add("map_loss", weights.map, errors.select(1, 0));
    add("image_loss", weights.image, errors.narrow(1, 1, 3).sum_dim_intlist(1, false, Kind::Float));
    if let Some(head) = &world.vector {
        let error = head.forward(features) - symlog(&rows.vectors); // [row, number]
        add("vector_loss", weights.outcome, error.square().sum_dim_intlist(1, false, Kind::Float));
    }
    add("reward_loss", weights.outcome, bins.loss(&reward, &rows.reward));
    if let Some((logits, target)) = intrinsic {
        add("intrinsic_loss", weights.intrinsic, bins.loss(&logits, target));
    }
    add("end_loss", weights.outcome, binary(world.end.logit(features), &rows.is_terminal));
    if let Some(is_jump) = &rows.is_jump {
        add("jump_loss", 1.0, binary(world.jump.logit(features), is_jump));
    }
    terms
}

/// The losses of the two heads that read both ends of a jump. The landings are the last rows.
fn of_jumps(agent: &Agent, features: &Tensor, jumps: &Jumps) -> Figures {
    let world = &agent.world;
    let sources = features.index_select(0, &jumps.sources);
    let landings = features.slice(0, -jumps.sources.size()[0], None, 1);
    let ends = Tensor::cat(&[sources, landings], 1); // [jump, 2 * feature]
    let interval =
        agent.interval_bins.loss(&world.interval.forward(&ends), &jumps.interval) * &jumps.is_measured;
    let between = agent.reward_bins.loss(&world.reward_between.forward(&ends), &jumps.reward_between);
    vec![("interval_loss", interval), ("between_loss", between * &jumps.is_measured)]
}

/// The posteriors of the short branch, step by step, and then those of the jumps from them, all at once.
fn observe(
    agent: &Agent,
    batch: &Batch,
    carried: Option<&Latent>,
    embeddings: &Tensor,
    sampling: Sampling,
) -> (Latent, Tensor) {
    let dynamics = &agent.world.dynamics;
    let (evidence, observer) = dynamics.observer(embeddings);
    let landings = embeddings.size()[0] - batch.steps();
    let evidence = evidence.split_with_sizes([batch.steps(), landings], 0);
    let initial = dynamics.initial().map(|row| row.expand([batch.sequences, -1], false));
    let by_time = |rows: &Tensor| rows.split(batch.sequences, 0); // [sequence, ..] for each time
    let actions = by_time(&dynamics.encode_actions(&batch.actions, Some(&batch.is_first)));
    let is_first = by_time(&batch.is_first.unsqueeze(1));

    let mut states = Vec::<Latent>::new();
    let mut logits = Vec::new();
    for (time, evidence) in by_time(&evidence[0]).iter().enumerate() {
        let before = states.last().or(carried).unwrap_or(&initial).replaced(&is_first[time], &initial);
        let (state, state_logits) = observer.step(&before, &actions[time], evidence, sampling);
        states.push(state);
        logits.push(state_logits);
    }
    let mut states = Latent::cat(&states.iter().collect::<Vec<_>>());
    if let Some(jumps) = &batch.jumps {
        let sources = states.map(|rows| rows.index_select(0, &jumps.sources));
        let (landed, landed_logits) =
            observer.step(&sources, &dynamics.encode_jumps(landings), &evidence[1], sampling);
        states = Latent::cat(&[&states, &landed]);
        logits.push(landed_logits);
    }
    (states, Tensor::cat(&logits, 0))
}
