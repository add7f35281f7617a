//! Bilinear sampling with half-pixel centres and no antialiasing, as in OpenCV. The published
//! weights were trained on exactly this, which image libraries do not offer.

use crate::{Rect, Size};

/// The two source positions of each output position, and the share of the second.
fn taps(start: usize, from: usize, to: usize) -> impl Iterator<Item = (usize, usize, f32)> {
    (0..to).map(move |position| {
        let centre = ((position as f64 + 0.5) * from as f64 / to as f64 - 0.5).max(0.0);
        let first = (centre as usize).min(from - 1);
        (start + first, start + (first + 1).min(from - 1), (centre - first as f64) as f32)
    })
}

/// Scales `crop` of an image with `C` interleaved channels to `to`.
pub(crate) fn bilinear<const C: usize, T: Copy + Default + Into<f32>>(
    source: &[T],
    size: Size,
    crop: Rect,
    to: Size,
    store: impl Fn(f32) -> T,
) -> Vec<T> {
    let pixels = source.as_chunks::<C>().0;
    let columns: Vec<_> = taps(crop.x0, crop.size().width, to.width).collect();
    let mut out = vec![[T::default(); C]; to.area()];
    for (row, (upper, lower, down)) in
        out.chunks_mut(to.width).zip(taps(crop.y0, crop.size().height, to.height))
    {
        let (upper, lower) = (&pixels[upper * size.width..], &pixels[lower * size.width..]);
        for (pixel, &(left, right, across)) in row.iter_mut().zip(&columns) {
            let mix = |a: f32, b: f32, share: f32| a + (b - a) * share;
            let along = |line: &[[T; C]], c: usize| mix(line[left][c].into(), line[right][c].into(), across);
            *pixel = std::array::from_fn(|c| store(mix(along(upper, c), along(lower, c), down)));
        }
    }
    out.into_flattened()
}

#[cfg(test)]
mod tests {
    use crate::{Plane, Rect, Size};

    #[test]
    fn a_crop_is_enlarged_without_its_neighbours() {
        let plane = Plane { size: Size { height: 1, width: 4 }, values: vec![9.0, 0.0, 4.0, 9.0] };
        let zoomed = plane.zoomed(Rect { x0: 1, y0: 0, x1: 3, y1: 1 }, plane.size);
        assert_eq!(zoomed.values, [0.0, 1.0, 3.0, 4.0]);
    }
}
