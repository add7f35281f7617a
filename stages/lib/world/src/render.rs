//! Casts each box in view against the rays that may meet it, sixteen rays at a time.

use lsi_vision::{Frame, Rect, Size};
use multiversion::multiversion;

use crate::blocks::VIEW_DISTANCE;
use crate::camera::Camera;
use crate::cuboid::{self, Cuboid};
use crate::paint::{self, Colour, Textures};
use crate::{Thing, World, along, floor};

const FOG_START: f32 = 32.0;
/// Where the fog is three quarters of what is seen.
const HIDDEN_BEYOND: f32 = FOG_START + 0.75 * (VIEW_DISTANCE - FOG_START);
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
fn lane_of<T: Copy>(values: &[[T; LANES]; 3], lane: usize) -> [T; 3] {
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
    let eye = world.player.eye();
    let (mut pixels, mut things) = (vec![[0; 3]; size.area()], vec![Thing::Sky; size.area()]);
    let rows = pixels.chunks_mut(size.width).zip(things.chunks_mut(size.width));
    let runs = rows.flat_map(|(pixels, things)| pixels.chunks_mut(LANES).zip(things.chunks_mut(LANES)));
    for (packet, (pixels, things)) in packets.iter().zip(runs) {
        let is_all_sky = packet.met == [SKY; LANES];
        let mut colours = match is_all_sky {
            true => [[0.0; LANES]; 3],
            false => surfaces(world, camera, packet, cuboids, things),
        };
        if packet.distance.iter().fold(false, |is_far, distance| is_far | (*distance > FOG_START)) {
            colours = by_lane(
                #[inline(always)]
                |lane| {
                    let sky = paint::sky(eye, lane_of(&packet.direction, lane));
                    paint::mix(lane_of(&colours, lane), sky, fog(packet.distance[lane]))
                },
            );
        }
        // A word for each pixel, so that the channels are interleaved in whole vectors.
        let mut words = [0; LANES];
        for (lane, word) in words.iter_mut().enumerate() {
            let byte = |channel: usize| floor(cuboid::least(colours[channel][lane], 255.0)) & 0xff;
            *word = byte(0) | byte(1) << 8 | byte(2) << 16;
        }
        for (pixel, word) in pixels.iter_mut().zip(words) {
            pixel.copy_from_slice(&word.to_le_bytes()[..3]);
        }
    }
    View { frame: Frame { size, pixels: pixels.into_flattened() }, things }
}

/// The colours of what a packet's rays met. The arithmetic is for all lanes at once, and only looking up goes one by one.
#[inline(always)]
fn surfaces(
    world: &World,
    camera: &Camera,
    packet: &Packet,
    cuboids: &[Cuboid],
    things: &mut [Thing],
) -> [[f32; LANES]; 3] {
    let (eye, textures) = (world.player.eye(), Textures::get());
    let [lows, highs] = corners_met(packet, cuboids);
    let mut blocks = [[0; LANES]; 3];
    let mut places = [0; LANES];
    let mut lights = [[0.0; LANES]; 3];
    for lane in 0..LANES {
        let direction = lane_of(&packet.direction, lane);
        let distance = packet.distance[lane];
        let axis = packet.met[lane] & 3;
        let point = along(eye, direction, distance);
        let block = Cuboid { low: lane_of(&lows, lane), high: lane_of(&highs, lane) }.block_at(point);
        [blocks[0][lane], blocks[1][lane], blocks[2][lane]] = block;
        places[lane] = paint::texel_place(point, axis);
        [lights[0][lane], lights[1][lane], lights[2][lane]] =
            paint::light(block, axis, direction[1] > 0.0, camera.pixel * distance);
    }

    let mut colours = [[0.0; LANES]; 3];
    for (lane, thing) in things.iter_mut().enumerate().take(LANES) {
        let (colour, seen): (Colour, _) = match packet.met[lane] >> 2 {
            _ if packet.met[lane] == SKY => continue,
            what @ (WOOL | SKIN) => (paint::sheep(what == WOOL, packet.met[lane] as usize & 3), Thing::Sheep),
            _ => {
                let seen = world.blocks.thing(lane_of(&blocks, lane));
                (textures.block(seen, places[lane], lane_of(&lights, lane)), seen)
            }
        };
        [colours[0][lane], colours[1][lane], colours[2][lane]] = colour;
        *thing = if packet.distance[lane] < HIDDEN_BEYOND { seen } else { Thing::Sky };
    }
    colours
}

/// The low and the high corner of each lane's box. Neighbours mostly meet the same one, so each box is spread over
/// its lanes: gathering by lane is several times slower on many CPUs.
#[inline(always)]
fn corners_met(packet: &Packet, cuboids: &[Cuboid]) -> [[[f32; LANES]; 3]; 2] {
    let mut corners = [[[0.0; LANES]; 3]; 2];
    let mut before = SKY;
    for met in packet.met {
        let index = met >> 2;
        if std::mem::replace(&mut before, index) != index
            && let Some(Cuboid { low, high }) = cuboids.get(index as usize)
        {
            for (lanes, value) in corners.as_flattened_mut().iter_mut().zip([*low, *high].as_flattened()) {
                for (own, met) in lanes.iter_mut().zip(packet.met) {
                    *own = if met >> 2 == index { *value } else { *own };
                }
            }
        }
    }
    corners
}

/// How much of the sky's colour hides what is this far away.
#[inline(always)]
fn fog(distance: f32) -> f32 {
    cuboid::most(distance - FOG_START, 0.0) / (VIEW_DISTANCE - FOG_START)
}
