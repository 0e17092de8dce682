//! Puts the base's test code into a Rust file: the items under `#[cfg(test)]`, and the `#[test]` functions beside them.

use std::ops::Range;

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};

use super::names::has_word;
use super::sections::{Splice, whole_lines};

/// Real code nests its modules far less deeply.
const MAX_DEPTH: usize = 32;
/// Such an item may hold braces, and goes on to a semicolon.
const ENDS_WITH_SEMICOLON: [&str; 4] = ["use", "static", "type", "const"];

/// A function, a module, a `use` or the like.
#[derive(Debug)]
struct Item {
    /// With its attributes.
    range: Range<usize>,
    /// What tells it from its neighbours, such as `mod tests` or `fn parse`.
    heading: String,
    /// Each without white space, such as `cfg(test)`.
    attributes: Vec<String>,
    /// For a `use`: each path that it imports, such as `a::b as c`.
    imports: Vec<String>,
    /// The items in a module or an `impl`, and the place of the brace that closes it.
    body: Option<(Vec<Item>, usize)>,
}

impl Item {
    fn is_test(&self) -> bool {
        self.attributes.iter().any(|attribute| {
            let path = attribute.split('(').next().unwrap_or_default();
            ["test", "rstest", "test_case", "quickcheck"].contains(&path.rsplit(':').next().unwrap_or_default())
        })
    }

    fn is_test_code(&self) -> bool {
        // A macro of that name would take the place of the one that the tests use.
        let hides_an_assertion =
            ["assert", "assert_eq", "assert_ne"].iter().any(|name| self.heading == format!("macro_rules ! {name}"));
        self.is_test() || hides_an_assertion || self.attributes.iter().any(|attribute| is_for_tests_alone(attribute))
    }

    fn is_module(&self) -> bool {
        self.heading.starts_with("mod ")
    }

    fn inner(&self) -> &[Item] {
        self.body.as_ref().map_or(&[], |(items, _)| items)
    }
}

fn is_for_tests_alone(attribute: &str) -> bool {
    let conditions = attribute.strip_prefix("cfg(all(").and_then(|rest| rest.strip_suffix("))"));
    attribute == "cfg(test)" || conditions.is_some_and(|all| all.split(',').any(|condition| condition == "test"))
}

/// `None` if a version is not made of Rust's tokens. A version that is absent is empty.
pub(super) fn splice(old: &str, new: &str) -> Option<Splice> {
    if ![old, new].iter().any(|text| text.contains("test") || text.contains("macro_rules! assert")) {
        return None;
    }
    let old_items = parse(old)?;
    let new_items = parse(new)?;
    let mut splicer = Splicer { old, edits: Vec::new() };
    splicer.restore(&old_items, &new_items, new.len());

    let old_checks = test_code(old, &old_items);
    let mut restored = new.to_owned();
    splicer.edits.sort_by_key(|(range, _)| range.start);
    for (range, text) in splicer.edits.into_iter().rev() {
        restored.replace_range(range, &text);
    }
    let new_checks = test_code(new, &new_items);
    restored += &dropped_imports(&old_items, &old_checks, &new.replacen(new_checks.trim_end(), "", 1));
    Some(Splice { old_checks, new_checks, restored })
}

/// Tests see their file's imports through `use super::*`. These are the ones that they use and the code no longer has.
fn dropped_imports(old_items: &[Item], old_tests: &str, new_code: &str) -> String {
    let imports = old_items.iter().filter(|item| item.attributes.is_empty()).flat_map(|item| &item.imports);
    let dropped = imports.filter(|import| {
        let name = import.rsplit([':', ' ']).next().unwrap_or_default();
        name != "*" && name != "_" && has_word(old_tests, name) && !has_word(new_code, name)
    });
    dropped.map(|import| ["\n#[cfg(test)]\n#[allow(unused_imports)]\nuse ", import, ";\n"].concat()).collect()
}

struct Splicer<'a> {
    old: &'a str,
    /// Places in the new text, and what they are to hold.
    edits: Vec<(Range<usize>, String)>,
}

impl Splicer<'_> {
    /// The items are those of one module, which ends at `end` in the new text.
    fn restore(&mut self, old_items: &[Item], new_items: &[Item], end: usize) {
        let mut to_put_back: Vec<_> = old_items.iter().filter(|item| item.is_test_code()).collect();
        for new_item in new_items {
            let twin = to_put_back.iter().position(|old_item| old_item.heading == new_item.heading);
            if new_item.is_test_code() || (new_item.is_module() && new_item.body.is_some() && twin.is_some()) {
                let text = twin.map_or("", |at| &self.old[to_put_back.remove(at).range.clone()]);
                self.edits.push((new_item.range.clone(), text.to_owned()));
            } else if let Some((inner, inner_end)) = &new_item.body {
                let same = old_items.iter().filter(|old_item| old_item.heading == new_item.heading);
                let rank = new_items.iter().filter(|other| other.heading == new_item.heading);
                let rank = rank.take_while(|other| other.range != new_item.range).count();
                self.restore(same.map(Item::inner).nth(rank).unwrap_or_default(), inner, *inner_end);
            } else if let Some(at) = twin.filter(|_| !new_item.attributes.iter().any(|it| it.starts_with("cfg("))) {
                // It has become code, and may not be there twice.
                to_put_back.remove(at);
            }
        }
        let left_over: String =
            to_put_back.iter().flat_map(|item| ["\n", &self.old[item.range.clone()], "\n"]).collect();
        self.edits.push((end..end, left_over));
    }
}

fn test_code(text: &str, items: &[Item]) -> String {
    let mut code = String::new();
    for item in items {
        if item.is_test_code() {
            code += &whole_lines(&text[item.range.clone()]);
        } else {
            code += &test_code(text, item.inner());
        }
    }
    code
}

/// One function or helper of a file's test code.
#[derive(Clone, PartialEq)]
pub(super) struct TestItem {
    pub is_test: bool,
    /// With single spaces.
    pub text: String,
}

/// `test_code` is what a splice found. Imports are left out, since they must change when a test moves.
pub(super) fn items_of(test_code: &str) -> Vec<TestItem> {
    let mut found = Vec::new();
    let items = parse(test_code).unwrap_or_default();
    let mut waiting: Vec<_> = items.iter().collect();
    while let Some(item) = waiting.pop() {
        if item.is_module() {
            waiting.extend(item.inner());
        } else if !item.heading.starts_with("use ") {
            let words: Vec<_> = test_code[item.range.clone()].split_whitespace().collect();
            found.push(TestItem { is_test: item.is_test(), text: words.join(" ") });
        }
    }
    found
}

/// Whether a file declares a module of this name for tests alone.
pub(super) fn declares_test_module(text: &str, name: &str) -> bool {
    let heading = format!("mod {name}");
    let items = if text.contains(&format!("{heading};")) { parse(text) } else { None };
    items.iter().flatten().any(|item| item.heading == heading && item.is_test_code())
}

fn parse(text: &str) -> Option<Vec<Item>> {
    let items = text.parse().ok().map(|tokens| items_in(tokens, MAX_DEPTH));
    // The lexer keeps each text that it has read, for the sake of its spans.
    proc_macro2::extra::invalidate_current_thread_spans();
    items
}

fn items_in(tokens: TokenStream, depth_left: usize) -> Vec<Item> {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let mut rest = tokens.as_slice();
    let mut items = Vec::new();
    while !rest.is_empty() {
        // An inner attribute belongs to no item.
        if let [hash, bang, TokenTree::Group(_), after @ ..] = rest
            && is_sign(hash, '#')
            && is_sign(bang, '!')
        {
            rest = after;
            continue;
        }
        items.push(take_item(&mut rest, depth_left));
    }
    items
}

/// `rest` is not empty.
fn take_item(rest: &mut &[TokenTree], depth_left: usize) -> Item {
    let whole = *rest;
    let attributes = take_attributes(rest);
    skip_visibility(rest);
    let is_function = rest.iter().take(4).any(|token| is_word(token, "fn"));
    let first = rest.first();
    let needs_semicolon =
        !is_function && ENDS_WITH_SEMICOLON.iter().any(|word| first.is_some_and(|it| is_word(it, word)));
    let last = rest.iter().position(|token| is_sign(token, ';') || (!needs_semicolon && braces(token).is_some()));
    let (own, after) = rest.split_at(last.map_or(rest.len(), |last| last + 1));
    *rest = after;

    let holds_items = first.is_some_and(|token| is_word(token, "mod") || is_word(token, "impl")) && depth_left > 0;
    let body = own.last().and_then(braces).filter(|_| holds_items);
    let end = whole[whole.len() - after.len() - 1].span().byte_range().end;
    Item {
        range: whole[0].span().byte_range().start..end,
        heading: heading_of(own),
        attributes,
        imports: if first.is_some_and(|token| is_word(token, "use")) {
            imports_in("", &own[1..], depth_left)
        } else {
            Vec::new()
        },
        body: body.map(|group| (items_in(group.stream(), depth_left - 1), group.span_close().byte_range().start)),
    }
}

fn imports_in(prefix: &str, tokens: &[TokenTree], depth_left: usize) -> Vec<String> {
    let mut imports = Vec::new();
    for branch in tokens.split(|token| is_sign(token, ',') || is_sign(token, ';')).filter(|branch| !branch.is_empty()) {
        let words = branch.iter().filter(|token| braces(token).is_none());
        let path: String =
            words.map(|token| if is_word(token, "as") { " as ".into() } else { token.to_string() }).collect();
        match branch.last().and_then(braces) {
            Some(group) if depth_left > 0 => {
                let inner: Vec<_> = group.stream().into_iter().collect();
                imports.extend(imports_in(&format!("{prefix}{path}"), &inner, depth_left - 1));
            }
            _ => imports.push(format!("{prefix}{path}").replace("::self", "")),
        }
    }
    imports
}

fn take_attributes(rest: &mut &[TokenTree]) -> Vec<String> {
    let mut attributes = Vec::new();
    while let [hash, TokenTree::Group(attribute), after @ ..] = rest
        && is_sign(hash, '#')
    {
        attributes.push(attribute.stream().to_string().replace(' ', ""));
        *rest = after;
    }
    attributes
}

fn skip_visibility(rest: &mut &[TokenTree]) {
    match rest {
        [word, TokenTree::Group(_), after @ ..] | [word, after @ ..] if is_word(word, "pub") => *rest = after,
        _ => {}
    }
}

fn heading_of(tokens: &[TokenTree]) -> String {
    let is_import = tokens.first().is_some_and(|token| is_word(token, "use"));
    let ends_heading = |token: &TokenTree| matches!(token, TokenTree::Group(_)) || is_sign(token, '=');
    let named = tokens.iter().take_while(|token| !is_sign(token, ';') && (is_import || !ends_heading(token)));
    named.map(ToString::to_string).collect::<Vec<_>>().join(" ")
}

fn braces(token: &TokenTree) -> Option<&Group> {
    match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => Some(group),
        _ => None,
    }
}

fn is_sign(token: &TokenTree, sign: char) -> bool {
    matches!(token, TokenTree::Punct(found) if found.as_char() == sign)
}

fn is_word(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(found) if found == word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn test_code_goes_back_wherever_it_stands_and_other_code_stays() {
        for (old, new, expected) in [
            (
                "fn a() { 1 } #[cfg(test)] mod tests { fn t() { \"}é\" } } fn z() {}",
                "//! é\nfn a() { 2 } #[cfg(test)] mod tests { fn t() { '}' } } fn z() {}",
                "//! é fn a() { 2 } #[cfg(test)] mod tests { fn t() { \"}é\" } } fn z() {}",
            ),
            ("mod a { #[test] fn t() {} }", "mod a { fn b() {} }", "mod a { fn b() {} #[test] fn t() {} }"),
            ("#[cfg(test)] mod t { fn a() {} }", "#[cfg(any())] mod t {}", "#[cfg(test)] mod t { fn a() {} }"),
            ("#[cfg(test)] mod t { fn a() {} }", "#[cfg(test)] mod t;", "#[cfg(test)] mod t { fn a() {} }"),
            (
                "use a::{b as c, d}; #[test] fn t() { c }",
                "",
                "#[test] fn t() { c } #[cfg(test)] #[allow(unused_imports)] use a::b as c;",
            ),
            ("#[cfg(test)] use a::{b};", "use a::{b};", "use a::{b};"),
            ("", "#[cfg(not(test))] fn a() {} #[cfg(all(unix, test))] pub fn a() {}", "#[cfg(not(test))] fn a() {}"),
            ("impl A { #[cfg(test)] const B: C = C {}; }", "impl A { }", "impl A { #[cfg(test)] const B: C = C {}; }"),
        ] {
            let restored = splice(old, new).unwrap().restored;
            assert_eq!(restored.split_whitespace().collect::<Vec<_>>().join(" "), expected);
        }
    }

    #[test]
    fn a_change_to_the_code_alone_leaves_the_checks_as_they_were() {
        let tests = "#[cfg(test)]\nmod tests {}\n";
        assert!(!splice(&format!("fn a() {{}}\n{tests}"), &format!("fn b() {{}}\n{tests}")).unwrap().differs());
    }
}
