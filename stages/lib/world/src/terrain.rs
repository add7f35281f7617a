//! The land as a pure function of the seed and the place.

use fastnoise_lite::FastNoiseLite;

use crate::{Tool, hash};

/// The world is 32 blocks high, so that a column of blocks is a `u32` of bits.
pub(crate) const HEIGHT: i32 = 32;
/// The height of the water's surface.
pub(crate) const SEA: i32 = 9;
/// Each square of this side holds at most one tree, whole.
const TREE_PLOT: i32 = 9;
const PLOTS_WITH_A_TREE_PERCENT: u32 = 10;

/// What a block is, or what a pixel shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Thing {
    #[default]
    Sky,
    Grass,
    Dirt,
    Stone,
    IronOre,
    Sand,
    Water,
    Log,
    Leaves,
    Sheep,
}

impl Thing {
    pub const ALL: [Self; 10] = {
        use Thing::*;
        [Sky, Grass, Dirt, Stone, IronOre, Sand, Water, Log, Leaves, Sheep]
    };

    pub fn tool_needed(self) -> Option<Tool> {
        match self {
            Self::Grass | Self::Dirt | Self::Stone | Self::IronOre => Some(Tool::Pickaxe),
            Self::Water => Some(Tool::Bucket),
            Self::Sheep => Some(Tool::Shears),
            Self::Sky | Self::Sand | Self::Log | Self::Leaves => None,
        }
    }
}

/// The blocks above one place. Bit `y` of each mask is the block from `y` to `y + 1`.
#[derive(Clone, Copy, Default)]
pub(crate) struct Column {
    pub filled: u32,
    log: u32,
    leaves: u32,
    ore: u32,
    /// The height of the land's surface.
    pub ground: i32,
    pub surface: Thing,
}

impl Column {
    /// The block at a height that is filled.
    #[inline(always)]
    pub fn block(&self, y: i32) -> Thing {
        let (bit, depth) = (1 << y, self.ground - 1 - y);
        match self.surface {
            _ if self.log & bit != 0 => Thing::Log,
            _ if self.leaves & bit != 0 => Thing::Leaves,
            _ if self.ore & bit != 0 => Thing::IronOre,
            _ if depth < 0 => Thing::Water,
            _ if depth >= 3 => Thing::Stone,
            Thing::Grass if depth > 0 => Thing::Dirt,
            surface => surface,
        }
    }

    /// Whether the thing is here. Stone lies under everything, so only bare stone counts.
    pub fn has(&self, thing: Thing) -> bool {
        match thing {
            Thing::Log => self.log != 0,
            Thing::IronOre => self.ore != 0,
            Thing::Water => self.ground < SEA,
            _ => self.surface == thing,
        }
    }

    /// What a body collides with. A swimmer floats one block deep.
    pub fn solid(&self) -> u32 {
        if self.ground < SEA { self.filled & !(1 << (SEA - 1)) } else { self.filled }
    }
}

/// The bits from `low` up to, but not including, `high`.
pub(crate) fn span(low: i32, high: i32) -> u32 {
    let below = |y: i32| ((1u64 << y.clamp(0, HEIGHT)) - 1) as u32;
    below(high) & !below(low)
}

struct Relief {
    plain: f32,
    hill: f32,
    ground: i32,
    surface: Thing,
}

pub(crate) struct Terrain {
    seed: i32,
    noise: FastNoiseLite,
}

impl Terrain {
    pub fn new(seed: u32) -> Self {
        let seed = hash(seed as i32, 1, 2) as i32;
        let mut noise = FastNoiseLite::with_seed(seed);
        noise.set_frequency(Some(1.0));
        Self { seed, noise }
    }

    pub fn column(&self, x: i32, z: i32) -> Column {
        let Relief { plain, hill, ground, surface } = self.relief(x, z);
        let mut column = Column { filled: span(0, ground.max(SEA)), ground, surface, ..Column::default() };
        // Caves run through hills at the level of the plain, so they open to the side and trap nobody.
        if hill > 1.0 && ground > plain as i32 && self.noise(x, z, 3, 26.0).abs() < 0.2 {
            column.filled &= !span(plain as i32, plain as i32 + 3);
        }
        if surface == Thing::Stone {
            let is_vein = |y: &i32| hash(x >> 1, (y >> 1) ^ self.seed, z >> 1).is_multiple_of(80);
            column.ore = (1..ground).filter(is_vein).fold(0, |ore, y| ore | 1 << y) & column.filled;
        }
        self.plant(x, z, &mut column);
        column
    }

    fn relief(&self, x: i32, z: i32) -> Relief {
        let plain = 13.0 + 1.9 * self.noise(x, z, 0, 90.0);
        let hill = (self.noise(x, z, 1, 130.0) - 0.5).max(0.0) * 18.0;
        let pond = (self.noise(x, z, 2, 110.0) - 0.72).max(0.0) * 26.0;
        let ground = (plain + hill - pond) as i32;
        let surface = match () {
            _ if ground <= SEA => Thing::Sand,
            _ if hill - pond > 3.0 => Thing::Stone,
            _ => Thing::Grass,
        };
        Relief { plain, hill, ground, surface }
    }

    /// Adds this column's share of its plot's tree.
    fn plant(&self, x: i32, z: i32, column: &mut Column) {
        let (plot_x, plot_z) = (x.div_euclid(TREE_PLOT), z.div_euclid(TREE_PLOT));
        let draw = hash(plot_x, self.seed, plot_z);
        let inside = |plot: i32, draw: u32| plot * TREE_PLOT + 2 + (draw % (TREE_PLOT as u32 - 4)) as i32;
        let (trunk_x, trunk_z) = (inside(plot_x, draw >> 8), inside(plot_z, draw >> 16));
        let (dx, dz) = ((x - trunk_x).abs(), (z - trunk_z).abs());
        if draw % 100 >= PLOTS_WITH_A_TREE_PERCENT || dx > 2 || dz > 2 || dx + dz == 4 {
            return;
        }
        let root = self.relief(trunk_x, trunk_z);
        if root.surface != Thing::Grass || root.hill > 1.0 {
            return;
        }
        let crown = root.ground + 3 + (draw >> 24 & 1) as i32;
        let layers = match (dx.max(dz), dx + dz) {
            (2, _) => 2,
            (_, 2) => 3,
            _ => 4,
        };
        if dx + dz == 0 {
            column.log = span(root.ground, crown + 2);
        }
        column.leaves = span(crown, crown + layers) & !column.filled;
        column.filled |= column.log | column.leaves;
    }

    /// Smooth noise from -1 to 1. Each `layer` reads a far-off part of it.
    fn noise(&self, x: i32, z: i32, layer: i32, wavelength: f32) -> f32 {
        self.noise.get_noise_2d(
            x as f32 / wavelength + 71.3 * layer as f32,
            z as f32 / wavelength - 37.7 * layer as f32,
        )
    }
}
