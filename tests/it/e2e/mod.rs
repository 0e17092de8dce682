//! The real harness programs against a scripted model. `scripts/e2e` installs them and runs these.

mod agents;
mod story;
