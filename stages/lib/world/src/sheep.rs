use rand::Rng;

use crate::blocks::Blocks;
use crate::terrain::SEA;
use crate::{Point, floor};

const SPEED: f32 = 0.04;
/// The chance each tick that a sheep stops, sets off or turns.
const WHIM: f64 = 0.015;
/// Boxes in the sheep's own axes (forward, up, right), each with whether it is woolly.
const BODY: [(Point, Point, bool); 4] = [
    ([-0.65, 0.45, -0.45], [0.55, 1.25, 0.45], true),
    ([0.55, 0.9, -0.22], [1.0, 1.4, 0.22], false),
    ([0.2, 0.0, -0.35], [0.45, 0.45, 0.35], false),
    ([-0.55, 0.0, -0.35], [-0.3, 0.45, 0.35], false),
];
/// A sphere of this radius about its middle holds a whole sheep.
const RADIUS: f32 = 1.3;

pub(crate) struct Sheep {
    feet: Point,
    /// The sine and cosine of its yaw.
    heading: (f32, f32),
    walking: bool,
}

pub(crate) struct SheepHit {
    pub distance: f32,
    pub axis: usize,
    pub is_wool: bool,
}

impl Sheep {
    pub fn new(feet: Point, rng: &mut impl Rng) -> Self {
        Self { feet, heading: rng.random_range(0.0..std::f32::consts::TAU).sin_cos(), walking: rng.random() }
    }

    pub fn middle(&self) -> Point {
        [self.feet[0], self.feet[1] + 0.8, self.feet[2]]
    }

    pub fn tick(&mut self, blocks: &Blocks, rng: &mut impl Rng) {
        if rng.random_bool(WHIM) {
            *self = Self::new(self.feet, rng);
        }
        if self.walking {
            let (x, z) = (self.feet[0] + SPEED * self.heading.1, self.feet[2] + SPEED * self.heading.0);
            let column = blocks.terrain.column(floor(x), floor(z));
            let height = column.filled.trailing_ones() as f32;
            self.walking = column.ground >= SEA && (height - self.feet[1]).abs() <= 1.0;
            if self.walking {
                self.feet = [x, height, z];
            }
        }
    }

    /// Where a ray of unit `direction` first meets the sheep.
    pub fn cast(&self, origin: Point, direction: Point) -> Option<SheepHit> {
        let dot = |a: Point, b: Point| a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
        let towards = [0, 1, 2].map(|axis| self.middle()[axis] - origin[axis]);
        if dot(towards, towards) - dot(towards, direction).powi(2) > RADIUS * RADIUS {
            return None;
        }
        let (sin, cos) = self.heading;
        let own = |[x, y, z]: Point| [x * cos + z * sin, y, z * cos - x * sin];
        let (origin, direction) = (own([0, 1, 2].map(|axis| origin[axis] - self.feet[axis])), own(direction));
        let hits = BODY.iter().filter_map(|&(low, high, is_wool)| {
            let (mut distance, mut exit, mut axis) = (0.0, f32::MAX, 0);
            for i in 0..3 {
                let (a, b) = ((low[i] - origin[i]) / direction[i], (high[i] - origin[i]) / direction[i]);
                if a.min(b) > distance {
                    (distance, axis) = (a.min(b), i);
                }
                exit = exit.min(a.max(b));
            }
            (distance > 0.0 && distance <= exit).then_some(SheepHit { distance, axis, is_wool })
        });
        hits.min_by(|a, b| a.distance.total_cmp(&b.distance))
    }
}
