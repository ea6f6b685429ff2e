//! Matrix times vectors, which is where nearly all of the time goes.
//!
//! A forward pass for one token is limited by memory bandwidth, so entries stay in `bfloat16`, the format in which
//! models are published, and are widened to `f32` in registers. Several vectors share each load, so a few forced tokens
//! cost little more than one. The instruction set is chosen at run time, with no compiler flag.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x16, u32x16};
use half::bf16;
use rayon::prelude::*;

/// The rows in a panel.
const PANEL_ROWS: usize = 32;

/// The fewest multiplications that are worth handing to another thread.
const MIN_WORK_PER_THREAD: usize = 1 << 17;

/// One column of a panel. Word `i` holds row `i` in its low half and row `16 + i` in its high half.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Column([u32; PANEL_ROWS / 2]);

impl Column {
    fn get(&self, row: usize) -> bf16 {
        bf16::from_bits((self.0[row % 16] >> Self::shift(row)) as u16)
    }

    fn set(&mut self, row: usize, value: bf16) {
        let word = &mut self.0[row % 16];
        *word = *word & !(0xffff << Self::shift(row)) | u32::from(value.to_bits()) << Self::shift(row);
    }

    fn shift(row: usize) -> usize {
        row & 16
    }
}

/// A matrix that can grow by rows or by columns, cut into panels that are read from start to end.
#[derive(Clone)]
pub(super) struct Matrix {
    panels: Vec<Vec<Column>>,
    rows: usize,
    columns: usize,
}

impl Matrix {
    pub fn zeros(rows: usize, columns: usize) -> Self {
        let mut matrix = Self { panels: Vec::new(), rows: 0, columns: 0 };
        matrix.resize(rows, columns);
        matrix
    }

    /// Keeps the entries that are inside both the old and the new size. The caller must set the others.
    pub fn resize(&mut self, rows: usize, columns: usize) {
        self.panels.resize_with(rows.div_ceil(PANEL_ROWS), Vec::new);
        for panel in &mut self.panels {
            panel.resize(columns, Column::default());
        }
        self.rows = rows;
        self.columns = columns;
    }

    pub fn row(&self, row: usize) -> impl Iterator<Item = f32> {
        self.panels[row / PANEL_ROWS].iter().map(move |column| column.get(row).to_f32())
    }

    pub fn set_row(&mut self, row: usize, values: impl Iterator<Item = bf16>) {
        for (column, value) in self.panels[row / PANEL_ROWS].iter_mut().zip(values) {
            column.set(row, value);
        }
    }

    pub fn set_column(&mut self, column: usize, values: impl Iterator<Item = bf16>) {
        for (row, value) in values.enumerate() {
            self.panels[row / PANEL_ROWS][column].set(row, value);
        }
    }

    /// Multiplies the matrix by each of `vectors`. Both the vectors and the products are concatenated.
    ///
    /// Every sum runs in column order, so a result depends on neither the batch nor the number of threads.
    pub fn multiply(&self, vectors: &[f32]) -> Vec<f32> {
        let count = vectors.len() / self.columns;
        let level = Level::new();
        let mut tiles = vec![[0.0; PANEL_ROWS]; self.panels.len() * count];
        tiles
            .par_chunks_mut(count)
            .zip(&self.panels)
            .with_min_len(MIN_WORK_PER_THREAD.div_ceil(PANEL_ROWS * vectors.len()))
            .for_each(|(sums, panel)| dispatch!(level, simd => multiply_panel(simd, panel, vectors, sums)));

        let mut products = Vec::with_capacity(count * self.rows + PANEL_ROWS);
        for vector in 0..count {
            for tile in tiles[vector..].iter().step_by(count) {
                products.extend_from_slice(tile);
            }
            products.truncate((vector + 1) * self.rows);
        }
        products
    }
}

#[inline(always)]
fn multiply_panel<S: Simd>(simd: S, panel: &[Column], vectors: &[f32], sums: &mut [[f32; PANEL_ROWS]]) {
    // The largest batch whose sums fit in registers.
    let batch = if S::f32s::LEN == 16 { 8 } else { 2 };
    for (vectors, sums) in vectors.chunks(batch * panel.len()).zip(sums.chunks_mut(batch)) {
        macro_rules! by_count {
            ($($count:literal)*) => {$(
                if $count <= batch && sums.len() == $count {
                    multiply_batch::<S, $count>(simd, panel, vectors, sums);
                }
            )*};
        }
        by_count!(1 2 3 4 5 6 7 8);
    }
}

#[inline(always)]
fn multiply_batch<S: Simd, const N: usize>(simd: S, panel: &[Column], vectors: &[f32], out: &mut [[f32; PANEL_ROWS]]) {
    let vectors: [&[f32]; N] = std::array::from_fn(|index| &vectors[index * panel.len()..][..panel.len()]);
    let mut sums = [[f32x16::splat(simd, 0.0); 2]; N];
    for (index, column) in panel.iter().enumerate() {
        // A bfloat16 is the upper half of the f32 of the same value.
        let words = u32x16::from_slice(simd, &column.0);
        let low: f32x16<S> = (words << 16).bitcast();
        let high: f32x16<S> = (words & 0xffff_0000).bitcast();
        for (sum, vector) in sums.iter_mut().zip(&vectors) {
            let factor = f32x16::splat(simd, vector[index]);
            *sum = [low.mul_add(factor, sum[0]), high.mul_add(factor, sum[1])];
        }
    }
    for ([low, high], out) in sums.into_iter().zip(out) {
        low.store_slice(&mut out[..PANEL_ROWS / 2]);
        high.store_slice(&mut out[PANEL_ROWS / 2..]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn products_equal_the_plain_sums_for_every_shape_and_batch() {
        let mut random = fastrand::Rng::with_seed(1);
        // Small whole numbers, whose sums are exact in any order.
        let mut numbers = |count| (0..count).map(|_| f32::from(random.i8(-9..9))).collect::<Vec<_>>();
        for (rows, columns) in [(1, 1), (17, 5), (32, 64), (33, 7), (300, 100)] {
            let entries = numbers(rows * columns);
            let mut matrix = Matrix::zeros(rows, columns);
            for (row, values) in entries.chunks(columns).enumerate() {
                matrix.set_row(row, values.iter().copied().map(bf16::from_f32));
            }
            for count in 1..=19 {
                let vectors = numbers(count * columns);
                let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
                let plain = vectors.chunks(columns).flat_map(|v| entries.chunks(columns).map(move |row| dot(row, v)));
                assert_eq!(matrix.multiply(&vectors), plain.collect::<Vec<_>>(), "{rows}x{columns}, {count} vectors");
            }
        }
    }
}
