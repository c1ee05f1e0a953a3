//! One caller harms nobody else. These tests assert order, counts and bytes, and no times.

mod files;
mod pools;
mod schemas;
mod sqlite;
