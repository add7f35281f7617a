//! The blocks around the player.

use std::collections::HashMap;

use crate::cuboid::{self, Cuboid};
use crate::terrain::{Column, HEIGHT, Terrain};
use crate::{Point, Thing, along, floor};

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
}

pub(crate) struct Chunk {
    place: [i32; 2],
    pub bounds: Cuboid,
    /// Its blocks, merged: a few boxes stand for hundreds of them.
    pub cuboids: Vec<Cuboid>,
}

pub(crate) struct Blocks {
    pub terrain: Terrain,
    columns: Vec<Column>,
    chunks: Vec<Option<Chunk>>,
    /// The chunk in the middle of those that are loaded.
    centre: Option<[i32; 2]>,
    broken: HashMap<(i32, i32), u32>,
}

impl Blocks {
    pub fn new(terrain: Terrain) -> Self {
        Self {
            terrain,
            columns: vec![Column::default(); (SIDE * SIDE) as usize],
            chunks: (0..WINDOW * WINDOW).map(|_| None).collect(),
            centre: None,
            broken: HashMap::new(),
        }
    }

    pub fn load_around(&mut self, point: Point) {
        let centre = [0, 2].map(|axis| floor(point[axis]).div_euclid(CHUNK));
        if self.centre.replace(centre) == Some(centre) {
            return;
        }
        let around = |at: i32| at + 1 - WINDOW / 2..at + WINDOW / 2;
        for place in around(centre[1]).flat_map(|z| around(centre[0]).map(move |x| [x, z])) {
            if self.chunks[wrapped(place[0], place[1], WINDOW)].as_ref().is_none_or(|old| old.place != place)
            {
                self.load(place);
            }
        }
    }

    /// They cover the view distance. Some lie beyond it.
    pub fn chunks(&self) -> impl Iterator<Item = &Chunk> {
        self.chunks.iter().flatten()
    }

    /// A column within the view distance.
    #[inline(always)]
    pub fn column(&self, x: i32, z: i32) -> &Column {
        &self.columns[wrapped(x, z, SIDE)]
    }

    pub fn remove(&mut self, [x, y, z]: [i32; 3]) {
        *self.broken.entry((x, z)).or_default() |= 1 << y;
        self.load([x, z].map(|at| at.div_euclid(CHUNK)));
    }

    /// The first block along a ray of unit `direction`, within `reach`.
    pub fn cast(&self, origin: Point, direction: Point, reach: f32) -> Option<Hit> {
        let near =
            self.chunks().filter(|chunk| chunk.bounds.seen_from(origin).distance_squared() <= reach * reach);
        let inverse = direction.map(cuboid::inverse);
        let (cuboid, (distance, _)) = near
            .flat_map(|chunk| &chunk.cuboids)
            .map(|cuboid| (cuboid, cuboid.seen_from(origin).cast(inverse)))
            .min_by(|(_, a), (_, b)| a.0.total_cmp(&b.0))?;
        (distance <= reach).then(|| {
            let block = cuboid.block_at(along(origin, direction, distance));
            Hit { thing: self.thing(block), block, distance }
        })
    }

    #[inline(always)]
    pub fn thing(&self, [x, y, z]: [i32; 3]) -> Thing {
        self.column(x, z).block(y)
    }

    fn load(&mut self, place: [i32; 2]) {
        let [x0, z0] = place.map(|at| at * CHUNK);
        // Each layer first notes where it differs from the one below, which is far fewer bits to set.
        let mut layers = [0u64; HEIGHT as usize];
        for cell in 0..CHUNK * CHUNK {
            let (x, z) = (x0 + cell % CHUNK, z0 + cell / CHUNK);
            let mut column = self.terrain.column(x, z);
            column.filled &= !self.broken.get(&(x, z)).unwrap_or(&0);
            self.columns[wrapped(x, z, SIDE)] = column;
            let mut changes = column.filled ^ column.filled << 1;
            while changes != 0 {
                layers[changes.trailing_zeros() as usize] |= 1 << cell;
                changes &= changes - 1;
            }
        }
        (1..layers.len()).for_each(|y| layers[y] ^= layers[y - 1]);
        let cuboids = cuboid::merge(&mut layers, [x0, z0]);
        let top = cuboids.iter().map(|cuboid| cuboid.high[1]).fold(0.0, f32::max);
        let bounds = Cuboid {
            low: [x0 as f32, 0.0, z0 as f32],
            high: [(x0 + CHUNK) as f32, top, (z0 + CHUNK) as f32],
        };
        self.chunks[wrapped(place[0], place[1], WINDOW)] = Some(Chunk { place, bounds, cuboids });
    }
}

#[inline(always)]
fn wrapped(x: i32, z: i32, side: i32) -> usize {
    ((z & (side - 1)) * side + (x & (side - 1))) as usize
}
