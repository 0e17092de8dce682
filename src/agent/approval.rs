//! Approves our hook for one session of a harness that runs only approved hooks, and approves no other.
//!
//! The harness is asked for the hook's key and hash: one that we got wrong would have it skip the hook in silence.

use std::io::Write;
use std::ops::ControlFlow;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::time::Duration;

use serde_json::{Map, Value, json};

use super::kept_settings::inline_toml;
use super::{Agent, OrOutage};
use crate::error::{Error, Result};
use crate::harness::is_our_hook;
use crate::model::OutageReason;

const ANSWER_WITHIN: Duration = Duration::from_mins(1);
const LISTING_ID: u8 = 2;

impl Agent {
    /// The setting that approves the hook which `settings` bring. `None` where hooks need no approval.
    pub(super) fn approval(&self, settings: &str, dir: &Path) -> Result<OrOutage<Option<String>>> {
        let arguments = self.headless().hook_listing_arguments(settings);
        if arguments.is_empty() {
            return Ok(Ok(None));
        }
        let hooks = self.list_hooks(arguments, dir)?;
        Ok(hooks.and_then(|hooks| self.approve_among(&hooks)).map(Some))
    }

    /// Approves the hook that this session brings, and turns its installed twins off.
    fn approve_among(&self, hooks: &[Value]) -> OrOutage<String> {
        let Some(brought) = hooks.iter().find(|hook| hook["source"] == "sessionFlags" && is_our_hook(hook)) else {
            let complaint = "it does not load the hook that guards a worker";
            return Err(self.outage(OutageReason::CapabilityUnavailable, complaint));
        };
        let mut states = Map::new();
        for hook in hooks.iter().filter(|hook| hook["eventName"] == brought["eventName"] && is_our_hook(hook)) {
            let state = json!({"enabled": hook == brought, "trusted_hash": hook["currentHash"]});
            states.insert(hook["key"].as_str().unwrap_or_default().to_owned(), state);
        }
        match inline_toml(&states.into()) {
            Some(states) => Ok(format!("hooks.state={states}")),
            None => Err(self.outage(OutageReason::CapabilityUnavailable, "its list of hooks gives no hashes")),
        }
    }

    fn list_hooks(&self, arguments: Vec<String>, dir: &Path) -> Result<OrOutage<Vec<Value>>> {
        let client = json!({"name": "agent-ops", "version": env!("CARGO_PKG_VERSION")});
        let greeting = json!({"id": 1, "method": "initialize", "params": {"clientInfo": client}});
        let request = json!({"id": LISTING_ID, "method": "hooks/list", "params": {"cwds": [dir.to_string_lossy()]}});
        // It would leave at the end of its input, so the pipe stays open until it has answered.
        let (input, mut requests) = std::io::pipe().map_err(Error::io("make a pipe in", dir))?;
        writeln!(requests, "{greeting}\n{request}").map_err(Error::io("write to a pipe in", dir))?;

        let process = self.launcher(dir).args(arguments).input(OwnedFd::from(input).into()).timeout(ANSWER_WITHIN);
        let mut printed = Vec::new();
        self.headless().wait_to_start();
        let finished = process.run_watched(&mut |stdout, _| {
            printed.extend(stdout);
            if listing(&printed).is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        let hooks = listing(&printed).and_then(|answer| answer["result"]["data"][0]["hooks"].as_array().cloned());
        Ok(hooks.ok_or_else(|| {
            self.outage(OutageReason::CapabilityUnavailable, &format!("it did not list its hooks: {}", finished.tail()))
        }))
    }
}

fn listing(printed: &[u8]) -> Option<Value> {
    let mut messages = printed.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok());
    messages.find(|message: &Value| message["id"] == LISTING_ID)
}
