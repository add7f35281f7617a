//! The blocks around the player, and rays through them.

use std::collections::HashMap;

use crate::terrain::{Column, HEIGHT, Terrain, span};
use crate::{Point, Thing, floor};

const CHUNK: i32 = 8;
/// The side of the loaded window in chunks. It wraps around, so walking reloads only its edge.
const WINDOW: i32 = 16;
const SIDE: i32 = CHUNK * WINDOW;
/// How far the loaded blocks reach in every direction.
pub(crate) const VIEW_DISTANCE: f32 = (CHUNK * (WINDOW / 2 - 1)) as f32;

pub(crate) struct Hit {
    pub thing: Thing,
    pub block: [i32; 3],
    pub distance: f32,
    /// The axis that the face is perpendicular to.
    pub axis: usize,
}

pub(crate) struct Blocks {
    pub terrain: Terrain,
    columns: Vec<Column>,
    /// Which chunk each slot of the window holds.
    loaded: Vec<Option<(i32, i32)>>,
    /// The highest block of each slot: rays above it skip the chunk.
    tops: Vec<f32>,
    highest: f32,
    broken: HashMap<(i32, i32), u32>,
}

impl Blocks {
    pub fn new(terrain: Terrain) -> Self {
        let slots = (WINDOW * WINDOW) as usize;
        let columns = vec![Column::default(); (SIDE * SIDE) as usize];
        Self {
            terrain,
            columns,
            loaded: vec![None; slots],
            tops: vec![0.0; slots],
            highest: 0.0,
            broken: HashMap::new(),
        }
    }

    pub fn load_around(&mut self, centre: Point) {
        let around =
            |at: f32| (1 - WINDOW / 2..WINDOW / 2).map(move |offset| floor(at).div_euclid(CHUNK) + offset);
        self.highest = 0.0;
        for (chunk_x, chunk_z) in around(centre[2]).flat_map(|z| around(centre[0]).map(move |x| (x, z))) {
            let slot = wrapped(chunk_x, chunk_z, WINDOW);
            if self.loaded[slot].replace((chunk_x, chunk_z)) != Some((chunk_x, chunk_z)) {
                let mut any = 0;
                for cell in 0..CHUNK * CHUNK {
                    let (x, z) = (chunk_x * CHUNK + cell % CHUNK, chunk_z * CHUNK + cell / CHUNK);
                    let mut column = self.terrain.column(x, z);
                    column.filled &= !self.broken.get(&(x, z)).unwrap_or(&0);
                    any |= column.filled;
                    self.columns[wrapped(x, z, SIDE)] = column;
                }
                self.tops[slot] = (HEIGHT as u32 - any.leading_zeros()) as f32;
            }
            self.highest = self.highest.max(self.tops[slot]);
        }
    }

    /// A column within the view distance.
    pub fn column(&self, x: i32, z: i32) -> &Column {
        &self.columns[wrapped(x, z, SIDE)]
    }

    pub fn remove(&mut self, [x, y, z]: [i32; 3]) {
        self.columns[wrapped(x, z, SIDE)].filled &= !(1 << y);
        *self.broken.entry((x, z)).or_default() |= 1 << y;
    }

    /// The first block along a ray of unit `direction`, within `reach`.
    pub fn cast(&self, origin: Point, direction: Point, reach: f32) -> Option<Hit> {
        let ray =
            Ray { origin, direction, inverse: direction.map(|d| if d == 0.0 { f32::MAX } else { 1.0 / d }) };
        let reach =
            if direction[1] > 0.0 { reach.min((self.highest - origin[1]) * ray.inverse[1]) } else { reach };
        let home = [floor(origin[0]), floor(origin[2])];
        let mut chunks = Walk::new(&ray, CHUNK, home.map(|at| at.div_euclid(CHUNK)), 0.0, 0);
        while chunks.enter < reach {
            let lowest = ray.height(chunks.enter).min(ray.height(chunks.exit()));
            if lowest < self.tops[wrapped(chunks.cell[0], chunks.cell[1], WINDOW)]
                && let Some(hit) = self.cast_in_chunk(&ray, &chunks)
            {
                return (hit.distance <= reach).then_some(hit);
            }
            chunks.advance();
        }
        None
    }

    fn cast_in_chunk(&self, ray: &Ray, chunk: &Walk) -> Option<Hit> {
        let first = [0, 1].map(|i| {
            let at = floor(ray.origin[2 * i] + ray.direction[2 * i] * chunk.enter);
            at.clamp(chunk.cell[i] * CHUNK, chunk.cell[i] * CHUNK + CHUNK - 1)
        });
        let mut cells = Walk::new(ray, 1, first, chunk.enter, chunk.crossed);
        let level = |distance: f32| floor(ray.height(distance).clamp(-1.0, HEIGHT as f32));
        let (mut from, end) = (level(cells.enter), chunk.exit());
        while cells.enter < end {
            let (to, [x, z]) = (level(cells.exit()), cells.cell);
            let column = self.column(x, z);
            let passed = column.filled & span(from.min(to), from.max(to) + 1);
            if passed != 0 {
                let falling = ray.direction[1] < 0.0;
                let y = if falling { passed.ilog2() } else { passed.trailing_zeros() } as i32;
                let (distance, axis) = match y == from {
                    true => (cells.enter, 2 * cells.crossed),
                    false => (((y + i32::from(falling)) as f32 - ray.origin[1]) * ray.inverse[1], 1),
                };
                return Some(Hit { thing: column.block(y), block: [x, y, z], distance, axis });
            }
            from = to;
            cells.advance();
        }
        None
    }
}

fn wrapped(x: i32, z: i32, side: i32) -> usize {
    ((z & (side - 1)) * side + (x & (side - 1))) as usize
}

struct Ray {
    origin: Point,
    direction: Point,
    inverse: Point,
}

impl Ray {
    fn height(&self, distance: f32) -> f32 {
        self.origin[1] + self.direction[1] * distance
    }
}

/// Visits the squares of a grid on the ground that a ray passes over.
struct Walk {
    cell: [i32; 2],
    enter: f32,
    /// Which of x and z the ray crossed to enter.
    crossed: usize,
    next: [f32; 2],
    stride: [f32; 2],
    step: [i32; 2],
}

impl Walk {
    fn new(ray: &Ray, side: i32, cell: [i32; 2], enter: f32, crossed: usize) -> Self {
        let step = [0, 2].map(|axis| if ray.inverse[axis] > 0.0 { 1 } else { -1 });
        let edge = |i: usize| ((cell[i] + i32::from(step[i] > 0)) * side) as f32;
        let next = [0, 1].map(|i| (edge(i) - ray.origin[2 * i]) * ray.inverse[2 * i]);
        Self {
            cell,
            enter,
            crossed,
            next,
            stride: [0, 2].map(|axis| side as f32 * ray.inverse[axis].abs()),
            step,
        }
    }

    fn exit(&self) -> f32 {
        if self.next[0] < self.next[1] { self.next[0] } else { self.next[1] }
    }

    fn advance(&mut self) {
        self.enter = self.exit();
        self.crossed = usize::from(self.next[0] >= self.next[1]);
        // Constant indices keep the walk in registers.
        for i in 0..2 {
            if i == self.crossed {
                self.cell[i] += self.step[i];
                self.next[i] += self.stride[i];
            }
        }
    }
}
