//! What the requests to one HTTP port share.

use std::{
    net::SocketAddr,
    sync::{
        Arc,
        atomic::{AtomicU64, AtomicUsize, Ordering},
    },
};

use crate::gate::Gate;

pub(in crate::transport) struct Edge {
    pub(in crate::transport) gate: Arc<Gate>,
    pub(in crate::transport) address: SocketAddr,
    /// How many TCP connections are open.
    pub(in crate::transport) connections: AtomicUsize,
    /// Starts at random, so that replicas and restarts do not repeat each other's.
    next_request_id: AtomicU64,
}

impl Edge {
    pub(in crate::transport) fn new(gate: Arc<Gate>, address: SocketAddr) -> Self {
        Self { gate, address, connections: 0.into(), next_request_id: rand::random::<u64>().into() }
    }

    pub(super) fn request_id(&self) -> Arc<str> {
        format!("{:016x}", self.next_request_id.fetch_add(1, Ordering::Relaxed)).into()
    }
}
