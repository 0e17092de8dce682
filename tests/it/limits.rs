//! Each limit holds to the byte, and nothing at a limit needs much memory.

use serde_json::json;

use crate::support::{Hooked, Scratch, assert_has};

const MIB: usize = 1 << 20;

/// Every program that this scratch starts as `agent-ops` has 256 MiB for its data. macOS does not enforce that.
fn capped() -> Scratch {
    let mut scratch = Scratch::installed("");
    let wrapper =
        format!("ulimit -d 262144; exec {} \"$@\"", shlex::try_quote(scratch.binary.to_str().unwrap()).unwrap());
    scratch.write_script("../capped", &wrapper);
    scratch.binary = scratch.path("../capped");
    scratch
}

/// `text` with its `@` stretched so that the whole has `size` bytes.
fn sized(text: &str, size: usize) -> String {
    text.replace('@', &"x".repeat(size + 1 - text.len()))
}

#[test]
fn a_payload_may_have_32_mib() {
    let scratch = capped();
    let call = json!({"session_id": "s", "tool_name": "Write", "tool_input": {"file_path": "a.txt", "content": "@"}});
    let send = |size| scratch.raw_hook("claude", "PreToolUse", sized(&call.to_string(), size).as_bytes());
    assert_eq!(send(32 * MIB), Hooked::Silent);
    send(32 * MIB + 1).denies(&["LIMIT_EXCEEDED", "32 MiB"]);
}

#[test]
fn a_payload_may_have_250_000_values() {
    let scratch = capped();
    let send = |filler: &str, count| {
        let input = format!(r#"{{"x":[{}0],"command":"git reset --hard"}}"#, filler.repeat(count));
        let call = format!(r#"{{"session_id":"s","tool_name":"Bash","tool_input":{input}}}"#);
        scratch.raw_hook("claude", "PreToolUse", call.as_bytes())
    };
    send(r#""\",[\\","#, 249_994).denies(&["destructive-reset"]);
    send(r#"{"a":0},"#, 124_997).denies(&["destructive-reset"]);
    for count in [249_995, 15 * MIB] {
        send("0,", count).denies(&["LIMIT_EXCEEDED", "250000 values"]);
    }
}

#[test]
fn a_command_may_have_1_mib() {
    let scratch = capped();
    assert_eq!(scratch.bash(&sized("echo @", MIB)), Hooked::Silent);
    scratch.bash(&sized("echo @; git reset --hard", MIB)).denies(&["destructive-reset"]);
    scratch.bash(&format!("{}git reset --hard", "echo ${a}; ".repeat(MIB / 12))).denies(&["destructive-reset"]);
    scratch.bash(&sized("echo @", MIB + 1)).denies(&["LIMIT_EXCEEDED", "1 MiB"]);
}

#[test]
fn a_long_command_of_any_shape_gets_a_verdict_or_a_refusal_that_names_the_limit() {
    let scratch = capped();
    let doubled = format!("echo {} > a; {}", "x".repeat(1000), "cat a a > b; cp b a; ".repeat(10));
    let copied = (0..2000).map(|n| format!("cp a b{n}; ")).collect::<Vec<_>>().concat();
    let split = format!("v='{}'; rm {}; ", "a ".repeat(8000), "$v ".repeat(2000));
    let evaluated = "eval ".repeat(60) + &"a ".repeat(30_000);
    let searched = format!("grep -rE '{}' .;", r"\w".repeat(400_000));
    scratch.write(".env", "A=1\n");
    let repeated = ["a;", "a|", "a ", "rm a;", "$(a) ", "(a);", ">a ", "cd a;", "(", "${a:-", ")("]
        .map(|unit| unit.repeat(880_000 / unit.len()));
    for start in repeated.into_iter().chain([doubled + &copied, split, evaluated, searched]) {
        let refusal = scratch.bash(&format!("{start} a; git reset --hard")).denies(&[]);
        assert!(refusal.contains("destructive-reset") || refusal.contains("limit of"), "{refusal}");
    }
}

#[test]
fn a_command_may_nest_64_deep() {
    let scratch = capped();
    for (open, close) in [("echo $(", ")"), ("( ", " )"), ("{ ", "; }")] {
        let nested = |depth, inner| scratch.bash(&format!("{}{inner}{}", open.repeat(depth), close.repeat(depth)));
        assert_eq!(nested(64, "ls"), Hooked::Silent, "{open}");
        nested(64, "git reset --hard").denies(&["destructive-reset"]);
        nested(65, "ls").denies(&["LIMIT_EXCEEDED", "64"]);
        nested(100_000, "ls").denies(&["LIMIT_EXCEEDED"]);
    }
}

#[test]
fn a_config_and_a_rule_file_may_have_1_mib() {
    let scratch = capped();
    for (file, text) in [
        (".agent-ops/config.json", "// @\n{\"profiles\": [\"guardrails\"]}"),
        (".agent-ops/policies/own.toml", "# @\n"),
    ] {
        scratch.write(file, sized(text, MIB + 1));
        scratch.bash("ls").denies(&["LIMIT_EXCEEDED", file, "1 MiB"]);
        scratch.write(file, sized(text, MIB));
        assert_eq!(scratch.bash("ls"), Hooked::Silent);
    }
}

#[test]
fn settings_and_instructions_may_have_16_mib() {
    let settings = "{\n\"note\": \"@\",\n\"a\": 1,\n\"b\": 1,\n\"c\": 1\n}";
    for (file, text) in [(".gemini/settings.json", settings), ("GEMINI.md", "@\na\nb\nc\n")] {
        let scratch = capped();
        let init = "init --yes --harness gemini";
        scratch.write(file, sized(text, 16 * MIB + 1));
        let before = scratch.tree();
        assert_has(&scratch.refusal(init, "LIMIT_EXCEEDED"), &[file, "16 MiB"]);
        scratch.assert_tree(&before);

        // Our part must fit too, or the file could not be opened again to take it out.
        scratch.write(file, text);
        scratch.ops(init).ok();
        let room = 16 * MIB - (scratch.read(file).len() - text.len());
        scratch.ops("uninstall --yes --harness gemini").ok();
        scratch.write(file, sized(text, room + 1));
        assert_has(&scratch.refusal(init, "LIMIT_EXCEEDED"), &[file, "16 MiB"]);
        scratch.write(file, sized(text, room));
        scratch.ops(init).ok();
        assert_eq!(scratch.read(file).len(), 16 * MIB);
        scratch.ops("uninstall --yes --harness gemini").ok();
        assert!(scratch.read(file) == sized(text, room));
    }
}

#[test]
fn endless_output_keeps_its_head_and_its_tail() {
    let scratch = capped();
    scratch.configure(|config| config["verification"]["commands"][0]["evidence"] = json!({"kind": "test-count"}));
    scratch.ops("trust grant --yes").ok();
    let summary = |count| format!("echo 'test result: ok. {count} passed; 0 failed'");
    for megabytes in [0, 300] {
        let flood = format!("yes {} | head -c {}; echo", "x".repeat(1000), megabytes * MIB);
        scratch.write("Makefile", format!("test:\n\t@{}; {flood}; {}\n", summary(3), summary(4)));
        assert_eq!(scratch.expect("verify", "VERIFY_PASSED")["data"]["results"][0]["testCount"], 7);
    }
}

#[test]
fn a_log_rotates_past_1_mib_and_keeps_the_file_before() {
    let (scratch, log) = (capped(), ".agent-ops/state/policy.log");
    let refuse = || scratch.bash("git reset --hard").denies(&[]);
    scratch.write(log, sized("@\n", MIB));
    refuse();
    assert!(!scratch.path(&format!("{log}.1")).exists());
    refuse();
    assert_eq!([log, &format!("{log}.1")].map(|file| scratch.read(file).matches("destructive-reset").count()), [1, 1]);
}
