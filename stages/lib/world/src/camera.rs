//! From pixels to rays, and from boxes to the pixels whose rays may meet them.

use lsi_vision::{Rect, Size};

use crate::blocks::VIEW_DISTANCE;
use crate::cuboid::{Cuboid, least, most};
use crate::{Point, dot, floor};

/// The tangent of half of Minecraft's 70 degree vertical field of view.
const HALF_VIEW: f32 = 0.700_207_5;
/// Nothing comes closer to the eye than this.
const NEAREST: f32 = 0.01;

/// It stands at the origin.
pub(crate) struct Camera {
    size: Size,
    /// Forward, right and up.
    axes: [Point; 3],
    /// A pixel's width at a distance of 1.
    pub pixel: f32,
    /// The inward normals of the four sides of the view.
    sides: [Point; 4],
}

impl Camera {
    pub fn new(size: Size, axes @ [forward, right, up]: [Point; 3]) -> Self {
        let (pixel, wide) = (2.0 * HALF_VIEW / size.height as f32, size.width as f32 / size.height as f32);
        let side = |(slope, across, sign): (f32, Point, f32)| {
            [0, 1, 2].map(|axis| slope * HALF_VIEW * forward[axis] + sign * across[axis])
        };
        let sides = [(wide, right, 1.0), (wide, right, -1.0), (1.0, up, 1.0), (1.0, up, -1.0)].map(side);
        Self { size, axes, pixel, sides }
    }

    /// The unit direction through a pixel's middle.
    #[inline(always)]
    pub fn direction(&self, x: f32, y: f32) -> Point {
        let offset = |at: f32, side: usize| (at + 0.5 - side as f32 / 2.0) * self.pixel;
        let (across, down) = (offset(x, self.size.width), offset(y, self.size.height));
        let ([forward, right, up], unit) = (self.axes, 1.0 / (1.0 + across * across + down * down).sqrt());
        let along = |axis: usize| (forward[axis] + across * right[axis] - down * up[axis]) * unit;
        [along(0), along(1), along(2)]
    }

    #[inline(always)]
    pub fn may_see(&self, cuboid: &Cuboid) -> bool {
        !self.sides.iter().any(|side| cuboid.is_behind(*side))
            && cuboid.distance_squared() < VIEW_DISTANCE * VIEW_DISTANCE
    }

    /// The pixels that hold all of its picture.
    #[inline(always)]
    pub fn covered_by(&self, cuboid: &Cuboid) -> Rect {
        // An array for each coordinate of the corners, so that they are projected together.
        let [mut depths, mut acrosses, mut downs] = [[0.0; 8]; 3];
        for corner in 0..8 {
            let pick =
                |axis: usize| if corner >> axis & 1 == 0 { cuboid.low[axis] } else { cuboid.high[axis] };
            let point = [pick(0), pick(1), pick(2)];
            depths[corner] = dot(point, self.axes[0]);
            acrosses[corner] = dot(point, self.axes[1]);
            downs[corner] = -dot(point, self.axes[2]);
        }
        let [mut xs, mut ys] = [[0.0; 8]; 2];
        for corner in 0..8 {
            xs[corner] = acrosses[corner] / depths[corner];
            ys[corner] = downs[corner] / depths[corner];
        }

        let (mut low, mut high) = ([1e6; 2], [-1e6; 2]);
        let mut include = |x: f32, y: f32| {
            low = [least(low[0], x), least(low[1], y)];
            high = [most(high[0], x), most(high[1], y)];
        };
        if depths.iter().fold(true, |is_ahead, depth| is_ahead & (*depth >= NEAREST)) {
            for corner in 0..8 {
                include(xs[corner], ys[corner]);
            }
        } else {
            for corner in 0..8 {
                if depths[corner] >= NEAREST {
                    include(xs[corner], ys[corner]);
                    continue;
                }
                // A corner behind the eye has no picture, so its edges are cut where they come into view.
                for other in
                    [corner ^ 1, corner ^ 2, corner ^ 4].into_iter().filter(|other| depths[*other] >= NEAREST)
                {
                    let share = (NEAREST - depths[corner]) / (depths[other] - depths[corner]);
                    let cut = |values: &[f32; 8]| values[corner] + share * (values[other] - values[corner]);
                    include(cut(&acrosses) / NEAREST, cut(&downs) / NEAREST);
                }
            }
        }
        let edge = |at: f32, side: usize, slack: f32| {
            floor((at / self.pixel + side as f32 / 2.0 + 0.5 + slack).clamp(0.0, side as f32)) as usize
        };
        let Size { height, width } = self.size;
        let (x0, y0) = (edge(low[0], width, -0.05), edge(low[1], height, -0.05));
        Rect { x0, y0, x1: edge(high[0], width, 0.05).max(x0), y1: edge(high[1], height, 0.05).max(y0) }
    }
}
