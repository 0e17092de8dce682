//! The one place that reads the process's environment.
#![expect(clippy::disallowed_methods, reason = "this module is the door")]

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::error::{Code, Error, Result};

/// The name of our folder, in a checkout and in the home folder alike.
pub(crate) const FOLDER: &str = ".agent-ops";

pub(crate) const SESSION_VARIABLE: &str = "AGENT_OPS_SESSION_ID";
pub(crate) const HOST_VARIABLE: &str = "AGENT_OPS_HOST";
pub(crate) const DISABLE_VARIABLE: &str = "AGENT_OPS_DISABLE";
pub(crate) const RUN_VARIABLE: &str = "AGENT_OPS_RUN";
pub(crate) const LOG_VARIABLE: &str = "AGENT_OPS_LOG";

/// A variable's value; an empty one counts as unset.
pub(crate) fn var(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

pub(crate) fn path(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

pub(crate) fn current_dir() -> Result<PathBuf> {
    std::env::current_dir().map_err(Error::io("find", Path::new("the current directory")))
}

/// For a command that is about to remove the folder that it was started in.
pub(crate) fn change_dir(dir: &Path) -> Result<()> {
    std::env::set_current_dir(dir).map_err(Error::io("enter", dir))
}

pub(crate) fn home() -> Result<PathBuf> {
    std::env::home_dir().ok_or_else(|| Code::HomeUnknown.error("The home folder is unknown. Set HOME."))
}

/// `~/.agent-ops`, or the same below `AGENT_OPS_HOME`.
pub(crate) fn user_dir() -> Result<PathBuf> {
    Ok(path("AGENT_OPS_HOME").map_or_else(home, Ok)?.join(FOLDER))
}

const HISTORY: &str = "history";

/// Holds a folder for each repository's history.
pub(crate) fn history_dir() -> Result<PathBuf> {
    Ok(user_dir()?.join(HISTORY))
}

/// As [`history_dir`], for a caller that knows the home folder.
pub(crate) fn history_dir_in(home: &Path) -> PathBuf {
    path("AGENT_OPS_HOME").as_deref().unwrap_or(home).join(FOLDER).join(HISTORY)
}

/// Where `program` is found on `PATH`.
pub(crate) fn find_program(program: &str) -> Option<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH")?).map(|dir| dir.join(program)).find(|file| is_runnable(file))
}

pub(crate) fn is_runnable(file: &Path) -> bool {
    file.is_file() && rustix::fs::access(file, rustix::fs::Access::EXEC_OK).is_ok()
}

/// `PATH`, with this program's folder at its end.
pub(crate) fn path_with_ourselves() -> OsString {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let own = std::env::current_exe().ok().and_then(|program| program.parent().map(Path::to_owned));
    std::env::join_paths(std::env::split_paths(&path).chain(own)).unwrap_or(path)
}
