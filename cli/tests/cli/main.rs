//! Drives the real binary, against a mock model server.

mod batch;
mod eval;
mod evidence;
mod mock;
mod run;
mod sandbox;
mod schemas;
mod serve;
