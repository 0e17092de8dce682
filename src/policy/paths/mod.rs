//! Says what kind of path an effect is about.
//!
//! Names and the shape of the path answer most questions. Git is asked only about a path in a
//! checkout that a rule has already matched in every other way.

mod git_files;
mod names;
mod resolved;
mod scene;

pub(crate) use self::names::is_own_file;
pub(super) use self::names::is_throwaway;
pub(super) use self::resolved::ResolvedPath;
pub(crate) use self::scene::{OwnEditsTest, Scene};
