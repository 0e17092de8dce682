//! What counts as a pass.
