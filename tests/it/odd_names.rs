//! Paths and texts that are legal and awkward.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use agent_ops::testing::printable;
use serde_json::json;

use crate::support::reviewer::{passing, with_finding};
use crate::support::{Hooked, Scratch, assert_has};

/// A whole story, on a file of this name and in a repository named after it.
///
/// A harness speaks JSON, so it can only work in a folder whose name is text.
fn story(name: &[u8]) {
    let mut scratch = Scratch::new();
    let name = OsStr::from_bytes(name);
    let moved = scratch.home.join(&*name.to_string_lossy());
    std::fs::rename(&scratch.repo, &moved).unwrap();
    (scratch.repo, scratch.dir) = (moved.clone(), moved);
    scratch.ops("init --yes --harness claude,codex --worktree auto --completion-gate").ok();
    let scratch = scratch.reviewed_by(&["codex"]);
    scratch.report("pass", &passing(&[&printable(&name.to_string_lossy()).replace('\n', "\\n")]));
    let session = scratch.start("s1");
    session.bash("git reset --hard").denies(&["destructive-reset"]);
    scratch.write(".env", "TOKEN=x");
    assert_ne!(session.bash("cat .env"), Hooked::Silent);
    assert_ne!(session.bash("echo {} >.agent-ops/config.json"), Hooked::Silent);
    session.bash("rm -rf .git").denies(&[]);
    session.bash("echo x >README.md").denies(&["WORKTREE_CREATED"]);
    let own = session.create_task()["record"]["worktree"].as_str().unwrap().to_owned();
    let inside = session.at(format!(".worktrees/{own}"));
    assert_eq!(inside.bash("echo x >README.md"), Hooked::Silent);
    std::fs::write(inside.dir.join(name), "work").unwrap();
    inside.stop().blocks(&["COMPLETION_GATE_CHANGED"]);
    for command in [
        "verify",
        "worktree commit -m Work",
        "review --yes",
        "worktree list",
        "status",
        "task status",
        "log",
        "config explain",
    ] {
        inside.ops(&format!("{command} --json")).ok();
        inside.ops(command);
    }
    assert_has(&session.ops("doctor").stdout, &["The store is sound"]);
    session.expect(&format!("worktree finish {own}"), "WORKTREE_FINISHED");
    assert_eq!(std::fs::read(scratch.repo.join(name)).unwrap(), b"work");
    assert_eq!(session.stop(), Hooked::Silent);
    scratch.ops("uninstall --yes --json").ok();
    assert!(!scratch.path(".claude").exists());
}

#[test]
fn spaces_and_quotes() {
    story(br#"it's a "name" $HOME `x` \ *"#);
}

#[test]
fn newlines_and_escapes() {
    story(b"-two\nlines\x1b[2J");
}

/// macOS refuses such names itself.
#[test]
#[cfg(target_os = "linux")]
fn bytes_that_are_not_utf8() {
    story(b"caf\xe9 \xff");
}

/// A harness that sends a replacement character also writes to that name, and not to one that looks the same.
#[test]
#[cfg(target_os = "linux")]
fn a_name_with_a_replacement_character_is_judged_as_it_is_sent() {
    let scratch = Scratch::installed("--profile guardrails");
    std::os::unix::fs::symlink(".agent-ops", scratch.repo.join(OsStr::from_bytes(b"caf\xe9"))).unwrap();
    assert_eq!(scratch.write_tool("caf\u{fffd}/config.json"), Hooked::Silent);
    std::os::unix::fs::symlink(".agent-ops", scratch.path("caf\u{fffd}")).unwrap();
    assert_ne!(scratch.write_tool("caf\u{fffd}/config.json"), Hooked::Silent);
}

#[test]
fn control_characters_from_a_repository_or_a_model_never_go_out_raw() {
    const ODD: &str = "a\u{1b}]0;title\u{7}\u{9b}2J\r\u{202e}z";
    let scratch = Scratch::installed("--worktree auto --completion-gate").reviewed_by(&["codex"]).with("ODD", ODD);
    scratch.write("CLAUDE.md", ODD);
    scratch
        .write(".agent-ops/criteria/code/odd.md", format!("---\ndescription: Odd.\napplies_to: ['a*']\n---\n{ODD}\n"));
    scratch.configure(|config| {
        config["verification"]["commands"] = json!([{"id": "odd", "command": "echo", "args": [ODD]}])
    });
    scratch.write(&format!("{ODD}.md"), ODD);
    scratch.commit_all();
    scratch.report("fail", &with_finding(passing(&["src/lib.rs", &format!("{ODD}.md")]), ODD, true));
    scratch.fake("review", "answer fail");
    let (session, colour) = (scratch.start(ODD), regex::Regex::new("\x1b\\[[0-9;]*m").unwrap());
    session.bash(&format!("git reset --hard {ODD}"));
    for command in [
        "trust grant --yes",
        "trust status",
        "update --dry-run --harness all",
        "config explain",
        "worktree add w",
        r#"task create --title "$ODD" --criterion "$ODD" --criterion b; echo 2 | tee .worktrees/w/a*.md .worktrees/w/src/lib.rs"#,
        r#"worktree commit -m "$ODD""#,
        "verify --force",
        "review --yes",
        "review show",
        r#"task pause --reason "$ODD""#,
        "task status",
        "task export",
        "status",
        "worktree list",
        "worktree remove w",
        "log",
        "doctor",
        r#"policy check "rm -rf ~/$ODD""#,
        "assay select code",
        "assay criteria code",
        "assay check",
        r#""$ODD""#,
        r#"init --harness "$ODD""#,
        r#"verify "--$ODD""#,
    ] {
        for flag in ["", "--json"] {
            let run = session.with("CLICOLOR_FORCE", "1").sh(&format!("agent-ops {flag} {command}"));
            let said = colour.replace_all(&(run.stdout + &run.stderr), "").into_owned();
            assert!(
                !said.is_empty() && !said.contains(['\u{1b}', '\u{7}', '\u{9b}', '\r', '\u{202e}']),
                "{command}: {said:?}"
            );
        }
    }
    assert_has(&session.ops("review show").stdout, &["title"]);
}
