//! TensorBoard's event files: checksummed records, each a protocol buffer with one scalar.

use std::fs;
use std::path::Path;
use std::time::UNIX_EPOCH;

use anyhow::{Context, Result};
use lsi_artifacts::metrics::Metric;

/// A round has a file to itself, so one that runs again replaces its figures.
pub(crate) fn write_round(folder: &Path, round: usize, metrics: &[Metric]) -> Result<()> {
    let now = UNIX_EPOCH.elapsed()?.as_secs_f64();
    let records: Vec<u8> = metrics.iter().flat_map(|metric| record(&event(now, metric))).collect();
    (fs::create_dir_all(folder)
        .and_then(|()| fs::write(folder.join(format!("events.out.tfevents.{round:04}")), records)))
    .with_context(|| format!("cannot write to {}", folder.display()))
}

/// `Event { 1: wall_time, 2: step, 5: Summary { 1: Value { 1: tag, 2: simple_value } } }`
fn event(time: f64, metric: &Metric) -> Vec<u8> {
    let value = [&nested(1, metric.name.as_bytes())[..], &[2 << 3 | 5], &(metric.value as f32).to_le_bytes()]
        .concat();
    let step = varint(metric.step.unwrap_or(metric.update));
    [&[1 << 3 | 1][..], &time.to_le_bytes(), &[2 << 3], &step, &nested(5, &nested(1, &value))].concat()
}

fn nested(field: u8, bytes: &[u8]) -> Vec<u8> {
    [&[field << 3 | 2][..], &varint(bytes.len() as u64), bytes].concat()
}

fn varint(value: u64) -> Vec<u8> {
    if value < 128 { vec![value as u8] } else { [vec![value as u8 | 128], varint(value >> 7)].concat() }
}

fn record(bytes: &[u8]) -> Vec<u8> {
    let checksum =
        |bytes: &[u8]| crc32c::crc32c(bytes).rotate_right(15).wrapping_add(0xa282_ead8).to_le_bytes();
    let length = (bytes.len() as u64).to_le_bytes();
    [&length[..], &checksum(&length), bytes, &checksum(bytes)].concat()
}
