use std::cell::RefCell;

use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use tch::{Kind, Tensor};

/// The share of a uniform distribution in every categorical one.
const UNIMIX: f64 = 0.01;

pub fn symlog(x: &Tensor) -> Tensor {
    x.sign() * x.abs().log1p()
}

fn symexp(x: &Tensor) -> Tensor {
    x.sign() * x.abs().expm1()
}

#[derive(Clone, Copy)]
pub enum Sampling<'a> {
    /// By libtorch's generator, on the device.
    Random,
    /// By this generator, which leaves libtorch's to a learner on another thread.
    By(&'a RefCell<ChaCha8Rng>),
    MostLikely,
}

impl Sampling<'_> {
    /// Draws from 0 to 1 in the shape of `like`, unless nothing is left to chance.
    pub(super) fn uniform_like(self, like: &Tensor) -> Option<Tensor> {
        match self {
            Self::MostLikely => None,
            Self::Random => Some(like.rand_like().contiguous()),
            Self::By(rng) => {
                let draws: Vec<f32> = (0..like.numel()).map(|_| rng.borrow_mut().random()).collect();
                Some(Tensor::from_slice(&draws).view_as(like).to(like.device()))
            }
        }
    }
}

/// Over the last axis.
pub struct Categorical {
    pub probs: Tensor,
}

impl Categorical {
    pub fn new(logits: &Tensor) -> Self {
        let classes = *logits.size().last().expect("logits have an axis") as f64;
        Self { probs: logits.softmax(-1, Kind::Float) * (1.0 - UNIMIX) + UNIMIX / classes }
    }

    /// The chosen classes, on a last axis of 1.
    pub fn choose(&self, sampling: Sampling) -> Tensor {
        let probs = self.probs.detach();
        let Some(draws) = sampling.uniform_like(&probs.narrow(-1, 0, 1)) else {
            return probs.argmax(-1, true);
        };
        // Inverting the cumulative sum takes one random number, where Gumbel noise takes one a class.
        let bounds = probs.cumsum(-1, Kind::Float);
        draws
            .searchsorted::<Tensor>(&bounds, false, false, "left", None)
            .clamp_max(bounds.size()[bounds.dim() - 1] - 1)
    }

    pub fn one_hot(&self, sampling: Sampling) -> Tensor {
        self.probs.zeros_like().scatter_value_(-1, &self.choose(sampling), 1.0)
    }

    /// One-hot, with the gradient of the probabilities.
    pub fn sample(&self, sampling: Sampling) -> Tensor {
        let one_hot = self.one_hot(sampling);
        if self.probs.requires_grad() { one_hot + (&self.probs - self.probs.detach()) } else { one_hot }
    }

    pub fn entropy(&self) -> Tensor {
        -(&self.probs * self.probs.log()).sum_dim_intlist(-1, false, Kind::Float)
    }
}

/// A number as a distribution over evenly spaced bins of its symlog.
#[derive(Clone, Copy)]
pub struct TwoHot {
    pub bins: i64,
    pub limit: f64,
}

impl TwoHot {
    pub fn centres(self, like: &Tensor) -> Tensor {
        Tensor::linspace(-self.limit, self.limit, self.bins, (Kind::Float, like.device()))
    }

    pub fn mean(self, logits: &Tensor) -> Tensor {
        symexp(&logits.softmax(-1, Kind::Float).matmul(&self.centres(logits)))
    }

    /// Weights on the two bins around each value.
    pub fn encode(self, values: &Tensor) -> Tensor {
        let last = (self.bins - 1) as f64;
        let position = ((symlog(values) + self.limit) * (last / (2.0 * self.limit)))
            .nan_to_num(0.0, None, None)
            .clamp(0.0, last)
            .unsqueeze(-1);
        let below = position.floor().clamp_max(last - 1.0);
        let (share, below) = (position - &below, below.to_kind(Kind::Int64));
        let mut weights =
            Tensor::zeros([values.size(), vec![self.bins]].concat(), (Kind::Float, values.device()));
        weights.scatter_(-1, &below, &(1.0 - &share)).scatter_(-1, &(below + 1), &share)
    }

    /// The negative log-likelihood of `values`.
    pub fn loss(self, logits: &Tensor, values: &Tensor) -> Tensor {
        Self::cross_entropy(logits, &self.encode(values))
    }

    pub fn cross_entropy(logits: &Tensor, weights: &Tensor) -> Tensor {
        -(logits.log_softmax(-1, Kind::Float) * weights).sum_dim_intlist(-1, false, Kind::Float)
    }
}
