//! Pictures for people: reading their files, and drawing overlays, sheets and animations.

use std::fs::File;
use std::io::{BufWriter, Cursor};
use std::path::Path;

use anyhow::{Context, Result};
use image::codecs::gif::{GifEncoder, Repeat};
use image::imageops::{self, FilterType};
use image::{Delay, DynamicImage, ImageFormat, ImageReader, Limits, Rgb, RgbImage};

use crate::{Frame, Plane, Rect, Size};

const MAX_SIDE: u32 = 16_384;
/// Black through purple and orange to pale yellow, so that brighter is always more.
const HEAT: [[f32; 3]; 5] =
    [[0., 0., 4.], [87., 16., 110.], [188., 55., 84.], [249., 142., 9.], [252., 255., 164.]];

/// Reads a PNG, JPEG or GIF of any colour type.
pub fn load(path: &Path) -> Result<Frame> {
    let decode = || {
        let mut reader = ImageReader::open(path)?.with_guessed_format()?;
        let mut limits = Limits::default();
        (limits.max_image_width, limits.max_image_height) = (Some(MAX_SIDE), Some(MAX_SIDE));
        reader.limits(limits);
        anyhow::Ok(reader.decode()?)
    };
    Ok(from_image(
        decode().with_context(|| format!("cannot read the picture {}", path.display()))?.into_rgb8(),
    ))
}

pub fn save(frame: &Frame, path: &Path) -> Result<()> {
    to_image(frame).save(path).with_context(|| format!("cannot write {}", path.display()))
}

pub fn to_png(frame: &Frame) -> Result<Vec<u8>> {
    let mut bytes = Cursor::new(Vec::new());
    to_image(frame).write_to(&mut bytes, ImageFormat::Png)?;
    Ok(bytes.into_inner())
}

pub fn save_animation(frames: impl IntoIterator<Item = Frame>, milliseconds: u32, path: &Path) -> Result<()> {
    let mut encoder = GifEncoder::new_with_speed(BufWriter::new(File::create(path)?), 30);
    encoder.set_repeat(Repeat::Infinite)?;
    let delay = Delay::from_numer_denom_ms(milliseconds, 1);
    let rgba = |frame: Frame| DynamicImage::from(to_image(&frame)).into_rgba8();
    Ok(encoder
        .encode_frames(frames.into_iter().map(|frame| image::Frame::from_parts(rgba(frame), 0, 0, delay)))?)
}

/// Resizes with antialiasing, for a picture far larger than a frame.
pub fn resampled(frame: &Frame, size: Size) -> Frame {
    from_image(imageops::resize(
        &to_image(frame),
        size.width as u32,
        size.height as u32,
        FilterType::Triangle,
    ))
}

/// Repeats pixels until a small frame is about `height` high.
pub fn enlarged(frame: &Frame, height: usize) -> Frame {
    let times = (height / frame.size.height).max(1);
    let (width, height) = ((frame.size.width * times) as u32, (frame.size.height * times) as u32);
    from_image(imageops::resize(&to_image(frame), width, height, FilterType::Nearest))
}

/// A map of values from 0 to 1, in colour over its frame.
pub fn overlay(frame: &Frame, map: &Plane) -> Frame {
    let blend = |(pixel, value): (&[u8], f32)| {
        let position = value.clamp(0.0, 1.0) * 4.0;
        let stop = (position as usize).min(3);
        let heat = |c: usize| HEAT[stop][c] + (HEAT[stop + 1][c] - HEAT[stop][c]) * (position - stop as f32);
        [0, 1, 2].map(|c| (0.45 * f32::from(pixel[c]) + 0.55 * heat(c)) as u8)
    };
    let pixels = frame.pixels.chunks(3).zip(map.resized(frame.size).values).flat_map(blend).collect();
    Frame { size: frame.size, pixels }
}

pub fn outline(frame: &mut Frame, rect: Rect) {
    for (y, row) in rect.rows(frame.size).enumerate() {
        let is_edge = y == 0 || y + 1 == rect.size().height;
        for index in row.clone().filter(|index| is_edge || *index == row.start || *index + 1 == row.end) {
            frame.pixels[3 * index..][..3].fill(255);
        }
    }
}

/// Lays frames of one size out in rows of `columns`.
pub fn sheet(frames: &[Frame], columns: usize) -> Frame {
    const GAP: usize = 2;
    let cell = frames[0].size;
    let (across, down) = (cell.width + GAP, cell.height + GAP);
    let (width, height) = (columns * across - GAP, frames.len().div_ceil(columns) * down - GAP);
    let mut sheet = RgbImage::from_pixel(width as u32, height as u32, Rgb([255; 3]));
    for (index, frame) in frames.iter().enumerate() {
        imageops::replace(
            &mut sheet,
            &to_image(frame),
            (index % columns * across) as i64,
            (index / columns * down) as i64,
        );
    }
    from_image(sheet)
}

fn to_image(frame: &Frame) -> RgbImage {
    RgbImage::from_raw(frame.size.width as u32, frame.size.height as u32, frame.pixels.clone())
        .expect("a frame has three bytes for each pixel")
}

fn from_image(image: RgbImage) -> Frame {
    Frame {
        size: Size { height: image.height() as usize, width: image.width() as usize },
        pixels: image.into_raw(),
    }
}
