//! Reads tensors from safetensors files, a row at a time, so that loading needs no second copy in memory.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use half::{bf16, f16};
use safetensors::Dtype;
use safetensors::tensor::Metadata;
use serde::Deserialize;

use super::matrix::Matrix;
use crate::error::misconfigured;
use crate::local::error::{Result, file_error};
use crate::local::source::Files;

const SINGLE_FILE: &str = "model.safetensors";
const INDEX_FILE: &str = "model.safetensors.index.json";

/// The format's own limit.
const MAX_HEADER_BYTES: u64 = 100_000_000;

pub(super) struct Weights(Vec<Shard>);

struct Shard {
    path: PathBuf,
    tensors: Metadata,
    data_start: u64,
}

#[derive(Deserialize)]
struct Index {
    weight_map: HashMap<String, String>,
}

impl Weights {
    pub fn open(files: &Files) -> Result<Self> {
        let is_single_file =
            files.has(SINGLE_FILE) || !files.has(INDEX_FILE) && files.optional_path(SINGLE_FILE)?.is_some();
        let index = if is_single_file { None } else { files.optional_json::<Index>(INDEX_FILE)? };
        let names: BTreeSet<_> =
            index.map_or([SINGLE_FILE.into()].into(), |index| index.weight_map.into_values().collect());
        names.iter().map(|name| Shard::open(&files.path(name)?)).collect::<Result<_>>().map(Self)
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|shard| shard.tensors.info(name).is_some())
    }

    pub fn vector(&self, name: &str, size: usize) -> Result<Vec<f32>> {
        let mut rows = self.rows(name, &[size])?;
        Ok(match rows.next()? {
            (Dtype::BF16, bytes) => u16_values(bytes).map(|bits| bf16::from_bits(bits).to_f32()).collect(),
            (dtype, bytes) => widen(dtype, bytes),
        })
    }

    pub fn matrix(&self, name: &str, height: usize, width: usize) -> Result<Matrix> {
        self.rows(name, &[height, width])?.next_matrix(height, width)
    }

    /// Two matrices of `height` rows each, which one tensor holds one above the other.
    pub fn matrix_pair(&self, name: &str, height: usize, width: usize) -> Result<(Matrix, Matrix)> {
        let mut rows = self.rows(name, &[2 * height, width])?;
        let upper = rows.next_matrix(height, width)?;
        let lower = rows.next_matrix(height, width)?;
        Ok((upper, lower))
    }

    fn rows(&self, name: &str, shape: &[usize]) -> Result<Rows<'_>> {
        let found = self.0.iter().find_map(|shard| Some((shard, shard.tensors.info(name)?)));
        let (shard, info) = found.ok_or_else(|| misconfigured(format!("the model's weights lack {name}")))?;
        if info.shape != shape {
            return Err(misconfigured(format!(
                "{name} has the shape {:?}, but config.json implies {shape:?}",
                info.shape
            )));
        }
        if ![Dtype::BF16, Dtype::F16, Dtype::F32].contains(&info.dtype) {
            return Err(misconfigured(format!("{name} is stored as {:?}; only BF16, F16 and F32 work", info.dtype)));
        }
        let failed = file_error("read", &shard.path);
        let mut file = File::open(&shard.path).map_err(&failed)?;
        file.seek(SeekFrom::Start(shard.data_start + info.data_offsets.0 as u64)).map_err(&failed)?;
        let row = vec![0; shape.last().unwrap_or(&0) * info.dtype.bitsize() / 8];
        Ok(Rows { path: &shard.path, file: BufReader::with_capacity(1 << 16, file), dtype: info.dtype, row })
    }
}

impl Shard {
    fn open(path: &Path) -> Result<Self> {
        let mut file = File::open(path).map_err(file_error("read", path))?;
        let mut read = || {
            let mut header = [0; 8];
            file.read_exact(&mut header).ok()?;
            let header = Some(u64::from_le_bytes(header)).filter(|&size| size <= MAX_HEADER_BYTES)?;
            let tensors: Metadata = serde_json::from_reader(BufReader::new(&file).take(header)).ok()?;
            let size = (8 + header).checked_add(tensors.data_len() as u64)?;
            (size == file.metadata().ok()?.len()).then(|| Self { path: path.into(), tensors, data_start: 8 + header })
        };
        read().ok_or_else(|| {
            misconfigured(format!(
                "{} is cut short or is no safetensors file; delete it and fetch it again",
                path.display()
            ))
        })
    }
}

struct Rows<'a> {
    path: &'a Path,
    file: BufReader<File>,
    dtype: Dtype,
    row: Vec<u8>,
}

impl Rows<'_> {
    fn next(&mut self) -> Result<(Dtype, &[u8])> {
        self.file.read_exact(&mut self.row).map_err(file_error("read", self.path))?;
        Ok((self.dtype, &self.row))
    }

    fn next_matrix(&mut self, height: usize, width: usize) -> Result<Matrix> {
        let mut matrix = Matrix::zeros(height, width);
        for row in 0..height {
            match self.next()? {
                (Dtype::BF16, bytes) => matrix.set_row(row, u16_values(bytes).map(bf16::from_bits)),
                (dtype, bytes) => matrix.set_row(row, widen(dtype, bytes).into_iter().map(bf16::from_f32)),
            }
        }
        Ok(matrix)
    }
}

fn u16_values(bytes: &[u8]) -> impl Iterator<Item = u16> {
    bytes.as_chunks().0.iter().map(|&pair| u16::from_le_bytes(pair))
}

fn widen(dtype: Dtype, bytes: &[u8]) -> Vec<f32> {
    match dtype {
        Dtype::F16 => u16_values(bytes).map(|bits| f16::from_bits(bits).to_f32()).collect(),
        _ => bytes.as_chunks().0.iter().map(|&four| f32::from_le_bytes(four)).collect(),
    }
}
