//! The built-in world: an endless first-person voxel world, made from a seed and drawn by a ray caster.
//!
//! It keeps Minecraft's pace and the paper's actions and tasks, so that the method can be studied
//! on a laptop. It is not Minecraft. `docs/environments.md` states its rules.

mod blocks;
mod camera;
mod cuboid;
mod paint;
mod player;
mod render;
mod sheep;
mod task;
mod terrain;
#[cfg(test)]
mod tests;
mod world;

pub use player::Action;
pub use render::View;
pub use task::{Goal, Target, Tool};
pub use terrain::Thing;
pub use world::World;

/// `[x, y, z]` in blocks, with y up.
type Point = [f32; 3];

/// A well-mixed number for each place, from which textures, trees and ore are drawn.
#[inline(always)]
fn hash(a: i32, b: i32, c: i32) -> u32 {
    let mut h = (a as u32).wrapping_mul(0x9e37_79b1)
        ^ (b as u32).wrapping_mul(0x85eb_ca77)
        ^ (c as u32).wrapping_mul(0xc2b2_ae3d);
    h = (h ^ (h >> 15)).wrapping_mul(0x2c1b_3c6d);
    h = (h ^ (h >> 12)).wrapping_mul(0x297a_2d39);
    h ^ (h >> 15)
}

/// Where a ray is after `distance`.
#[inline(always)]
fn along(origin: Point, direction: Point, distance: f32) -> Point {
    let at = |axis: usize| origin[axis] + direction[axis] * distance;
    [at(0), at(1), at(2)]
}

#[inline(always)]
fn dot(a: Point, b: Point) -> f32 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

/// For numbers within four million of zero. Rust's own cast saturates, which does not vectorise.
#[inline(always)]
fn floor(x: f32) -> i32 {
    // Adding this leaves the nearest whole number in the low bits.
    const SHIFT: f32 = 12_582_912.0;
    let shifted = x + SHIFT;
    shifted.to_bits().wrapping_sub(SHIFT.to_bits()) as i32 - i32::from(x < shifted - SHIFT)
}
