//! One script of operations, played through ours and through Commonplace as a black box.
//!
//! `scripts/compare-assay` holds the two transcripts equal. The snapshot keeps a small one for every test run.

use std::path::PathBuf;

use regex::Regex;
use serde_json::{Value, json};

use super::kb;
use crate::support::{Run, Scratch};

struct Play {
    scratch: Scratch,
    /// The folder of Commonplace's programs, or `None` for ours.
    theirs: Option<PathBuf>,
    transcript: Vec<String>,
}

const SONNET: &str = "--model-partition sonnet";
const NOTE: &str = "kb/notes/note-00000.md";

impl Play {
    /// Records the exit status and stdout, without times, the order of keys, or what a `[+]` rule adds.
    fn run(&mut self, line: &str, input: &str) -> Value {
        let mut words = shlex::split(line).unwrap();
        let mut command = match &self.theirs {
            Some(folder) => self.scratch.command(folder.join(format!("commonplace-{}", words.remove(0)))),
            None => self.scratch.command("agent-ops"),
        };
        let run = Run::of(command.args(self.theirs.is_none().then_some("assay")).args(words), input.as_bytes());
        let stdout =
            Regex::new(r#"\d{4}-\d\d-\d\dT[\d:]{8}\+00:00| \(pair [^"]*?\.md\)"#).unwrap().replace_all(&run.stdout, "");
        let mut value: Value = serde_json::from_str(&stdout).unwrap_or_default();
        value.sort_all_objects();
        let shown = if value.is_null() { stdout.trim_end().to_owned() } else { value.to_string() };
        self.transcript.push(format!("$ {line} [{}]\n{shown}", run.exit));
        value
    }

    fn jobs(&mut self, selection: &str, grouping: &str) -> Vec<Value> {
        let targets = self.run(&format!("review-target-selector {selection} {SONNET} --json"), "");
        self.run(&format!("create-review-jobs --input - --grouping {grouping}"), &targets.to_string())["jobs"]
            .as_array()
            .unwrap()
            .clone()
    }

    fn finalize(&mut self, job: &Value, flags: &str) {
        self.run(&format!("finalize-review-job --review-job-id {} {flags}", job["review_job_id"]), "");
    }

    fn complete(&mut self, jobs: &[Value]) {
        for job in jobs {
            kb::answer(&self.scratch.repo, job);
            self.finalize(job, "--runner test --model claude-sonnet-5");
        }
    }

    fn retire(&mut self, criterion: &str) {
        let key = json!({"note_path": NOTE, "criterion_path": criterion, "model_partition": "claude-sonnet-5"});
        let request =
            json!({"schema": "commonplace-freshness-retire/1", "target_kind": "review-pair", "target_key": key});
        self.run("freshness-retire --input -", &request.to_string());
    }

    fn selections(&mut self) {
        for (name, text) in [
            ("crlf", "---\r\ntype: ../types/note.md\r\ntraits: [claim]\r\nuser-verified: yes\r\n---\r\n# T\r\n"),
            ("bad yaml ü", "---\ntype: [\n---\n# T\n"),
            ("odd", "---\ntype: note\ntraits: claim\nuser-verified: 'true'\n---\n# T\n"),
            ("twice", "---\ntraits: [other]\ntype: kb/types/note.md\ntraits:\n- claim\n---\n# T\n"),
            ("merged", "---\nx: &k {traits: [claim]}\n<<: *k\n---\n# T\n"),
            ("plain", "# No frontmatter\n"),
            ("my-index", "---\n---\n"),
            ("deep/inner", "---\ntype: ../../../outside.md\n---\n# T\n"),
        ] {
            self.scratch.write(&format!("kb/more/{name}.md"), text);
        }
        for line in [
            "--all-gates --note kb/more kb/more/plain.md kb/more/deep kb/notes/COLLECTION.md",
            "--all-gates --user-verified --mode requested --model-partition gpt-5.4",
            "type/definition collection/notes critique --note kb/notes",
            "./lens0 collection/notes/ --user-verified",
            "lens0 --note kb/types",
            "lens0 --note kb/gone.md",
            "lens0",
            "--user-verified",
            "lens0 --all-gates --user-verified",
            "lens0/gate-00.md --user-verified",
            "../lens0 --user-verified",
            "collection/more --user-verified",
            "lens0 --user-verified --mode requested",
            "lens0 --user-verified --reason note-changed",
        ] {
            self.run(&format!("review-target-selector {line}"), "");
        }
        for requests in ["lens0/gate-01 critique", "type", "nothing"] {
            self.run(&format!("resolve-criteria {requests}"), "");
        }
    }

    fn bad_jobs(&mut self) {
        let good = json!({"note_path": NOTE, "criterion_path": "kb/types/note.md", "criterion_id": "type/note"});
        let edits = [
            ("note_path", "/etc/hostname"),
            ("note_path", "kb/gone.md"),
            ("criterion_id", "type/other"),
            ("result_kind", "report"),
            ("criterion_path", NOTE),
        ];
        for (field, value) in edits {
            let mut target = good.clone();
            target[field] = value.into();
            self.run(
                &format!("create-review-jobs --input - --grouping note {SONNET}"),
                &json!({"model_partition": null, "targets": [target]}).to_string(),
            );
        }
        let unfit = json!({"note_path": NOTE, "criterion_path": "kb/instructions/review-gates/lens0/gate-04.md", "criterion_id": "lens0/gate-04"});
        let selection = json!({"model_partition": "sol", "targets": [good, good, unfit]}).to_string();
        for flags in ["note --batch-size 2", "criterion --batch-size 0", "note --model-partition luna", "criterion"] {
            self.run(&format!("create-review-jobs --input - --grouping {flags}"), &selection);
        }
        for input in [
            "{",
            r#"{"targets": []}"#,
            r#"{"model_partition": "sol", "targets": {}}"#,
            r#"{"model_partition": "sol", "targets": []}"#,
        ] {
            self.run("create-review-jobs --input - --grouping note", input);
        }
    }

    fn life_cycle(&mut self) {
        let jobs = self.jobs("--all-gates --note kb/notes", "note");
        for flags in ["", "--model gpt-5", "--effort low", "--runner ' '"] {
            self.finalize(&jobs[0], flags);
        }
        let rivals = self.jobs("lens0/gate-00 critique --note kb/notes", "criterion --batch-size 2");
        self.complete(&[&jobs[..], &rivals, &jobs[..1]].concat());
        self.run("warn-selector", "");
        self.run(&format!("warn-selector --json {NOTE}"), "");

        self.scratch
            .sh("echo More. >>kb/notes/note-00000.md; sed -i.old 's/^# Title/# Heading/' kb/notes/note-00001.md")
            .ok();
        self.scratch.sh("echo Stricter. >>kb/instructions/review-gates/lens0/gate-03.md").ok();
        self.run(&format!("review-target-selector lens0 --note kb/notes {SONNET} --reason note-changed"), "");
        self.run("freshness-status --json --diff", "");
        self.run("warn-selector --json kb/notes/note-00002.md", "");
        let queued = self.jobs(&format!("lens0/gate-00 type collection --note {NOTE}"), "note");
        for flags in ["--dry-run", "", ""] {
            self.run(&format!("ack-trivial-note-changes --all-gates --note kb/notes {SONNET} {flags}"), "");
        }
        for criteria in
            ["lens0/gate-00 lens0/gate-04", "lens0", "lens0/gate-00 kb/instructions/review-gates/lens0/gate-03.md"]
        {
            self.run(&format!("ack-review {NOTE} {SONNET} {criteria}"), "");
        }
        self.retire("kb/types/note.md");
        self.retire("kb/types/note.md");
        self.complete(&queued);
        let [late, first] = [(); 2].map(|()| self.jobs(&format!("type --note {NOTE}"), "note"));
        self.complete(&first);
        self.retire("kb/types/note.md");
        self.complete(&late);
        let rest = self.jobs("--all-gates --note kb/notes", "note");
        self.complete(&rest);
        self.scratch.sh("rm kb/notes/note-00001.md").ok();
        for line in [
            "freshness-status --json --missing",
            "freshness-status --model-partition sol",
            "review-job-list",
            "review-job-list --json --status failed",
            "store-healthcheck",
        ] {
            self.run(line, "");
        }
        self.transcript.push(self.scratch.sh("ls kb/reports/review-jobs/*/*").stdout);
    }

    /// Seeded mixes of the lines that matter to the grammar.
    fn outputs(&mut self, count: usize) {
        const LINES: [&str; 22] = [
            "## Result: PASS",
            "  ## Result: WARN",
            "## Result: REPORT",
            "## Result: PASS",
            "## Result: REPORT",
            "Prose.",
            "",
            "Prose.",
            "## Result: ERROR",
            "## Result: pass",
            "## Results",
            "### Result",
            "##verdict here",
            "- Outcome: fine",
            "**Revised results** x",
            "TODO",
            "**OK**",
            "I am Flagging  as weak",
            "Verdict: yes",
            "START",
            "END",
            "=== PAIR REVIEW END: a :: b ===",
        ];
        let mut dice = Dice(7);
        for n in 0..count {
            let requests = ["critique", "lens0/gate-00 lens0/gate-01"][n % 2];
            let job = self.jobs(&format!("{requests} --note {NOTE} --mode requested"), "note").remove(0);
            self.transcript.truncate(self.transcript.len() - 2);
            let pairs = job["pairs"].as_array().unwrap();
            let frame = kb::block(&pairs[0], "");
            let [start, end] = [frame.lines().next().unwrap(), frame.lines().last().unwrap()];
            let mut output = String::new();
            // One output in five has a number of blocks of its own.
            let block_count = [pairs.len(), pairs.len(), pairs.len(), pairs.len(), dice.below(4)][dice.below(5)];
            for pair in pairs.iter().cycle().take(block_count) {
                let lines: Vec<_> =
                    (0..=dice.below(3)).map(|_| LINES[dice.below([8, LINES.len()][n / 2 % 2])]).collect();
                let spelled = lines.iter().map(|&line| match line {
                    "START" => start,
                    "END" => end,
                    line => line,
                });
                output += &kb::block(pair, &spelled.collect::<Vec<_>>().join("\n"));
            }
            self.scratch.write(job["job_output_path"].as_str().unwrap(), &output);
            self.transcript.push(
                output
                    .replace(NOTE, "N")
                    .replace("kb/instructions/", "")
                    .replace("PAIR REVIEW ", "")
                    .replace('\n', " | "),
            );
            self.finalize(&job, "");
        }
    }
}

/// The same numbers on every run, since the snapshot holds what they lead to.
struct Dice(usize);

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(1_103_515_245).wrapping_add(12_345) % (1 << 31);
        (self.0 >> 8) % bound
    }
}

fn transcript(theirs: Option<PathBuf>, notes: usize, outputs: usize) -> Vec<String> {
    let mut play = Play { scratch: Scratch::empty(), theirs, transcript: Vec::new() };
    kb::generate(&play.scratch.repo, notes, 5 * notes.div_ceil(4), 12, true);
    play.selections();
    play.life_cycle();
    play.bad_jobs();
    play.outputs(outputs);
    play.transcript
}

const SMALL: (usize, usize) = (3, 24);

#[test]
fn a_small_base_behaves_as_it_does_under_commonplace() {
    insta::assert_snapshot!(transcript(None, SMALL.0, SMALL.1).join("\n"));
}

fn commonplace() -> PathBuf {
    std::env::var_os("AGENT_OPS_TEST_COMMONPLACE").expect("run this through scripts/compare-assay").into()
}

#[test]
#[ignore = "needs Commonplace: run scripts/compare-assay"]
fn against_commonplace_every_operation_agrees() {
    for (notes, outputs) in [SMALL, (7, 120)] {
        let [ours, theirs] = [None, Some(commonplace())].map(|tool| transcript(tool, notes, outputs));
        let mut differences = Vec::new();
        for at in (0..ours.len().min(theirs.len())).filter(|&at| ours[at] != theirs[at]) {
            let before = &ours[at.saturating_sub(1)];
            differences.push(format!("after: {before:.400}\nours:   {}\ntheirs: {}\n", ours[at], theirs[at]));
        }
        assert!(differences.is_empty() && ours.len() == theirs.len(), "{}", differences.join("\n"));
    }
}

#[test]
#[ignore = "needs Commonplace: run scripts/compare-assay"]
fn against_commonplace_its_store_is_imported_and_left_alone() {
    let mut play = Play { scratch: Scratch::empty(), theirs: Some(commonplace()), transcript: Vec::new() };
    kb::generate(&play.scratch.repo, 3, 5, 12, true);
    let jobs = play.jobs("--all-gates --note kb/notes", "note");
    play.complete(&jobs);
    play.scratch.sh("echo More. >>kb/notes/note-00000.md").ok();
    let stored = || play.scratch.sh("find kb/reports -type f | sort | xargs cksum").stdout;
    let before = stored();
    play.scratch.ops("assay import").ok();
    assert_eq!(stored(), before);
    for line in [&format!("review-target-selector --all-gates --note kb/notes {SONNET} --json"), "warn-selector"] {
        play.run(line, "");
        let theirs = play.theirs.take();
        play.run(line, "");
        play.theirs = theirs;
        assert_eq!(play.transcript.pop(), play.transcript.pop());
    }
}
