//! Setup, the `post-checkout` hook, and what installers leave in the hooks that all checkouts share.

use serde_json::json;

use super::{isolated, proven};
use crate::support::{Scratch, assert_has};

fn with_setup(script: &str) -> Scratch {
    let scratch = isolated();
    scratch.write_script("scripts/prepare", &format!("mkdir -p node_modules\n{script}"));
    scratch.configure(|config| config["worktree"]["setup"] = json!([{"command": "sh", "args": ["scripts/prepare"]}]));
    scratch.commit_all();
    scratch
}

#[test]
fn setup_runs_again_when_what_it_reads_has_changed() {
    let scratch = with_setup("echo $AGENT_OPS_SLOT >>~/runs; cat wanted.txt *.json >node_modules/installed || :");
    scratch.write("Makefile", "test:\n\t@cat wanted.txt *.json | cmp - node_modules/installed\n");
    scratch.commit_all();
    let [a, b, c, d] = ["a", "b", "c", "d"].map(|name| proven(&scratch, name, &format!("{name}.txt")));
    scratch.sh(": >~/runs; echo two >README.md && git commit -qam Unrelated").ok();
    a.expect("worktree finish a", "WORKTREE_FINISHED");
    assert_eq!(scratch.read("../runs"), "");

    scratch.sh("echo '{}' >package.json && git add . && git commit -qm Dependency").ok();
    b.expect("worktree finish b", "WORKTREE_FINISHED");
    c.expect("worktree sync", "WORKTREE_SYNCED");
    c.expect("verify", "VERIFY_PASSED");
    scratch.sh("echo x >wanted.txt && git add . && git commit -qm Dependency").ok();
    c.expect("worktree finish c", "WORKTREE_FINISHED");
    d.at(".worktrees/d").git("rebase -q main");
    d.expect("worktree finish d", "WORKTREE_FINISHED");
    assert_eq!(scratch.read("../runs"), "2\n3\n3\n4\n");
}

#[test]
fn a_post_checkout_hook_may_need_the_setup_and_its_failure_is_a_warning() {
    let scratch = with_setup("touch node_modules/tool").session("s1");
    scratch.write_script(".git/hooks/post-checkout", "test -e node_modules/tool && echo \"$1 $3\" >~/checked-out");
    assert_eq!(scratch.expect("worktree add a", "WORKTREE_READY")["data"]["warnings"], json!([]));
    assert_eq!(scratch.read("../checked-out"), format!("{} 1\n", "0".repeat(40)));
    scratch.write_script(".git/hooks/post-checkout", "echo out of order; exit 1");
    assert_has(&scratch.ops("worktree add b").ok().stdout, &["post-checkout", "out of order"]);
}

#[test]
fn shared_hooks_work_after_the_worktree_that_installed_them_has_gone() {
    let installer = r#"echo 'echo installed >~/ran' >node_modules/lint
        hook=$(git rev-parse --git-path hooks/pre-commit)
        printf '#!/bin/sh\nexec sh "%s/node_modules/lint"\n' "$PWD" >$hook; chmod +x $hook
        git config merge.own.driver "$PWD/scripts/prepare %A""#;
    let cases = [
        ("mkdir node_modules && echo 'echo main >~/ran' >node_modules/lint", "main\n"),
        ("printf '#!/bin/sh\\necho own >~/ran' >.git/hooks/pre-commit && chmod +x .git/hooks/pre-commit", "own\n"),
        (":", ""),
    ];
    for (before, ran) in cases {
        let scratch = with_setup(installer);
        scratch.sh(before).ok();
        proven(&scratch, "a", "a.txt").expect("worktree finish a", "WORKTREE_FINISHED");
        scratch.sh(": >~/ran; git commit -q --allow-empty -m Next").ok();
        assert_eq!(scratch.read("../ran"), ran);
        assert_eq!(scratch.git("config merge.own.driver"), format!("{}/scripts/prepare %A", scratch.repo.display()));
    }
}

#[test]
fn a_branch_with_the_name_of_our_folder_of_branches_is_in_nobodys_way() {
    let scratch = isolated();
    scratch.git("branch agent-ops");
    proven(&scratch, "a", "a.txt").expect("worktree finish a", "WORKTREE_FINISHED");
    assert_eq!(scratch.git("branch"), "  agent-ops\n* main");
}

mod real_tools {
    use super::{isolated, proven};

    #[test]
    #[ignore = "needs git-crypt: run scripts/real-tools"]
    fn a_worktree_of_a_git_crypt_repository_is_readable_and_lands_encrypted() {
        let scratch = isolated();
        let scratch = scratch.with("PATH", format!("{}:{}", scratch.var("PATH"), std::env::var("PATH").unwrap()));
        scratch.sh("git-crypt init && echo '*.private filter=git-crypt diff=git-crypt' >.gitattributes").ok();
        scratch.write("old.private", "readable");
        scratch.commit_all();
        let session = proven(&scratch, "a", "new.private");
        assert_eq!(scratch.read(".worktrees/a/old.private"), "readable");
        scratch.git("commit -q --allow-empty -m Moved");
        session.expect("worktree finish a", "WORKTREE_FINISHED");
        assert_eq!(scratch.read("new.private"), "a");
        assert!(scratch.git("cat-file blob main:new.private").contains("GITCRYPT"));
        assert!(scratch.path(".git/git-crypt/keys/default").exists());
    }
}
