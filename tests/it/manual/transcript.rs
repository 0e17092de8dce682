//! Plays a page of the manual at a terminal, and compares what is printed with what the page shows.
//!
//! A step is a `sh` block, or a comment `<!-- meanwhile: SCRIPT -->` for what the agent or someone else does. A `text` block
//! is the output of the step before it. A step whose output is not shown must succeed.

use regex::Regex;

use crate::support::{Run, Scratch};

const NEXT_STEP: &str = "@@step\n";
const FAILED: &str = "@@failed\n";
const AGENT: &str = include_str!("agent.sh");

pub(super) struct Step<'t> {
    script: String,
    shown: Option<&'t str>,
}

pub(super) fn steps(page: &str) -> Vec<Step<'_>> {
    let part = Regex::new(r"(?s)```(sh|text)\n(.*?)```|<!-- (meanwhile):(.*?)-->").unwrap();
    let mut steps: Vec<Step<'_>> = Vec::new();
    for (_, [kind, body]) in part.captures_iter(page).map(|found| found.extract()) {
        if kind == "text" {
            let step = steps.last_mut().filter(|step| step.shown.is_none());
            step.unwrap_or_else(|| panic!("no step prints this:\n{body}")).shown = Some(body);
            continue;
        }
        // CI runs the commands that build and test this project.
        let lines = body.lines().filter(|line| !line.starts_with("cargo ") && !line.starts_with("scripts/"));
        steps.push(Step { script: lines.collect::<Vec<_>>().join("\n"), shown: None });
    }
    steps
}

/// Each step that failed, or printed something else than is shown. Every question is answered with yes.
pub(super) fn faults(scratch: &Scratch, steps: &[Step<'_>]) -> Vec<String> {
    let scripts = steps.iter().map(|step| format!("printf '{NEXT_STEP}'\n{}\n", step.script));
    scratch.write("../page.sh", format!("{AGENT}\ntrap \"printf '{FAILED}'\" ERR\n{}", scripts.collect::<String>()));
    let terminal = scratch.with("NO_COLOR", "1").with("GIT_PAGER", "cat");
    // The answers are typed ahead, so their echo would land in whichever step is printing just then.
    let arguments = ["--echo", "never", "-qec", "bash ../page.sh", "/dev/null"];
    let typed = Run::of(terminal.command("script").args(arguments), &b"y\n".repeat(9));
    let transcript = as_the_reader_sees_it(scratch, &typed.stdout);
    let outputs: Vec<_> = transcript.split(NEXT_STEP).skip(1).collect();
    assert_eq!(outputs.len(), steps.len(), "the page ended early:\n{transcript}");
    let wrong = steps.iter().zip(outputs).filter(|(step, printed)| match step.shown {
        Some(shown) => !shows(shown, &printed.replace(FAILED, "")),
        None => printed.contains(FAILED),
    });
    wrong.map(|(step, printed)| format!("$ {}\n{printed}", step.script.trim())).collect()
}

fn as_the_reader_sees_it(scratch: &Scratch, printed: &str) -> String {
    printed.replace('\r', "").replace(scratch.home.to_str().unwrap(), "/home/you")
}

/// `…` leaves out a part of a line or, alone, whole lines. Ids, dates and times may differ, and lines may be wrapped anew.
fn shows(shown: &str, printed: &str) -> bool {
    let parts: Vec<_> = comparable(shown).split('…').map(|part| regex::escape(part.trim())).collect();
    Regex::new(&format!("^{}$", parts.join(".*"))).unwrap().is_match(&comparable(printed))
}

fn comparable(text: &str) -> String {
    let varying = r"\b[0-9a-f]{7,}\b|\b\d+([.:T-]\d+)+|\b\d+ ?m?s\b|\b(Mon|Tue|Wed|Thu|Fri|Sat|Sun)\b";
    let fixed = Regex::new(varying).unwrap().replace_all(text, "#");
    fixed.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn only_what_varies_or_is_marked_as_left_out_may_differ() {
    let printed = "PASS make-test: exited with 0 (0.31s)\nLanded 3f1c0a9be274 on main.\n";
    assert!(shows("PASS make-test: exited with 0 (0.01s)\nLanded 80d52200b14a on main.\n", printed));
    assert!(shows("…\nLanded …\n", printed));
    assert!(!shows("Landed 80d52200b14a on main.\n", printed));
    assert!(!shows("PASS make-test: exited with 1 (0.01s)\n…\n", printed));
}
