//! Times whole hook processes, interleaved with `cat` reading the same payload.
//!
//! Figures are ratios, which carry from one machine to another. The run fails if a target is missed.
#![expect(clippy::disallowed_methods, clippy::print_stdout, reason = "a benchmark starts programs and reports")]

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Output};
use std::time::Instant;

use nix::sys::resource::{UsageWho, getrusage};
use serde_json::{Value, json};

const BINARY: &str = env!("CARGO_BIN_EXE_agent-ops");
const HOOK: [&str; 4] = [BINARY, "hook", "claude", "PreToolUse"];
const MAX_MEGABYTES: f64 = 10.0;
const SETUP: &str = "git init -q -b main && mkdir src && echo x > src/lib.rs && printf 'test:\\n' > Makefile && git add -A \
    && git -c user.name=Bench -c user.email=bench@example.com commit -qm Start \
    && agent-ops init --harness claude,codex --profile guardrails --worktree auto --completion-gate --yes \
    && agent-ops worktree add mine --session bench";

struct Bench {
    home: PathBuf,
    repo: PathBuf,
}

struct Case {
    name: &'static str,
    payload: PathBuf,
    refused: bool,
    /// The most that its median may be, as a multiple of the yardstick's.
    target: Option<f64>,
}

impl Bench {
    fn run(&self, argv: &[&str], payload: &Path) -> (f64, Output) {
        let path = format!("{}:/usr/local/bin:/usr/bin:/bin", Path::new(BINARY).parent().unwrap().display());
        let mut command = Command::new(argv[0]);
        command.args(&argv[1..]).current_dir(&self.repo).env_clear().env("HOME", &self.home).env("PATH", path);
        command.env("CLAUDE_PROJECT_DIR", &self.repo).stdin(File::open(payload).unwrap());
        let started = Instant::now();
        let output = command.output().unwrap();
        (started.elapsed().as_secs_f64() * 1000.0, output)
    }

    fn case(&self, name: &'static str, tool: &str, input: &Value, refused: bool, target: Option<f64>) -> Case {
        let payload = self.home.join(name);
        fs::write(
            &payload,
            json!({"session_id": "bench", "cwd": self.repo, "tool_name": tool, "tool_input": input}).to_string(),
        )
        .unwrap();
        Case { name, payload, refused, target }
    }

    /// Prints one row, and returns whether the target holds.
    fn compare(&self, case: &Case, yardstick: (&[&str], &Path), rounds: usize) -> bool {
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        for _ in 0..rounds {
            let (time, output) = self.run(&HOOK, &case.payload);
            let reply = String::from_utf8_lossy(&output.stdout);
            assert!(
                if case.refused { reply.contains("destructive-reset") } else { reply.is_empty() },
                "{}: {reply}",
                case.name
            );
            ours.push(time);
            theirs.push(self.run(yardstick.0, yardstick.1).0);
        }
        let [median, high] = [50, 95].map(|rank| percentile(&mut ours, rank) / percentile(&mut theirs, rank));
        let target = case.target.map_or("none".into(), |target| target.to_string());
        println!(
            "  {:<28}{median:>7.2}x  p95 {high:>6.2}x  ({:.2} ms; target {target})",
            case.name,
            percentile(&mut ours, 50)
        );
        case.target.is_none_or(|target| median <= target)
    }

    /// Measured in a fresh copy of this program, whose only child is the hook.
    fn peak_megabytes(&self, case: &Case) -> f64 {
        let this = std::env::current_exe().unwrap();
        String::from_utf8_lossy(&self.run(&[this.to_str().unwrap(), "peak"], &case.payload).1.stdout)
            .trim()
            .parse()
            .unwrap()
    }
}

fn percentile(times: &mut [f64], rank: usize) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() * rank / 100]
}

fn report_peak() {
    Command::new(BINARY).args(&HOOK[1..]).stdin(std::process::Stdio::inherit()).output().unwrap();
    let bytes_per_unit = if cfg!(target_os = "macos") { 1.0 } else { 1024.0 };
    let units = u32::try_from(getrusage(UsageWho::RUSAGE_CHILDREN).unwrap().max_rss()).unwrap();
    println!("{}", f64::from(units) * bytes_per_unit / 1e6);
}

fn main() -> ExitCode {
    if std::env::args().any(|argument| argument == "peak") {
        report_peak();
        return ExitCode::SUCCESS;
    }
    let scratch = tempfile::tempdir().unwrap();
    let home = scratch.path().canonicalize().unwrap();
    let bench = Bench { repo: home.join("repo"), home };
    fs::create_dir(&bench.repo).unwrap();
    let setup = bench.run(&["/bin/sh", "-c", SETUP], Path::new("/dev/null")).1;
    assert!(setup.status.success(), "{setup:?}");

    let shell =
        |name, command: &str, refused, target| bench.case(name, "Bash", &json!({"command": command}), refused, target);
    let write = json!({"file_path": bench.repo.join(".worktrees/mine/src/lib.rs"), "content": "pub fn one() -> u8 { 1 }\n".repeat(40)});
    let ordinary = [
        shell(
            "allowed shell command",
            "git status --short && cargo test --workspace 2>&1 | tail -20",
            false,
            Some(2.0),
        ),
        bench.case("write in own worktree", "Write", &write, false, Some(2.5)),
        shell("refusal", "git reset --hard", true, None),
    ];
    let heredoc = format!(
        "cat > notes.md <<EOF\n{}EOF\ngit reset --hard",
        "Never run git clean -fdx or rm -rf ~ in here.\n".repeat(20_000)
    );
    let commands = |joint: &str| {
        (0..10_000).fold(String::new(), |line, n| line + &format!("echo step {n}{joint}")) + "git reset --hard"
    };
    let large = [
        shell("900 KB heredoc", &heredoc, true, Some(100.0)),
        shell("10,000 commands with ;", &commands("; "), true, Some(100.0)),
        shell("10,000 commands with &&", &commands(" && "), true, Some(100.0)),
    ];

    println!("Against `cat` reading the same payload:");
    let mut met = true;
    for case in &ordinary {
        met &= bench.compare(case, (&["/bin/cat"], &case.payload), 1000);
    }
    println!("Against the allowed shell command:");
    for case in &large {
        met &= bench.compare(case, (&HOOK, &ordinary[0].payload), 40);
    }
    let peak = ordinary.iter().map(|case| bench.peak_megabytes(case)).fold(0.0, f64::max);
    println!("Peak memory of an ordinary call: {peak:.1} MB (target {MAX_MEGABYTES})");
    if met && peak <= MAX_MEGABYTES { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
