//! SQLite files that are locked or replaced, and queries that want much memory.
