//! Files that have a row on each line: a batch's input, and labels.

mod fields;
pub mod input;
pub mod labels;
pub mod line;
pub mod row;
