//! The resize of SigLIP's preprocessor, to the byte. Other bicubic resizes round some pixels the
//! other way, which is enough to move a logit in its second decimal.

use lsi_nn::tensors;
use lsi_vision::{Frame, Size};
use tch::{Kind, Tensor};

/// Pillow keeps its weights to 22 binary places.
const PRECISION: f64 = (1 << 22) as f64;

/// Bytes `[1, height, width, RGB]`: across, and then down, rounded after each.
pub(crate) fn bicubic(frame: Frame, size: Size) -> Tensor {
    let to_bytes = |sums: Tensor| (sums + 0.5).floor().clamp(0.0, 255.0);
    let (across, down) = (weights(frame.size.width, size.width), weights(frame.size.height, size.height));
    let planes = tensors::from_frames(&[frame]).permute([0, 3, 1, 2]).to_kind(Kind::Double);
    to_bytes(down.matmul(&to_bytes(planes.matmul(&across.tr())))).permute([0, 2, 3, 1]).to_kind(Kind::Uint8)
}

/// `[to, from]`: the Catmull-Rom kernel, widened when shrinking.
fn weights(from: usize, to: usize) -> Tensor {
    let scale = from as f64 / to as f64;
    let positions = |count: usize| Tensor::arange(count as i64, (Kind::Double, tch::Device::Cpu)) + 0.5;
    let x = ((positions(from) - positions(to).unsqueeze(1) * scale) / scale.max(1.0)).abs().clamp_max(2.0);
    let (near, far) = ((&x * 1.5 - 2.5) * x.square() + 1.0, (((&x - 5.0) * &x + 8.0) * &x - 4.0) * -0.5);
    let kernel = near.where_self(&x.lt(1.0), &far);
    (&kernel / kernel.sum_dim_intlist(1, true, Kind::Double) * PRECISION).round() / PRECISION
}
