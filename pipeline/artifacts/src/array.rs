//! Zarr v3 arrays, sharded along their first axis and compressed with zstd.

use std::marker::PhantomData;
use std::num::NonZeroU64;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use lsi_vision::{Frame, Plane, Size};
use zarrs::array::codec::{ShardingCodecBuilder, SubchunkWriteOrder, ZstdCodec};
use zarrs::array::{
    Array, ArrayBuilder, ArrayBytes, ArrayMetadataOptions, ArraySubset, DataType, FillValue, data_type,
};
use zarrs::filesystem::FilesystemStore;

use crate::files;

/// Large enough to compress well, and small enough to read one row quickly.
const CHUNK_BYTES: usize = 128 << 10;

pub trait Element: bytemuck::Pod {
    fn data_type() -> DataType;
}

impl Element for u8 {
    fn data_type() -> DataType {
        data_type::uint8()
    }
}

impl Element for f32 {
    fn data_type() -> DataType {
        data_type::float32()
    }
}

/// The name and element type of one of the arrays that artifacts hold.
pub struct Field<T> {
    pub name: &'static str,
    element: PhantomData<T>,
}

impl<T: Element> Field<T> {
    pub const fn new(name: &'static str) -> Self {
        Self { name, element: PhantomData }
    }

    pub fn is_in(&self, folder: &Path) -> bool {
        folder.join(self.name).is_dir()
    }

    /// Writes `rows`, each of `row_shape`, with `shard_rows` of them in a file.
    pub fn write<'a>(
        &self,
        folder: &Path,
        row_shape: &[usize],
        shard_rows: usize,
        rows: impl IntoIterator<Item = &'a [T]>,
    ) -> Result<()> {
        let rows: Vec<&[T]> = rows.into_iter().collect();
        let write = || {
            let array = self.create(folder, rows.len(), row_shape, shard_rows)?;
            for (index, rows) in rows.chunks(shard_rows).enumerate() {
                let mut shard = rows.concat();
                shard.resize(shard_rows * row_shape.iter().product::<usize>(), T::zeroed());
                let position = [vec![index as u64], vec![0; row_shape.len()]].concat();
                array.store_chunk(&position, ArrayBytes::from(bytemuck::cast_slice::<T, u8>(&shard)))?;
            }
            anyhow::Ok(())
        };
        write().with_context(|| format!("cannot write {}", folder.join(self.name).display()))
    }

    /// Joins arrays of one shard each by linking their files, so the whole takes no more space.
    pub fn join(&self, parts: &[&Path], folder: &Path, shard_rows: usize) -> Result<()> {
        let (mut rows, mut row_shape) = (0, Vec::new());
        for (index, part) in parts.iter().enumerate() {
            ensure!(rows == index * shard_rows, "{}: only the last shard may be short", self.name);
            let reader = self.open(part)?;
            (rows, row_shape) = (rows + reader.rows(), reader.row_shape());
            // Zarr writes no file for a shard of zeros.
            let shard = part.join(self.name).join("c/0");
            if shard.exists() {
                files::link(&shard, &folder.join(self.name).join(format!("c/{index}")))?;
            }
        }
        self.create(folder, rows, &row_shape, shard_rows).map(drop)
    }

    pub fn open(&self, folder: &Path) -> Result<Reader<T>> {
        Ok(Reader { any: AnyReader::open(&folder.join(self.name))?, element: PhantomData })
    }

    fn create(
        &self,
        folder: &Path,
        rows: usize,
        row_shape: &[usize],
        shard_rows: usize,
    ) -> Result<Array<FilesystemStore>> {
        let shape = |rows: usize| {
            [&[rows], row_shape].concat().into_iter().map(|side| side as u64).collect::<Vec<_>>()
        };
        let most = (CHUNK_BYTES / (row_shape.iter().product::<usize>() * size_of::<T>())).max(1);
        let chunk_rows = (1..=most).rev().find(|rows| shard_rows.is_multiple_of(*rows)).unwrap_or(1);
        let chunk = shape(chunk_rows).into_iter().map(NonZeroU64::try_from).collect::<Result<_, _>>()?;
        let sharding = ShardingCodecBuilder::new(chunk, &T::data_type())
            .bytes_to_bytes_codecs(vec![Arc::new(ZstdCodec::new(1, false))])
            .build()
            // By default chunks land in the order in which threads finish them.
            .with_subchunk_write_order(SubchunkWriteOrder::C);
        let zero = FillValue::new(vec![0; size_of::<T>()]);
        let array = ArrayBuilder::new(shape(rows), shape(shard_rows), T::data_type(), zero)
            .array_to_bytes_codec(Arc::new(sharding))
            .build(Arc::new(FilesystemStore::new(folder.join(self.name))?), "/")?;
        array.store_metadata_opt(&ArrayMetadataOptions::default().with_include_zarrs_metadata(false))?;
        Ok(array)
    }
}

impl Field<u8> {
    pub fn write_frames(&self, folder: &Path, size: Size, shard_rows: usize, frames: &[Frame]) -> Result<()> {
        self.write(
            folder,
            &[size.height, size.width, 3],
            shard_rows,
            frames.iter().map(|frame| &frame.pixels[..]),
        )
    }

    /// Writes pictures of one byte for each pixel.
    pub fn write_masks(&self, folder: &Path, size: Size, shard_rows: usize, masks: &[Vec<u8>]) -> Result<()> {
        self.write(folder, &[size.height, size.width], shard_rows, masks.iter().map(Vec::as_slice))
    }
}

impl Field<f32> {
    pub fn write_planes(&self, folder: &Path, shard_rows: usize, planes: &[Plane]) -> Result<()> {
        let size = planes.first().context("there is no map to write")?.size;
        self.write(
            folder,
            &[size.height, size.width],
            shard_rows,
            planes.iter().map(|plane| &plane.values[..]),
        )
    }
}

/// The type and shape of any array.
pub fn describe(folder: &Path) -> Result<String> {
    let metadata: serde_json::Value = files::read_json(&folder.join("zarr.json"))?;
    Ok(format!("{} {}", metadata["data_type"].as_str().unwrap_or_default(), metadata["shape"]))
}

/// Reads an array whatever its type.
pub struct AnyReader {
    array: Array<FilesystemStore>,
    place: String,
}

impl AnyReader {
    pub fn open(path: &Path) -> Result<Self> {
        let open = || anyhow::Ok(Array::open(Arc::new(FilesystemStore::new(path)?), "/")?);
        let array = open().with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Self { array, place: path.display().to_string() })
    }

    /// Otherwise it holds `f32`.
    pub fn holds_bytes(&self) -> bool {
        *self.array.data_type() == u8::data_type()
    }

    pub fn rows(&self) -> usize {
        self.array.shape()[0] as usize
    }

    pub fn row_shape(&self) -> Vec<usize> {
        self.array.shape()[1..].iter().map(|side| *side as usize).collect()
    }

    /// The values of `rows`, row-major.
    pub fn read_bytes(&self, rows: Range<usize>) -> Result<Vec<u8>> {
        ensure!(
            rows.end <= self.rows(),
            "{} has {} rows, and {} are needed",
            self.place,
            self.rows(),
            rows.end
        );
        if rows.is_empty() {
            return Ok(Vec::new());
        }
        let mut ranges: Vec<Range<u64>> = self.array.shape().iter().map(|side| 0..*side).collect();
        ranges[0] = rows.start as u64..rows.end as u64;
        let bytes: ArrayBytes = (self.array.retrieve_array_subset(&ArraySubset::new_with_ranges(&ranges)))
            .with_context(|| format!("cannot read {}", self.place))?;
        Ok(bytes.into_fixed()?.into_owned())
    }
}

pub struct Reader<T> {
    any: AnyReader,
    element: PhantomData<T>,
}

impl<T: Element> Reader<T> {
    pub fn rows(&self) -> usize {
        self.any.rows()
    }

    pub fn row_shape(&self) -> Vec<usize> {
        self.any.row_shape()
    }

    /// The size of the picture in each row.
    pub fn size(&self) -> Size {
        let shape = self.row_shape();
        Size { height: shape[0], width: shape[1] }
    }

    /// The values of `rows`, row-major.
    pub fn read(&self, rows: Range<usize>) -> Result<Vec<T>> {
        let bytes = self.any.read_bytes(rows)?;
        let mut values = vec![T::zeroed(); bytes.len() / size_of::<T>()];
        bytemuck::cast_slice_mut(&mut values).copy_from_slice(&bytes);
        Ok(values)
    }

    pub fn read_rows(&self, rows: Range<usize>) -> Result<Vec<Vec<T>>> {
        Ok(self.read(rows)?.chunks(self.row_shape().iter().product()).map(<[T]>::to_vec).collect())
    }
}

impl Reader<u8> {
    pub fn frames(&self, rows: Range<usize>) -> Result<Vec<Frame>> {
        let size = self.size();
        Ok(self.read_rows(rows)?.into_iter().map(|pixels| Frame { size, pixels }).collect())
    }
}

impl Reader<f32> {
    pub fn planes(&self, rows: Range<usize>) -> Result<Vec<Plane>> {
        let size = self.size();
        Ok(self.read_rows(rows)?.into_iter().map(|values| Plane { size, values }).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joined_shards_read_as_one_array_even_if_one_is_all_zeros() {
        const FIELD: Field<f32> = Field::new("x.zarr");
        let folder = tempfile::tempdir().unwrap();
        let parts = [vec![1., 2., 3., 4.], vec![0.; 4], vec![5., 6.]];
        let paths = ["a", "b", "c"].map(|name| folder.path().join(name));
        for (path, values) in paths.iter().zip(&parts) {
            FIELD.write(path, &[2], 2, values.chunks(2)).unwrap();
        }
        FIELD.join(&paths.each_ref().map(|path| path.as_path()), folder.path(), 2).unwrap();

        let whole = FIELD.open(folder.path()).unwrap();
        assert_eq!(whole.read(0..5).unwrap(), parts.concat());
        assert!(whole.read(0..6).unwrap_err().to_string().ends_with("has 5 rows, and 6 are needed"));
    }
}
