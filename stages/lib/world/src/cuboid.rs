//! Solid boxes, which are all that rays are cast at.

use crate::{Point, floor};

/// Its sides run along the axes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cuboid {
    pub low: Point,
    pub high: Point,
}

// `f32::min` and `f32::max` mind NaNs, which takes three instructions where these take one.
#[inline(always)]
pub(crate) fn least(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}

#[inline(always)]
pub(crate) fn most(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

/// What [`Cuboid::cast`] takes for each axis of a direction.
#[inline(always)]
pub(crate) fn inverse(direction: f32) -> f32 {
    if direction == 0.0 { 1e30 } else { 1.0 / direction }
}

impl Cuboid {
    pub fn seen_from(self, origin: Point) -> Self {
        let shift = |corner: Point| [0, 1, 2].map(|axis| corner[axis] - origin[axis]);
        Self { low: shift(self.low), high: shift(self.high) }
    }

    /// How far a ray from the origin goes before it enters, and the axis that the face there is
    /// perpendicular to. A miss is infinitely far. It has no branch, so that loops over rays vectorise.
    #[inline(always)]
    pub fn cast(&self, inverse: Point) -> (f32, u32) {
        let slab = |axis: usize| {
            let (a, b) = (self.low[axis] * inverse[axis], self.high[axis] * inverse[axis]);
            (least(a, b), most(a, b))
        };
        let (x, y, z) = (slab(0), slab(1), slab(2));
        let (enter, exit) = (most(most(x.0, z.0), y.0), least(least(x.1, z.1), y.1));
        let axis = if enter == y.0 { 1 } else { 2 * u32::from(enter != x.0) };
        (if (enter > 0.0) & (enter <= exit) { enter } else { f32::INFINITY }, axis)
    }

    /// Its block at a point on its surface.
    #[inline(always)]
    pub fn block_at(&self, point: Point) -> [i32; 3] {
        let inside = |axis: usize| floor(least(most(point[axis], self.low[axis]), self.high[axis] - 0.5));
        [inside(0), inside(1), inside(2)]
    }

    /// Whether all of it is behind the plane through the origin with this normal.
    #[inline(always)]
    pub fn is_behind(&self, normal: Point) -> bool {
        let furthest = |axis: usize| most(self.low[axis] * normal[axis], self.high[axis] * normal[axis]);
        furthest(0) + furthest(1) + furthest(2) < 0.0
    }

    /// The square of its distance from the origin.
    #[inline(always)]
    pub fn distance_squared(&self) -> f32 {
        let gap = |axis: usize| most(most(self.low[axis], -self.high[axis]), 0.0).powi(2);
        gap(0) + gap(1) + gap(2)
    }
}

/// Few boxes that fill exactly the set bits of a chunk. A layer holds 8 rows along z of 8 blocks along x.
pub(crate) fn merge(layers: &mut [u64], [x0, z0]: [i32; 2]) -> Vec<Cuboid> {
    let mut cuboids = Vec::new();
    for y in 0..layers.len() {
        while layers[y] != 0 {
            let first = layers[y].trailing_zeros();
            let (x, z) = (first % 8, first / 8);
            let width = (layers[y] >> first).trailing_ones().min(8 - x);
            let row = |z: u32| ((1u64 << width) - 1) << (8 * z + x);
            let rows = (z..8).map(row).take_while(|row| layers[y] & row == *row);
            let (area, depth) = rows.fold((0, 0), |(area, depth), row| (area | row, depth + 1));
            let filled = layers[y..].iter_mut().take_while(|layer| **layer & area == area);
            let height = filled.map(|layer| *layer &= !area).count();
            let corner =
                |x: u32, y: usize, z: u32| [(x0 + x as i32) as f32, y as f32, (z0 + z as i32) as f32];
            cuboids.push(Cuboid { low: corner(x, y, z), high: corner(x + width, y + height, z + depth) });
        }
    }
    cuboids
}
