//! One command of a project's script, read only well enough to tell what it runs and whether it merely checks.

use std::fmt;

/// Words that only start the program after them.
const LAUNCHERS: &str = "npx bunx uvx cross-env env exec time if then else do ! {";
const TWO_WORD_LAUNCHERS: [[&str; 2]; 7] = [
    ["uv", "run"],
    ["poetry", "run"],
    ["python", "-m"],
    ["python3", "-m"],
    ["bundle", "exec"],
    ["pnpm", "exec"],
    ["npm", "exec"],
];
/// Programs that check nothing.
const IDLE: &str = "echo printf mkdir true : exit set fi done }";
/// Two commands that run one of these are the same check, whatever their options.
const CHECKERS: &str = "eslint oxlint biome ruff flake8 mypy pyright clippy vet golangci-lint rubocop";

const WATCHING: &str = "--watch --watchAll --watch=true --continuous watch watchexec nodemon tsc-watch entr";
const WATCHING_WITH_W: &str = "tsc vue-tsc rollup webpack babel sass vite swc";
const REWRITING: &str = "--fix --fix=true --fix-only --write --apply --apply-unsafe --in-place --autocorrect \
    --autocorrect-all --auto-correct spotless:apply spotlessApply ktlintFormat";
const REWRITING_WITH_W: &str = "gofmt gofumpt goimports prettier shfmt";
/// These rewrite files unless an option says otherwise.
const FORMATTERS: [&[&str]; 10] = [
    &["black"],
    &["isort"],
    &["rustfmt"],
    &["cargo", "fmt"],
    &["cargo", "fix"],
    &["ruff", "format"],
    &["go", "fmt"],
    &["go", "mod", "tidy"],
    &["pre-commit", "run"],
    &["vue-cli-service", "lint"],
];
const ONLY_CHECKING: &str = "--check --check-only --diff -diff --no-fix";
const PUBLISHING: &str = "deploy publish push --push";

/// Its words begin with the program.
#[derive(Clone, PartialEq)]
pub(super) struct ScriptCommand {
    pub words: Vec<String>,
}

/// Why a script is no check.
#[derive(Clone, Copy)]
pub(super) enum SideEffect {
    Watches,
    Rewrites,
    Publishes,
}

impl fmt::Display for SideEffect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Watches => "watches for changes and would never end",
            Self::Rewrites => "rewrites files",
            Self::Publishes => "publishes or deploys something",
        })
    }
}

impl ScriptCommand {
    /// The commands of one line of shell, but for those that check nothing.
    pub(super) fn all_in(line: &str) -> Vec<Self> {
        let line = line.replace("2>&1", "").replace(">&2", "");
        line.split(['&', ';', '|']).filter_map(Self::parse).collect()
    }

    fn parse(text: &str) -> Option<Self> {
        let unquoted = text.split_whitespace().map(|word| word.trim_matches(['"', '\'', '(', ')']));
        let all: Vec<_> = unquoted.take_while(|word| !word.starts_with('#')).filter(|word| !word.is_empty()).collect();
        let words = without_launchers(&all);
        let is_idle = is_among(words.first()?, IDLE);
        (!is_idle).then(|| Self { words: words.iter().map(|&word| word.to_owned()).collect() })
    }

    pub(super) fn program(&self) -> &str {
        file_name(&self.words[0])
    }

    pub(super) fn args(&self) -> &[String] {
        &self.words[1..]
    }

    /// Whether it has one of these words, which spaces divide. A path counts as its last name.
    pub(super) fn has_any(&self, list: &str) -> bool {
        self.words.iter().any(|word| is_among(file_name(word), list))
    }

    /// The word after one of these options.
    pub(super) fn value_of(&self, options: &str) -> Option<&str> {
        self.words.windows(2).find(|pair| is_among(&pair[0], options)).map(|pair| pair[1].as_str())
    }

    pub(super) fn is_same_check_as(&self, other: &Self) -> bool {
        let is_same_command = self.program() == other.program() && self.args() == other.args();
        is_same_command || CHECKERS.split(' ').any(|checker| self.has_any(checker) && other.has_any(checker))
    }

    pub(super) fn side_effect(&self) -> Option<SideEffect> {
        if self.has_word(WATCHING) || (self.has_any(WATCHING_WITH_W) && self.has_word("-w")) {
            Some(SideEffect::Watches)
        } else if self.rewrites() {
            Some(SideEffect::Rewrites)
        } else {
            self.has_word(PUBLISHING).then_some(SideEffect::Publishes)
        }
    }

    fn rewrites(&self) -> bool {
        let formats = FORMATTERS.iter().any(|formatter| formatter.iter().all(|word| self.has_any(word)));
        self.has_word(REWRITING)
            || (formats && !self.has_word(ONLY_CHECKING))
            || (self.has_any(REWRITING_WITH_W) && self.has_word("-w"))
            || (self.has_any("rubocop") && self.has_word("-a -A -x"))
    }

    /// As [`Self::has_any`], but a folder such as `src/deploy` does not count.
    fn has_word(&self, list: &str) -> bool {
        is_among(self.program(), list) || self.args().iter().any(|word| is_among(word, list))
    }
}

fn without_launchers<'a>(mut words: &'a [&'a str]) -> &'a [&'a str] {
    loop {
        words = match words {
            [first, second, rest @ ..] if TWO_WORD_LAUNCHERS.contains(&[file_name(first), second]) => rest,
            [first, rest @ ..] if is_among(first, LAUNCHERS) || first.contains('=') || first.starts_with('-') => rest,
            _ => return words,
        };
    }
}

fn file_name(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

fn is_among(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}
