use crate::{Plane, Size};

impl Plane {
    /// OpenCV's Gaussian blur for a kernel with odd sides: the border mirrors without repeating the edge.
    pub fn blurred(&self, kernel: Size) -> Self {
        self.blurred_down(kernel.height).transposed().blurred_down(kernel.width).transposed()
    }

    /// Blurring whole rows at once vectorises.
    fn blurred_down(&self, taps: usize) -> Self {
        let (radius, sigma) = ((taps / 2) as isize, 0.3 * ((taps - 1) as f64 / 2.0 - 1.0) + 0.8);
        let weights: Vec<f64> =
            (-radius..=radius).map(|at| (-0.5 * (at as f64 / sigma).powi(2)).exp()).collect();
        let total: f64 = weights.iter().sum();
        let Size { height, width } = self.size;
        let period = (2 * height as isize - 2).max(1);
        let mut out = Self::filled(self.size, 0.0);
        for (y, row) in out.values.chunks_mut(width).enumerate() {
            for (offset, weight) in (-radius..).zip(&weights) {
                let wrapped = (y as isize + offset).rem_euclid(period);
                let source = wrapped.min(period - wrapped) as usize;
                let weight = (weight / total) as f32;
                row.iter_mut()
                    .zip(&self.values[source * width..])
                    .for_each(|(sum, value)| *sum += weight * value);
            }
        }
        out
    }

    fn transposed(&self) -> Self {
        let Size { height, width } = self.size;
        Self::from_fn(Size { height: width, width: height }, |x, y| self.at(y, x))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use crate::{Plane, Size};

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(0), ..Default::default() })]

        #[test]
        fn a_flat_map_stays_flat_under_any_kernel(height in 1..9usize, width in 1..9usize, radius in 0..20usize) {
            let blurred = Plane::filled(Size { height, width }, 0.5).blurred(Size::square(2 * radius + 1));
            prop_assert!(blurred.values.iter().all(|value| (value - 0.5).abs() < 1e-5));
        }
    }
}
