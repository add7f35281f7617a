//! A product inside a recurrence. Autograd would make and add up a whole weight gradient at every
//! step, from a handful of rows. This makes one, from all the steps' rows.

use std::sync::{Arc, Mutex};

use tch::Tensor;

use crate::native::with_backward;

/// The gradient of each step's output, with its input.
type Steps = Arc<Mutex<Vec<(Tensor, Tensor)>>>;

pub(crate) struct Tape {
    weight: Tensor,
    /// Few rows multiply several times faster by `[inputs, outputs]` than by its transpose.
    transposed: Tensor,
    steps: Steps,
    /// Stands between the weight and the steps, so that its backward pass waits for all of theirs.
    link: Tensor,
}

impl Tape {
    pub fn new(weight: &Tensor) -> Self {
        let (steps, plain) = (Steps::default(), weight.detach().contiguous());
        let taped = steps.clone();
        let link = with_backward(Tensor::empty([], (plain.kind(), plain.device())), [weight], move |_| {
            let (gradients, inputs): (Vec<_>, Vec<_>) =
                taped.lock().expect("no step panicked").drain(..).unzip();
            [Tensor::cat(&gradients, 0).tr().mm(&Tensor::cat(&inputs, 0))]
        });
        Self { transposed: plain.tr().contiguous(), weight: plain, steps, link }
    }

    pub fn multiply(&self, x: &Tensor) -> Tensor {
        let (input, weight, steps) = (x.detach(), self.weight.shallow_clone(), self.steps.clone());
        with_backward(input.mm(&self.transposed), [x, &self.link], move |gradient| {
            let of_input = gradient.mm(&weight);
            steps.lock().expect("no step panicked").push((gradient, input));
            [of_input, Tensor::new()]
        })
    }
}
