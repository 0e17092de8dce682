//! Word expansion, in two steps.
//!
//! First each part is resolved to its possible values, which runs its substitutions once. Then the
//! word is assembled for one `pick`: the first value of every part, or the second, and so on. So a
//! loop costs the sum of its items, never their product.

use super::braces;
use super::syntax::{Modifier, Part, Text};
use super::variables::Values;
use super::walk::Walker;
use super::word::{SEPARATOR, Word, is_known};
use crate::text::wildcard;

/// An unquoted `~`.
const TILDE: char = '\u{f8f6}';
/// Arguments past this size are unknown, however they were put together.
const MAX_WORD_BYTES: usize = 2 * super::MAX_COMMAND_BYTES;

/// A word whose substitutions have run.
pub(super) struct Resolved<'t>(Vec<Piece<'t>>);

enum Piece<'t> {
    Literal { text: &'t str, quoted: bool },
    Value { values: Values, quoted: bool },
}

impl Resolved<'_> {
    /// How many picks it takes to see every value.
    pub(super) fn width(&self) -> usize {
        let width = |piece: &Piece<'_>| if let Piece::Value { values, .. } = piece { values.len() } else { 1 };
        self.0.iter().map(width).max().unwrap_or(1)
    }
}

impl Walker<'_> {
    pub(super) fn resolve<'t>(&mut self, text: &'t Text) -> Resolved<'t> {
        Resolved(text.iter().map(|part| self.piece(part)).collect())
    }

    fn piece<'t>(&mut self, part: &'t Part) -> Piece<'t> {
        let one = |word: Word, quoted: bool| Piece::Value { values: [word].into(), quoted };
        match part {
            Part::Literal { text, quoted } => Piece::Literal { text, quoted: *quoted },
            Part::Variable { name, modifier, quoted } => {
                Piece::Value { values: self.variable(name, modifier), quoted: *quoted }
            }
            Part::Substitution { body, quoted } => {
                let output = self.capture(body);
                let output = if self.hold(output.text.len()) { output } else { Word::unknown() };
                one(output.with_text(output.text.trim_end_matches('\n')), *quoted)
            }
            Part::Process(body) => {
                let (content, name) = (self.capture(body), format!("/dev/fd/{}", 63 + self.files.len()));
                self.remember(name.clone(), content);
                one(Word::literal(name), true)
            }
            Part::Array(items) => {
                let items: Vec<_> = items.iter().flat_map(|item| self.every_field(item)).collect();
                one(Word::join(&items, &SEPARATOR.to_string()), true)
            }
            Part::Opaque(inner) => {
                self.resolve(inner);
                one(Word::unknown(), true)
            }
        }
    }

    fn variable(&mut self, name: &str, modifier: &Modifier) -> Values {
        let values = match name.parse::<usize>() {
            Ok(position @ 1..) => {
                self.variables.get("@").map(|all| all.iter().map(|list| item(list, position - 1)).collect())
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
            (Modifier::None | Modifier::Default(_), Some(values)) => values,
        }
    }

    /// Every field that a word may give, as a loop's items.
    pub(super) fn every_field(&mut self, text: &Text) -> Vec<Word> {
        let resolved = self.resolve(text);
        (0..resolved.width()).flat_map(|pick| self.fields(&resolved, pick)).collect()
    }

    /// The word as the value of an assignment or a heredoc: not split, and no pattern unless a part was one.
    pub(super) fn single(&mut self, resolved: &Resolved<'_>, pick: usize) -> Word {
        let word = self.assemble(resolved, pick, false);
        if word.text.is_ascii() { word } else { word.with_text(self.with_home(&word.text)) }
    }

    /// The word as arguments, after braces, `~` and splitting.
    pub(super) fn fields(&mut self, resolved: &Resolved<'_>, pick: usize) -> Vec<Word> {
        let word = self.assemble(resolved, pick, true);
        let field = |text: String| Word { glob: word.glob && wildcard::is_pattern(&text), text };
        if word.text.is_ascii() {
            let quoted = resolved.0.iter().any(|piece| matches!(piece, Piece::Literal { quoted: true, .. }));
            return if word.text.is_empty() && !quoted { Vec::new() } else { vec![field(word.text.clone())] };
        }
        let expanded = braces::expand(&word.text, &mut self.brace_budget);
        let split = expanded.iter().flat_map(|text| text.split(SEPARATOR)).filter(|text| !text.is_empty());
        let fields: Vec<_> = split.map(|text| field(self.with_home(text))).collect();
        // Each field is copied a few times on its way into a call.
        if self.hold(4 * fields.iter().map(Word::weight).sum::<usize>()) { fields } else { vec![Word::unknown()] }
    }

    fn assemble(&mut self, resolved: &Resolved<'_>, pick: usize, as_fields: bool) -> Word {
        let has_braces = as_fields
            && resolved
                .0
                .iter()
                .any(|piece| matches!(piece, Piece::Literal { text, quoted: false } if text.contains('{')));
        let mut word = Word::default();
        for piece in &resolved.0 {
            match piece {
                Piece::Literal { text, quoted: true } => word.text.push_str(text),
                Piece::Literal { text, quoted: false } => {
                    word.glob |= as_fields && wildcard::is_pattern(text);
                    let marked = text.chars().map(|letter| if letter == '~' { TILDE } else { letter });
                    word.text.extend(marked.map(|letter| if has_braces { braces::mark(letter) } else { letter }));
                }
                Piece::Value { values, quoted } => {
                    let value = &values[pick % values.len()];
                    word.glob |= value.glob || (as_fields && !quoted && wildcard::is_pattern(&value.text));
                    if *quoted || !as_fields {
                        word.text.push_str(&value.text);
                    } else {
                        let splits = |letter: char| letter == '\n' || (!value.glob && letter.is_ascii_whitespace());
                        word.text
                            .extend(value.text.chars().map(|letter| if splits(letter) { SEPARATOR } else { letter }));
                    }
                }
            }
            if word.text.len() > MAX_WORD_BYTES {
                word = word.transformed();
                break;
            }
        }
        self.spend(word.text.len() / 256);
        if self.hold(word.text.len()) { word } else { Word::unknown() }
    }

    /// Expands a `~` that starts the word or the value of `NAME=`, and unmarks the others.
    fn with_home(&self, text: &str) -> String {
        let Some((before, after)) = text.split_once(TILDE) else { return text.to_owned() };
        let (user, rest) = after.split_at(after.find('/').unwrap_or(after.len()));
        let named = |name: &str| self.variables.first(name).text;
        let home = match user {
            _ if !before.is_empty() && !before.ends_with('=') => format!("~{user}"),
            "" => named("HOME"),
            "+" => named("PWD"),
            "-" => named("OLDPWD"),
            "root" => "/root".into(),
            _ if self.setting.home.ends_with(user) => named("HOME"),
            _ => format!("/home/{user}"),
        };
        format!("{before}{home}{rest}").replace(TILDE, "~")
    }
}

fn item(list: &Word, index: usize) -> Word {
    let text = list.text.split(SEPARATOR).nth(index).unwrap_or_default();
    Word { text: text.to_owned(), glob: list.glob && wildcard::is_pattern(text) }
}

fn trim(value: &Word, operator: &str, pattern: &str) -> Word {
    const MAX_BYTES: usize = 512;
    let text = &value.text;
    if !is_known(text) || text.len() + pattern.len() > MAX_BYTES {
        return value.transformed();
    }
    let from_start = operator.starts_with('#');
    let mut cuts = (0..=text.len()).filter(|&at| text.is_char_boundary(at)).map(|at| text.split_at(at));
    let fits = |(head, tail): &(&str, &str)| wildcard::matches(pattern, if from_start { head } else { tail });
    let cut = if matches!(operator, "#" | "%%") { cuts.find(fits) } else { cuts.rfind(fits) };
    value.with_text(cut.map_or(text.as_str(), |(head, tail)| if from_start { tail } else { head }))
}
