//! How to start each harness, and how its model calls tools.

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::support::model::{Model, Step, Turn};
use crate::support::{Run, Scratch, assert_has};

#[derive(Clone, Copy, PartialEq)]
pub enum Agent {
    Claude,
    Codex,
}

/// Scripted turns, each with the words that the model must hear in answer.
#[derive(Default)]
pub struct Script {
    steps: Vec<Step>,
    expected: Vec<Vec<String>>,
}

impl Script {
    pub fn then(&mut self, step: impl Into<Step>, hears: &[&str]) -> &mut Self {
        self.steps.push(step.into());
        self.expected.push(hears.iter().map(|&text| text.to_owned()).collect());
        self
    }
}

pub struct Played {
    /// What the model was told before its first turn.
    pub opening: String,
    pub heard: String,
    /// What the harness printed.
    pub output: String,
}

fn program(name: &str) -> PathBuf {
    let folder = std::env::var_os("AGENT_OPS_TEST_HARNESSES").expect("run these tests through scripts/e2e");
    let program = Path::new(&folder).join(name);
    assert!(program.exists(), "{} is missing", program.display());
    program
}

impl Agent {
    pub fn shell(self, command: &str) -> Turn {
        match self {
            Self::Claude => Turn::Call("Bash", json!({"command": command})),
            Self::Codex => Turn::Call("exec_command", json!({"cmd": command, "yield_time_ms": 30_000})),
        }
    }

    /// Claude Code's commands run wherever its session is; Codex names a directory for each.
    pub fn shell_in(self, dir: &Path, command: &str) -> Turn {
        match self.shell(command) {
            Turn::Call(name, mut input) if self == Self::Codex => {
                input["workdir"] = json!(dir);
                Turn::Call(name, input)
            }
            turn => turn,
        }
    }

    pub fn create_file(self, path: &Path, line: &str) -> Turn {
        match self {
            Self::Claude => Turn::Call("Write", json!({"file_path": path, "content": format!("{line}\n")})),
            Self::Codex => Turn::Call(
                "apply_patch",
                format!("*** Begin Patch\n*** Add File: {}\n+{line}\n*** End Patch\n", path.display()).into(),
            ),
        }
    }

    /// Plays the script to its end, and checks that the harness asked for no turn more or fewer.
    #[track_caller]
    pub fn play(self, scratch: &Scratch, script: Script) -> Played {
        let model = Model::start(script.steps);
        let run = self.run(scratch, &model.url());
        let (heard, output) = (model.heard(), format!("{}{}", run.stdout, run.stderr));
        assert_eq!(run.exit, 0, "{output}");
        for (answer, expected) in heard[1..].iter().zip(&script.expected) {
            assert_has(answer, &expected.iter().map(String::as_str).collect::<Vec<_>>());
        }
        assert_eq!(heard.len(), script.expected.len(), "{:#?}", &heard[1..]);
        Played { opening: heard[0].clone(), heard: heard[1..].join("\n"), output }
    }

    fn run(self, scratch: &Scratch, url: &str) -> Run {
        // Codex runs commands in a login shell, and /etc/profile resets PATH.
        std::fs::write(scratch.home.join(".profile"), format!("PATH='{}'\n", scratch.var("PATH"))).unwrap();
        let mut command = scratch.command("timeout");
        command.arg("240").env("SHELL", "/bin/bash");
        match self {
            Self::Claude => command
                .arg(program("claude"))
                .args("-p --permission-mode acceptEdits --output-format stream-json --verbose".split(' '))
                .args(["--allowedTools", "Bash(mv *)"])
                .envs([("ANTHROPIC_BASE_URL", url), ("ANTHROPIC_API_KEY", "dummy")])
                .envs([("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"), ("DISABLE_AUTOUPDATER", "1")])
                .env("CLAUDE_CODE_TMPDIR", scratch.home.parent().unwrap()),
            Self::Codex => {
                let settings = [
                    "model=\"gpt-5.5\"",
                    "model_provider=\"stand_in\"",
                    &format!(
                        "model_providers.stand_in={{name=\"stand-in\",base_url=\"{url}/v1\",env_key=\"KEY\",wire_api=\"responses\"}}"
                    ),
                    &format!("projects={{{}={{trust_level=\"trusted\"}}}}", json!(scratch.repo)),
                    "approval_policy=\"never\"",
                    "analytics.enabled=false",
                    "features.plugins=false",
                    "features.apps=false",
                ];
                command
                    .arg(program("codex"))
                    .args("exec --sandbox workspace-write --dangerously-bypass-hook-trust --disable unbounded_connection_retries".split(' '))
                    .args(settings.iter().flat_map(|setting| ["-c", setting]))
                    .env("KEY", "dummy")
            }
        };
        Run::of(&mut command, b"Add a greeting.")
    }
}
