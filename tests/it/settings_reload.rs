//! Changes to the settings of a running server.
