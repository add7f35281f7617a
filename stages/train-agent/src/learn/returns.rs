//! Returns over transitions that take different numbers of steps. Tensors are `[time, rollout]`,
//! and row `t` describes the transition out of state `t`.

use tch::{Kind, Tensor};

/// `R[t] = (1 - end[t]) (between[t] + gamma^(d-1) reward[t] + gamma^d ((1 - lambda) v[t+1] + lambda R[t+1]))`,
/// where `d` is the interval and `reward` is paid on arrival. The last next value stands for its own return.
pub fn lambda_returns(
    [reward, between, interval]: [&Tensor; 3],
    end: &Tensor,
    next_value: &Tensor,
    gamma: f64,
    lambda: f64,
) -> Tensor {
    let (alive, discount): (Tensor, _) = (1.0 - end, Tensor::pow_scalar(gamma, interval));
    let immediate: Tensor = &alive * (between + &discount * (reward / gamma + (1.0 - lambda) * next_value));
    accumulate(&immediate, &(alive * discount * lambda), next_value.get(-1))
}

/// `R[t] = immediate[t] + carry[t] R[t+1]`, back from the return after the last row.
pub(super) fn accumulate(immediate: &Tensor, carry: &Tensor, last: Tensor) -> Tensor {
    let mut returns = vec![last];
    for time in (0..immediate.size()[0]).rev() {
        returns.push(immediate.get(time).addcmul(&carry.get(time), &returns[returns.len() - 1]));
    }
    Tensor::stack(&returns[1..].iter().rev().collect::<Vec<_>>(), 0)
}

/// The discounted sum of a `mean` reward over the `interval - 1` steps inside a jump.
pub fn sum_between(mean: &Tensor, interval: &Tensor, gamma: f64) -> Tensor {
    mean * (1.0 - Tensor::pow_scalar(gamma, &(interval - 1.0))) / (1.0 - gamma)
}

/// How much each state counts: the chance of getting there, discounted by all the time that takes.
pub fn discount_weights(end: &Tensor, interval: &Tensor, gamma: f64) -> Tensor {
    let factors: Tensor = (1.0 - end) * Tensor::pow_scalar(gamma, interval);
    Tensor::cat(&[factors.narrow(0, 0, 1).ones_like(), factors.slice(0, 0, -1, 1)], 0).cumprod(0, Kind::Float)
}
