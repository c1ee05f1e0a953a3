//! Callers take turns at every pool.
