//! Textures and the sky, made in code.

use std::array::from_fn;
use std::sync::LazyLock;

use crate::cuboid::{least, most};
use crate::{Point, Thing, floor, hash};

pub(crate) type Colour = [f32; 3];

const HORIZON: Colour = [186., 212., 250.];
const ZENITH: Colour = [110., 160., 250.];
const CLOUD: Colour = [236., 241., 252.];
const WOOL: Colour = [244., 242., 238.];
const SKIN: Colour = [196., 160., 140.];
const GRASS: Colour = [108., 168., 70.];
const DIRT: Colour = [146., 108., 74.];
const STONE: Colour = [132., 132., 134.];
const TEXELS: usize = 8;
/// Light on faces that look along x, y and z.
const SHADE: [f32; 3] = [0.7, 1.0, 0.85];

#[inline(always)]
pub(crate) fn mix(from: Colour, to: Colour, share: f32) -> Colour {
    let channel = |c: usize| from[c] + (to[c] - from[c]) * share;
    [channel(0), channel(1), channel(2)]
}

/// A colour, and the share by which this texel is lighter.
type Texel = (Colour, f32);

/// `[thing][is a side][v][u]`
pub(crate) struct Textures([[[[Texel; TEXELS]; TEXELS]; 2]; Thing::ALL.len()]);

impl Textures {
    pub fn get() -> &'static Self {
        static TEXTURES: LazyLock<Textures> = LazyLock::new(|| {
            let face = |thing, is_side| from_fn(|v| from_fn(|u| texel(thing, is_side, u as i32, v as i32)));
            Textures(Thing::ALL.map(|thing| [face(thing, false), face(thing, true)]))
        });
        &TEXTURES
    }

    /// The colour of a block's texel.
    #[inline(always)]
    pub fn block(&self, thing: Thing, place: u32, light: Light) -> Colour {
        let texels = self.0[thing as usize].as_flattened().as_flattened();
        let ([red, green, blue], grain) = texels[place as usize % texels.len()];
        let [shade, detail, tint] = light;
        let light = shade * (1.0 + detail * grain + tint);
        [red * light, green * light, blue * light]
    }
}

/// A face's shade, how much of its grain shows, and its block's tint.
pub(crate) type Light = [f32; 3];

/// Which of a thing's texels lies at a point of a face. It has no branch, so that loops over rays vectorise.
#[inline(always)]
pub(crate) fn texel_place(point: Point, axis: u32) -> u32 {
    const SIDE: u32 = TEXELS as u32;
    let at = |axis: usize| floor(point[axis] * TEXELS as f32) as u32 % SIDE;
    let [x, y, z] = [at(0), at(1), at(2)];
    let is_side = axis != 1;
    let u = if axis == 0 { z } else { x };
    let v = if is_side { y } else { z };
    (u32::from(is_side) * SIDE + v) * SIDE + u
}

/// `footprint` is a pixel's width on the face, in blocks. Nor has this a branch.
#[inline(always)]
pub(crate) fn light(block: [i32; 3], axis: u32, from_below: bool, footprint: f32) -> Light {
    let of_side = if axis == 0 { SHADE[0] } else { SHADE[2] };
    let of_level = if from_below { 0.6 } else { SHADE[1] };
    // Texels smaller than a pixel would only flicker, so they fade out.
    let detail = least(most(1.5 - footprint * TEXELS as f32 * 0.5, 0.0), 1.0);
    let tint = 0.06 * spread(hash(block[0], block[1], block[2]));
    [if axis == 1 { of_level } else { of_side }, detail, tint]
}

fn texel(thing: Thing, is_side: bool, u: i32, v: i32) -> Texel {
    let speck = hash(u, v, thing as i32);
    let (base, grain, contrast) = match thing {
        Thing::Grass if is_side && v + ((speck >> 9 & 1) as i32) < 6 => (DIRT, speck, 0.25),
        Thing::Grass => (GRASS, speck, 0.2),
        Thing::Dirt => (DIRT, speck, 0.25),
        Thing::Stone => (STONE, hash(u / 2, v, 0), 0.25),
        Thing::IronOre if hash(u / 2, v / 2, 5) % 5 < 2 => ([226., 168., 126.], speck, 0.2),
        Thing::IronOre => (STONE, speck, 0.25),
        Thing::Sand => ([226., 212., 158.], speck, 0.1),
        Thing::Water => ([48., 92., 206.], hash(u / 3, v, 0), 0.16),
        Thing::Log if is_side => ([104., 72., 38.], hash(u, v / 4, 3), 0.5),
        Thing::Log => ([176., 140., 84.], hash((2 * u - 7).abs().max((2 * v - 7).abs()), 0, 0), 0.3),
        Thing::Leaves => ([44., 112., 36.], speck, 0.6),
        Thing::Sky | Thing::Sheep => (HORIZON, 0, 0.0),
    };
    (base, contrast * spread(grain))
}

/// From -0.5 to 0.5.
#[inline(always)]
fn spread(draw: u32) -> f32 {
    f32::from(draw as u8) * (1.0 / 255.0) - 0.5
}

pub(crate) fn sheep(is_wool: bool, axis: usize) -> Colour {
    if is_wool { WOOL } else { SKIN }.map(|channel| channel * (0.4 + 0.6 * SHADE[axis]))
}

#[inline(always)]
pub(crate) fn sky(eye: Point, direction: Point) -> Colour {
    const CLOUD_HEIGHT: f32 = 70.0;
    const CLOUD_SIDE: f32 = 22.0;
    const LOWEST_CLOUD: f32 = 0.15;
    let clear = mix(HORIZON, ZENITH, least(2.0 * most(direction[1], 0.0), 1.0));
    let up = most(direction[1], LOWEST_CLOUD);
    let tile = |axis: usize| floor((eye[axis] + direction[axis] * (CLOUD_HEIGHT / up)) * (1.0 / CLOUD_SIDE));
    let is_cloud = hash(tile(0), 7, tile(2)).is_multiple_of(7);
    mix(clear, CLOUD, if is_cloud { least(3.0 * (up - LOWEST_CLOUD), 0.6) } else { 0.0 })
}
