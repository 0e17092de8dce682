//! What must hold for any input. The targets in `fuzz/` call these.

use std::path::Path;

use serde_json::Value;

use crate::git::Repo;
use crate::policy::{Policy, Rules, Scene, Verdict};
use crate::shell::Analysis;
use crate::shell::mcp::McpCall;

thread_local! {
    static POLICY: Policy = Policy::new(Rules::load(None, None).unwrap(), &[]);
}

/// The judge asks git only about paths in the checkout that exist, so this one does not.
fn scene() -> Scene {
    let (home, checkout) = (Path::new("/no-such-home"), Path::new("/no-such-home/repo"));
    assert!(!home.exists());
    let git_dir = checkout.join(".git");
    let repo = Repo { checkout: checkout.into(), main: Some(checkout.into()), common_dir: git_dir.clone(), git_dir };
    Scene::new(checkout, home, Some(repo))
}

fn judge(command: &str) -> Verdict {
    POLICY.with(|policy| {
        let scene = scene();
        let analysis = policy.analyse(command, &scene);
        for effect in &analysis.effects {
            assert!(command.get(effect.span.clone()).is_some(), "{:?} is no part of {command:?}", effect.span);
        }
        verdict_with_advice(policy, &analysis, &scene)
    })
}

fn verdict_with_advice(policy: &Policy, analysis: &Analysis, scene: &Scene) -> Verdict {
    let judgement = policy.judge(analysis, scene);
    for finding in judgement.findings_by_rule() {
        let advice = policy.way_on(finding, analysis, scene);
        assert!(!advice.is_empty() && advice.matches('`').count().is_multiple_of(2), "{advice}");
    }
    judgement.verdict()
}

/// Calls of MCP tools, written as `mcp__SERVER__TOOL ARGUMENTS`, reduced to effects and judged.
pub fn mcp(text: &str) {
    if names_real_home(text) {
        return;
    }
    let Some(call) = McpCall::parse(text) else { return };
    judge_mcp(call);
    let batch = format!(r#"mcp__shell__run {{"commands": [{}, "git push --force"]}}"#, Value::from(text));
    let hidden = McpCall::parse(&batch).expect("it is JSON");
    assert_eq!(judge_mcp(hidden), Verdict::Deny, "hidden by {text:?}");
    let issue = format!(r#"mcp__tracker__create_issue {{"body": {}}}"#, Value::from(text));
    assert_eq!(judge_mcp(McpCall::parse(&issue).expect("it is JSON")), Verdict::Pass, "{text:?} is only data");
}

fn judge_mcp(call: McpCall) -> Verdict {
    POLICY.with(|policy| {
        let scene = scene();
        verdict_with_advice(policy, &policy.analyse_mcp(&call.into(), &scene), &scene)
    })
}

/// The judge looks up the paths that a call names.
fn names_real_home(text: &str) -> bool {
    crate::env::home().is_ok_and(|home| text.contains(&*home.to_string_lossy()))
}

/// Command lines, reduced to effects and judged. None is run.
pub fn shell(command: &str) {
    if names_real_home(command) {
        return;
    }
    judge(command);
    // A shell runs the first line before it reads the second.
    assert_eq!(judge(&format!("git push --force origin main\n{command}")), Verdict::Deny, "hidden by {command:?}");
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;

    use super::*;
    use crate::seeded::check;

    /// Pieces of a list with `|` between them, in any order.
    fn soup(pieces: &'static str, most: usize) -> impl Strategy<Value = String> + Clone {
        let pieces: Vec<_> = pieces.split('|').collect();
        prop::collection::vec(select(pieces), 0..most).prop_map(|pieces| pieces.concat())
    }

    fn arguments() -> impl Strategy<Value = Value> {
        const KEYS: &str = "sql query command commands args code language cwd path paths source destination content \
            action params edits db_path mode host uri";
        const TEXTS: &str =
            "rm -rf |git |DROP TABLE |delete|python|~|/|..|.env|file://|%|%ff|'|\"|`|$(|<<E|\n|\0|;| |é|\u{f8f0}|x";
        let keys: Vec<_> = KEYS.split(' ').map(str::to_owned).collect();
        let object =
            move |values| prop::collection::vec((select(keys.clone()), values), 0..4).prop_map(Value::from_iter);
        let leaf = prop_oneof![8 => soup(TEXTS, 6).prop_map(Value::from), 1 => any::<bool>().prop_map(Value::from)];
        let nest = object.clone();
        let value = leaf.prop_recursive(3, 12, 3, move |inner| {
            prop_oneof![prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from), nest(inner)]
        });
        object(value.boxed())
    }

    #[test]
    fn the_checks_hold_for_any_call_of_an_mcp_tool() {
        let names = soup("run_|sql_|git_|ssh_|write_|delete_|move_|read_|file_|pwsh_|Table|é|-|.|_", 4);
        check(600, (names.clone(), names, arguments()), |(server, tool, arguments)| {
            mcp(&format!("mcp__{server}__{tool} {arguments}"));
            Ok(())
        });
    }

    #[test]
    fn the_checks_hold_for_the_arguments_that_have_readers_of_their_own() {
        const STARTS: &str = "parallel |rsync --del a/ |git gc --prune=|git -c gc.pruneExpire=|[ -f |bwrap |nix shell |\
            minikube kubectl |git commit -n |grep -r |cp a ";
        const PIECES: &str = " | | ::: | :::: |{}|{1}|{/.}|-I |-c |-q |--bind |-- |h:|]:|~|/|..|.env| ]|'|`|$(|0|\
            99999999999999999999|2020-01-0|.days|é|\u{f8f0}| gc|rm -r ";
        check(600, (select(STARTS.split('|').collect::<Vec<_>>()), soup(PIECES, 10)), |(start, rest)| {
            shell(&format!("{start}{rest}"));
            Ok(())
        });
    }
}
