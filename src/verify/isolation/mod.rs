//! Makes a command load the code of the checkout that it runs in, whatever its tools share between checkouts.

mod cargo;
mod go;
mod node;
mod place;
mod python;

pub(super) use self::place::Place;
pub(super) use self::python::{LENT_MARK, has_linked_python_environment};
use super::environment::Environment;
use super::neighbours;
use crate::error::Result;

/// For setup and verifiers alike.
pub(super) fn isolate(place: &Place<'_>, environment: &mut Environment) -> Result<()> {
    python::isolate(place, environment)?;
    if place.is_main() {
        return Ok(());
    }
    neighbours::link(place.main(), place.checkout)?;
    cargo::isolate(place, environment)?;
    go::isolate(place, environment)
}

/// For verifiers, once setup has installed what it will. Returns the reason if the packages cannot be isolated.
pub(super) fn isolate_packages(place: &Place<'_>) -> Result<Option<String>> {
    if place.is_main() || place.is_copy() { Ok(None) } else { node::isolate(place) }
}
