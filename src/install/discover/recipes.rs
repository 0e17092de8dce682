//! The targets of a Makefile or a justfile, read as text. Asking `make -n` would run the repository's code.

use std::collections::BTreeMap;

use super::top_folder::TopFolder;

/// How many times a variable may lead to another.
const MAX_NESTING: usize = 3;
/// Variables that name each other could grow a line without end.
const MAX_LINE_BYTES: usize = 16 * 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TaskRunner {
    Make,
    Just,
}

#[derive(Default)]
pub(super) struct Recipe {
    /// The targets that run with it.
    pub needs: Vec<String>,
    pub lines: Vec<String>,
    /// `just` would ask for an argument or a confirmation.
    pub needs_input: bool,
}

pub(super) type Recipes = BTreeMap<String, Recipe>;

impl TaskRunner {
    pub(super) fn named(program: &str) -> Option<Self> {
        match program {
            "make" | "gmake" => Some(Self::Make),
            "just" => Some(Self::Just),
            _ => None,
        }
    }

    pub(super) fn program(self) -> &'static str {
        match self {
            Self::Make => "make",
            Self::Just => "just",
        }
    }

    pub(super) fn recipes(self, top: TopFolder<'_>, folder: &str) -> Recipes {
        let files = match self {
            Self::Make => ["GNUmakefile", "makefile", "Makefile"],
            Self::Just => ["justfile", "Justfile", ".justfile"],
        };
        let Some(own) = files.iter().find_map(|name| top.read_in(folder, name)) else { return Recipes::new() };
        let mut texts: Vec<_> = included_files(&own).filter_map(|name| top.read_in(folder, name)).collect();
        texts.push(own);
        self.parse(&texts.join("\n").replace("\r\n", "\n").replace("\\\n", " "))
    }

    fn parse(self, text: &str) -> Recipes {
        let mut variables = BTreeMap::from([("MAKE", "make")]);
        variables.extend(text.lines().filter(|line| !self.is_recipe_line(line)).filter_map(assignment));

        let mut recipes = Recipes::new();
        let mut targets = Vec::new();
        let mut asks_first = false;
        for line in text.lines().filter(|line| !line.trim_start().starts_with('#')) {
            let expanded = self.expand(line, &variables);
            if self.is_recipe_line(line) {
                add_line(&mut recipes, &targets, &expanded);
            } else if line.starts_with('[') {
                asks_first |= line.contains("confirm");
            } else if assignment(line).is_none()
                && let Some((head, rest)) = expanded.split_once(':')
            {
                targets = self.add_rule(&mut recipes, head, rest, asks_first);
                asks_first = false;
            }
        }
        recipes
    }

    fn is_recipe_line(self, line: &str) -> bool {
        line.starts_with('\t') || (self == Self::Just && line.starts_with(' '))
    }

    /// `head` and `rest` stand on either side of the colon. Returns the rule's targets.
    fn add_rule(self, recipes: &mut Recipes, head: &str, rest: &str, asks_first: bool) -> Vec<String> {
        let mut targets: Vec<_> = head.trim_start_matches('@').split_whitespace().map(str::to_owned).collect();
        let parameters = if self == Self::Just && !targets.is_empty() { targets.split_off(1) } else { Vec::new() };
        let rest = rest.split('#').next().unwrap_or_default();
        let (needs, inline) = rest.split_once(';').unwrap_or((rest, ""));
        for target in &targets {
            let recipe = recipes.entry(target.clone()).or_default();
            recipe.needs.extend(needs.split([' ', '\t', '(', ')']).filter(|word| is_target(word)).map(str::to_owned));
            recipe.needs_input = asks_first || parameters.iter().any(|parameter| is_required(parameter));
            // A default, such as `flags="--fix"`, ends up in the recipe.
            recipe.lines.extend(parameters.iter().filter_map(|parameter| default_of(parameter)));
        }
        add_line(recipes, &targets, inline);
        targets
    }

    fn expand(self, line: &str, variables: &BTreeMap<&str, &str>) -> String {
        let brackets: &[_] = match self {
            Self::Make => &[("$(", ")"), ("${", "}")],
            Self::Just => &[("{{", "}}")],
        };
        let mut line = line.to_owned();
        for (open, close) in brackets.iter().cycle().take(MAX_NESTING * brackets.len()) {
            line = substitute(&line, open, close, variables);
        }
        line
    }
}

fn included_files(text: &str) -> impl Iterator<Item = &str> {
    let lists = text.lines().filter_map(|line| line.split_once(' '));
    let lists = lists.filter(|(word, _)| ["include", "-include", "import", "import?"].contains(word));
    lists.flat_map(|(_, names)| names.split_whitespace()).map(|name| name.trim_matches(['"', '\'']))
}

/// A variable's name and value.
fn assignment(line: &str) -> Option<(&str, &str)> {
    let (left, value) = line.split_once('=')?;
    let name = left.trim_end_matches([':', '?', '+', '!']).trim();
    let name =
        ["export ", "override ", "alias ", "set "].iter().find_map(|word| name.strip_prefix(word)).unwrap_or(name);
    (!name.contains([':', ' '])).then(|| (name, value.trim().trim_matches(['"', '\''])))
}

fn substitute(line: &str, open: &str, close: &str, variables: &BTreeMap<&str, &str>) -> String {
    let mut pieces = line.split(open);
    let mut result = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let known = piece.split_once(close).and_then(|(name, rest)| Some([*variables.get(name.trim())?, rest]));
        result.extend(known.filter(|_| result.len() < MAX_LINE_BYTES).unwrap_or([open, piece]));
    }
    result
}

fn add_line(recipes: &mut Recipes, targets: &[String], line: &str) {
    let command = line.trim().trim_start_matches(['@', '-', '+']);
    for target in targets {
        recipes.entry(target.clone()).or_default().lines.push(command.to_owned());
    }
}

fn is_target(word: &str) -> bool {
    !["", ":", "|", "&&"].contains(&word) && !word.contains(['"', '\'', '='])
}

fn is_required(parameter: &str) -> bool {
    !parameter.contains(['=', '"', '\'']) && !parameter.starts_with('*')
}

/// As a command, if it is an option.
fn default_of(parameter: &str) -> Option<String> {
    let value = parameter.split_once('=')?.1.trim_matches(['"', '\'']);
    value.starts_with("--").then(|| format!("just {value}"))
}
