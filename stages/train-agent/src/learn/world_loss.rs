use tch::{Kind, Reduction, Tensor};

use super::{Batch, Figures};
use crate::Losses;
use crate::model::{Agent, Categorical, Latent, Sampling};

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

impl WorldLoss {
    /// `carried` is where each sequence of the batch before ended.
    pub fn new(
        agent: &Agent,
        batch: &Batch,
        carried: Option<&Latent>,
        weights: &Losses,
        sampling: Sampling,
    ) -> Self {
        let (world, rows) = (&agent.world, &batch.rows);
        let embeddings = world.encoder.forward(&rows.pictures, &rows.reward_seen);
        let (states, posterior_logits) = observe(agent, batch, carried, &embeddings, sampling);
        let prior_logits = world.dynamics.prior_logits(&states.deter);

        let (posterior, prior) =
            (Categorical::new(&posterior_logits).probs, Categorical::new(&prior_logits).probs);
        let divergence = |p: &Tensor, q: &Tensor| {
            (p * (p / q).log()).sum_dim_intlist([1, 2].as_slice(), false, Kind::Float)
        };
        let (dynamics, kl) =
            (divergence(&posterior.detach(), &prior), divergence(&posterior, &prior.detach()));

        let features = states.features();
        let errors = world.decoder.errors(&features, &rows.pictures); // [row, channel]
        let binary = |logit: Tensor, target: &Tensor| {
            logit.binary_cross_entropy_with_logits::<Tensor>(target, None, None, Reduction::None)
        };
        let (reward, intrinsic) = (world.reward.forward(&features), world.intrinsic.forward(&features));
        let weighted = [
            ("map_loss", weights.map, errors.select(1, 0)),
            ("image_loss", weights.image, errors.narrow(1, 1, 3).sum_dim_intlist(1, false, Kind::Float)),
            ("reward_loss", weights.outcome, agent.reward_bins.loss(&reward, &rows.reward)),
            ("intrinsic_loss", weights.intrinsic, agent.reward_bins.loss(&intrinsic, &rows.intrinsic)),
            ("end_loss", weights.outcome, binary(world.end.logit(&features), &rows.is_terminal)),
            ("jump_loss", 1.0, binary(world.jump.logit(&features), &rows.is_jump)),
        ];
        let jump_losses = batch.jumps.as_ref().map_or(Vec::new(), |jumps| {
            let ends = Tensor::cat(
                &[
                    features.index_select(0, &jumps.sources),
                    features.slice(0, batch.actions.size()[0], None, 1),
                ],
                1,
            );
            vec![
                (
                    "interval_loss",
                    agent.interval_bins.loss(&world.interval.forward(&ends), &jumps.interval)
                        * &jumps.is_measured,
                ),
                (
                    "between_loss",
                    agent.reward_bins.loss(&world.reward_between.forward(&ends), &jumps.reward_between)
                        * &jumps.is_measured,
                ),
            ]
        });

        let regulariser = weights.dynamics * dynamics.clamp_min(FREE_NATS)
            + weights.representation * kl.clamp_min(FREE_NATS);
        let row_sum = weighted
            .iter()
            .fold(regulariser, |sum, (_, weight, loss)| sum + loss * *weight)
            .dot(&rows.weights);
        let row_losses = weighted.map(|(name, _, loss)| (name, loss)).into();
        let total = jump_losses.iter().fold(row_sum, |sum, (_, loss)| sum + loss.sum(Kind::Float))
            / rows.weights.sum(Kind::Float);
        Self { embeddings, states, posterior_logits, prior_logits, kl, row_losses, jump_losses, total }
    }

    pub(super) fn figures(&self, batch: &Batch) -> Figures {
        let weights = &batch.rows.weights;
        let mean = |values: &Tensor| values.detach().dot(weights) / weights.sum(Kind::Float);
        let mut figures = vec![("model_loss", self.total.detach()), ("kl", mean(&self.kl))];
        figures.extend(self.row_losses.iter().map(|(name, loss)| (*name, mean(loss))));
        if let Some(jumps) = &batch.jumps {
            let measured = jumps.is_measured.sum(Kind::Float);
            figures.extend(
                self.jump_losses
                    .iter()
                    .map(|(name, loss)| (*name, loss.detach().sum(Kind::Float) / measured.clamp_min(1.0))),
            );
            figures.extend([
                ("batch_jump_pairs", weights.sum(Kind::Float) - batch.actions.size()[0]),
                ("batch_closed_pairs", measured),
            ]);
        }
        figures
    }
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
    let steps = batch.actions.size()[0];
    let evidence = evidence.split_with_sizes([steps, embeddings.size()[0] - steps], 0);
    let initial = dynamics.initial().map(|row| row.expand([batch.sequences, -1], false));
    let by_time = |rows: &Tensor| rows.split(batch.sequences, 0);
    let (actions, restarts) =
        (by_time(&dynamics.encode_actions(&batch.actions)), by_time(&batch.actions.lt(0).unsqueeze(1)));

    let (mut states, mut logits) = (Vec::<Latent>::new(), Vec::new());
    for (time, evidence) in by_time(&evidence[0]).iter().enumerate() {
        let before = states.last().or(carried).unwrap_or(&initial).replaced(&restarts[time], &initial);
        let (state, state_logits) = observer.step(&before, &actions[time], evidence, sampling);
        states.push(state);
        logits.push(state_logits);
    }
    let mut states = Latent::cat(&states.iter().collect::<Vec<_>>());
    if let Some(jumps) = &batch.jumps {
        let jump = dynamics.encode_actions(&jumps.sources.full_like(dynamics.jump_action));
        let (landed, landed_logits) = observer.step(
            &states.map(|rows| rows.index_select(0, &jumps.sources)),
            &jump,
            &evidence[1],
            sampling,
        );
        states = Latent::cat(&[&states, &landed]);
        logits.push(landed_logits);
    }
    (states, Tensor::cat(&logits, 0))
}
