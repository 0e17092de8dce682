//! For generated settings and instruction files, installing and then uninstalling changes nothing.

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use serde_json::{Value, json};

use crate::support::{Scratch, check};

#[derive(Clone, Debug)]
struct Style {
    /// Empty for one line.
    indent: &'static str,
    line_ending: &'static str,
    after_member: &'static str,
    trailing_comma: bool,
    inside_empty: &'static str,
}

fn styled(value: &Value, style: &Style, depth: usize) -> String {
    let member = |key: Option<&String>, value| {
        key.map(|key| format!("{}: ", json!(key))).unwrap_or_default() + &styled(value, style, depth + 1)
    };
    let (open, members, close): (_, Vec<_>, _) = match value {
        Value::Object(fields) => ('{', fields.iter().map(|(key, value)| member(Some(key), value)).collect(), '}'),
        Value::Array(items) => ('[', items.iter().map(|value| member(None, value)).collect(), ']'),
        other => return other.to_string(),
    };
    let gap = |depth| {
        if style.indent.is_empty() {
            String::new()
        } else {
            format!("{}{}", style.line_ending, style.indent.repeat(depth))
        }
    };
    let comment = if style.indent.is_empty() && style.after_member.contains("//") { "" } else { style.after_member };
    let line = |(n, text): (usize, &String)| {
        let comma = if n + 1 < members.len() || style.trailing_comma { "," } else { "" };
        format!("{}{text}{comma}{comment}", gap(depth + 1))
    };
    let inside = if members.is_empty() {
        style.inside_empty.to_owned()
    } else {
        members.iter().enumerate().map(line).collect::<String>() + &gap(depth)
    };
    format!("{open}{inside}{close}")
}

fn object(fields: Vec<(&'static str, BoxedStrategy<Value>)>) -> BoxedStrategy<Value> {
    let optional: Vec<_> = fields
        .into_iter()
        .map(|(key, value)| prop::option::of(value.prop_map(move |value| (key.to_owned(), value))))
        .collect();
    optional.prop_shuffle().prop_map(|fields| fields.into_iter().flatten().collect()).boxed()
}

fn list(items: Vec<Value>) -> BoxedStrategy<Value> {
    let most = items.len();
    subsequence(items, 0..=most).prop_map(Value::from).boxed()
}

fn settings() -> impl Strategy<Value = String> {
    let groups = || list(vec![json!({"hooks": [{"command": "lint // é"}]}), json!({"matcher": "Bash", "hooks": []})]);
    let rules = || list(vec![json!("Bash(ls)"), json!("EnterWorktree"), json!("Bash(agent-ops verify *)")]);
    let value = object(vec![
        ("model", Just(json!("a \"b\", {c}")).boxed()),
        (
            "hooks",
            object(vec![("PreToolUse", groups()), ("Stop", groups()), ("BeforeTool", groups()), ("Other", groups())]),
        ),
        ("permissions", object(vec![("allow", rules()), ("deny", rules())])),
        ("sandbox", object(vec![("filesystem", object(vec![("allowWrite", list(vec![json!("/tmp")]))]))])),
    ]);
    let style = (
        select(vec!["", "  ", "    ", "\t"]),
        select(vec!["\n", "\r\n"]),
        select(vec!["", "", " // \"why\", ", " /* a, b */"]),
        any::<bool>(),
        select(vec!["", " ", "\n", " /* none */ "]),
    );
    (value, style, select(vec!["", "\u{feff}", "// top\n"]), select(vec!["", "\n", "\r\n\r\n"])).prop_map(
        |(value, style, start, end)| {
            let (indent, line_ending, after_member, trailing_comma, inside_empty) = style;
            format!(
                "{start}{}{end}",
                styled(&value, &Style { indent, line_ending, after_member, trailing_comma, inside_empty }, 0)
            )
        },
    )
}

fn instructions() -> impl Strategy<Value = String> {
    let pieces = select(vec!["# Rules", "\n", "\n", "\r\n", "\r", " ", "é", "@AGENTS.md", "<!-- note -->", "```"]);
    (select(vec!["", "\u{feff}"]), prop::collection::vec(pieces, 0..7))
        .prop_map(|(start, pieces)| format!("{start}{}", pieces.concat()))
}

#[test]
fn install_then_uninstall_is_the_identity() {
    const JSON: [&str; 5] = [
        ".claude/settings.json",
        ".claude/settings.local.json",
        ".codex/hooks.json",
        ".gemini/settings.json",
        ".agents/hooks.json",
    ];
    const TEXT: [&str; 4] = ["AGENTS.md", "CLAUDE.md", "GEMINI.md", ".git/info/exclude"];
    let files = (
        prop::collection::vec(prop::option::weighted(0.9, settings()), 5),
        prop::collection::vec(prop::option::of(instructions()), 4),
    );
    check(60, files, |(settings, instructions)| {
        let scratch = Scratch::empty();
        for (name, content) in JSON.iter().zip(&settings).chain(TEXT.iter().zip(&instructions)) {
            if let Some(content) = content {
                scratch.write(name, content);
            }
        }
        let before = scratch.tree();
        scratch.expect(
            "init --yes --harness all --profile loop,advisory --worktree auto --completion-gate",
            "INIT_APPLIED",
        );
        for name in JSON {
            prop_assert!(scratch.json(name).to_string().contains("exec agent-ops hook"));
        }
        prop_assert_eq!(&scratch.expect("update --yes", "UPDATE_APPLIED")["data"]["changes"], &json!([]));
        scratch.expect("update --yes --profile guardrails --worktree off --completion-gate=off", "UPDATE_APPLIED");
        scratch.expect("uninstall --yes", "UNINSTALL_APPLIED");
        scratch.assert_tree(&before);
        Ok(())
    });
}
