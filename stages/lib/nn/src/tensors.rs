//! Between tensors and plain Rust data.

use lsi_native::filled;
use lsi_vision::{Frame, Plane, Size};
use tch::{Device, Kind, Tensor};

/// The pixel statistics of MineCLIP, which the U-Nets use too.
pub const MINECRAFT_PIXELS: ([f32; 3], [f32; 3]) = ([0.3331, 0.3245, 0.3051], [0.2439, 0.2493, 0.2873]);

/// Frames of one size as bytes, `[frame, height, width, RGB]`.
pub fn from_frames(frames: &[Frame]) -> Tensor {
    let Size { height, width } = frames[0].size;
    from_bytes(&frames.iter().map(|frame| &frame.pixels[..]).collect::<Vec<_>>()).view([
        -1,
        height as i64,
        width as i64,
        3,
    ])
}

/// `[row, byte]`, in one copy. It starts none of libtorch's threads, so a second thread may call it:
/// with more of those than cores, they sleep between operations, and all of training slows down.
pub fn from_bytes(rows: &[&[u8]]) -> Tensor {
    filled(&[rows.len() as i64, rows[0].len() as i64], Kind::Uint8, |bytes: &mut [u8]| {
        bytes.chunks_mut(rows[0].len()).zip(rows).for_each(|(to, from)| to.copy_from_slice(from));
    })
}

/// `[row, width]`, from the first `width` numbers of each.
pub fn from_rows(rows: &[impl AsRef<[f32]>], width: usize) -> Tensor {
    let values: Vec<f32> = rows.iter().flat_map(|row| &row.as_ref()[..width]).copied().collect();
    Tensor::from_slice(&values).view([rows.len() as i64, width as i64])
}

/// Bytes `[frame, height, width, RGB]` to standardised `[frame, RGB, height, width]`, still channels-last in memory.
pub fn standardise(frames: &Tensor, (mean, deviation): ([f32; 3], [f32; 3]), device: Device) -> Tensor {
    // Whole rows of constants keep the inner loop long, where three channels would not vectorise.
    let width = frames.size()[2];
    let row =
        |values: [f32; 3]| Tensor::from_slice(&values.repeat(width as usize)).view([width, 3]).to(device);
    let (scale, shift) =
        (row(deviation.map(|d| 1.0 / (255.0 * d))), row([0, 1, 2].map(|c| mean[c] / deviation[c])));
    let mut pixels = frames.to(device).to_kind(Kind::Float);
    pixels *= scale;
    pixels -= shift;
    pixels.permute([0, 3, 1, 2])
}

pub fn to_vec(tensor: &Tensor) -> Vec<f32> {
    let flat = tensor.detach().to(Device::Cpu).to_kind(Kind::Float).contiguous();
    let mut values = vec![0.0; flat.numel()];
    flat.copy_data(&mut values, flat.numel());
    values
}

/// From `[plane, height, width]`.
pub fn to_planes(tensor: &Tensor) -> Vec<Plane> {
    let size = Size { height: tensor.size()[1] as usize, width: tensor.size()[2] as usize };
    to_vec(tensor).chunks(size.area()).map(|values| Plane { size, values: values.to_vec() }).collect()
}

/// Scales the last axis to length 1.
pub fn unit(features: &Tensor) -> Tensor {
    features / features.norm_scalaropt_dim(2, [-1], true).clamp_min(1e-12)
}
