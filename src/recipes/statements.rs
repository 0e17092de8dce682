//! Splits a Makefile or a justfile into statements.

use std::ops::Range;

/// In the order in which make looks for them.
pub(crate) const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];
pub(crate) const JUSTFILES: [&str; 3] = ["justfile", "Justfile", ".justfile"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    Make,
    Just,
}

#[derive(Debug)]
pub(crate) struct Statement<'a> {
    /// Whole lines of the file.
    pub range: Range<usize>,
    pub kind: StatementKind<'a>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum StatementKind<'a> {
    Rule(Rule<'a>),
    Variable {
        name: &'a str,
        value: &'a str,
    },
    /// Such as `include`, `ifeq` or just's `set`. It holds the first word.
    Directive(&'a str),
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Rule<'a> {
    pub targets: Vec<&'a str>,
    pub prerequisites: Vec<&'a str>,
    /// Each may go on over several lines, after a backslash.
    pub commands: Vec<&'a str>,
}

const ASSIGNMENT_PREFIXES: [&str; 3] = ["export ", "override ", "private "];
const CONDITIONALS: [&str; 6] = ["ifeq", "ifneq", "ifdef", "ifndef", "else", "endif"];

pub(crate) fn statements(text: &str, dialect: Dialect) -> Vec<Statement<'_>> {
    let mut statements: Vec<Statement<'_>> = Vec::new();
    // A conditional may stand among a rule's commands, so that rule need not be the last statement.
    let mut open_rule: Option<usize> = None;
    let mut lines = logical_lines(text).into_iter();
    while let Some(mut range) = lines.next() {
        let line = &text[range.clone()];
        if line.trim().is_empty() {
            continue;
        }
        if let Some(statement) = open_rule.filter(|_| is_command(line, dialect)).map(|at| &mut statements[at])
            && let StatementKind::Rule(rule) = &mut statement.kind
        {
            rule.commands.push(line.trim());
            statement.range.end = range.end;
            continue;
        }
        let line = line.trim_start_matches('\u{feff}').trim();
        let kind = if let Some(name) = line.strip_prefix("define ") {
            let end = lines.find(|end| text[end.clone()].trim() == "endef").unwrap_or(text.len()..text.len());
            let value = text[range.end..end.start].trim();
            range.end = end.end;
            StatementKind::Variable { name: name.trim_end_matches([' ', ':', '=']), value }
        } else if line.starts_with('#') {
            continue;
        } else {
            kind_of(line, dialect)
        };
        match kind {
            StatementKind::Rule(_) => open_rule = Some(statements.len()),
            StatementKind::Directive(word) if CONDITIONALS.contains(&word) => {}
            _ => open_rule = None,
        }
        statements.push(Statement { range, kind });
    }
    statements
}

/// The rules among some statements.
pub(crate) fn rules<'s, 'a>(statements: &'s [Statement<'a>]) -> impl Iterator<Item = &'s Rule<'a>> {
    statements.iter().filter_map(|statement| match &statement.kind {
        StatementKind::Rule(rule) => Some(rule),
        _ => None,
    })
}

/// What runs when no target is named.
pub(crate) fn default_goal<'a>(statements: &[Statement<'a>]) -> Option<&'a str> {
    let chosen = statements.iter().find_map(|statement| match statement.kind {
        StatementKind::Variable { name: ".DEFAULT_GOAL", value } => Some(value),
        _ => None,
    });
    let mut targets = rules(statements).flat_map(|rule| rule.targets.iter().copied());
    chosen.or_else(|| targets.find(|target| !target.starts_with('.') && !target.contains('%')))
}

/// A backslash at the end of a line joins it to the next.
fn logical_lines(text: &str) -> Vec<Range<usize>> {
    let mut lines = Vec::new();
    let mut start = 0;
    let mut end = 0;
    for line in text.split_inclusive('\n') {
        end += line.len();
        if !line.trim_end_matches(['\r', '\n']).ends_with('\\') || end == text.len() {
            lines.push(start..end);
            start = end;
        }
    }
    lines
}

fn is_command(line: &str, dialect: Dialect) -> bool {
    line.starts_with('\t') || (dialect == Dialect::Just && line.starts_with(' '))
}

fn kind_of(line: &str, dialect: Dialect) -> StatementKind<'_> {
    let first_word = line.split([' ', '\t', '(']).next().unwrap_or_default();
    let is_setting = dialect == Dialect::Just && (["set", "alias"].contains(&first_word) || line.starts_with('['));
    if is_setting || CONDITIONALS.contains(&first_word) {
        return StatementKind::Directive(first_word);
    }
    if let Some((name, value)) = assignment(line, dialect) {
        return StatementKind::Variable { name, value };
    }
    rule(line, dialect).map_or(StatementKind::Directive(first_word), StatementKind::Rule)
}

fn assignment(line: &str, dialect: Dialect) -> Option<(&str, &str)> {
    let line = ASSIGNMENT_PREFIXES.iter().fold(line, |rest, prefix| rest.trim_start_matches(prefix));
    let (before, value) = line.split_once(if dialect == Dialect::Just { ":=" } else { "=" })?;
    let name = before.trim_end_matches([':', '?', '+', '!']).trim();
    (!name.is_empty() && !name.contains([':', ' ', '\t'])).then(|| (name, value.trim()))
}

fn rule(line: &str, dialect: Dialect) -> Option<Rule<'_>> {
    // A parameter's default, or a reference such as `$(SOURCES:.c=.o)`, may hold a colon.
    let head = split_outside_quotes(line, ':')[0];
    let rest = line.get(head.len() + 1..)?;
    let (needs, command) = match rest.find([';', '#']) {
        Some(at) if rest[at..].starts_with(';') && dialect == Dialect::Make => {
            (&rest[..at], Some(rest[at + 1..].trim()))
        }
        Some(at) => (&rest[..at], None),
        None => (rest, None),
    };
    let needs = needs.trim_start_matches(':');
    let mut targets: Vec<_> = head.trim_start_matches('@').split_whitespace().collect();
    if dialect == Dialect::Just {
        // The other words are its parameters.
        targets.truncate(1);
    }
    let prerequisites = needs.split_whitespace().filter(|word| !["\\", "|", "&&"].contains(word));
    let prerequisites =
        prerequisites.map(|word| if dialect == Dialect::Just { word.trim_matches(['(', ')']) } else { word });
    Some(Rule { targets, prerequisites: prerequisites.collect(), commands: Vec::from_iter(command) })
}

/// Splits at each `separator` that lies outside quotes and round brackets.
pub(super) fn split_outside_quotes(text: &str, separator: char) -> Vec<&str> {
    let mut open_quote = None;
    let mut depth = 0_usize;
    let pieces = text.split(|letter| {
        match (open_quote, letter) {
            (Some(quote), _) if quote == letter => open_quote = None,
            (None, '"' | '\'' | '`') => open_quote = Some(letter),
            (None, '(') => depth += 1,
            (None, ')') => depth = depth.saturating_sub(1),
            _ => {}
        }
        letter == separator && open_quote.is_none() && depth == 0
    });
    pieces.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kinds(text: &str, dialect: Dialect) -> Vec<StatementKind<'_>> {
        statements(text, dialect).into_iter().map(|statement| statement.kind).collect()
    }

    fn rule<'a>(targets: &[&'a str], prerequisites: &[&'a str], commands: &[&'a str]) -> StatementKind<'a> {
        StatementKind::Rule(Rule {
            targets: targets.into(),
            prerequisites: prerequisites.into(),
            commands: commands.into(),
        })
    }

    #[test]
    fn a_makefile_is_read_across_comments_conditionals_and_joined_lines() {
        let text = "export A ?= a:b\ntest check: lint \\\n  unit # why\n\tone\n# a note\nifdef CI\n\ttwo\nendif\nx: ; three\ndefine B\nb: c\nendef\n";
        let expected = [
            StatementKind::Variable { name: "A", value: "a:b" },
            rule(&["test", "check"], &["lint", "unit"], &["one", "two"]),
            StatementKind::Directive("ifdef"),
            StatementKind::Directive("endif"),
            rule(&["x"], &[], &["three"]),
            StatementKind::Variable { name: "B", value: "b: c" },
        ];
        assert_eq!(kinds(text, Dialect::Make), expected);
    }

    #[test]
    fn a_just_recipe_has_one_name_and_parameters() {
        let text = "set shell := ['sh']\nrun := 'pytest'\n@test filter='a': build\n  {{run}} -k {{filter}}\n";
        let expected = [
            StatementKind::Directive("set"),
            StatementKind::Variable { name: "run", value: "'pytest'" },
            rule(&["test"], &["build"], &["{{run}} -k {{filter}}"]),
        ];
        assert_eq!(kinds(text, Dialect::Just), expected);
    }
}
