//! The shortcut against the grammar.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use regex::Regex;

use crate::shell::parse::Parser;
use crate::shell::syntax::Node;

/// The tree as text. How a run of literal text is cut into parts means nothing.
fn shape(tree: &Node) -> String {
    thread_local! {
        static LITERAL: Regex = Regex::new(r#"Literal \{ text: "((?:[^"\\]|\\.)*)", quoted: (t|f)\w+ \}(?:, )?"#).unwrap();
    }
    let written = format!("{tree:?}");
    LITERAL.with(|literal| literal.replace_all(&written, "‹$2$1$2›").replace("‹ff›", "").replace("f›‹f", ""))
}

fn by_grammar(source: &str) -> String {
    shape(&Parser::default().lower(source, 0, None))
}

fn word() -> impl Strategy<Value = &'static str> {
    const WORDS: &str = r#"-rf¦a¦~/b¦*.c¦'d e'¦"f;"g¦--h=i¦''¦7¦$v¦"$v/m $HOME"¦n$v.o¦"$1"¦"$@"¦${v}x¦"${v:-a/$b}"¦${1:-}¦"${v:?}"¦${v%.*}¦"${v[0]}"¦"a\"b\n\$c é"¦"$(dirname "$0")"¦$(ls | wc -l)¦"a # b"¦done"#;
    select(WORDS.split('¦').collect::<Vec<_>>())
}

fn command() -> impl Strategy<Value = String> {
    let program = select(vec!["rm", "cd", "echo", "'rm'", "v=~/p rm", "v= cat", "./run.sh", "\"$v\""]);
    let redirect = select(vec!["", "", " 2>&1", " 2>j", " > k", " >>l 2>&1", " >&2", " &>/dev/null", " < m"]);
    let simple = (program, vec(word(), 0..4), redirect)
        .prop_map(|(program, words, redirect)| format!("{program} {}{redirect}", words.join(" ")));
    let others = vec!["v=$(pwd)", "local a=\"$1\" b", "[ ! -f \"$v\" ]", "[[ $# -gt 0 && $v != a* ]]", "ls \\\n  -l"];
    prop_oneof![3 => simple, 1 => select(others).prop_map(str::to_owned)]
}

fn script() -> impl Strategy<Value = String> {
    /// `A` and `B` stand for statements.
    const FORMS: [&str; 17] = [
        "A; B",
        "A\n\n\t# it's a comment\nB",
        "A && B",
        "A ||\n B",
        "A | cat",
        "! ls && A",
        "A & B",
        "( A ) 2>/dev/null",
        "{ A; B; } > out",
        "if A; then B; fi",
        "if A\nthen B # why\nelif true; then :\nelse\n A\nfi",
        "while A; do B; done < list",
        "until A; do B; done",
        "for v in a \"$b\" *.c; do A; done",
        "case \"$1\" in\n a|--b) A ;;\n *) B\n ;;\nesac",
        "f() {\n A\n}\nB",
        "function g { A; }",
    ];
    command().prop_recursive(3, 8, 2, |inner| {
        (select(&FORMS[..]), inner.clone(), inner).prop_map(|(form, first, second)| {
            let pieces = form.split('A').map(|piece| piece.replace('B', &second));
            pieces.collect::<Vec<_>>().join(&first)
        })
    })
}

#[test]
fn the_shortcut_and_the_grammar_give_the_same_tree() {
    crate::seeded::check(1500, script(), |source| {
        let tree = super::parse(&source, 0);
        prop_assert_eq!(tree.as_ref().map(shape), Some(by_grammar(&source)), "{}", source);
        Ok(())
    });
}

#[test]
fn whatever_the_shortcut_does_not_fully_understand_is_left_to_the_grammar() {
    const SOURCES: &str = "cat <<E\na\nE¦a <(b)¦a `b`¦a \"`b`\"¦a=(b)¦a+=b¦a $((1))¦((a))¦a {b,c}¦a $'b'¦a ${b/c/d}¦a >! b¦a 3>b¦\
        a |& b¦a#b¦a\\\nb¦a\r\n¦[[ a =~ b ]]¦f() { a; } > b¦case a in b) c ;& esac¦if a; then b¦a; fi¦a )¦a &&¦a 'b¦(a) b¦time a";
    for source in SOURCES.split('¦') {
        assert!(super::parse(source, 0).is_none(), "{source}");
    }
    assert!(super::parse(&format!("{}a{}", "( ".repeat(20), " )".repeat(20)), 0).is_none());
}
