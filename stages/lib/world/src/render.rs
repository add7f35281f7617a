//! Casts each box in view against the rays that may meet it, sixteen rays at a time.

use lsi_vision::{Frame, Rect, Size};
use multiversion::multiversion;

use crate::blocks::VIEW_DISTANCE;
use crate::camera::Camera;
use crate::cuboid::{self, Cuboid};
use crate::paint::{self, Colour, Textures};
use crate::{Point, Thing, World, floor};

const FOG_START: f32 = 32.0;
const LANES: usize = 16;
const SKY: u32 = u32::MAX;
const WOOL: u32 = SKY >> 2;
const SKIN: u32 = WOOL - 1;

/// A frame, with what each of its pixels shows.
pub struct View {
    pub frame: Frame,
    /// Ground truth: for captions and for measuring, never for an agent.
    pub things: Vec<Thing>,
}

/// The rays of neighbouring pixels in a row.
struct Packet {
    direction: [[f32; LANES]; 3],
    inverse: [[f32; LANES]; 3],
    distance: [f32; LANES],
    /// [`SKY`], or the face's axis in the lowest two bits and above them a box's index, [`WOOL`] or [`SKIN`].
    met: [u32; LANES],
}

#[inline(always)]
fn lane_of(values: &[[f32; LANES]; 3], lane: usize) -> Point {
    [values[0][lane], values[1][lane], values[2][lane]]
}

#[inline(always)]
fn by_lane(value: impl Fn(usize) -> [f32; 3]) -> [[f32; LANES]; 3] {
    let mut values = [[0.0; LANES]; 3];
    for (lane, [a, b, c]) in (0..LANES).map(|lane| (lane, value(lane))) {
        (values[0][lane], values[1][lane], values[2][lane]) = (a, b, c);
    }
    values
}

impl Packet {
    #[inline(always)]
    fn new(camera: &Camera, x: usize, y: usize) -> Self {
        let direction = by_lane(
            #[inline(always)]
            |lane| camera.direction((x as i32 + lane as i32) as f32, y as f32),
        );
        let mut inverse = direction;
        inverse.as_flattened_mut().iter_mut().for_each(|value| *value = cuboid::inverse(*value));
        Self { direction, inverse, distance: [VIEW_DISTANCE; LANES], met: [SKY; LANES] }
    }

    #[inline(always)]
    fn meet(&mut self, lane: usize, (distance, axis): (f32, u32), what: u32) {
        let is_nearer = distance < self.distance[lane];
        self.met[lane] = if is_nearer { what << 2 | axis } else { self.met[lane] };
        self.distance[lane] = cuboid::least(distance, self.distance[lane]);
    }
}

impl World {
    pub fn render(&self, size: Size) -> View {
        let camera = Camera::new(size, self.player.axes());
        let (packets, cuboids) = cast(self, &camera, size);
        paint(self, &camera, size, &packets, &cuboids)
    }
}

/// The indices of the packets that hold `pixels`.
#[inline(always)]
fn packets_of(pixels: Rect, size: Size) -> impl Iterator<Item = std::ops::Range<usize>> {
    let across = size.width.div_ceil(LANES);
    (pixels.y0..pixels.y1)
        .map(move |y| y * across + pixels.x0 / LANES..y * across + pixels.x1.div_ceil(LANES))
}

/// What each ray meets, and the boxes that this counts in.
#[multiversion(targets = "simd")]
fn cast(world: &World, camera: &Camera, size: Size) -> (Vec<Packet>, Vec<Cuboid>) {
    let (eye, mut cuboids) = (world.player.eye(), Vec::with_capacity(512));
    let mut packets = Vec::with_capacity(size.height * size.width.div_ceil(LANES));
    for y in 0..size.height {
        for x in (0..size.width).step_by(LANES) {
            packets.push(Packet::new(camera, x, y));
        }
    }
    for chunk in world.blocks.chunks().filter(|chunk| camera.may_see(&chunk.bounds.seen_from(eye))) {
        for cuboid in &chunk.cuboids {
            let (seen, index) = (cuboid.seen_from(eye), cuboids.len() as u32);
            if !camera.may_see(&seen) {
                continue;
            }
            cuboids.push(*cuboid);
            for row in packets_of(camera.covered_by(&seen), size) {
                for packet in &mut packets[row] {
                    for lane in 0..LANES {
                        packet.meet(lane, seen.cast(lane_of(&packet.inverse, lane)), index);
                    }
                }
            }
        }
    }
    for sheep in world.sheep.iter().filter(|sheep| camera.may_see(&sheep.bounds().seen_from(eye))) {
        for row in packets_of(camera.covered_by(&sheep.bounds().seen_from(eye)), size) {
            for packet in &mut packets[row] {
                for (part, is_wool) in sheep.parts(eye) {
                    for lane in 0..LANES {
                        let hit = part.cast(sheep.inverse(lane_of(&packet.direction, lane)));
                        packet.meet(lane, hit, if is_wool { WOOL } else { SKIN });
                    }
                }
            }
        }
    }
    (packets, cuboids)
}

#[multiversion(targets = "simd")]
fn paint(world: &World, camera: &Camera, size: Size, packets: &[Packet], cuboids: &[Cuboid]) -> View {
    let (eye, textures) = (world.player.eye(), Textures::get());
    let (mut pixels, mut things) = (vec![[0; 3]; size.area()], vec![Thing::Sky; size.area()]);
    let rows = pixels.chunks_mut(size.width).zip(things.chunks_mut(size.width));
    let runs = rows.flat_map(|(pixels, things)| pixels.chunks_mut(LANES).zip(things.chunks_mut(LANES)));
    for (packet, (pixels, things)) in packets.iter().zip(runs) {
        let mut colours = [[0.0; LANES]; 3];
        for (lane, thing) in things.iter_mut().enumerate().filter(|(lane, _)| packet.met[*lane] != SKY) {
            let (distance, what, axis) =
                (packet.distance[lane], packet.met[lane] >> 2, packet.met[lane] as usize & 3);
            let (colour, seen): (Colour, _) = match cuboids.get(what as usize) {
                Some(cuboid) => {
                    let direction = lane_of(&packet.direction, lane);
                    let hit = world.blocks.hit(cuboid, eye, direction, distance, axis);
                    (textures.block(&hit, direction[1] > 0.0, camera.pixel * distance), hit.thing)
                }
                None => (paint::sheep(what == WOOL, axis), Thing::Sheep),
            };
            [colours[0][lane], colours[1][lane], colours[2][lane]] = colour;
            *thing = if fog(distance) < 0.75 { seen } else { Thing::Sky };
        }
        let misty = by_lane(
            #[inline(always)]
            |lane| {
                let sky = paint::sky(eye, lane_of(&packet.direction, lane));
                paint::mix(lane_of(&colours, lane), sky, fog(packet.distance[lane]))
            },
        );
        let mut bytes = [[0u8; LANES]; 3];
        for (byte, value) in bytes.as_flattened_mut().iter_mut().zip(misty.as_flattened()) {
            *byte = floor(cuboid::least(*value, 255.0)) as u8;
        }
        for (lane, pixel) in pixels.iter_mut().enumerate().take(LANES) {
            *pixel = [bytes[0][lane], bytes[1][lane], bytes[2][lane]];
        }
    }
    View { frame: Frame { size, pixels: pixels.into_flattened() }, things }
}

/// How much of the sky's colour hides what is this far away.
#[inline(always)]
fn fog(distance: f32) -> f32 {
    cuboid::most(distance - FOG_START, 0.0) / (VIEW_DISTANCE - FOG_START)
}
