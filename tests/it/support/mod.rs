mod current;
pub(crate) mod github;
pub(crate) mod model;
pub(crate) mod reviewer;
mod scratch;
mod seeded;

pub(crate) use current::assert_current;
pub(crate) use scratch::{Hooked, Run, Scratch};
pub(crate) use seeded::check;

/// Asserts that a text holds each of some pieces, and shows it if not.
#[track_caller]
pub(crate) fn assert_has(text: &str, pieces: &[&str]) {
    for piece in pieces {
        assert!(text.contains(piece), "expected `{piece}` in:\n{text}");
    }
}

/// The name of the worktree that an agent was sent to.
pub(crate) fn worktree_name(heard: &str) -> &str {
    let path = heard.split_once("Your worktree is ").and_then(|(_, rest)| rest.split(". ").next());
    path.and_then(|path| path.rsplit('/').next()).unwrap_or("never-told")
}

/// Waits for what another process will bring about.
#[track_caller]
pub(crate) fn eventually(holds: impl Fn() -> bool) {
    let pause = || std::thread::sleep(std::time::Duration::from_millis(20));
    assert!((0..3000).any(|_| holds() || (pause(), false).1), "it never came about");
}
