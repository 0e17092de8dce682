//! Word expansion, in two steps.
//!
//! First each part is resolved to its possible values, which runs its substitutions once. Then the
//! word is assembled for one `pick`: the first value of every part, or the second, and so on. So a
//! loop costs the sum of its items, never their product.

use super::state::Walker;
use super::variables::PossibleValues;
use crate::shell::limits::MAX_COMMAND_BYTES;
use crate::shell::syntax::{Modifier, Part, Text};
use crate::shell::word::{SEPARATOR, is_known};
use crate::shell::{Word, braces};
use crate::text::wildcard;

/// An unquoted `~`.
const TILDE: char = '\u{f8f6}';
/// Arguments past this size are unknown, however they were put together.
const MAX_WORD_BYTES: usize = 2 * MAX_COMMAND_BYTES;
/// Copying this much text counts as one step against the limit on work.
const BYTES_PER_STEP: usize = 256;

/// A word whose substitutions have run.
pub(super) struct Resolved<'t>(Vec<Piece<'t>>);

enum Piece<'t> {
    Literal { text: &'t str, quoted: bool },
    Value { values: PossibleValues, quoted: bool },
}

/// What a word is expanded for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Expansion {
    /// One value, as in an assignment.
    Single,
    /// Arguments, where braces, patterns and white space mean something.
    Fields,
}

impl Resolved<'_> {
    /// How many picks it takes to see every value.
    pub(super) fn width(&self) -> usize {
        self.0.iter().map(Piece::width).max().unwrap_or(1)
    }

    fn has_quotes(&self) -> bool {
        self.0.iter().any(|piece| matches!(piece, Piece::Literal { quoted: true, .. }))
    }

    fn has_braces(&self) -> bool {
        self.0.iter().any(|piece| matches!(piece, Piece::Literal { text, quoted: false } if text.contains('{')))
    }
}

impl Piece<'_> {
    fn one(word: Word, quoted: bool) -> Self {
        Self::Value { values: [word].into(), quoted }
    }

    fn width(&self) -> usize {
        match self {
            Self::Literal { .. } => 1,
            Self::Value { values, .. } => values.len(),
        }
    }
}

impl Walker<'_> {
    pub(super) fn resolve<'t>(&mut self, text: &'t Text) -> Resolved<'t> {
        Resolved(text.iter().map(|part| self.piece(part)).collect())
    }

    fn piece<'t>(&mut self, part: &'t Part) -> Piece<'t> {
        match part {
            Part::Literal { text, quoted } => Piece::Literal { text, quoted: *quoted },
            Part::Variable { name, modifier, quoted } => {
                Piece::Value { values: self.variable(name, modifier), quoted: *quoted }
            }
            Part::Substitution { body, quoted } => {
                let output = self.capture(body);
                let output = if self.hold(output.text.len()) { output } else { Word::unknown() };
                Piece::one(output.with_text(output.text.trim_end_matches('\n')), *quoted)
            }
            Part::Process(body) => {
                let content = self.capture(body);
                let name = format!("/dev/fd/{}", 63 + self.files.len());
                self.remember(name.clone(), content);
                Piece::one(Word::literal(name), true)
            }
            Part::Array(items) => {
                let items: Vec<_> = items.iter().flat_map(|item| self.every_field(item)).collect();
                Piece::one(Word::join(&items, &SEPARATOR.to_string()), true)
            }
            Part::Opaque(inner) => {
                self.resolve(inner);
                Piece::one(Word::unknown(), true)
            }
        }
    }

    fn variable(&mut self, name: &str, modifier: &Modifier) -> PossibleValues {
        let values = match name.parse::<usize>() {
            Ok(position @ 1..) => {
                self.variables.get("@").map(|all| all.iter().map(|list| item(list, position - 1)).collect())
            }
            _ if name == "#" && self.is_in_script() => {
                self.variables.get("@").map(|all| all.iter().map(count).collect())
            }
            _ => self.variables.get(if name == "*" { "@" } else { name }).cloned(),
        };
        match (modifier, values) {
            (Modifier::Default(default), values) if values.as_ref().is_none_or(|values| values[0].text.is_empty()) => {
                let default = self.resolve(default);
                (0..default.width()).map(|pick| self.single(&default, pick)).collect()
            }
            (_, None) => [Word::unknown()].into(),
            (Modifier::Trim { operator, pattern }, Some(values)) => {
                values.iter().map(|value| trim(value, operator, pattern)).collect()
            }
            (Modifier::Item(index), Some(values)) => values.iter().map(|list| item(list, *index)).collect(),
            // The script would stop here, and not go on with an empty value.
            (modifier, Some(values)) if values[0].text.is_empty() && self.insists_on(name, modifier) => {
                [Word::unknown()].into()
            }
            (Modifier::None | Modifier::Required | Modifier::Default(_), Some(values)) => values,
        }
    }

    fn insists_on(&self, name: &str, modifier: &Modifier) -> bool {
        let is_argument = name.parse::<usize>().is_ok();
        self.is_in_script() && (matches!(modifier, Modifier::Required) || (is_argument && self.exits_on_unset()))
    }

    /// Every field that a word may give, as a loop's items.
    pub(super) fn every_field(&mut self, text: &Text) -> Vec<Word> {
        let resolved = self.resolve(text);
        (0..resolved.width()).flat_map(|pick| self.fields(&resolved, pick)).collect()
    }

    /// The word as the value of an assignment or a heredoc: not split, and no pattern unless a part was one.
    pub(super) fn single(&mut self, resolved: &Resolved<'_>, pick: usize) -> Word {
        let word = self.assemble(resolved, pick, Expansion::Single);
        if word.text.is_ascii() { word } else { word.with_text(self.with_home(&word.text)) }
    }

    /// The word as arguments, after braces, `~` and splitting.
    pub(super) fn fields(&mut self, resolved: &Resolved<'_>, pick: usize) -> Vec<Word> {
        let word = self.assemble(resolved, pick, Expansion::Fields);
        // Every mark is outside ASCII, so there is nothing more to do for most words.
        if word.text.is_ascii() {
            let vanishes = word.text.is_empty() && !resolved.has_quotes();
            return if vanishes { Vec::new() } else { vec![part_of(&word, word.text.clone())] };
        }
        let expanded = braces::expand(&word.text, &mut self.brace_budget);
        let split = expanded.iter().flat_map(|text| text.split(SEPARATOR)).filter(|text| !text.is_empty());
        let fields: Vec<_> = split.map(|text| part_of(&word, self.with_home(text))).collect();
        // Each field is copied a few times on its way into a call.
        if self.hold(4 * fields.iter().map(Word::weight).sum::<usize>()) { fields } else { vec![Word::unknown()] }
    }

    /// Joins the pieces for one pick. Unquoted characters that are yet to be expanded are swapped for marks.
    fn assemble(&mut self, resolved: &Resolved<'_>, pick: usize, expansion: Expansion) -> Word {
        let marks_braces = expansion == Expansion::Fields && resolved.has_braces();
        let mut word = Word::default();
        for piece in &resolved.0 {
            match piece {
                Piece::Literal { text, quoted: true } => word.text.push_str(text),
                Piece::Literal { text, quoted: false } => push_unquoted(&mut word, text, expansion, marks_braces),
                Piece::Value { values, quoted } => {
                    // Quotes keep a value whole, even among arguments.
                    let expansion = if *quoted { Expansion::Single } else { expansion };
                    push_value(&mut word, &values[pick % values.len()], expansion);
                }
            }
            if word.text.len() > MAX_WORD_BYTES {
                word = too_long(&word);
                break;
            }
        }
        self.spend(word.text.len() / BYTES_PER_STEP);
        if self.hold(word.text.len()) { word } else { Word::unknown() }
    }

    /// Expands a `~` that starts the word or the value of `NAME=`, and unmarks the others.
    fn with_home(&self, text: &str) -> String {
        let Some((before, after)) = text.split_once(TILDE) else { return text.to_owned() };
        let (user, rest) = after.split_at(after.find('/').unwrap_or(after.len()));
        let home = match user {
            _ if !before.is_empty() && !before.ends_with('=') => format!("~{user}"),
            "" => self.variables.first("HOME").text,
            "+" => self.variables.first("PWD").text,
            "-" => self.variables.first("OLDPWD").text,
            "root" => "/root".into(),
            _ if self.setting.home.ends_with(user) => self.variables.first("HOME").text,
            _ => format!("/home/{user}"),
        };
        format!("{before}{home}{rest}").replace(TILDE, "~")
    }
}

fn push_unquoted(word: &mut Word, text: &str, expansion: Expansion, marks_braces: bool) {
    word.glob |= expansion == Expansion::Fields && wildcard::is_pattern(text);
    word.text.extend(text.chars().map(|letter| match letter {
        '~' => TILDE,
        _ if marks_braces => braces::mark(letter),
        _ => letter,
    }));
}

fn push_value(word: &mut Word, value: &Word, expansion: Expansion) {
    word.glob |= value.glob;
    match expansion {
        Expansion::Single => word.text.push_str(&value.text),
        Expansion::Fields => {
            word.glob |= wildcard::is_pattern(&value.text);
            word.text.extend(value.text.chars().map(|letter| if value.splits_at(letter) { SEPARATOR } else { letter }));
        }
    }
}

/// What stands for a word that is too long to keep. It is unknown, but still from the network if the word was.
fn too_long(word: &Word) -> Word {
    word.transformed()
}

/// A part of a pattern is one only if it holds a wildcard itself.
fn part_of(whole: &Word, text: String) -> Word {
    Word { glob: whole.glob && wildcard::is_pattern(&text), text }
}

fn count(list: &Word) -> Word {
    if list.glob || !is_known(&list.text) {
        return Word::unknown();
    }
    Word::literal(list.text.split(SEPARATOR).filter(|item| !item.is_empty()).count().to_string())
}

fn item(list: &Word, index: usize) -> Word {
    part_of(list, list.text.split(SEPARATOR).nth(index).unwrap_or_default().to_owned())
}

/// `${NAME#PATTERN}` and its kin. A doubled operator removes the longest match.
fn trim(value: &Word, operator: &str, pattern: &str) -> Word {
    const MAX_BYTES: usize = 512;
    let text = &value.text;
    if !is_known(text) || text.len() + pattern.len() > MAX_BYTES {
        return value.transformed();
    }
    let cuts = (0..=text.len()).filter_map(|at| text.split_at_checked(at));
    let kept = if operator.starts_with('#') {
        let mut tails = cuts.filter(|(head, _)| wildcard::matches(pattern, head)).map(|(_, tail)| tail);
        if operator == "#" { tails.next() } else { tails.next_back() }
    } else {
        let mut heads = cuts.filter(|(_, tail)| wildcard::matches(pattern, tail)).map(|(head, _)| head);
        if operator == "%%" { heads.next() } else { heads.next_back() }
    };
    value.with_text(kept.unwrap_or(text))
}
