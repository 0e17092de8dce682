//! How shell commands are read: one test for each kind of fault that such guards have.

use agent_ops::testing::Verdict::{Ask, Deny, Pass};

use super::Judge;
use crate::support::Scratch;

#[test]
fn data_is_not_code_until_something_executes_it() {
    let judge = Judge::new();
    judge.assert_all(
        Pass,
        &[
            "echo 'rm -rf ~' # git reset --hard",
            "git commit -F - <<'EOF'\ngit reset --hard\nEOF",
            "cat <<A >a <<B\nrm -rf ~\nA\nrm -rf ~\nB",
            "cat > clean.sh <<'EOF'\ngit reset --hard\nEOF\nchmod +x clean.sh",
            "cat <<EOF\n\\$(git reset --hard) \\`rm -rf ~\\`\nEOF",
            "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: a.sh\n+rm -rf ~\n*** End Patch\nEOF",
            "agent-ops policy check 'rm -rf ~'",
            "never() { git reset --hard; }",
            "case $x in 'git reset --hard') echo no;; esac",
            "echo x >&2",
        ],
    );
    judge.assert_all(
        Deny,
        &[
            "sh <<'EOF'\ngit reset --hard\nEOF",
            "cat <<'EOF' | sudo bash\ngit reset --hard\nEOF",
            "cat <<EOF\n  `git reset --hard`\nEOF",
            "cat > x.sh <<'EOF'\ngit reset --hard\nEOF\nbash x.sh",
            "printf 'git reset %s\\n' --hard | sh",
            "echo Z2l0IHJlc2V0IC0taGFyZA== | base64 -d | sh",
            "eval 'git reset' --hard",
            "trap 'git reset --hard' EXIT",
            "wipe() { rm -rf \"$1\"; }; wipe ~",
            "sh -c 'rm -rf \"$1\"' _ ~",
            "echo `date` `git reset --hard`",
            "[[ -n $(git reset --hard) ]]",
            "echo \"${x:-$(git reset --hard)}\"",
            "echo $((1 << 2))\ngit reset --hard\n2",
        ],
    );
}

#[test]
fn a_safe_part_hides_no_danger() {
    Judge::new().assert_all(
        Deny,
        &[
            "rm -rf /tmp/build && rm -rf ~/",
            "git clean -fd -- -n",
            "rm -rf target ~ dist",
            "ls | sort | uniq\n\\git reset --hard 2>&1 | cat",
        ],
    );
}

#[test]
fn every_spelling_gets_the_same_verdict() {
    Judge::new().assert_all(
        Deny,
        &[
            "rm -r ~",
            "rm -f -R ~",
            "rm ~ -fr",
            "rm --recur --fo ~",
            "rm -rf -- ~",
            "rm 2>/dev/null -rf ~",
            "'r'\"m\" -rf ~",
            "r\\m -rf ${HOME:?}/",
            "r\\\nm -rf ~",
            "$'\\x72m' -rf ~",
            "$(which rm) -rf ~",
            "{rm,-rf,~}",
            "c='rm -rf'; $c ~",
            "a=(rm -rf ~); \"${a[@]}\"",
            "sudo -u root nice -n 5 timeout -s KILL 9 env -u X A=b rtk rm -rf ~",
            "uv run --with x npx -y rimraf ~",
            "docker exec -it db sh -c 'rm -rf /var/lib/postgresql'",
            "git --git-dir .git -c a=b --no-pager reset --hard",
            "perl -e 'use File::Path; rmtree($ENV{HOME})'",
            "ruby -e 'system \"git reset --hard\"'",
            "node -e \"require('child_process').spawnSync('git', ['reset', '--hard'])\"",
            "python3 -c \"import shutil, pathlib; p = pathlib.Path.home(); shutil.rmtree(p)\"",
        ],
    );
}

#[test]
fn a_redirect_or_an_expression_is_no_operand() {
    Judge::new().assert_all(
        Pass,
        &[
            "rm -rf /tmp/x 2>/dev/null",
            "awk '$1 > \"/dev/sda\"' README.md",
            "echo '> /etc/passwd'",
            "sed -i '/etc/d' README.md",
            "sed 's/.env//' README.md",
        ],
    );
}

#[test]
fn directories_and_variables_are_followed() {
    let judge = Judge::new();
    judge.assert_all(
        Pass,
        &[
            "cd /tmp/x && rm -rf build",
            "d=$(mktemp -d); rm -rf \"$d\"",
            "d=$(mktemp -d); trap 'rm -rf \"$d\"' EXIT; cd \"$d\"; rm -rf *",
            "mkdir -p /tmp/agent-ops-new; cd /tmp/agent-ops-new; rm -rf *",
            "cd /tmp/agent-ops-gone || exit; rm -rf *",
            "cd target && ls 2>&1 | head; rm -rf *",
            "pushd ~; popd; rm -rf dist",
            "(cd ~); d=src; d=dist; rm -rf $d",
            "for d in target dist; do (cd $d && rm -rf *); done",
        ],
    );
    judge.assert_all(
        Deny,
        &[
            "cd ~ && rm -rf *",
            "(cd /tmp/x); rm -rf *",
            "ls | sort | uniq # don't\nd=~\ncd $d && rm -rf *",
            "cd /tmp/agent-ops-gone; rm -rf *",
            "d=src; if test -e x; then d=dist; fi; rm -rf $d",
            "d=src/x; rm -rf \"${d%/*}\"",
            "env -C ~ rm -rf .",
            "rm -rf \"$(git rev-parse --show-toplevel)\"",
            "rm -rf {dist,src}",
            "rm -rf s*",
        ],
    );
    judge.assert_all(Ask, &["rm -rf \"$UNSET\"", "rm -rf $(make print-dir)"]);
}

#[test]
fn a_link_is_deleted_as_a_link_unless_it_is_followed() {
    let judge = Judge::new();
    std::os::unix::fs::symlink(&judge.scratch.home, judge.scratch.path("dist/link")).unwrap();
    judge.assert_all(Pass, &["rm -rf dist/link"]);
    judge.assert_all(Deny, &["rm -rf dist/link/", "rm -rf dist/link/*"]);
}

#[test]
fn naming_a_secret_is_not_reading_it() {
    Judge::new().assert_all(
        Pass,
        &[
            "test -f .env",
            "ssh -i ~/.ssh/id_rsa host ls",
            "git rm --cached .env",
            "jq .key",
            "ls -l .env*",
            "wc -l .env",
        ],
    );
}

#[test]
fn a_command_that_does_not_parse_is_judged_on_the_parts_that_do() {
    let judge = Judge::new();
    judge.assert_all(
        Deny,
        &[
            "git reset --hard\necho 'open",
            "git reset --hard; )",
            "if true; then git reset --hard",
            "(git reset --hard",
            "fi; git reset --hard",
            "git reset --hard &&",
            "echo $(git reset --hard",
        ],
    );
    judge.assert_all(Pass, &["echo 'open", "((((((", "if then fi ;;"]);
}

#[test]
fn any_character_may_follow_a_brace() {
    let judge = Judge::new();
    let words: Vec<_> = ('é'..=char::MAX).step_by(2048).map(|letter| format!("{{{letter}}} {{1..{letter}}}")).collect();
    judge.assert_all(Pass, &[&format!("echo {}", words.join(" "))]);
    judge.assert_all(Deny, &["rm -rf {\u{10ffff},~}", "echo {1..끝}; git reset --hard"]);
}

#[test]
fn expansion_is_bounded_and_hides_nothing_after_it() {
    let judge = Judge::new();
    let doubling = format!("a=xx; {}", "a=$a$a; ".repeat(200));
    let braces = format!("echo {} {{1..99999999}}; ", "{a,b}".repeat(200));
    let loops = format!("{}echo $i{}; ", "for i in 1 2 3 4 5 6 7 8 9; do ".repeat(30), "; done".repeat(30));
    let heredoc = format!("cat > x <<EOF\n{}EOF\n", "rm -rf ~ $HOME\n".repeat(60_000));
    for prefix in
        [doubling, braces, loops, heredoc, "ls >a && ".repeat(10_000), "ls; ".repeat(10_000), "ls | ".repeat(1000)]
    {
        assert_eq!(judge.verdict(&format!("{prefix}true")), Pass, "{prefix:.60}");
        let ruling = judge.ruling(&format!("{prefix}git reset --hard"));
        assert_eq!((ruling.rule_ids[0].as_str(), ruling.is_past_a_limit), ("destructive-reset", false), "{prefix:.60}");
    }
    assert!(judge.stops(&format!("rm -rf {{{},~}}", "{a,b}".repeat(40))));
}

#[test]
fn past_a_limit_the_refusal_names_it() {
    let scratch = Scratch::installed("");
    let nested = |depth: usize| format!("{}true{}", "echo $(".repeat(depth), ")".repeat(depth));
    let long = |bytes: usize| format!("#{}", "x".repeat(bytes - 1));
    for within in [nested(64), long(1 << 20)] {
        assert_eq!(scratch.bash(&within), crate::support::Hooked::Silent);
    }
    for too_deep in [
        nested(65),
        nested(20_000),
        "sudo ".repeat(100) + "ls",
        format!("{}ls{}", "( ".repeat(5000), " )".repeat(5000)),
    ] {
        scratch.bash(&too_deep).denies(&["LIMIT_EXCEEDED", "64"]);
    }
    scratch.bash(&long((1 << 20) + 1)).denies(&["LIMIT_EXCEEDED", "1 MiB"]);
    let multiplying =
        (1..40).fold("f0() { :; }; ".to_owned(), |line, n| line + &format!("f{n}() {{ f{0}; f{0}; }}; ", n - 1));
    scratch.bash(&(multiplying + "f39")).denies(&["LIMIT_EXCEEDED", "steps"]);
}

#[test]
fn exiting_on_errors_ends_where_the_shell_ends_it() {
    let judge = Judge::new();
    let then = |start: &str| format!("{start} cd gone; rm -rf *");
    for start in ["set -e;", "set -euo pipefail;", "set -o errexit;", "set +e; set -e;"] {
        judge.assert_all(Pass, &[&then(start)]);
    }
    for start in ["set -e; set +e;", "set -e; set +o errexit;", "set -e; if x; then set +e; fi;", "set -o pipefail;"] {
        judge.assert_all(Deny, &[&then(start)]);
    }
    judge.assert_all(Deny, &["set -e; bash -c 'cd gone; rm -rf *'"]);
    judge.assert_all(Pass, &["bash -ec 'cd gone; rm -rf *'"]);
}

#[test]
fn shift_takes_its_count() {
    let judge = Judge::new();
    judge.assert_all(Deny, &["f() { shift 2; rm -rf \"$1\"; }; f a b ~", "f() { shift 0; rm -rf \"$1\"; }; f ~ a"]);
    judge.assert_all(Pass, &["f() { shift 2; rm -rf \"$1\"; }; f a ~ target"]);
}

#[test]
fn each_alternative_of_a_search_counts_with_the_tests_around_it() {
    let judge = Judge::new();
    judge.assert_all(
        Deny,
        &[
            r"find . \( -empty -o -name '*.rs' \) -delete",
            r"find . \( -name '*.tmp' -o -mtime +1 \) -delete",
            "find . -name '*.rs' -o -empty | xargs rm",
            "fd -e tmp -e rs -x rm",
        ],
    );
    judge.assert_all(
        Pass,
        &[
            r"find . -name '*.tmp' \( -mtime +7 -o -size +1M \) -delete",
            r"find . \( -mtime +7 -o -size +1M \) -name '*.tmp' -delete",
            r"find . -empty \( -name '*.rs' -o -name '*.md' \) -delete",
        ],
    );
    let doubling = format!("find . {} -delete", r"\( -true -o -false \) ".repeat(100));
    Scratch::installed("").bash(&doubling).denies(&["LIMIT_EXCEEDED"]);
}
