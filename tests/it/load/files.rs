//! Files that are swapped, and descriptors that run short.
