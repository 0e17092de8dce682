//! A worktree's proof is of its own code, whatever the tools share between checkouts.

use serde_json::json;

use crate::support::Scratch;

fn verified_by(scratch: &Scratch, command: &str, arguments: &[&str]) {
    scratch.configure(|config| {
        config["verification"]["commands"] = json!([{"id": "unit", "command": command, "args": arguments}])
    });
    scratch.sh("agent-ops trust grant --yes && git add -A && git commit -qm Project && agent-ops worktree add good && agent-ops worktree add bad").ok();
}

#[test]
fn python_imports_the_worktrees_package_and_not_an_editable_install() {
    for (root, package) in [("src", "src/shop"), (".", "shop")] {
        let scratch = Scratch::installed("--worktree auto").with("PYTHONDONTWRITEBYTECODE", "1");
        scratch.write("pyproject.toml", "");
        scratch.write(&format!("{package}/__init__.py"), "");
        scratch.write("tests/check.py", "import shop\n");
        // What `pip install --user -e .` leaves behind.
        let site = scratch.sh("python3 -m site --user-site").stdout;
        scratch.write(&format!("{}/shop.pth", site.trim()), scratch.path(root).to_str().unwrap());
        verified_by(&scratch, "python3", &["tests/check.py"]);
        scratch.expect("verify", "VERIFY_PASSED");

        let bad = scratch.at(".worktrees/bad");
        bad.write(&format!("{package}/__init__.py"), "raise RuntimeError\n");
        bad.sh("python3 tests/check.py").ok();
        bad.expect("verify", "VERIFY_FAILED");
    }
}

#[test]
fn cargo_does_not_take_another_worktrees_build_for_its_own() {
    let toolchain = std::path::Path::new(env!("CARGO")).parent().unwrap().display();
    for in_config in [false, true] {
        let mut scratch = Scratch::installed("--worktree auto");
        scratch = scratch.with("PATH", format!("{toolchain}:{}", scratch.var("PATH")));
        if in_config {
            scratch.write("../.cargo/config.toml", "[build]\ntarget-dir = \"shared\"\n");
        } else {
            scratch = scratch.with("CARGO_TARGET_DIR", scratch.home.join("shared"));
        }
        scratch.write("Cargo.toml", "[package]\nname = \"shop\"\nedition = \"2021\"\n[workspace]\n");
        scratch.sh("rm src/main.rs && echo >src/lib.rs && cargo generate-lockfile --offline").ok();
        verified_by(&scratch, "cargo", &["check", "--offline"]);
        scratch.write(".worktrees/bad/src/lib.rs", "broken\n");
        scratch.sh("cd .worktrees/good && cargo check --offline && cd ../bad && cargo check --offline").ok();
        scratch.at(".worktrees/good").expect("verify", "VERIFY_PASSED");
        scratch.at(".worktrees/bad").expect("verify", "VERIFY_FAILED");
    }
}

#[test]
fn python_imports_each_checkouts_own_copy_of_whatever_is_installed_as_editable() {
    // By a folder, as most build backends install it, and by a finder that maps a name to a folder.
    let by_finder = "import sys, importlib.util\nclass Finder:\n  def find_spec(name, path=None, target=None):\n    \
        if name == 'core': return importlib.util.spec_from_file_location(name, 'ROOT/core/__init__.py')\nsys.meta_path.append(Finder)\n";
    for (line, installed_from) in [("ROOT", "."), ("import _editable_core", "."), ("ROOT", ".worktrees/good")] {
        let scratch = Scratch::installed("--worktree auto").with("PYTHONDONTWRITEBYTECODE", "1");
        scratch.write("packages/core/src/core/__init__.py", "");
        let site = scratch.sh("python3 -m site --user-site").stdout;
        let root = scratch.path(installed_from).join("packages/core/src");
        for (file, content) in [("core.pth", line), ("_editable_core.py", by_finder)] {
            scratch.write(&format!("{}/{file}", site.trim()), content.replace("ROOT", root.to_str().unwrap()));
        }
        scratch.write("../startup/sitecustomize.py", "THEIRS = True\n");
        let scratch = scratch.with("PYTHONPATH", scratch.home.join("startup"));
        verified_by(&scratch, "python3", &["-c", "import core; from sitecustomize import THEIRS"]);

        let broken = if installed_from == "." { scratch.at(".worktrees/bad") } else { scratch.clone() };
        broken.expect("verify", "VERIFY_PASSED");
        broken.write("packages/core/src/core/__init__.py", "raise RuntimeError\n");
        broken.expect("verify", "VERIFY_FAILED");
        broken.sh("rm -r packages/core/src").ok();
        broken.expect("verify", "VERIFY_FAILED");
    }
}

#[test]
fn a_node_modules_that_leads_to_the_main_checkouts_source_proves_nothing() {
    let scratch = Scratch::installed("--worktree auto");
    scratch.write(".gitignore", "node_modules\n");
    scratch.write("node_modules/dep/index.js", "");
    verified_by(&scratch, "true", &[]);
    let bad = scratch.at(".worktrees/bad");
    bad.sh("ln -s ../../node_modules node_modules").ok();
    bad.expect("verify", "VERIFY_PASSED");
    scratch.sh("ln -s ../src node_modules/core").ok();
    crate::support::assert_has(&bad.refusal("verify --force", "VERIFY_UNKNOWN"), &["`core`", "Remove the link"]);
}
