//! The layered configuration: defaults, user, project, local.
//!
//! Each file is checked on its own, and an unknown key is an error. A top-level key of a stronger layer replaces the
//! one beneath it whole, except that security exceptions add up, and that the local layer sets only the Office among
//! the features. Only the user's layer may set `notify`.

mod layer;
mod layers;
mod model;
mod notifier;
mod queries;
mod validate;

pub(crate) use self::layer::{FILE, LOCAL_FILE, Layer, MANIFEST, SCHEMA_FILE, invalid};
pub(crate) use self::layers::Layers;
pub(crate) use self::model::*;
pub(crate) use self::notifier::{Notifier, NotifyCommand};
