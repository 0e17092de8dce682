//! Whether each harness will run our hooks, and whether it ever has.

use std::time::Duration;

use serde_json::{Value, json};

use super::Checks;
use crate::config::{Config, Layers, Scope};
use crate::error::Result;
use crate::fs;
use crate::harness::{CANARY_SESSION, Harness};
use crate::install::{self, Hook, Site};
use crate::installation::Installation;
use crate::model::Outage;
use crate::outcome::Success;
use crate::process::Process;
use crate::review;
use crate::schedule::Halt;
use crate::text::{self, BOM};

pub(super) fn examine(
    checks: &mut Checks,
    installation: &Installation,
    site: &Site,
    harness: &'static Harness,
) -> Result<()> {
    let (name, id) = (&harness.name, |check: &str| format!("{}-{check}", harness.id));
    let hooks = install::hooks(harness, &Layers::read(installation.project_dir())?.shared()?);
    if hooks.is_empty() {
        return Ok(());
    }
    let files = site.files(harness)?;
    for (_, file) in files.iter().filter(|(_, file)| {
        fs::read(file, 16 * fs::MIB).ok().flatten().is_some_and(|bytes| bytes.starts_with(BOM.as_bytes()))
    }) {
        let fix = "If the harness ignores the file, save it as UTF-8 without a BOM.";
        checks.warn(&id("encoding"), format!("{} starts with a byte-order mark (BOM).", file.display()), fix);
    }
    for off in harness.switched_off(site.checkout())? {
        checks.fail(
            &id("switch"),
            format!("`{}` in {} switches our hooks off.", off.setting, off.file.display()),
            "Remove that setting.",
        );
    }
    let trust_fix =
        harness.trust.as_ref().map_or_else(|| format!("Start {name} here once."), |trust| trust.fix.clone());
    let unapproved = harness.unapproved_events(&files[0].1)?.join(", ");
    if !unapproved.is_empty() {
        let fault = format!("{name} skips our hooks for {unapproved}: they are not approved as they now stand.");
        checks.warn(&id("trust"), fault, &trust_fix);
    } else if !harness.trusts(site.checkout(), &files[0].1)? {
        checks.warn(&id("trust"), format!("{name} has no record that you trust these hooks."), &trust_fix);
    }
    for gap in site.worktree_gaps(&[harness]) {
        checks.warn(&id("worktree"), gap, "Commit the installed files, and merge them into this worktree's branch.");
    }
    if site.scope() == Scope::Project
        && install::installed_harnesses(&Site::new(Scope::User)?).is_ok_and(|own| own.contains(&harness))
    {
        let fix = format!(
            "Run `agent-ops uninstall --scope user --harness {}`, or uninstall it from the project.",
            harness.id
        );
        checks.warn(
            &id("doubled"),
            format!("{name} has our hooks in both project and user scope, and may run them twice."),
            fix,
        );
    }

    let faults = hooks.iter().filter_map(|hook| canary(site, harness, hook).transpose()).collect::<Result<Vec<_>>>()?;
    match faults.first() {
        None => checks
            .pass(&id("hooks"), format!("Each of the {} hook commands for {name} answers a test call.", hooks.len())),
        Some(fault) => checks.fail(
            &id("hooks"),
            fault,
            "Mend the failures above. Put this release of agent-ops on PATH, and unset AGENT_OPS_DISABLE.",
        ),
    }
    match installation.last_call(harness).and_then(|time| jiff::Timestamp::try_from(time).ok()) {
        Some(time) => checks.pass(&id("calls"), format!("{name} last called at {time:.0}.")),
        None => checks.warn(&id("calls"), format!("The hooks for {name} were never seen running."), trust_fix),
    }
    Ok(())
}

/// Runs a hook command on a test payload, and returns its fault. The command is the one that we
/// would install: a settings file that came with a clone could hold anything.
fn canary(site: &Site, harness: &Harness, hook: &Hook) -> Result<Option<String>> {
    let mut payload = json!({"cwd": site.root.to_string_lossy(), "prompt": "A test."});
    put(&mut payload, &harness.payload.session[0], CANARY_SESSION.into());
    if let Some((name, tool)) = hook.tools.first().and_then(|name| harness.tools.get_key_value(*name)) {
        put(&mut payload, &harness.payload.tool, name.as_str().into());
        put(&mut payload, &harness.payload.input, json!({&tool.subject: "true"}));
    }
    let process = Process::new("/bin/sh", &site.root)
        .args(["-c", &hook.command])
        .without_env(harness.session_dir_variable.as_deref());
    let finished =
        process.input(fs::holding(payload.to_string().as_bytes())?).timeout(Duration::from_secs(30)).run()?;
    let reply = finished.text();
    let said = if reply.is_empty() { "nothing".into() } else { text::clip(&reply, 300) };
    let alive = finished.success() && reply.contains(Success::HookAlive.as_str());
    Ok((!alive).then(|| {
        format!("The {} hook for {} {} and said {said}.", hook.event, harness.name, finished.describe_ending())
    }))
}

fn put(payload: &mut Value, pointer: &str, value: Value) {
    *pointer.split('/').skip(1).fold(payload, |inner, key| &mut inner[key]) = value;
}

pub(super) fn probe_reviewers(checks: &mut Checks, config: &Config) -> Result<()> {
    if config.reviewers().is_empty() {
        checks.pass("auth", "The config names no reviewer, so there is nothing to sign in to.");
    }
    for agent in review::configured(config).unwrap_or_default() {
        let (target, id) = (agent.harness.id, format!("{}-auth", agent.harness.id));
        match agent.probe(&Halt::default())? {
            Ok(()) => checks.pass(&id, format!("`{target}` answers.")),
            Err(Outage { reason, complaint, fix, .. }) => {
                checks.fail(&id, format!("`{target}` does not answer ({reason}): {complaint}"), fix)
            }
        }
    }
    Ok(())
}
