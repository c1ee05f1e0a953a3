//! Validation has a bounded cost.
