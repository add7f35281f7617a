//! Textures and the sky, made in code.

use crate::blocks::Hit;
use crate::{Point, Thing, floor, hash};

pub(crate) type Colour = [f32; 3];

pub(crate) const HORIZON: Colour = [186., 212., 250.];
const ZENITH: Colour = [110., 160., 250.];
const CLOUD: Colour = [236., 241., 252.];
pub(crate) const WOOL: Colour = [244., 242., 238.];
pub(crate) const SKIN: Colour = [196., 160., 140.];
const GRASS: Colour = [108., 168., 70.];
const DIRT: Colour = [146., 108., 74.];
const STONE: Colour = [132., 132., 134.];
const TEXELS: f32 = 8.0;
/// Light on faces that look along x, y and z.
pub(crate) const SHADE: [f32; 3] = [0.7, 1.0, 0.85];

pub(crate) fn mix(from: Colour, to: Colour, share: f32) -> Colour {
    [0, 1, 2].map(|c| from[c] + (to[c] - from[c]) * share)
}

/// The colour where a ray met a block. `footprint` is a pixel's width there, in blocks.
pub(crate) fn block(hit: &Hit, point: Point, from_below: bool, footprint: f32) -> Colour {
    let [x, y, z] = [0, 1, 2]
        .map(|axis| (((point[axis] - hit.block[axis] as f32) * TEXELS) as i32).clamp(0, TEXELS as i32 - 1));
    let (u, v) = [(z, y), (x, z), (x, y)][hit.axis];
    let is_side = hit.axis != 1;
    let speck = hash(u, v, hit.thing as i32);
    let (base, grain, contrast) = match hit.thing {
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
        Thing::Sky | Thing::Sheep => unreachable!("not a block"),
    };
    let spread = |draw: u32| (draw & 255) as f32 / 255.0 - 0.5;
    // Texels smaller than a pixel would only flicker, so they fade out.
    let detail = (1.5 - footprint * TEXELS * 0.5).clamp(0.0, 1.0);
    let tint = 0.06 * spread(hash(hit.block[0], hit.block[1], hit.block[2]));
    let shade = if !is_side && from_below { 0.6 } else { SHADE[hit.axis] };
    base.map(|channel| channel * shade * (1.0 + contrast * detail * spread(grain) + tint))
}

pub(crate) fn sky(eye: Point, direction: Point) -> Colour {
    const CLOUD_HEIGHT: f32 = 70.0;
    const CLOUD_SIDE: f32 = 22.0;
    let up = direction[1].max(0.0);
    let clear = mix(HORIZON, ZENITH, (2.0 * up).min(1.0));
    let tile = |axis: usize| floor((eye[axis] + direction[axis] * CLOUD_HEIGHT / up) / CLOUD_SIDE);
    let is_cloud = up > 0.15 && hash(tile(0), 7, tile(2)).is_multiple_of(7);
    if is_cloud { mix(clear, CLOUD, (3.0 * (up - 0.15)).min(0.6)) } else { clear }
}
