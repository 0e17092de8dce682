//! Declarations of changed tests, as they reach commit messages.

use super::{isolated, proven};

const TRAILERS: &str = "log --format='%(trailers:key=Changed-Test,separator=%x2C)' main..agent-ops/a";

#[test]
fn each_declaration_is_written_once_and_no_commit_is_rewritten() {
    let scratch = isolated();
    scratch.write("tests/a b.txt", "old");
    scratch.commit_all();
    scratch.git("config trailer.ifExists replace");
    let session = proven(&scratch, "a", "tests/a b.txt");
    let inside = session.at(".worktrees/a");
    let first = inside.git("rev-parse HEAD");

    inside.expect("task declare --test 'tests/a b.txt' --reason 'Two\nlines'", "TASK_DECLARED");
    inside.write("new.txt", "x");
    inside.expect("worktree commit -m 'More\n\nSigned-off-by: A <a@example.com>'", "WORKTREE_COMMITTED");
    assert_eq!(inside.git(TRAILERS), "Changed-Test: tests/a b.txt -- Two lines");
    assert_eq!(inside.git("log -1 --format='%(trailers:key=Signed-off-by,valueonly)'"), "A <a@example.com>");
    inside.refusal("worktree commit -m Again", "WORKTREE_COMMIT_NOTHING");

    inside.expect("verify", "VERIFY_PASSED");
    inside.expect("task declare --verifier make-test --reason Late", "TASK_DECLARED");
    let content = inside.git("rev-parse HEAD^{tree}");
    scratch.write_script(".git/hooks/pre-commit", "echo unproven >new.txt; git add new.txt");
    session.expect("worktree finish a", "WORKTREE_FINISHED");
    assert_eq!([scratch.git("rev-parse main^{tree}"), scratch.git("rev-parse main~2")], [content, first]);
    assert_eq!(scratch.git("log -1 --format=%b"), "Changed-Test: --verifier make-test -- Late");
}
