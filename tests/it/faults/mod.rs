//! Every command that writes is killed at each of its steps, and meets a full disk, a read-only state and a damaged store.
//!
//! Each time it must fail clearly or not at all, lose nothing, and work when it is run again. `scripts/faults` runs these.

mod commands;

use std::collections::HashMap;

use agent_ops::testing::codes;

use self::commands::Case;
use crate::support::{Run, Scratch, eventually};

/// The calls that make a change last, or hand it to another program.
const STEPS: &str = "?rename,?renameat,renameat2,?unlink,unlinkat,?rmdir,fsync,fdatasync,?vfork,clone,clone3";

/// A kill after one of these leaves what a kill before it does.
const QUESTIONS_TO_GIT: &str = "cat-file check-attr check-ignore check-ref-format config diff-index diff-tree for-each-ref log \
    ls-files ls-remote ls-tree merge-base remote rev-list rev-parse status symbolic-ref";

/// One command's scratch home, which can be put back as it was before the command.
struct Trial {
    scratch: Scratch,
    case: Case,
}

impl Trial {
    fn new(name: &str) -> Self {
        let (scratch, case) = commands::prepared(name);
        scratch.write("notes.txt", "mine\n");
        scratch.sh("cp -a $HOME $HOME.saved").ok();
        scratch.sh(&case.lead_in).ok();
        Self { scratch: scratch.with("LEAD_IN", &case.lead_in), case }
    }

    fn reset(&self) {
        self.scratch.at("/").sh("rm -rf $HOME && cp -a $HOME.saved $HOME").ok();
        self.scratch.sh(&self.case.lead_in).ok();
    }

    /// Runs a script in which `$COMMAND` is the command.
    fn run(&self, script: &str) -> Run {
        self.scratch.with("COMMAND", format!("exec agent-ops {}", self.case.command)).sh(script)
    }

    /// As [`Self::run`], with mounts of its own.
    fn run_apart(&self, script: &str) -> Run {
        self.run(&format!("unshare --map-root-user --mount sh -ec {}", shlex::try_quote(script).unwrap()))
    }

    #[track_caller]
    fn assert_clear(&self, run: &Run, fault: &str) {
        let said = format!("{}{}", run.stdout, run.stderr);
        let has_code = codes().into_iter().any(|(code, exit_status, _)| exit_status > 0 && said.contains(code));
        let is_clear = run.exit == 0 || (run.exit <= 2 && (has_code || self.case.command.starts_with("assay")));
        assert!(is_clear && !said.contains("INTERNAL_ERROR"), "{fault}: exit {}: {said}", run.exit);
    }

    /// The checks that `doctor` does not pass, each of which must name its fix.
    #[track_caller]
    fn findings(&self) -> String {
        let report: serde_json::Value = serde_json::from_str(&self.scratch.ops("doctor --json").stdout).unwrap();
        let found = report["data"]["checks"].as_array().unwrap().iter().filter(|check| check["status"] != "PASS");
        found
            .fold(String::new(), |all, check| format!("{all}{} {}\n", check["message"], check["fix"].as_str().unwrap()))
    }

    #[track_caller]
    fn assert_recovers(&self, fault: &str) {
        eventually(|| self.scratch.processes().is_empty());
        let (findings, again) = (self.findings(), self.run("sh -c \"$COMMAND\""));
        self.assert_clear(&again, fault);
        let after = self
            .scratch
            .sh(&format!("set -x; grep -qx mine notes.txt && git fsck --no-dangling && {}", self.case.done));
        assert!(
            after.exit == 0,
            "{fault}\n{findings}again: {}{}\nafter: {}{}",
            again.stdout,
            again.stderr,
            after.stdout,
            after.stderr
        );
        self.reset();
    }

    fn trace_of(&self, pid: &str) -> String {
        self.scratch.read(&format!("../../home.trace.{pid}"))
    }

    /// Whether a traced call failed, or only asked git something.
    fn changes_nothing(&self, call: &str, rest: &str) -> bool {
        let (_, result) = rest.rsplit_once(" = ").unwrap_or_default();
        if result.starts_with("-1") {
            return true;
        }
        let starts_child =
            ["clone", "vfork"].iter().any(|start| call.starts_with(start)) && result.parse::<u32>().is_ok();
        let child = if starts_child { self.trace_of(result) } else { String::new() };
        let Some((_, arguments)) = child.split_once("[\"git\", ") else { return false };
        let mut words = arguments.split('"').skip(1).step_by(2);
        let command = words.find(|word| !word.starts_with('-') && !word.contains('='));
        QUESTIONS_TO_GIT.split(' ').any(|question| Some(question) == command)
    }

    fn kill_at_each_step(&self) {
        let traced = format!("strace -qq -ff -s 99 -o $HOME.trace -e signal=none -e trace=execve,{STEPS}");
        self.run(&format!("{traced} sh -c \"echo \\$\\$ >$HOME.pid; $COMMAND\"")).ok();
        let trace = self.trace_of(self.scratch.read("../../home.pid").trim());
        let mut seen = HashMap::new();
        let mut kills = 0;
        let mut has_changed = true;
        self.assert_recovers("no fault");
        // A thread is no step.
        for (call, rest) in trace.lines().filter_map(|line| line.split_once('(')).filter(|(call, _)| *call != "execve")
        {
            let count = *seen.entry(call).and_modify(|count| *count += 1).or_insert(1);
            if !rest.contains("CLONE_THREAD") && std::mem::replace(&mut has_changed, !self.changes_nothing(call, rest))
            {
                let run = self.run(&format!(
                    "strace -qq -o /dev/null -e inject={call}:signal=KILL:when={count} sh -c \"$COMMAND\""
                ));
                kills += usize::from(!(0..=2).contains(&run.exit));
                self.assert_recovers(&format!("killed at {call} {count}: {rest}"));
            }
        }
        assert!(kills > 0, "{trace}");
    }

    /// With ever more pages left, so that it fails at different steps.
    fn fill_the_disk(&self) {
        let mut failures = 0;
        for pages in [0, 1, 2, 3, 4, 6, 8, 11, 14, 18, 24, 32, 48] {
            let run = self.run_apart(&format!(
                "here=$PWD; mount -t tmpfs -o size=8m tmpfs $HOME; cp -a $HOME.saved/. $HOME; cd $here
                 sh -c \"$LEAD_IN\"
                 cat /dev/zero >$HOME/filler 2>/dev/null || truncate -s -{} $HOME/filler
                 sh -c \"$COMMAND\" || status=$?; rm $HOME/filler; cp -a $HOME $HOME.after; exit ${{status:-0}}",
                pages * 4096
            ));
            self.scratch.at("/").sh("test -d $HOME.after && rm -rf $HOME && mv $HOME.after $HOME").ok();
            failures += usize::from(
                run.exit != 0 || ["deny", "HISTORY_UNAVAILABLE"].iter().any(|word| run.stdout.contains(word)),
            );
            let fault = format!("with {pages} pages free: {}{}", run.stdout, run.stderr);
            self.assert_clear(&run, &fault);
            self.assert_recovers(&fault);
        }
        assert!(failures > 0 || ["revoke", "prune", "forget"].iter().any(|frees| self.case.command.contains(frees)));
    }

    fn make_the_state_read_only(&self) {
        let run = self.run_apart(
            "mkdir -p .agent-ops/state; mount --bind -o ro .agent-ops/state .agent-ops/state; sh -c \"$COMMAND\"",
        );
        self.assert_clear(&run, "read-only");
        self.assert_recovers("read-only");
    }

    fn damage_the_store(&self) {
        const STORE: &str = ".agent-ops/state/store.db";
        for damage in ["truncate -s 10000 $0", "dd if=/dev/urandom of=$0 bs=4096 seek=1 count=24 conv=notrunc"] {
            self.scratch.sh(&format!("sh -c '{damage}' {STORE}")).ok();
            self.assert_clear(&self.run("sh -c \"$COMMAND\""), damage);
            crate::support::assert_has(&self.findings(), &["STORE_UNAVAILABLE", "move the file aside"]);
            self.scratch
                .sh(&format!("mv {STORE} ../damaged.db && agent-ops worktree resume w && test -f .worktrees/w/new.txt"))
                .ok();
            self.reset();
        }
    }
}

macro_rules! trials {
    ($($name:ident)*) => {$(
        #[test]
        #[ignore = "needs strace and mounts of its own: run scripts/faults"]
        fn $name() {
            let trial = Trial::new(stringify!($name));
            trial.kill_at_each_step();
            trial.fill_the_disk();
            trial.make_the_state_read_only();
            if trial.case.uses_store {
                trial.damage_the_store();
            }
        }
    )*};
}

trials! {
    init update uninstall trust_grant trust_revoke allow_once allow_stop first_write
    task_create task_attach task_pause task_declare verify_checks task_waive task_complete task_archive verify review batch
    worktree_add worktree_resume worktree_commit worktree_sync worktree_finish worktree_remove worktree_prune
    team_done_again team_approve team_reject team_push team_prune team_from team_copy team_land_copies
    assay_create_jobs assay_finalize assay_ack assay_import run_start run_respond run_stop
    history_before_a_call history_after_a_call history_forget undo
}

#[test]
#[ignore = "needs mounts of its own: run scripts/faults"]
fn doctor_names_a_full_disk_and_a_read_only_state() {
    let trial = Trial::new("verify");
    for (mount, words) in [
        ("mount --bind -o ro $state $state", "Read-only"),
        (
            "cp -a $state ../kept; mount -t tmpfs -o size=2m tmpfs $state; cp -a ../kept/. $state; cat /dev/zero >$state/filler || :",
            "No space",
        ),
    ] {
        let run = trial.run_apart(&format!("state=.agent-ops/state; {mount}; agent-ops doctor"));
        assert_eq!(run.exit, 1, "{}", run.stdout);
        crate::support::assert_has(&run.stdout, &[words, ".agent-ops/state"]);
    }
}
