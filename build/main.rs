#![expect(clippy::disallowed_methods, clippy::print_stdout, reason = "cargo speaks to a build script that way")]

mod data;
mod link;

use std::path::PathBuf;

type Fallible<T> = Result<T, Box<dyn std::error::Error>>;

fn main() -> Fallible<()> {
    let out = PathBuf::from(std::env::var("OUT_DIR")?);
    data::pack(&out)?;
    link::for_start_up(&out)
}
