//! Times whole hook processes, each interleaved with its yardstick.
//!
//! Figures are ratios, which carry from one machine to another. The run fails if a target is missed.
#![expect(clippy::disallowed_methods, clippy::print_stdout, reason = "a benchmark starts programs and reports")]

mod assay;
mod calls;
mod checks;
mod crowds;
mod office;
mod peer;
mod resident;
mod runs;
mod saving;
mod scale;
mod scripts;
mod stand_in;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Output, Stdio};
use std::time::Instant;

use nix::sys::resource::{UsageWho, getrusage};
use serde_json::{Value, json};

const BINARY: &str = env!("CARGO_BIN_EXE_agent-ops");
const HOOK: [&str; 4] = [BINARY, "hook", "claude", "PreToolUse"];

/// A scratch home with a repository in it.
struct Bench {
    home: tempfile::TempDir,
    repo: PathBuf,
}

struct Timed<'a> {
    bench: &'a Bench,
    argv: &'a [&'a str],
    payload: &'a Path,
    /// What its output must hold; empty for no output at all. A fast wrong answer is no result.
    reply: Option<&'a str>,
}

impl Bench {
    fn new() -> Self {
        let home = tempfile::Builder::new().prefix("agent-ops-bench-").tempdir().unwrap();
        let repo = home.path().canonicalize().unwrap().join("repo");
        fs::create_dir_all(repo.join("src")).unwrap();
        fs::write(home.path().join(".gitconfig"), "[user]\nname = Bench\nemail = bench@example.com\n[gc]\nauto = 0\n")
            .unwrap();
        Self { home, repo }
    }

    fn with_files(count: usize) -> Self {
        let bench = Self::new();
        for n in 0..count {
            let dir = bench.repo.join(format!("src/{}/{}", n / 1000, n / 100));
            fs::create_dir_all(&dir).unwrap();
            fs::write(dir.join(format!("{n}.rs")), (n % 100).to_string()).unwrap();
        }
        bench
    }

    fn install(&self, worktrees: &str) {
        self.sh(&format!(
            "git init -q -b main && echo x > src/lib.rs && printf 'test:\\n\\ttrue\\n' > Makefile \
             && agent-ops init --harness claude,codex --profile guardrails --worktree {worktrees} --completion-gate --yes \
             && git add -A && git commit -qm Start"
        ));
    }

    /// Every feature that a hook pays for.
    fn install_everything(&self) {
        self.install("auto");
        self.sh("agent-ops update --profile guardrails --profile advisory --profile run --office on --yes \
             && git add -A && git commit -qm Everything");
    }

    /// A copy of the binary, as `cargo install --path` makes. `AGENT_OPS_BENCH_BINARY` names another to copy.
    fn copy_binary(&self) -> String {
        let copy = self.home.path().join("installed/agent-ops");
        fs::create_dir(copy.parent().unwrap()).unwrap();
        fs::copy(std::env::var("AGENT_OPS_BENCH_BINARY").as_deref().unwrap_or(BINARY), &copy).unwrap();
        copy.to_str().unwrap().to_owned()
    }

    /// The shell line that `init` wrote into Claude Code's settings for an event.
    fn installed_command(&self, event: &str) -> String {
        let settings: Value =
            serde_json::from_slice(&fs::read(self.repo.join(".claude/settings.json")).unwrap()).unwrap();
        settings["hooks"][event][0]["hooks"][0]["command"].as_str().unwrap().to_owned()
    }

    fn sh(&self, script: &str) {
        let (_, output) = self.run(&["/bin/sh", "-c", script], Path::new("/dev/null"));
        assert!(output.status.success(), "{output:?}");
    }

    fn run(&self, argv: &[&str], payload: &Path) -> (f64, Output) {
        let path = format!(
            "{1}/installed:{0}:{1}/bin:/usr/local/bin:/usr/bin:/bin",
            Path::new(BINARY).parent().unwrap().display(),
            self.home.path().display()
        );
        let mut command = Command::new(argv[0]);
        command.args(&argv[1..]).current_dir(&self.repo).env_clear().env("HOME", self.home.path()).env("PATH", path);
        command.env("CLAUDE_PROJECT_DIR", &self.repo).env("BROWSER", "true").stdin(File::open(payload).unwrap());
        let started = Instant::now();
        let output = command.output().unwrap();
        (started.elapsed().as_secs_f64() * 1000.0, output)
    }

    fn payload(&self, name: &str, mut fields: Value) -> PathBuf {
        fields["cwd"] = json!(self.repo);
        fields.as_object_mut().unwrap().entry("session_id").or_insert(json!("bench"));
        let file = self.home.path().join(name);
        fs::write(&file, fields.to_string()).unwrap();
        file
    }

    /// Measured in a fresh copy of this program, whose only child is the one in question.
    fn peak_megabytes(&self, argv: &[&str], payload: &Path) -> f64 {
        let this = std::env::current_exe().unwrap();
        String::from_utf8_lossy(&self.run(&[&[this.to_str().unwrap(), "peak"], argv].concat(), payload).1.stdout)
            .trim()
            .parse()
            .unwrap()
    }
}

impl Drop for Bench {
    /// The Office would outlive its home by up to 15 seconds, and disturb the next figure.
    fn drop(&mut self) {
        if let Some(pid) = self.office().and_then(|record| i32::try_from(record["pid"].as_i64()?).ok()) {
            rustix::process::kill_process(rustix::process::Pid::from_raw(pid).unwrap(), rustix::process::Signal::TERM)
                .ok();
        }
    }
}

impl Timed<'_> {
    fn once(&self) -> f64 {
        let (time, output) = self.bench.run(self.argv, self.payload);
        let said = String::from_utf8_lossy(&output.stdout);
        assert!(
            self.reply.is_none_or(|reply| said.contains(reply) && said.is_empty() == reply.is_empty()),
            "{output:?}"
        );
        time
    }
}

/// Prints one row, and returns whether the median is within `target` times the yardstick's.
fn compare(name: &str, subject: &Timed<'_>, yardstick: &Timed<'_>, rounds: usize, target: Option<f64>) -> bool {
    // The second run of the yardstick counts, so that a heavy subject's cold caches do not flatter the ratio.
    compare_runs(name, || (subject.once(), [yardstick.once(), yardstick.once()][1]), rounds, target)
}

/// `round` returns the subject's time and the yardstick's.
fn compare_runs(name: &str, mut round: impl FnMut() -> (f64, f64), rounds: usize, target: Option<f64>) -> bool {
    let (mut ours, mut theirs): (Vec<_>, Vec<_>) = (0..rounds).map(|_| round()).unzip();
    let [median, high] = [50, 95].map(|rank| percentile(&mut ours, rank) / percentile(&mut theirs, rank));
    let (time, goal) = (percentile(&mut ours, 50), target.map_or("none".into(), |target| target.to_string()));
    println!("  {name:<32}{median:>7.2}x  p95 {high:>6.2}x  ({time:.2} ms; target {goal})");
    target.is_none_or(|target| median <= target)
}

fn percentile(times: &mut [f64], rank: usize) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() * rank / 100]
}

fn report_peak() {
    let argv: Vec<_> = std::env::args().skip(2).collect();
    assert!(Command::new(&argv[0]).args(&argv[1..]).stdout(Stdio::null()).status().unwrap().success());
    let bytes_per_unit = if cfg!(target_os = "macos") { 1.0 } else { 1024.0 };
    let units = u32::try_from(getrusage(UsageWho::RUSAGE_CHILDREN).unwrap().max_rss()).unwrap();
    println!("{}", f64::from(units) * bytes_per_unit / 1e6);
}

fn main() -> ExitCode {
    let given = |word: &str| std::env::args().any(|argument| argument == word);
    if given("peak") {
        report_peak();
        return ExitCode::SUCCESS;
    }
    let groups: [(_, _, fn() -> bool); 15] = [
        ("quick", "Against `cat` reading the same payload:", calls::judging),
        ("scripts", "What reading a script adds to a call, against `cat`:", scripts::reading),
        ("saving", "The history in 10,000 files:", || saving::calls(10_000, 300) & saving::growth()),
        ("saving-large", "The history in 100,000 files:", || saving::calls(100_000, 60)),
        ("stops", "A stop in 50,000 files, against `git status`:", || scale::stops("off") & scale::stops("auto")),
        ("starts", "A start beside untracked data:", scale::starts),
        ("histories", "With 10,000 tasks stored, against ten:", scale::histories),
        ("adding", "In 10,000 files, against `git worktree add`:", crowds::adding),
        ("neighbours", "With 100 worktrees, against one:", crowds::neighbours),
        ("checks", "`verify`, against the verifier alone:", checks::verifying),
        ("batch", "A batch of reviews, against the ideal schedule:", crowds::batch),
        ("run", "A run, against the ideal schedule:", runs::schedule),
        ("office", "The Office's server:", office::serving),
        ("peer", "cc-safety-net, against agent-ops:", peer::beside),
        ("assay", "Selecting 40,000 pairs of 2,000 notes:", assay::selecting),
    ];
    let (all, mut met) = (!groups.iter().any(|(name, ..)| given(name)), true);
    for (_, heading, measure) in groups.iter().filter(|(name, ..)| all || given(name)) {
        println!("{heading}");
        met &= measure();
    }
    if met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
