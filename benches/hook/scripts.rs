//! What it costs to read the script behind `npm test`.

use std::fs;

use serde_json::json;

use super::calls::shell;
use super::{Bench, HOOK, Timed, compare_runs};

const HEAD: &str = "#!/usr/bin/env bash\nset -euo pipefail\ncd \"$(dirname \"$0\")\"\nout=\"${OUT:-reports}\"\n";
/// `N` stands for the number of the suite.
const SUITE: &str = r#"# Suite N
suite_N() {
    local log="$out/N.log"
    echo "Running suite N"
    if ! node --test "test/N.js" > "$log" 2>&1; then
        tail -n 20 "$log"
        return 1
    fi
}

mkdir -p "$out"
suite_N
rm -rf "$SCRATCH/N"

"#;
const LINES: usize = 200;

/// The time that the script adds to the call, against `cat`.
pub(crate) fn reading() -> bool {
    let bench = Bench::new();
    bench.install("off");
    let suites = (1..).map(|number: usize| SUITE.replace('N', &number.to_string()));
    let script: String =
        HEAD.to_owned() + &suites.take((LINES - HEAD.lines().count()) / SUITE.lines().count()).collect::<String>();
    assert_eq!(script.lines().count(), LINES);
    let manifest = json!({"scripts": {"test": "bash test.sh"}});
    fs::write(bench.repo.join("package.json"), manifest.to_string()).unwrap();

    let copy = bench.copy_binary();
    let argv = [&copy, HOOK[1], HOOK[2], HOOK[3]];
    let payload = &bench.payload("script", shell("npm test"));
    let through_script = Timed { bench: &bench, argv: &argv, payload, reply: Some("") };
    // The history does the same for this call, and the guard has nothing to read.
    let opaque = Timed { payload: &bench.payload("opaque", shell("node --test")), ..through_script };
    let cat = Timed { argv: &["/bin/cat"], reply: None, ..through_script };

    // A harm after the last line shows that the script is read to its end.
    fs::write(bench.repo.join("test.sh"), format!("{script}git reset --hard\n")).unwrap();
    Timed { reply: Some("test.sh:201"), ..through_script }.once();
    fs::write(bench.repo.join("test.sh"), script).unwrap();

    let round = || (through_script.once() - opaque.once(), [cat.once(), cat.once()][1]);
    compare_runs("`npm test` through 200 lines", round, 500, Some(1.0))
}
