//! Drives the real binary, against a mock model server.

mod batch;
mod mock;
mod run;
mod sandbox;
mod schemas;
mod serve;
