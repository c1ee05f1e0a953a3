//! One caller harms nobody else. These tests assert order, counts and bytes, and no times.

mod files;
#[cfg(unix)]
mod log;
mod memory;
mod mixed;
mod pools;
mod schemas;
mod sqlite;
