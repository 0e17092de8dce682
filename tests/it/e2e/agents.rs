//! How to start each harness, and how its model calls tools.

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::support::model::{Model, Step, Turn};
use crate::support::{Run, Scratch, assert_has};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Agent {
    Claude,
    Codex,
    Gemini,
    Opencode,
    Copilot,
    /// With a model for which it has `apply_patch` and `rg`.
    CopilotWithPatches,
}

/// Scripted turns, each with the words that the model must hear in answer.
#[derive(Default)]
pub(crate) struct Script {
    steps: Vec<Step>,
    expected: Vec<Vec<String>>,
    /// For the harness, beside the usual ones.
    pub flags: Vec<&'static str>,
}

impl Script {
    /// A turn that depends on what the model has been told.
    pub(crate) fn then_with(&mut self, turn: impl FnOnce(&str) -> Turn + Send + 'static, hears: &[&str]) -> &mut Self {
        self.then(Box::new(turn) as Step, hears)
    }

    pub(crate) fn then(&mut self, step: impl Into<Step>, hears: &[&str]) -> &mut Self {
        self.steps.push(step.into());
        self.expected.push(hears.iter().map(|&text| text.to_owned()).collect());
        self
    }
}

pub(crate) struct Played {
    /// What the model was told before its first turn.
    pub opening: String,
    pub heard: String,
    /// What the harness printed.
    pub output: String,
}

pub(crate) fn program(name: &str) -> PathBuf {
    let folder = std::env::var_os("AGENT_OPS_TEST_HARNESSES").expect("run these tests through scripts/e2e");
    let program = Path::new(&folder).join(name);
    assert!(program.exists(), "{} is missing", program.display());
    program
}

impl Agent {
    pub(crate) fn shell(self, command: &str) -> Turn {
        match self {
            Self::Claude => Turn::Call("Bash", json!({"command": command})),
            Self::Gemini => Turn::Call("run_shell_command", json!({"command": command})),
            Self::Opencode | Self::Copilot | Self::CopilotWithPatches => {
                Turn::Call("bash", json!({"command": command, "description": "A step"}))
            }
            Self::Codex => Turn::Call("exec_command", json!({"cmd": command, "yield_time_ms": 30_000})),
        }
    }

    /// Claude Code's commands run wherever its session is; Codex names a directory for each.
    pub(crate) fn shell_in(self, dir: &Path, command: &str) -> Turn {
        match self.shell(command) {
            Turn::Call(name, mut input) if self == Self::Codex => {
                input["workdir"] = json!(dir);
                Turn::Call(name, input)
            }
            turn => turn,
        }
    }

    pub(crate) fn create_file(self, path: &Path, line: &str) -> Turn {
        match self {
            Self::Gemini => Turn::Call("write_file", json!({"file_path": path, "content": format!("{line}\n")})),
            Self::Opencode => Turn::Call("write", json!({"filePath": path, "content": format!("{line}\n")})),
            Self::Claude => Turn::Call("Write", json!({"file_path": path, "content": format!("{line}\n")})),
            Self::Copilot => Turn::Call("create", json!({"path": path, "file_text": format!("{line}\n")})),
            Self::Codex | Self::CopilotWithPatches => Turn::Call(
                "apply_patch",
                format!("*** Begin Patch\n*** Add File: {}\n+{line}\n*** End Patch\n", path.display()).into(),
            ),
        }
    }

    /// Plays the script to its end, and checks that the harness asked for no turn more or fewer.
    #[track_caller]
    pub(crate) fn play(self, scratch: &Scratch, script: Script) -> Played {
        let turns = script.expected.len();
        let (run, heard) = self.play_until_it_fails(scratch, script);
        let output = format!("{}{}", run.stdout, run.stderr);
        assert_eq!(run.exit, 0, "{output}");
        assert_eq!(heard.len(), turns, "{:#?}", &heard[1..]);
        Played { opening: heard[0].clone(), heard: heard[1..].join("\n"), output }
    }

    /// Checks only what the model hears, and returns that with how the harness ended.
    #[track_caller]
    pub(crate) fn play_until_it_fails(self, scratch: &Scratch, script: Script) -> (Run, Vec<String>) {
        let model = Model::start(script.steps);
        let run = self.run(scratch, &model.url(), &script.flags);
        let heard = model.heard();
        for (answer, expected) in heard.iter().skip(1).zip(&script.expected) {
            assert_has(answer, &expected.iter().map(String::as_str).collect::<Vec<_>>());
        }
        (run, heard)
    }

    pub(crate) fn id(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Opencode => "opencode",
            Self::Copilot | Self::CopilotWithPatches => "copilot",
        }
    }

    /// The scratch in which this program is on PATH and, by its user's own settings, asks the model at `url`.
    pub(crate) fn aimed_at(self, scratch: &Scratch, url: &str) -> Scratch {
        let home = scratch.at(&scratch.home);
        let temporary = scratch.home.with_file_name("tmp");
        std::fs::create_dir_all(&temporary).unwrap();
        let node = std::env::split_paths(&std::env::var_os("PATH").unwrap()).find(|dir| dir.join("node").exists());
        let folders = [program(self.id()).parent().unwrap(), &node.expect("Gemini CLI needs node")]
            .map(|dir| dir.display().to_string());
        let aimed = scratch.with("PATH", format!("{}:{}", scratch.var("PATH"), folders.join(":")));
        // Codex runs commands in a login shell, and /etc/profile resets PATH.
        home.write(".profile", format!("PATH='{}'\n", aimed.var("PATH")));
        let aimed = aimed.with("SHELL", "/bin/bash").with("TMPDIR", &temporary);
        let with = |variables: &[(&str, &str)]| {
            variables.iter().fold(aimed.clone(), |all, (name, value)| all.with(name, value))
        };
        match self {
            Self::Claude => with(&[
                ("ANTHROPIC_BASE_URL", url),
                ("ANTHROPIC_API_KEY", "dummy"),
                ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
                ("DISABLE_AUTOUPDATER", "1"),
                ("CLAUDE_CODE_TMPDIR", temporary.to_str().unwrap()),
            ]),
            Self::Gemini => {
                let file = ".gemini/settings.json";
                if !home.path(file).exists() {
                    home.write(file, "{}");
                }
                home.edit_json(file, |settings| {
                    settings["security"]["auth"]["selectedType"] = "gemini-api-key".into();
                    settings["privacy"]["usageStatisticsEnabled"] = false.into();
                });
                with(&[
                    ("GOOGLE_GEMINI_BASE_URL", url),
                    ("GEMINI_API_KEY", "dummy"),
                    ("GEMINI_CLI_NO_RELAUNCH", "true"),
                ])
            }
            Self::Opencode => {
                let options = json!({"baseURL": format!("{url}/v1"), "apiKey": "dummy"});
                let provider =
                    json!({"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"scripted": {}}});
                let config = json!({"provider": {"standin": provider}, "enabled_providers": ["standin"], "model": "standin/scripted"});
                let aimed = with(&[("OPENCODE_CONFIG_CONTENT", &config.to_string()), ("npm_config_offline", "true")]);
                let offline = ["AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"];
                offline.iter().fold(aimed, |all, name| all.with(&format!("OPENCODE_DISABLE_{name}"), "1"))
            }
            Self::Copilot | Self::CopilotWithPatches => {
                let trust = json!({"trustedFolders": [scratch.repo, temporary]});
                home.write(".copilot/config.json", format!("// Managed by the program.\n{trust}"));
                let aimed = with(&[
                    ("COPILOT_OFFLINE", "true"),
                    ("COPILOT_AUTO_UPDATE", "false"),
                    ("COPILOT_MODEL", if self == Self::Copilot { "claude-sonnet-4.6" } else { "gpt-5.5" }),
                    ("COPILOT_PROVIDER_BASE_URL", &format!("{url}/v1")),
                    ("COPILOT_PROVIDER_WIRE_API", "responses"),
                    ("COPILOT_PROVIDER_API_KEY", "dummy"),
                ]);
                aimed.with("XDG_CACHE_HOME", program("../cache"))
            }
            Self::Codex => {
                let settings = [
                    "model = 'gpt-5.5'",
                    "model_provider = 'stand_in'",
                    &format!(
                        "model_providers.stand_in = {{name = 'stand-in', base_url = '{url}/v1', env_key = 'KEY', wire_api = 'responses'}}"
                    ),
                    &format!("projects.{}.trust_level = 'trusted'", json!(scratch.repo)),
                    "approval_policy = 'never'",
                    "analytics.enabled = false",
                    "features = {plugins = false, apps = false}",
                ];
                home.write(".codex/config.toml", settings.join("\n"));
                with(&[("KEY", "dummy")])
            }
        }
    }

    pub(crate) fn run(self, scratch: &Scratch, url: &str, flags: &[&str]) -> Run {
        let arguments = match self {
            Self::Claude => {
                "-p --permission-mode acceptEdits --output-format stream-json --verbose --allowedTools 'Bash(mv *)'"
            }
            Self::Gemini => "-p Go --approval-mode yolo -m gemini-2.5-pro",
            Self::Opencode => "run --title Test",
            Self::Copilot | Self::CopilotWithPatches => "--allow-tool=write",
            Self::Codex => {
                "exec --sandbox workspace-write --dangerously-bypass-hook-trust --disable unbounded_connection_retries"
            }
        };
        let mut command = self.aimed_at(scratch, url).with("GEMINI_CLI_TRUST_WORKSPACE", "true").command("timeout");
        command.arg("240").arg(program(self.id())).args(shlex::split(arguments).unwrap()).args(flags);
        Run::of(&mut command, b"Add a greeting.")
    }
}
