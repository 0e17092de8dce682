//! The history keeps to its bounds, says what they leave out, and never stands in the way.

use serde_json::{Value, json};

use super::{NOTES, OPAQUE, SECRET, project};
use crate::support::{Hooked, Scratch, assert_has};

fn bounded(settings: Value) -> Scratch {
    let person = project("");
    person.configure(|config| config["features"]["history"] = settings);
    person.git("commit -qam Bounds");
    person
}

fn unsaved(person: &Scratch) -> Value {
    person.expect("history", "HISTORY")["data"]["unsaved"].take()
}

#[test]
fn only_the_visible_destruction_of_an_old_unsaved_file_is_asked_about() {
    let person = bounded(json!({"maxFileBytes": 1000}));
    person.write("tracked.bin", [1; 2000]);
    person.git("add tracked.bin && git commit -qm Large");
    person.write("video.mov", [0; 2000]);
    let agent = person.start("agent");
    agent.runs_a_script("sleep 0.05; head -c 2000 /dev/zero >own.bin");
    assert_has(&unsaved(&person).to_string(), &[r#"{"path":"video.mov","reason":"large-file"}"#]);
    assert_has(&person.ops("history").stdout, &["Not saved:", "video.mov", "maxFileBytes"]);

    for line in [
        "rm video.mov",
        "mv notes.txt video.mov",
        "echo new > video.mov",
        "rm -f *.mov",
        "dd if=notes.txt of=video.mov",
    ] {
        agent.bash(line).asks(&["HISTORY_UNSAVED", "video.mov"]);
    }
    for line in [
        OPAQUE,
        "rm own.bin tracked.bin notes.txt",
        "mv video.mov clip.mov",
        "echo >> video.mov",
        "cp -n notes.txt video.mov",
    ] {
        assert_eq!(agent.bash(line), Hooked::Silent, "{line}");
    }
}

#[test]
fn later_calls_carry_on_where_the_time_ran_out() {
    let person = bounded(json!({"maxCallMs": 1}));
    for number in 0..20 {
        person.write(&format!("draft-{number}"), vec![number; 200_000 + usize::from(number)]);
    }
    // A file as new as the look is read again by the next.
    person.sh("sleep 0.1").ok();
    let agent = person.start("agent");
    assert_eq!(agent.bash(OPAQUE), Hooked::Silent);
    let left = unsaved(&person);
    assert_has(&left.to_string(), &["draft-19", "no-time"]);
    assert!(person.history_holds(super::SECRET), "the smallest file is first");
    let is_all_saved = (0..60).any(|_| agent.bash(OPAQUE) == Hooked::Silent && unsaved(&person) == json!([]));
    assert!(is_all_saved, "{}", unsaved(&person));
}

#[test]
fn a_folder_that_is_too_large_is_set_aside_and_not_read_again() {
    let person = project("");
    person.sh("mkdir -p data && cd data && seq 20001 | xargs touch").ok();
    let agent = person.start("agent");
    agent.runs_a_script(":");
    assert_eq!(unsaved(&person), json!([{"path": "data", "reason": "large-folder"}]));

    agent.with("AGENT_OPS_LOG", person.path("../log")).runs_a_script("rm notes.txt");
    assert_has(&person.read("../log"), &[":(exclude,literal)data"]);
    person.undo("");
    assert_eq!(person.read("notes.txt"), NOTES);

    agent.runs("rm data/7");
    person.undo("");
    assert!(person.exists("data/7"));
}

#[test]
fn at_the_cap_versions_in_between_go_first_and_the_last_copy_of_a_deleted_file_stays() {
    let person = bounded(json!({"maxBytes": 500_000}));
    let version = |name: &str| format!("the {name} version\n{}", "x".repeat(100_000));
    person.write("deleted.txt", version("deleted"));
    person.write("edited.txt", version("original"));
    let agent = person.start("agent");
    agent.runs("rm deleted.txt");
    for name in ["first", "second", "third", "fourth", "fifth", "last"] {
        agent.overwrites("edited.txt", &version(name));
    }
    let kept = ["deleted", "original", "first", "second", "last"]
        .map(|name| person.history_holds(&format!("the {name} version")));
    assert_eq!(kept, [true, true, false, false, true]);
    let size = person.sh("find ~/.agent-ops/history -type f -exec cat {} + | wc -c").stdout;
    assert!(size.trim().parse::<u64>().unwrap() <= 500_000, "{size}");
    person.undo("--to 1");
    assert_eq!((person.read("deleted.txt"), person.read("edited.txt")), (version("deleted"), version("original")));
}

#[test]
fn steps_and_their_copies_go_after_fourteen_days() {
    let person = project("");
    let agent = person.start("agent");
    agent.runs_a_script("rm notes.txt");
    agent.runs_a_script("rm .env");
    let folder = person.sh("echo ~/.agent-ops/history/*/v1").stdout;
    let history = person.at(folder.trim_end());
    for (step, days) in [(1, 15), (2, 13)] {
        let then = jiff::Timestamp::now() - jiff::SignedDuration::from_hours(24 * days);
        history.edit_json(&format!("steps/{step}"), |step| step["endedAt"] = json!(then));
    }
    history.sh("rm tally").ok();
    agent.stop();
    assert_eq!(person.deeds(), ["deleted .env"]);
    assert!(!person.history_holds(NOTES));
}

#[test]
fn a_history_that_cannot_be_written_blocks_nothing_and_is_told_once() {
    let person = project("");
    let person = person.with("TMPDIR", &person.home);
    person.write("../.agent-ops/history", "in the way");
    let agent = person.start("agent");
    agent.bash("rm notes.txt").tells(&["HISTORY_UNAVAILABLE", "Work goes on"]);
    agent.runs_a_script("rm notes.txt");
    assert_eq!(agent.stop(), Hooked::Silent);
    agent.bash("git reset --hard").denies(&["destructive-reset"]);
    assert_has(&person.ops("doctor").stdout, &["cannot be written"]);
}

#[test]
fn damage_to_any_record_blocks_nothing_and_later_steps_still_work() {
    let person = project("");
    let person = person.with("TMPDIR", &person.home);
    let agent = person.start("agent");
    agent.runs_a_script("touch made");
    agent.begins(OPAQUE, "find ~/.agent-ops/history -type f -exec sh -c 'echo junk >\"$0\"' {} ';'");
    agent.announce("PostToolUse", OPAQUE).tells(&["HISTORY_UNAVAILABLE"]);
    agent.runs_a_script("rm notes.txt");
    assert_eq!(person.expect("history", "HISTORY")["data"]["damaged"], json!([1]));
    person.refusal("undo 1 --yes", "HISTORY_DAMAGED");
    person.undo("");
    assert_eq!(person.read("notes.txt"), NOTES);
}

#[test]
fn a_worktree_that_comes_or_goes_under_git_costs_no_save_and_no_proof() {
    // The moment is too short to hit on purpose, so each command that it can hit first ends as the real git then does.
    const DIES_AT_FIRST: &str = r#"
        case " $* " in *" status "* | *" --others "* | *" worktree list "* | *worktreepath* | *" --all --reflog "*)
            tried="$HOME/tried-$(echo "$PWD $*" | cksum)"
            if mkdir "$tried" 2>/dev/null; then
                echo "$*" >>"$HOME/died"
                echo "fatal: Invalid path '$PWD/.worktrees/gone': No such file or directory" >&2
                exit 128
            fi
            rmdir "$tried"
        esac
        PATH=${PATH#*:} exec git "$@""#;
    let person = project("--completion-gate");
    person.git("worktree add --quiet ../other");
    person.write_script("../bin/git", DIES_AT_FIRST);
    let agent = person.with("PATH", format!("{}/bin:{}", person.home.display(), person.var("PATH"))).start("agent");

    agent.runs_a_script("rm .env; echo two >src/lib.rs");
    agent.create_task();
    agent.expect("verify", "VERIFY_PASSED");
    agent.expect("task complete", "TASK_COMPLETED");
    agent.stop().tells(&["HISTORY_LOSS", "deleted .env"]);

    assert_has(&person.read("../died"), &["status", "worktree list"]);
    person.undo("");
    assert_eq!(person.read(".env"), SECRET);
}
