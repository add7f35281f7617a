use lsi_artifacts::episodes::Step;
use lsi_nn::tensors;
use lsi_relabel::pairing::Trajectory;
use lsi_train_agent::learn::{discount_weights, lambda_returns, sum_between};
use lsi_train_agent::model::{TwoHot, symlog};
use tch::Tensor;

use crate::vectors::Within::{Absolute, Either};
use crate::vectors::{Vectors, assert_close};

#[test]
fn lambda_returns_over_jumps() {
    let vectors = Vectors::open("returns");
    let [reward, between, interval, end, value, bootstrap] =
        ["reward", "accumulated_reward", "jumping_steps", "end", "value", "bootstrap"]
            .map(|name| vectors.get(&format!("lambda.{name}")));
    let next_value = Tensor::cat(&[value.slice(0, 1, None, 1), bootstrap.unsqueeze(0)], 0);
    for (name, lambda) in
        [("lambda.returns", 0.95), ("lambda.returns_lambda0", 0.0), ("lambda.returns_lambda1", 1.0)]
    {
        let returns = lambda_returns([&reward, &between, &interval], &end, &next_value, 0.997, lambda);
        assert_close(name, &returns, &vectors.get(name), Absolute(1e-4));
    }
}

#[test]
fn two_hot() {
    let (vectors, bins) = (Vectors::open("returns"), TwoHot { bins: 255, limit: 20.0 });
    let (x, logits) = (vectors.get("twohot.x"), vectors.get("twohot.logits"));
    for (name, ours) in [
        ("twohot.symlog", symlog(&x)),
        ("twohot.buckets", bins.centres(&x)),
        ("twohot.target", bins.encode(&x)),
        ("twohot.log_prob", -bins.loss(&logits, &x)),
        ("twohot.mode", bins.mean(&logits)),
    ] {
        assert_close(name, &ours, &vectors.get(name), Either(1e-4));
    }
}

/// Worked by hand, with gamma 0.5. The real steps pay 2, 4, and then 8 for success: 2 + 2 + 2 = 6.
#[test]
fn a_jump_that_success_closes_is_worth_what_its_steps_were() {
    let step = |reward: f32| Step { reward, is_success: reward == 8.0, ..Step::default() };
    let steps = [0.0, 2.0, 4.0, 8.0].map(step);
    let closing =
        Trajectory { steps: &steps, scores: &[0.0; 4], intrinsic: &[0.0; 4] }.close(0, 1.0, 10, 0.5).unwrap();
    assert_eq!(closing.interval, 3);

    // The jump, and then a step out of the terminal state that it lands in, which must add nothing.
    let column = |values: [f32; 2]| Tensor::from_slice(&values).view([2, 1]);
    let (interval, end) = (column([3.0, 1.0]), column([0.0, 1.0]));
    let between = sum_between(&column([closing.reward_between, 5.0]), &interval, 0.5);
    let returns =
        lambda_returns([&column([8.0, 8.0]), &between, &interval], &end, &column([0.0, 100.0]), 0.5, 0.95);
    assert_close("returns", &returns, &column([6.0, 0.0]), Absolute(1e-6));
    assert_eq!(tensors::to_vec(&discount_weights(&end, &interval, 0.5)), [1.0, 0.125]);
}
