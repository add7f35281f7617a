use anyhow::{Result, ensure};
use lsi_artifacts::metrics::Metric;
use lsi_nn::{Adam, Weights, cosine_rate, tensors};
use lsi_vision::{Frame, Plane, Rect, Size};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tch::{Reduction, Tensor};

use crate::{Mapper, Params};

const LOG_EVERY: usize = 25;
/// The tightest crop that training sees, as a share of the frame's sides.
const SMALLEST_CROP: f64 = 0.5;

/// Fits the maps to the labels by mean squared error.
pub(crate) fn train(
    mapper: &Mapper,
    weights: &Weights,
    frames: &[Frame],
    labels: &[Plane],
    params: &Params,
    advance: impl Fn(),
) -> Result<Vec<Metric>> {
    let adam = Adam::new(weights, 1e-8, 1.0);
    let (mut rng, mut metrics) = (ChaCha8Rng::seed_from_u64(params.seed), Vec::new());
    for update in 0..params.updates {
        let (mut inputs, mut targets) = (Vec::new(), Vec::new());
        for _ in 0..params.batch {
            let index = rng.random_range(0..frames.len());
            let crop = draw_crop(frames[index].size, &mut rng);
            let (mut frame, mut label) = (
                frames[index].zoomed(crop, mapper.input_size),
                labels[index].zoomed(crop, mapper.output_size()),
            );
            if rng.random() {
                frame.pixels.as_chunks_mut::<3>().0.chunks_mut(frame.size.width).for_each(<[_]>::reverse);
                label.values.chunks_mut(label.size.width).for_each(<[_]>::reverse);
            }
            inputs.push(frame);
            targets.extend(label.values);
        }
        let logits = mapper.logits(&mapper.standardise(&tensors::from_frames(&inputs)));
        let targets = Tensor::from_slice(&targets).to(logits.device()).view_as(&logits);
        let loss = logits.binary_cross_entropy_with_logits::<Tensor>(&targets, None, None, Reduction::Mean);
        loss.backward();
        adam.step(cosine_rate(params.rate, update, params.updates)).map(drop)?;
        if (params.updates - 1 - update).is_multiple_of(LOG_EVERY) {
            let value = loss.double_value(&[]);
            ensure!(
                value.is_finite(),
                "the loss is {value} at update {update}\nhint: lower `train-unet.rate`"
            );
            metrics.push(Metric { update: update as u64 + 1, step: None, name: "loss".to_owned(), value });
        }
        advance();
    }
    Ok(metrics)
}

/// Half of the samples are crops. A random walk has few close-ups, and the agent and its jumps have many.
fn draw_crop(size: Size, rng: &mut impl Rng) -> Rect {
    let crop = if rng.random() { size } else { size.scaled(rng.random_range(SMALLEST_CROP..1.0)) };
    Rect::at(
        rng.random_range(0..=size.width - crop.width),
        rng.random_range(0..=size.height - crop.height),
        crop,
    )
}
