//! Fake reviewer programs, for the faults and the timings that the real ones cannot be made to show.

use serde_json::{Value, json};

use super::Scratch;

/// Each call keeps its arguments and its input in a numbered folder, and then runs the script for its turn, or
/// else that of its kind: `probe`, `review`, `plan` or `work`. A script may call `answer` with the name of a report.
const PROGRAM: &str = r#"
fake=$HOME/fake; me=${0##*/}; input=$(cat; echo "$@")
case $input in *"single word OK"*) kind=probe ;; "You are the planner"*) kind=plan ;; *) kind=review ;; esac
[ -z "$AGENT_OPS_WORKER" ] || kind=work
n=1; until mkdir "$fake/$kind-$n" 2>/dev/null; do n=$((n + 1)); done
echo "$me" >"$fake/$kind-$n/target"; printf '%s\n' "$input" >"$fake/$kind-$n/input"
answer() { cat "$fake/$1.$me"; }
if [ -e "$fake/$kind.$n" ]; then . "$fake/$kind.$n"; else . "$fake/$kind"; fi"#;

pub(crate) const TARGETS: [&str; 6] = ["claude", "codex", "gemini", "opencode", "agy", "copilot"];

pub(crate) fn passing(files: &[&str]) -> Value {
    let result =
        |id| json!({"criterionId": id, "status": "PASS", "summary": "It holds.", "evidence": ["src/lib.rs:1"]});
    json!({
        "summary": "Sound.",
        "results": [result("c1"), result("c2")],
        "findings": [],
        "residualRisks": [],
        "changedFilesInspected": files,
        "supportingFilesInspected": [],
    })
}

pub(crate) fn with_finding(mut report: Value, title: &str, blocking: bool) -> Value {
    report["findings"] = json!([{
        "severity": "important", "blocking": blocking, "title": title, "details": "It breaks on empty input.",
        "locations": [{"path": "src/lib.rs", "line": 7}], "evidence": ["Read it."], "recommendation": "Check first.", "criterionIds": ["c1"],
    }]);
    report
}

impl Scratch {
    /// Configures these targets, and puts a fake of every target on PATH. Until told otherwise they pass any of the usual files.
    pub(crate) fn reviewed_by(&self, targets: &[&str]) -> Self {
        for target in TARGETS {
            self.at(&self.home).write_script(&format!("fake/bin/{target}"), PROGRAM);
        }
        let pass = passing(&["src/lib.rs", "src/main.rs", "README.md", "docs/guide.md", "new.txt"]);
        self.report("fail", &with_finding(pass.clone(), "Empty input panics", true));
        self.report("pass", &pass);
        self.fake("probe", "echo OK");
        self.fake("review", "answer pass");
        self.configure(|config| config["reviewRoles"] = json!([{"role": "independent-review", "targets": targets}]));
        self.commit_all();
        self.with("PATH", format!("{}/fake/bin:{}", self.home.display(), self.var("PATH")))
    }

    /// Sets the script `probe`, `review`, or one for a single turn such as `review.2`.
    pub(crate) fn fake(&self, name: &str, script: &str) {
        self.at(&self.home).write(&format!("fake/{name}"), script);
    }

    /// Saves a report as each target would print it.
    pub(crate) fn report(&self, name: &str, report: &Value) {
        let (text, usage) = (report.to_string(), json!({"input_tokens": 200, "output_tokens": 20}));
        let printed = [
            vec![json!({"is_error": false, "structured_output": report, "session_id": "claude-1", "usage": usage})],
            vec![
                json!({"type": "thread.started", "thread_id": "codex-1"}),
                json!({"type": "item.completed", "item": {"type": "agent_message", "text": text}}),
                json!({"type": "turn.completed", "usage": usage}),
            ],
            vec![json!({"response": format!("Here it is:\n```json\n{report:#}\n```")})],
            vec![json!({"type": "text", "part": {"text": text}})],
            vec![json!({"status": "SUCCESS", "structured_output": report})],
            vec![json!({"type": "assistant.message", "data": {"content": text}})],
        ];
        for (target, lines) in TARGETS.iter().zip(printed) {
            self.fake(
                &format!("{name}.{target}"),
                &lines.iter().fold(String::new(), |all, line| format!("{all}{line}\n")),
            );
        }
    }

    /// One file of each `probe` or `review` so far: its `target`, or its `input` with the arguments at the end.
    pub(crate) fn calls(&self, kind: &str, file: &str) -> Vec<String> {
        let read = |n| std::fs::read_to_string(self.home.join(format!("fake/{kind}-{n}/{file}"))).ok();
        (1..1000).map_while(read).map(|text| text.trim_end().to_owned()).collect()
    }

    /// Waits for a file that a fake writes, such as `review-1/input`.
    #[track_caller]
    pub(crate) fn await_fake(&self, name: &str) {
        super::eventually(|| self.home.join("fake").join(name).metadata().is_ok_and(|found| found.len() > 0));
    }

    /// Starts the binary, and returns at once.
    pub(crate) fn spawn(&self, arguments: &str) -> std::process::Child {
        self.command(super::scratch::BINARY).args(shlex::split(arguments).unwrap()).spawn().unwrap()
    }
}

/// A script that goes on once the test has called `fake("go", ..)`.
pub(crate) fn held(then: &str) -> String {
    format!(
        "echo $$ >\"$fake/$kind-$n/pid\"; until [ -e \"$fake/go\" ] || [ ! -e \"$fake\" ]; do sleep 0.02; done; {then}"
    )
}

pub(crate) fn is_alive(pid: &str) -> bool {
    let state = std::process::Command::new("ps").args(["-o", "stat=", "-p", pid.trim()]).output().unwrap().stdout;
    !state.trim_ascii().is_empty() && !state.trim_ascii().starts_with(b"Z")
}
