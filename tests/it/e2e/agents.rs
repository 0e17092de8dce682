//! How to start each harness, and how its model calls tools.

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::support::model::{Model, Step, Turn};
use crate::support::{Run, Scratch, assert_has};

#[derive(Clone, Copy, PartialEq)]
pub enum Agent {
    Claude,
    Codex,
    Gemini,
    Opencode,
}

/// Scripted turns, each with the words that the model must hear in answer.
#[derive(Default)]
pub struct Script {
    steps: Vec<Step>,
    expected: Vec<Vec<String>>,
}

impl Script {
    /// A turn that depends on what the model has been told.
    pub fn then_with(&mut self, turn: impl FnOnce(&str) -> Turn + Send + 'static, hears: &[&str]) -> &mut Self {
        self.then(Box::new(turn) as Step, hears)
    }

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

pub fn program(name: &str) -> PathBuf {
    let folder = std::env::var_os("AGENT_OPS_TEST_HARNESSES").expect("run these tests through scripts/e2e");
    let program = Path::new(&folder).join(name);
    assert!(program.exists(), "{} is missing", program.display());
    program
}

impl Agent {
    pub fn shell(self, command: &str) -> Turn {
        match self {
            Self::Claude => Turn::Call("Bash", json!({"command": command})),
            Self::Gemini => Turn::Call("run_shell_command", json!({"command": command})),
            Self::Opencode => Turn::Call("bash", json!({"command": command, "description": "A step"})),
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
            Self::Gemini => Turn::Call("write_file", json!({"file_path": path, "content": format!("{line}\n")})),
            Self::Opencode => Turn::Call("write", json!({"filePath": path, "content": format!("{line}\n")})),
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
        let temporary = scratch.home.with_file_name("tmp");
        std::fs::create_dir_all(&temporary).unwrap();
        command.arg("240").env("SHELL", "/bin/bash").env("TMPDIR", &temporary);
        match self {
            Self::Claude => command
                .arg(program("claude"))
                .args("-p --permission-mode acceptEdits --output-format stream-json --verbose".split(' '))
                .args(["--allowedTools", "Bash(mv *)"])
                .envs([("ANTHROPIC_BASE_URL", url), ("ANTHROPIC_API_KEY", "dummy")])
                .envs([("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"), ("DISABLE_AUTOUPDATER", "1")])
                .env("CLAUDE_CODE_TMPDIR", &temporary),
            Self::Gemini => {
                let (home, file) = (scratch.at(&scratch.home), ".gemini/settings.json");
                if !home.path(file).exists() {
                    home.write(file, "{}");
                }
                home.edit_json(file, |settings| {
                    settings["security"]["auth"]["selectedType"] = "gemini-api-key".into();
                    settings["privacy"]["usageStatisticsEnabled"] = false.into();
                });
                let node = std::env::split_paths(&std::env::var_os("PATH").unwrap())
                    .map(|dir| dir.join("node"))
                    .find(|node| node.exists());
                command
                    .args([node.expect("Gemini CLI needs node"), program("gemini")])
                    .args("-p Go --approval-mode yolo -m gemini-2.5-pro".split(' '))
                    .envs([("GOOGLE_GEMINI_BASE_URL", url), ("GEMINI_API_KEY", "dummy")])
                    .envs([("GEMINI_CLI_NO_RELAUNCH", "true"), ("GEMINI_CLI_TRUST_WORKSPACE", "true")])
            }
            Self::Opencode => {
                let options = json!({"baseURL": format!("{url}/v1"), "apiKey": "dummy"});
                let provider =
                    json!({"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"scripted": {}}});
                let config = json!({"provider": {"standin": provider}, "enabled_providers": ["standin"], "model": "standin/scripted"});
                let offline = ["AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"];
                command
                    .arg(program("opencode"))
                    .args("run --title Test".split(' '))
                    .envs(offline.map(|name| (format!("OPENCODE_DISABLE_{name}"), "1")))
                    .envs([("OPENCODE_CONFIG_CONTENT", config.to_string().as_str()), ("npm_config_offline", "true")])
            }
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
