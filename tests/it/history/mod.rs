//! What an agent destroys comes back.

mod bounds;
mod incidents;
mod notices;
mod random_damage;
mod rights;
mod saving;
mod secrets;
mod steps;
mod undoing;

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::{Hooked, Scratch};

/// A line whose effects the guard cannot read.
const OPAQUE: &str = "python3 tool.py";
const NOTES: &str = "Ideas that the user typed by hand, and never committed.\n";
const SECRET: &str = "DATABASE_PASSWORD=correct-horse-battery\n";

/// A guarded repository as its owner sees it, with an untracked and an ignored file of theirs.
fn project(flags: &str) -> Scratch {
    let person = Scratch::installed(&format!("--profile guardrails {flags}"));
    person.write("notes.txt", NOTES);
    person.write(".env", SECRET);
    person
}

/// Where the manual's page begins.
pub(crate) fn after_a_loss() -> Scratch {
    let person = project("");
    person.start("agent").runs_a_script("rm notes.txt .env");
    person
}

/// All that an undo must give back.
#[derive(Debug, PartialEq)]
struct State {
    /// Each path's mode, and its bytes or its link.
    files: BTreeMap<PathBuf, (u32, String)>,
    git: String,
}

impl State {
    fn without_folders(mut self) -> Self {
        self.files.retain(|_, (mode, _)| *mode & 0o170_000 != 0o040_000);
        self
    }

    /// Only the lines that differ, since a whole state is long.
    fn differences(&self, expected: &Self) -> String {
        let [old, new] = [expected, self].map(|state| {
            let files =
                state.files.iter().map(|(path, (mode, content))| format!("{} {mode:o} {content}\n", path.display()));
            files.collect::<String>() + &state.git
        });
        similar::TextDiff::from_lines(&old, &new).unified_diff().context_radius(0).to_string()
    }
}

impl Scratch {
    /// Tells the hook of a shell call, before or after it.
    #[track_caller]
    fn announce(&self, event: &str, command: &str) -> Hooked {
        let call = json!({"tool_name": "Bash", "tool_use_id": command, "tool_input": {"command": command}});
        self.hook("claude", event, call)
    }

    /// Begins a step, and does what its call would.
    #[track_caller]
    fn begins(&self, command: &str, effect: &str) {
        assert_eq!(self.announce("PreToolUse", command), Hooked::Silent, "{command}");
        self.sh(effect).ok();
    }

    #[track_caller]
    fn ends(&self, command: &str) {
        assert_eq!(self.announce("PostToolUse", command), Hooked::Silent, "{command}");
    }

    /// One whole step, of a command that the hook sees as it is.
    #[track_caller]
    fn runs(&self, command: &str) {
        self.begins(command, command);
        self.ends(command);
    }

    /// One whole step, of a program that does this inside.
    #[track_caller]
    pub(crate) fn runs_a_script(&self, effect: &str) {
        self.begins(OPAQUE, effect);
        self.ends(OPAQUE);
    }

    /// One whole step, of the tool that replaces a file.
    #[track_caller]
    fn overwrites(&self, name: &str, content: &str) {
        let input = json!({"file_path": self.path(name), "content": content});
        let call = json!({"tool_name": "Write", "tool_use_id": name, "tool_input": input});
        assert_eq!(self.hook("claude", "PreToolUse", call.clone()), Hooked::Silent);
        self.write(name, content);
        assert_eq!(self.hook("claude", "PostToolUse", call), Hooked::Silent);
    }

    /// Newest first.
    #[track_caller]
    fn steps(&self) -> Vec<Value> {
        self.expect("history --limit 1000", "HISTORY")["data"]["steps"].as_array().unwrap().clone()
    }

    /// Each step's changes in words, oldest first.
    #[track_caller]
    fn deeds(&self) -> Vec<String> {
        let deed = |path: &Value| format!("{} {}", path["change"].as_str().unwrap(), path["path"].as_str().unwrap());
        let deeds = |step: &Value| step["paths"].as_array().unwrap().iter().map(deed).collect::<Vec<_>>().join(", ");
        self.steps().iter().rev().map(deeds).collect()
    }

    #[track_caller]
    fn undo(&self, arguments: &str) -> Value {
        self.expect(&format!("undo --yes {arguments}"), "UNDO_APPLIED")["data"].take()
    }

    fn exists(&self, name: &str) -> bool {
        self.path(name).symlink_metadata().is_ok()
    }

    /// Whether any file of the history holds this text.
    fn history_holds(&self, text: &str) -> bool {
        self.with("TEXT", text.trim_end()).sh("grep -rqF -e \"$TEXT\" ~/.agent-ops/history").exit == 0
    }

    fn state(&self) -> State {
        let is_watched = |entry: &walkdir::DirEntry| {
            !["git", "agent-ops"].iter().any(|own| entry.path().ends_with(format!(".{own}")))
        };
        let mut files = BTreeMap::new();
        for entry in walkdir::WalkDir::new(&self.dir).into_iter().filter_entry(is_watched).map(Result::unwrap) {
            let path = entry.path();
            let content = match path.read_link() {
                Ok(target) => format!("link to {}", target.display()),
                Err(_) => std::fs::read(path).unwrap_or_default().escape_ascii().to_string(),
            };
            let mode = path.symlink_metadata().unwrap().permissions().mode();
            files.insert(path.strip_prefix(&self.dir).unwrap().to_owned(), (mode, content));
        }
        let records = "git ls-files --stage; git for-each-ref refs/heads; git stash list --format='%H %gs'; \
            git symbolic-ref -q HEAD; git rev-parse HEAD; git diff --cached";
        State { files, git: self.sh(records).ok().stdout }
    }
}
