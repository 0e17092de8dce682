//! A scratch home with a repository in it, and a cleared environment to run programs there.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use serde_json::{Value, json};

pub(crate) const BINARY: &str = env!("CARGO_BIN_EXE_agent-ops");

#[derive(Clone)]
pub(crate) struct Scratch {
    _root: Arc<tempfile::TempDir>,
    pub binary: PathBuf,
    pub home: PathBuf,
    pub repo: PathBuf,
    /// Where programs start.
    pub dir: PathBuf,
    env: BTreeMap<String, String>,
    /// Whom programs run as, if not as the tests themselves.
    user: Option<u32>,
}

pub(crate) struct Run {
    pub exit: i32,
    pub stdout: String,
    pub stderr: String,
}

/// A hook's answer.
#[derive(Debug, PartialEq)]
pub(crate) enum Hooked {
    Silent,
    Deny(String),
    Ask(String),
    Approve,
    Block(String),
    Context(String),
    Tell(String),
}

impl Scratch {
    /// A repository with one commit, whose `make test` passes unless a file named `broken` exists.
    pub(crate) fn new() -> Self {
        let scratch = Self::empty();
        scratch.write("Makefile", "test:\n\t@test ! -e broken || { echo it is broken; false; }\n");
        scratch.write(".gitignore", "target/\nnode_modules/\ndist/\n.env\n");
        for file in ["README.md", "src/lib.rs", "src/main.rs", "docs/guide.md"] {
            scratch.write(file, "one\n");
        }
        scratch.commit_all();
        scratch
    }

    /// A repository with no commit.
    pub(crate) fn empty() -> Self {
        // Not in /tmp: Codex refuses a home there, and its sandbox leaves /tmp writable.
        let root = Arc::new(tempfile::Builder::new().prefix("agent-ops-test-").tempdir_in("/var/tmp").unwrap());
        let home = root.path().canonicalize().unwrap().join("home");
        let repo = home.join("repo");
        fs::create_dir_all(&repo).unwrap();
        // The copies for the base's checks outlast a command, and must go with the test.
        let temporary = home.with_file_name("tmp");
        fs::create_dir(&temporary).unwrap();
        let bin = Path::new(BINARY).parent().unwrap().display();
        // `scripts/other-gits` names the folder of another release of git.
        let git = std::env::var("AGENT_OPS_TEST_GIT").map(|folder| folder + ":").unwrap_or_default();
        let env = [
            ("HOME", home.to_str().unwrap()),
            ("PATH", &format!("{bin}:{git}/usr/local/bin:/usr/bin:/bin")),
            ("TMPDIR", temporary.to_str().unwrap()),
            ("LANG", "C.UTF-8"),
            ("BROWSER", "true"),
            ("GIT_CONFIG_NOSYSTEM", "1"),
        ];
        let env = env.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
        let scratch = Self { _root: root, binary: BINARY.into(), home, dir: repo.clone(), repo, env, user: None };
        // Maintenance runs in the background, where it would change a repository that a test copies or compares.
        let settings = "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n[maintenance]\nauto = false\n";
        scratch.write("../.gitconfig", settings);
        scratch.git("init -q");
        scratch
    }

    /// As [`Self::new`], after a committed `init` with these flags. Only a flag turns the gate on.
    pub(crate) fn installed(flags: &str) -> Self {
        let scratch = Self::new();
        let profile = if flags.contains("--profile") { "" } else { "--profile guardrails" };
        scratch.ops(&format!("init --yes --harness claude,codex {profile} {flags}")).ok();
        scratch.commit_all();
        scratch
    }

    /// Pushes to a new bare remote, which a teammate has cloned as `../mate`.
    pub(crate) fn shared(self) -> Self {
        self.git("init -q --bare ../origin.git && git remote add origin ../origin.git && git push -qu origin main");
        self.git("clone -q ../origin.git ../mate");
        self
    }

    /// Uncommitted changes, an untracked file, build output and a secret.
    pub(crate) fn dirty(self) -> Self {
        for file in [
            "README.md",
            "src/main.rs",
            "notes.txt",
            "target/debug/app",
            "node_modules/x/index.js",
            "dist/app.js",
            ".env",
        ] {
            self.write(file, "changed\n");
        }
        self
    }

    pub(crate) fn at(&self, dir: impl AsRef<Path>) -> Self {
        Self { dir: self.dir.join(dir), ..self.clone() }
    }

    pub(crate) fn with(&self, name: &str, value: impl AsRef<Path>) -> Self {
        let mut scratch = self.clone();
        scratch.env.insert(name.to_owned(), value.as_ref().to_str().unwrap().to_owned());
        scratch
    }

    /// Commands and hooks belong to this session from here on.
    pub(crate) fn session(&self, id: &str) -> Self {
        self.with("AGENT_OPS_SESSION_ID", id)
    }

    /// The same scratch for a user whom permissions hold for. Root gives all that is there so far to such a user.
    pub(crate) fn without_root(&self) -> Self {
        const NOBODY: u32 = 65534;
        if !rustix::process::geteuid().is_root() {
            return self.clone();
        }
        // That user may have no way to the build folder.
        let binary = self.home.with_file_name("agent-ops");
        fs::copy(BINARY, &binary).unwrap();
        self.with("OWNER", NOBODY.to_string()).sh("chown -R $OWNER:$OWNER $HOME/..").ok();
        let path = format!("{}:{}", binary.parent().unwrap().display(), self.var("PATH"));
        Self { binary, user: Some(NOBODY), ..self.with("PATH", path) }
    }

    pub(crate) fn var(&self, name: &str) -> &str {
        &self.env[name]
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.dir.join(name)
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub(crate) fn write_script(&self, name: &str, body: &str) {
        self.write(name, format!("#!/bin/sh\n{body}\n"));
        self.chmod(name, 0o755);
    }

    pub(crate) fn chmod(&self, name: &str, mode: u32) {
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(mode)).unwrap();
    }

    pub(crate) fn mode(&self, name: &str) -> u32 {
        self.path(name).metadata().unwrap().permissions().mode() & 0o777
    }

    #[track_caller]
    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    #[track_caller]
    pub(crate) fn json(&self, name: &str) -> Value {
        agent_ops::testing::parse_json(&self.read(name)).unwrap()
    }

    pub(crate) fn edit_json(&self, name: &str, edit: impl FnOnce(&mut Value)) {
        let mut value = self.json(name);
        edit(&mut value);
        self.write(name, format!("{value:#}\n"));
    }

    /// Edits the config as a person would, and trusts the result.
    pub(crate) fn configure(&self, edit: impl FnOnce(&mut Value)) {
        self.edit_json(".agent-ops/config.json", edit);
        self.ops("trust grant --yes").ok();
    }

    /// Every file, link and folder in the home, with its content.
    pub(crate) fn tree(&self) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
        let entries = walkdir::WalkDir::new(&self.home).into_iter().map(Result::unwrap);
        let content = |path: &Path| {
            path.read_link().map(|link| link.into_os_string().into_encoded_bytes()).or_else(|_| fs::read(path)).ok()
        };
        entries.map(|entry| (entry.path().to_owned(), content(entry.path()))).collect()
    }

    #[track_caller]
    pub(crate) fn assert_tree(&self, expected: &BTreeMap<PathBuf, Option<Vec<u8>>>) {
        let now = self.tree();
        let differing: Vec<_> =
            now.keys().chain(expected.keys()).filter(|path| now.get(*path) != expected.get(*path)).collect();
        assert!(differing.is_empty(), "{differing:#?}");
    }

    /// Every process that has this home, with its command line.
    pub(crate) fn processes(&self) -> Vec<(String, String)> {
        let with_environment = if cfg!(target_os = "linux") { "axeww" } else { "-axEww" };
        let all = Command::new("ps").args([with_environment, "-o", "pid=,args="]).output().unwrap().stdout;
        let (all, home) = (String::from_utf8_lossy(&all), format!("HOME={}", self.home.display()));
        let rows = all.lines().filter(|line| line.contains(&home)).filter_map(|line| line.trim().split_once(' '));
        rows.map(|(pid, rest)| (pid.into(), rest.into())).collect()
    }

    pub(crate) fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(&self.dir).env_clear().envs(&self.env);
        if let Some(user) = self.user {
            command.uid(user).gid(user);
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub(crate) fn sh(&self, script: &str) -> Run {
        Run::of(self.command("sh").args(["-c", script]), b"")
    }

    /// Runs a command as a person would, with a terminal for its input and output.
    pub(crate) fn at_a_terminal(&self, command: &str) -> Run {
        Run::of(self.command("script").args(["-qec", command, "/dev/null"]), b"")
    }

    #[track_caller]
    pub(crate) fn git(&self, arguments: &str) -> String {
        self.sh(&format!("git {arguments}")).ok().stdout.trim_end().to_owned()
    }

    pub(crate) fn commit_all(&self) {
        self.git("add -A && git commit -qm Change");
    }

    /// Runs the binary; `arguments` is split as a shell would split it.
    pub(crate) fn ops(&self, arguments: &str) -> Run {
        Run::of(self.command(&self.binary).args(shlex::split(arguments).unwrap()), b"")
    }

    /// The envelope of a command, after checking its code and that its exit status agrees.
    #[track_caller]
    pub(crate) fn expect(&self, arguments: &str, code: &str) -> Value {
        let run = self.ops(&format!("--json {arguments}"));
        let envelope: Value =
            serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{}{}", run.stdout, run.stderr));
        assert_eq!(envelope["code"], code, "{envelope:#}");
        assert_eq!(envelope["status"] == "ok", run.exit == 0, "{envelope:#}");
        envelope
    }

    /// The message of a command that must fail with `code`.
    #[track_caller]
    pub(crate) fn refusal(&self, arguments: &str, code: &str) -> String {
        self.expect(arguments, code)["errors"][0]["message"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub(crate) fn create_task(&self) -> Value {
        self.expect("task create --title Change --criterion 'It works' --criterion 'Tests pass'", "TASK_CREATED")["data"].take()
    }

    #[track_caller]
    pub(crate) fn raw_hook(&self, harness: &str, event: &str, payload: &[u8]) -> Hooked {
        let run = Run::of(self.command(&self.binary).args(["hook", harness, event]), payload).ok();
        assert_eq!(run.stderr, "");
        if run.stdout.is_empty() {
            return Hooked::Silent;
        }
        let reply: Value = serde_json::from_str(&run.stdout).unwrap();
        let (specific, text) = (&reply["hookSpecificOutput"], |value: &Value| value.as_str().unwrap().to_owned());
        match specific["permissionDecision"].as_str().or(reply["decision"].as_str()) {
            Some("deny") => Hooked::Deny(text(&specific["permissionDecisionReason"])),
            Some("ask") => Hooked::Ask(text(&specific["permissionDecisionReason"])),
            Some("block") => Hooked::Block(text(&reply["reason"])),
            _ if specific["decision"]["behavior"] == "allow" => Hooked::Approve,
            _ if specific["additionalContext"].is_string() => Hooked::Context(text(&specific["additionalContext"])),
            _ => Hooked::Tell(text(&reply["systemMessage"])),
        }
    }

    #[track_caller]
    pub(crate) fn hook(&self, harness: &str, event: &str, mut payload: Value) -> Hooked {
        payload["session_id"] = self.env.get("AGENT_OPS_SESSION_ID").map_or("s1", String::as_str).into();
        payload["hook_event_name"] = event.into();
        if payload["cwd"].is_null() {
            payload["cwd"] = json!(self.dir.to_string_lossy());
        }
        self.raw_hook(harness, event, payload.to_string().as_bytes())
    }

    #[track_caller]
    pub(crate) fn tool(&self, name: &str, input: Value) -> Hooked {
        let mut payload = json!({"tool_name": name});
        payload["tool_input"] = input;
        self.hook(if name == "apply_patch" { "codex" } else { "claude" }, "PreToolUse", payload)
    }

    #[track_caller]
    pub(crate) fn bash(&self, command: &str) -> Hooked {
        self.tool("Bash", json!({"command": command}))
    }

    #[track_caller]
    pub(crate) fn write_tool(&self, name: &str) -> Hooked {
        self.tool("Write", json!({"file_path": self.path(name), "content": "text\n"}))
    }

    /// Starts a session, and returns this scratch as that session sees it.
    #[track_caller]
    pub(crate) fn start(&self, id: &str) -> Self {
        let session = self.session(id);
        assert_eq!(session.hook("claude", "SessionStart", json!({"source": "startup"})), Hooked::Silent);
        session
    }

    #[track_caller]
    pub(crate) fn stop(&self) -> Hooked {
        self.hook("claude", "Stop", json!({"stop_hook_active": false}))
    }
}

impl Run {
    pub(crate) fn of(command: &mut Command, stdin: &[u8]) -> Self {
        let mut child = command.spawn().unwrap();
        // A program may exit without reading its input.
        drop(child.stdin.take().unwrap().write_all(stdin));
        let output = child.wait_with_output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { exit: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    #[track_caller]
    pub(crate) fn ok(self) -> Self {
        assert_eq!(self.exit, 0, "{}{}", self.stdout, self.stderr);
        self
    }
}

macro_rules! expect_reply {
    ($($method:ident: $variant:ident),*) => {
        impl Hooked {$(
            /// Asserts the kind of answer and some of its words, and returns its text.
            #[track_caller]
            pub(crate) fn $method(self, pieces: &[&str]) -> String {
                let Self::$variant(text) = self else { panic!("expected {}, got {self:?}", stringify!($variant)) };
                super::assert_has(&text, pieces);
                text
            }
        )*}
    };
}

expect_reply!(denies: Deny, asks: Ask, blocks: Block, informs: Context, tells: Tell);
