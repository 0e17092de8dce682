//! Whether each harness will run our hooks, and whether it ever has.

use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};

use super::checks::Checks;
use crate::config::{Layers, Scope};
use crate::error::Result;
use crate::fs;
use crate::harness::hooks::{Hook, hooks};
use crate::harness::{CANARY_SESSION, EventKind, Harness};
use crate::install::{self, Site};
use crate::installation::Installation;
use crate::outcome::Success;
use crate::process::Process;
use crate::text::{self, BOM};

pub(super) fn examine(
    checks: &mut Checks,
    installation: &Installation,
    site: &Site,
    harness: &'static Harness,
) -> Result<()> {
    let hooks = hooks(harness, &Layers::read(installation.project_dir())?.shared()?);
    if hooks.is_empty() {
        return Ok(());
    }
    let mut examination = HarnessChecks { checks, site, harness };
    examination.encoding()?;
    examination.switches()?;
    examination.trust()?;
    examination.linked_worktree();
    examination.ends_of_steps(&hooks)?;
    examination.mcp_tools(&hooks)?;
    examination.test_calls(&hooks)?;
    examination.real_calls(installation);
    Ok(())
}

/// For a harness that is not installed here, and may call all the same: by the user's entries, or by another's.
pub(super) fn examine_guest(checks: &mut Checks, installation: &Installation, harness: &'static Harness) -> Result<()> {
    let Harness { id, name, .. } = harness;
    let last_call = last_call(installation, harness);
    if last_call.is_some() || Harness::present().contains(&harness) {
        for file in installation.repo.iter().flat_map(|repo| harness.voided_files(repo.root())) {
            let fault =
                format!("{name} drops all the hooks in {}, because an entry has an empty `matcher`.", file.display());
            checks.warn(
                &format!("{id}-borrowed"),
                fault,
                format!("Leave that key out, or run `agent-ops init --harness {id}`."),
            );
        }
    }
    let Some(time) = last_call else { return Ok(()) };
    let check = format!("{id}-calls");
    let is_users = install::installed_harnesses(&Site::new(Scope::User)?).unwrap_or_default().contains(&harness);
    match harness.borrows.as_ref().zip(harness.lender()).filter(|_| !is_users) {
        Some((borrowing, lender)) => {
            let scope = if installation.scope == Scope::User { " --scope user" } else { "" };
            let finding = format!(
                "{name} last called at {time:.0}. It is judged through the hooks of {}. An installation of its own would add {}.",
                lender.name, borrowing.native_adds
            );
            checks.warn(&check, finding, format!("Run `agent-ops init{scope} --harness {id}`."));
        }
        None => checks.pass(&check, format!("{name} last called at {time:.0}.")),
    }
    Ok(())
}

fn last_call(installation: &Installation, harness: &Harness) -> Option<jiff::Timestamp> {
    installation.last_call(harness)?.try_into().ok()
}

struct HarnessChecks<'a> {
    checks: &'a mut Checks,
    site: &'a Site,
    harness: &'static Harness,
}

impl HarnessChecks<'_> {
    fn id(&self, check: &str) -> String {
        format!("{}-{check}", self.harness.id)
    }

    fn how_to_trust(&self) -> String {
        match &self.harness.trust {
            Some(trust) => trust.fix.clone(),
            None => format!("Start {} here once.", self.harness.name),
        }
    }

    fn encoding(&mut self) -> Result<()> {
        for file in self.site.files(self.harness)?.iter().filter(|file| starts_with_bom(&file.path)) {
            let fault = format!("{} starts with a byte-order mark (BOM).", file.path.display());
            let fix = "If the harness ignores the file, save it as UTF-8 without a BOM.";
            self.checks.warn(&self.id("encoding"), fault, fix);
        }
        Ok(())
    }

    fn switches(&mut self) -> Result<()> {
        for off in self.harness.switched_off(self.site.checkout())? {
            let fault = format!("`{}` in {} switches our hooks off.", off.setting, off.file.display());
            self.checks.fail(&self.id("switch"), fault, "Remove that setting.");
        }
        Ok(())
    }

    fn trust(&mut self) -> Result<()> {
        let hook_file = &self.site.files(self.harness)?[0].path;
        if self.harness.trusts(self.site.checkout(), hook_file)? {
            return Ok(());
        }
        let name = &self.harness.name;
        let unapproved = self.harness.unapproved_events(hook_file)?.join(", ");
        let fault = if unapproved.is_empty() {
            format!("{name} has no record that you trust these hooks.")
        } else {
            format!("{name} skips our hooks for {unapproved}: they are not approved as they now stand.")
        };
        self.checks.warn(&self.id("trust"), fault, self.how_to_trust());
        Ok(())
    }

    fn linked_worktree(&mut self) {
        if let Some(fault) = self.site.linked_worktree_warning(self.harness) {
            let fix = "Commit the installed files, and merge them into this worktree's branch.";
            self.checks.warn(&self.id("worktree"), fault, fix);
        }
    }

    /// An installation from before the history has no entry that ends a step, and may have none for a stop.
    fn ends_of_steps(&mut self, hooks: &[Hook]) -> Result<()> {
        if hooks.iter().all(|hook| hook.kind != EventKind::AfterTool) {
            return Ok(());
        }
        let Some(installed) = fs::read(&self.site.files(self.harness)?[0].path, 16 * fs::MIB)? else { return Ok(()) };
        let installed = String::from_utf8_lossy(&installed);
        let ends = hooks.iter().filter(|hook| matches!(hook.kind, EventKind::AfterTool | EventKind::Stop));
        let missing: Vec<_> = ends.filter(|hook| !hook.is_in(&installed)).map(|hook| hook.event).collect();
        if !missing.is_empty() {
            let fault = format!(
                "{} has no entry for {}, so the history's steps end late, and a loss may go untold.",
                self.harness.name,
                missing.join(", ")
            );
            let scope = if self.site.scope() == Scope::User { " --scope user" } else { "" };
            self.checks.warn(&self.id("history"), fault, format!("Run `agent-ops update{scope}`."));
        }
        Ok(())
    }

    /// An installation from before MCP tools were judged has no entry for them.
    fn mcp_tools(&mut self, hooks: &[Hook]) -> Result<()> {
        let Some(installed) = fs::read(&self.site.files(self.harness)?[0].path, 16 * fs::MIB)? else { return Ok(()) };
        let installed = String::from_utf8_lossy(&installed);
        if hooks.iter().any(|hook| hook.is_in(&installed) && !hook.sees_mcp_in(&installed)) {
            let fault = format!("{} has no entry for MCP tools, so their calls are not judged.", self.harness.name);
            let scope = if self.site.scope() == Scope::User { " --scope user" } else { "" };
            self.checks.warn(&self.id("mcp"), fault, format!("Run `agent-ops update{scope}`."));
        }
        Ok(())
    }

    fn test_calls(&mut self, hooks: &[Hook]) -> Result<()> {
        for hook in hooks {
            if let Some(fault) = canary(self.site, self.harness, hook)? {
                let fix =
                    "Mend the failures above. Put this release of agent-ops on PATH, and unset AGENT_OPS_DISABLE.";
                self.checks.fail(&self.id("hooks"), fault, fix);
                return Ok(());
            }
        }
        let message =
            format!("Each of the {} hook commands for {} answers a test call.", hooks.len(), self.harness.name);
        self.checks.pass(&self.id("hooks"), message);
        Ok(())
    }

    fn real_calls(&mut self, installation: &Installation) {
        let id = self.id("calls");
        let name = &self.harness.name;
        match last_call(installation, self.harness) {
            Some(time) => self.checks.pass(&id, format!("{name} last called at {time:.0}.")),
            None => {
                self.checks.warn(&id, format!("The hooks for {name} were never seen running."), self.how_to_trust())
            }
        }
    }
}

fn starts_with_bom(file: &Path) -> bool {
    fs::read(file, 16 * fs::MIB).ok().flatten().is_some_and(|bytes| bytes.starts_with(BOM.as_bytes()))
}

/// Runs a hook command on a test payload, and returns its fault. The command is the one that we
/// would install: a settings file that came with a clone could hold anything.
fn canary(site: &Site, harness: &Harness, hook: &Hook) -> Result<Option<String>> {
    let payload = test_payload(site, harness, hook).to_string();
    let finished = Process::new("/bin/sh", &site.root)
        .args(["-c", &hook.command])
        .without_env(harness.session_dir_variable.as_deref())
        .input(fs::holding(payload.as_bytes())?)
        .timeout(Duration::from_secs(30))
        .run()?;
    let reply = finished.text();
    if finished.success() && reply.contains(Success::HookAlive.as_str()) {
        return Ok(None);
    }
    let said = if reply.is_empty() { "nothing".into() } else { text::clip(&reply, 300) };
    Ok(Some(format!("The {} hook for {} {} and said {said}.", hook.event, harness.name, finished.describe_ending())))
}

fn test_payload(site: &Site, harness: &Harness, hook: &Hook) -> Value {
    let mut payload = json!({"cwd": site.root.to_string_lossy(), "prompt": "A test."});
    let fields = &harness.payload;
    put(&mut payload, fields.session.first(), CANARY_SESSION.into());
    // An event for MCP tools alone names none, and takes any.
    let any_tool = harness.tools.keys().next().filter(|_| hook.kind == EventKind::BeforeTool).map(String::as_str);
    if let Some(name) = hook.tools.first().copied().or(any_tool) {
        put(&mut payload, fields.tool.first(), name.into());
        put(&mut payload, fields.input.first(), json!({harness.tools[name].subject.first(): "true"}));
    }
    payload
}

/// Sets the value at a JSON pointer, and makes the objects on the way there.
fn put(payload: &mut Value, pointer: &str, value: Value) {
    let mut place = payload;
    for key in pointer.split('/').skip(1) {
        place = &mut place[key];
    }
    *place = value;
}
