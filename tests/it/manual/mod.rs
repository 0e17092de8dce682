//! The manual's commands run and print what it shows, and its links lead somewhere.

mod transcript;

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::run::Site;
use crate::support::{Run, Scratch};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
/// `rules.md` holds text for the judge, and a unit test parses the examples of `commands.md`. Contributors work in a
/// clone of ours.
const NOT_FOLLOWED: [&str; 3] = ["rules", "commands", "CONTRIBUTING"];

fn pages() -> Vec<(PathBuf, String)> {
    let docs = Path::new(ROOT).join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let files = docs.chain(
        ["README.md", "ARCHITECTURE.md", "CHANGELOG.md", "CONTRIBUTING.md"].map(|name| Path::new(ROOT).join(name)),
    );
    let pages = files.filter(|file| file.extension().is_some_and(|kind| kind == "md"));
    pages.map(|file| (file.clone(), fs::read_to_string(file).unwrap())).collect()
}

fn blocks<'t>(text: &'t str, language: &str) -> Vec<&'t str> {
    text.split(&format!("```{language}\n")).skip(1).map(|rest| rest.split_once("```").unwrap().0).collect()
}

/// What a page takes for granted.
fn reader_of(page: &str) -> Scratch {
    let task = "agent-ops task create --title T --criterion a --criterion b";
    let (scratch, script) = match page {
        "README" | "getting-started" | "installing" => return Scratch::new(),
        "reviews" => (
            Scratch::installed("--review-target codex").reviewed_by(&["codex", "claude"]),
            format!("{task} && echo two >src/lib.rs"),
        ),
        "runs" => (Site::new().0.clone(), "mv ../goal.md .".into()),
        "history" | "coming-back" => return crate::history::after_a_loss(),
        "assays" => return crate::assay::running::project(),
        "worktrees" => (
            Scratch::installed("--worktree auto"),
            "agent-ops worktree add login && echo theirs >README.md && git commit -qam Theirs \
             && cd .worktrees/login && echo ours >README.md && git commit -qam Ours"
                .into(),
        ),
        "team" => (
            Scratch::installed("--worktree auto").shared(),
            format!(
                "git push -q origin main:fix-search && for name in login signup; do agent-ops worktree add $name \
                 && (cd .worktrees/$name && {task} && touch $name && agent-ops worktree commit -m Work && agent-ops verify) \
                 || exit; done && touch draft"
            ),
        ),
        _ => return Scratch::installed(""),
    };
    scratch.sh(&script).ok();
    scratch
}

/// `PAGE=guard` plays only that page.
#[test]
fn each_page_can_be_followed_at_a_terminal_and_shows_real_output() {
    let only = std::env::var("PAGE").ok();
    let mut faults = Vec::new();
    for (file, text) in pages() {
        let page = file.file_stem().unwrap().to_str().unwrap();
        if NOT_FOLLOWED.contains(&page) || only.as_ref().is_some_and(|only| only != page) {
            continue;
        }
        // The README's output is the tour's.
        let text = if page == "README" { text.replace("```text", "```") } else { text };
        let steps = transcript::steps(&text);
        if steps.is_empty() {
            continue;
        }
        let scratch = reader_of(page);
        faults.extend(transcript::faults(&scratch, &steps).iter().map(|fault| format!("In {page}.md:\n{fault}")));
        scratch.sh("rm -f ~/.agent-ops/state/office/office.json").ok();
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn each_command_that_the_prose_names_exists_with_its_flags() {
    let (commands, span) = (crate::generated::commands(), Regex::new("`(agent-ops [^`]*)`").unwrap());
    for (file, text) in pages().into_iter().filter(|(file, _)| !file.ends_with("rules.md")) {
        for (_, [line]) in span.captures_iter(&text).map(|found| found.extract()) {
            let along: Vec<_> = commands
                .iter()
                .filter(|(path, _)| format!("{line} ").replace('|', " ").starts_with(&format!("{path} ")))
                .collect();
            let knows = |flag: &str| {
                along.iter().any(|(_, each)| each.get_arguments().any(|known| known.get_long() == Some(flag)))
            };
            let (path, command) = along.last().unwrap();
            let next = line[path.len()..].trim_start();
            let is_whole = !command.has_subcommands() || !next.starts_with(char::is_lowercase);
            let mut flags = line.split(' ').filter_map(|word| word.strip_prefix("--")?.split('=').next());
            assert!(is_whole && flags.all(|flag| flag == "help" || knows(flag)), "{}: {line}", file.display());
        }
    }
}

#[test]
fn each_link_leads_to_a_file_and_a_heading() {
    let link = Regex::new(r"\]\(([^)#]*)#?([^)]*)\)").unwrap();
    for (file, text) in pages() {
        for (whole, [name, anchor]) in link.captures_iter(&text).map(|found| found.extract()) {
            let target = if name.is_empty() { file.clone() } else { file.with_file_name(name) };
            let slug = |line: &str| {
                line.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-").replace(['`', ',', '(', ')'], "")
            };
            let has_heading = |page: String| page.lines().any(|line| line.starts_with('#') && slug(line) == anchor);
            let leads = target.exists() && (anchor.is_empty() || fs::read_to_string(&target).is_ok_and(has_heading));
            assert!(leads, "{}: {whole}", file.display());
        }
    }
}

#[test]
fn the_readmes_transcript_is_the_tours() {
    let scratch = Scratch::empty();
    let tour = Run::of(scratch.command(format!("{ROOT}/scripts/tour")).arg(&scratch.binary), b"").ok().stdout;
    let (readme, mut played) = (fs::read_to_string(format!("{ROOT}/README.md")).unwrap(), tour.lines());
    for line in blocks(&readme, "text").into_iter().flat_map(str::lines) {
        assert!(
            played.any(|real| line.strip_suffix(" …").map_or(real == line, |start| real.starts_with(start))),
            "{line}"
        );
    }
}
