//! What must hold for any input. The targets in `fuzz/` call these.

use std::path::Path;

use crate::git::Repo;
use crate::policy::{Policy, Rules, Scene, Verdict};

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
        policy.judge(&analysis, &scene).verdict()
    })
}

/// Command lines, reduced to effects and judged. None is run.
pub fn shell(command: &str) {
    // The judge looks up the paths that a command names.
    if crate::env::home().is_ok_and(|home| command.contains(&*home.to_string_lossy())) {
        return;
    }
    judge(command);
    // A shell runs the first line before it reads the second.
    assert_eq!(judge(&format!("git push --force origin main\n{command}")), Verdict::Deny, "hidden by {command:?}");
}
