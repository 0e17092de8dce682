//! Pull requests through the real `gh`, against a stand-in for GitHub's API on loopback.

use serde_json::{Value, json};

use super::pull_requests::{BRANCH, FINISH, PUSHED, commit, mate, team};
use super::{names, prove, proven};
use crate::support::github::GitHub;
use crate::support::{Scratch, assert_has};

fn on_github() -> (Scratch, GitHub) {
    let person = team();
    let github = GitHub::behind(&person);
    (github.reached_from(&person), github)
}

fn body(request: &Value) -> &str {
    request["body"].as_str().unwrap()
}

#[test]
#[ignore = "needs gh: run scripts/real-tools"]
fn one_request_is_opened_and_only_our_part_of_it_is_updated() {
    let (person, github) = on_github();
    let person = person.reviewed_by(&["codex"]);
    person.sh("mkdir tests && echo old >tests/a.txt && echo '- [ ] Docs' >pull_request_template.md").ok();
    person.git("add -A && git commit -qm More && git push -q");
    let session = person.session("a");
    let token = format!("ghp_{}", "a1B2".repeat(9));
    session.sh("agent-ops worktree add a").ok();
    session
        .ops(&format!("task create --title 'Ask @all' --criterion 'Fixes #1 `x` @bob' --criterion 'Uses {token}'"))
        .ok();
    let inside = session.at(".worktrees/a");
    inside.write("tests/a.txt", "new\n");
    prove(&inside);
    inside.ops("task declare --test tests/a.txt --reason '<!-- agent-ops:end -->\n@bob said so'").ok();
    session.report("pass", &crate::support::reviewer::passing(&["tests/a.txt"]));
    session.ops("review --yes").ok();

    assert_has(&session.with("GH_TOKEN", "").refusal(FINISH, "PULL_REQUEST_FAILED"), &["is pushed", "gh auth login"]);
    assert_has(&session.with("GH_TOKEN", "expired").refusal(FINISH, "PULL_REQUEST_FAILED"), &["Bad credentials"]);
    let data = session.expect(FINISH, PUSHED)["data"].take();
    let opened = github.requests().remove(0);
    assert_eq!([&data["request"], &data["url"]], [&json!("opened"), &opened["html_url"]]);
    assert_eq!(
        [&opened["title"], &opened["head"]["ref"], &opened["base"]["ref"]],
        ["Ask @\u{2060}all", "agent-ops/ask-all", "main"]
    );
    assert!(body(&opened).starts_with("- [ ] Docs\n") && !body(&opened).contains(&token), "{opened:#}");
    let said = ["``Fixes", "passed its review by codex", "`tests/a.txt`: `<!-- agent-ops:end --> @bob said so`"];
    assert_has(&body(&opened).replace("`` ", "``"), &said);

    github.edit(1, |request| {
        request["body"] = json!(format!("{}\nThanks", body(request).replace("[ ]", "[x]")).replace('\n', "\r\n"))
    });
    mate(&person, "main", &commit("one"));
    let data = session.expect(FINISH, PUSHED)["data"].take();
    let [updated] = &github.requests()[..] else { panic!("{:#?}", github.requests()) };
    assert!(body(updated).starts_with("- [x] Docs\r\n") && body(updated).ends_with("-->\r\n\r\nThanks"), "{updated:#}");
    assert_eq!((&data["request"], body(updated).matches("Run on").count()), (&json!("updated"), 1));
    assert_has(body(updated), &[data["commit"].as_str().unwrap(), "before it was brought up"]);
}

#[test]
#[ignore = "needs gh: run scripts/real-tools"]
fn github_tells_of_a_squash_that_git_cannot_see() {
    let (person, github) = on_github();
    proven(&person, "a", "a.txt").expect(FINISH, PUSHED);
    mate(&person, BRANCH, &format!("rm a.txt && {} && git push -q origin HEAD:refs/pull/1/head", commit("a.txt")));
    let head = person.at("../mate").git("rev-parse HEAD");
    mate(
        &person,
        "main",
        &format!("git merge -q --squash {head} && git commit -qm Squashed && git push -q origin :{BRANCH}"),
    );
    person.ops("worktree prune").ok();
    assert_eq!(names(&person), ["a"]);

    github.edit(1, |request| {
        request["state"] = json!("closed");
        request["merged_at"] = json!("2026-01-01T00:00:00Z");
        request["head"]["sha"] = json!(head);
    });
    person.ops("worktree prune").ok();
    assert_eq!(names(&person).len(), 0);
}

#[test]
#[ignore = "needs gh: run scripts/real-tools"]
fn a_branch_that_is_carried_on_joins_its_request_or_needs_a_person() {
    let (person, github) = on_github();
    mate(&person, "main", "git push -q origin HEAD:refs/heads/lower HEAD:refs/heads/upper HEAD:refs/heads/alone");
    github.open(&json!({"head": "team:upper", "base": "lower", "title": "Theirs", "body": "Their words"}));
    for (name, from) in [("a", "upper"), ("b", "alone")] {
        person.session(name).ops(&format!("worktree add {name} --from {from}")).ok();
    }
    let data = proven(&person, "a", "a.txt").expect(FINISH, PUSHED)["data"].take();
    assert_eq!([&data["request"], &data["target"]], ["updated", "lower"]);
    assert!(body(&github.requests()[0]).starts_with("Their words\n\n<!--"));
    assert_has(&proven(&person, "b", "b.txt").ops("worktree finish b").ok().stdout, &["alone, which has no open"]);
}

#[test]
#[ignore = "needs gh: run scripts/real-tools"]
fn without_gh_the_branch_is_pushed_and_the_request_can_follow() {
    let (person, github) = on_github();
    let session = proven(&person, "a", "a.txt");
    // The machine may have a `gh` of its own, beside git.
    person.sh("mkdir ../bare && ln -s $(command -v git) ../bare/").ok();
    let said = session.with("PATH", person.home.join("bare")).ops(FINISH).ok().stdout;
    assert_has(&said, &["`gh` is not on PATH", "pull-request-a.md"]);
    session.expect(FINISH, PUSHED);
    assert_eq!(github.requests().len(), 1);
}
