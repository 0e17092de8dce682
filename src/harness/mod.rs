//! What we know about each harness: the files in `harnesses/`. No feature matches on a harness's name.

pub(crate) mod hooks;
mod model;
mod own_settings;

use std::path::PathBuf;

use once_cell::sync::OnceCell;

pub(crate) use self::model::*;
pub(crate) use self::own_settings::read as read_settings;
use crate::env;
use crate::error::Result;

/// Each harness's id and its file as JSON.
const BUILT_IN: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/harnesses.rs"));

/// The session of `doctor`'s test calls, which the hook answers without recording anything.
pub(crate) const CANARY_SESSION: &str = "agent-ops-doctor";

impl Harness {
    pub(crate) fn find(id: &str) -> Option<&'static Self> {
        static DECODED: [OnceCell<Harness>; BUILT_IN.len()] = [const { OnceCell::new() }; BUILT_IN.len()];
        let at = BUILT_IN.iter().position(|(known, _)| *known == id)?;
        let (id, json) = BUILT_IN[at];
        Some(
            DECODED[at]
                .get_or_init(|| Self { id, ..serde_json::from_str(json).expect("the tests load every harness") }),
        )
    }

    pub(crate) fn all() -> Vec<&'static Self> {
        BUILT_IN.iter().filter_map(|(id, _)| Self::find(id)).collect()
    }

    /// The variables by which any harness tells a command its session.
    pub(crate) fn all_session_variables() -> impl Iterator<Item = &'static str> {
        Self::all().into_iter().flat_map(|harness| &harness.session_variables).map(String::as_str)
    }

    /// Those whose program is on `PATH`.
    pub(crate) fn present() -> Vec<&'static Self> {
        Self::all().into_iter().filter(|harness| env::find_program(harness.id).is_some()).collect()
    }

    /// Whether we can let its agent run our commands unasked.
    pub(crate) fn pre_authorises(&self) -> bool {
        self.support.get("pre-authorisation").is_some_and(|support| support.level != Level::Unsupported)
    }

    pub(crate) fn home_dir(&self) -> Result<PathBuf> {
        let named = self.home.variables.iter().find_map(|(name, below)| Some(env::path(name)?.join(below)));
        named.map_or_else(|| Ok(env::home()?.join(&self.home.default)), |dir| Ok(env::current_dir()?.join(dir)))
    }
}

impl PartialEq for Harness {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

/// Harnesses drop keys that they do not know, so a hook entry is ours by its command alone.
/// The second form is that of the npm tool of the same name, whose installations we take over.
pub(crate) fn is_our_hook(handler: &serde_json::Value) -> bool {
    let command = handler["command"].as_str().unwrap_or_default();
    let parts = command
        .strip_prefix("command -v agent-ops >/dev/null || ")
        .and_then(|rest| rest.split_once("; exec agent-ops hook "));
    let unedited = parts.is_some_and(|(absent, event)| {
        (absent == "exit 0" || (absent.starts_with("{ echo '") && absent.ends_with("'; exit 0; }")))
            && event.split(' ').count() == 2
    });
    unedited || format!("{command}{}", handler["args"]).contains("--managed-by=agent-ops")
}
