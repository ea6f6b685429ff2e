//! Drives the real binary, against a mock model server.

#![expect(dead_code, reason = "the commands are still to come")]

mod mock;
mod sandbox;
mod serve;
