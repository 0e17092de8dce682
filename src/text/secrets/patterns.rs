//! The shapes of credentials, and finding or hiding them in a text.
//!
//! A regular expression is compiled only after a cheap search has found its literal marker.

use std::borrow::Cow;
use std::ops::Range;

use once_cell::sync::OnceCell;
use regex::bytes::{Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::text::clip;

pub(super) const REDACTED: &str = "[redacted]";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Credential {
    /// An API key or token in a provider's own format.
    Token,
    /// A PEM private key with its body.
    PrivateKey,
}

struct Shape {
    kind: Credential,
    markers: &'static [&'static str],
    /// The group that matched, or else the whole match, is the secret.
    pattern: &'static str,
}

impl Shape {
    fn compile(&self) -> Regex {
        RegexBuilder::new(self.pattern).unicode(false).build().expect("built-in patterns compile")
    }
}

const fn token(markers: &'static [&'static str], pattern: &'static str) -> Shape {
    Shape { kind: Credential::Token, markers, pattern }
}

const SHAPES: [Shape; 16] = [
    token(&["AKIA", "ASIA"], r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b"),
    token(
        &["secret_access_key", "SECRET_ACCESS_KEY"],
        r#"(?i:secret_access_key)["']?\s*[=: ]\s*["']?([A-Za-z0-9/+]{40})"#,
    ),
    token(&["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], r"\bgh[pousr]_[A-Za-z0-9]{30,}"),
    token(&["github_pat_"], r"\bgithub_pat_\w{40,}"),
    token(&["glpat-"], r"\bglpat-[\w-]{20,}"),
    token(&["xox", "xapp-"], r"\b(?:xox[abeprs]|xapp)-[0-9][A-Za-z0-9-]{18,}"),
    token(&["hooks.slack.com/"], r"hooks\.slack\.com/services/T\w+/B\w+/(\w{20,})"),
    token(&["sk-"], r"\bsk-(?:(?:ant|proj|svcacct|admin|or)-[\w-]{24,}|[A-Za-z0-9]{32,})"),
    token(&["k_live_"], r"\b[sr]k_live_[A-Za-z0-9]{20,}"),
    token(&["AIza"], r"\bAIza[\w-]{35}"),
    token(&["npm_"], r"\bnpm_[A-Za-z0-9]{36}\b"),
    token(&["pypi-Ag"], r"\bpypi-Ag[\w-]{40,}"),
    token(&["hf_"], r"\bhf_[A-Za-z0-9]{34,}\b"),
    token(&["SG."], r"\bSG\.[\w-]{22}\.[\w-]{43}"),
    token(&["dop_v1_", "shpat_", "dckr_pat_"], r"\b(?:dop_v1_|shpat_|dckr_pat_)[\w-]{27,}"),
    Shape {
        kind: Credential::PrivateKey,
        markers: &["PRIVATE KEY"],
        pattern: concat!(
            r"-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[nr]|[\w-]+: [^\n]*\n)*",
            r"([A-Za-z0-9+/]{16}(?:[A-Za-z0-9+/=\s]|\\[nr])*)"
        ),
    },
];

/// Too loose to refuse a tool call over, but worth hiding from a log or a prompt.
const LIKELY: [Shape; 7] = [
    // As code and YAML spell it. A digit is what tells a value from the name of a variable or a type.
    token(
        &["ASSW", "assw", "ECRET", "ecret", "OKEN", "oken", "KEY", "key", "Key"],
        r#"(?m)(?i:password|passwd|secret|token|(?:api|access|secret|private)[_-]?key)["']? *(?::=|=>|[:=]) *(?:["']([\w+/=!@#%^*.-]{2,}[0-9][\w+/=!@#%^*.-]{5,}|[\w+/=!@#%^*.-]{7,}[0-9])["']|([A-Za-z]*[0-9]+[A-Za-z]+[0-9][A-Za-z0-9]{4,})\r?$)"#,
    ),
    token(
        &["mysql", "mariadb", "redis-cli", "sshpass", "mongo", "docker login", "--pass"],
        r#"(?:(?:mysql|mariadb)\w*\b[^|;&\n]*? -p|redis-cli\b[^|;&\n]*? -a |(?:sshpass|mongo\w*|docker login)\b[^|;&\n]*? -p ?|--pass(?:word)? )["']?([^\s"'$-][^\s"']*)"#,
    ),
    token(&[" -u", " --user"], r#" (?:-u ?|--user[ =])["']?[^\s:]+:([^\s"'$]{4,})"#),
    token(&["://"], r"://[^\s/:@]*:([^\s/@$]+)@"),
    token(&["earer ", "Basic "], r"(?:[Bb]earer|: Basic) ([\w.~+/=-]{12,})"),
    token(&["eyJ"], r"\beyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}"),
    token(
        &["ASSW", "assw", "_PASS", "ECRET", "ecret", "OKEN", "oken", "KEY", "key", "Key"],
        r#"(?:(?i:password|passwd|secret|token|(?:api|access|secret)[_-]?key)|_PASS)(?:=["']?|": *")([^\s"'$&]{4,})"#,
    ),
];

/// The last of [`LIKELY`], which takes any value after a name such as `password=`.
pub(super) const ASSIGNMENT: usize = LIKELY.len() - 1;

fn search<'a>(
    shape: &Shape,
    compiled: &'static OnceCell<Regex>,
    text: &'a str,
) -> impl Iterator<Item = Range<usize>> + use<'a> {
    let marked = shape.markers.iter().any(|marker| text.contains(marker));
    let regex = marked.then(|| compiled.get_or_init(|| shape.compile()));
    let found = regex.into_iter().flat_map(move |regex| regex.captures_iter(text.as_bytes()));
    found.filter_map(|groups| groups.iter().flatten().last().map(|secret| secret.range()))
}

/// Markers such as `sk-` occur in ordinary words (`task-list`); a real token also has a long run that no word has.
fn has_random_run(text: &str) -> bool {
    let mut runs = text.as_bytes().split(|byte| !byte.is_ascii_alphanumeric());
    runs.any(|run| run.len() >= 20 || (run.len() >= 8 && !run[1..].iter().all(u8::is_ascii_lowercase)))
}

fn certain(text: &str) -> impl Iterator<Item = (Credential, Range<usize>)> {
    static COMPILED: [OnceCell<Regex>; SHAPES.len()] = [const { OnceCell::new() }; SHAPES.len()];
    let shapes = if has_random_run(text) { 0..SHAPES.len() } else { 0..0 };
    shapes.flat_map(move |at| search(&SHAPES[at], &COMPILED[at], text).map(move |range| (SHAPES[at].kind, range)))
}

/// Documentation and tests are full of keys such as `AKIAIOSFODNN7EXAMPLE` and `ghp_xxxx…`.
fn is_placeholder(secret: &str) -> bool {
    let lower = secret.to_ascii_lowercase();
    let repeats = lower.as_bytes().windows(8).any(|run| run.iter().all(|&byte| byte == run[0]));
    repeats || ["example", "placeholder", "redacted", "your-", "your_", "dummy"].iter().any(|word| lower.contains(word))
}

/// Each real-looking credential in `text`.
pub(crate) fn find(text: &str) -> impl Iterator<Item = (Credential, Range<usize>)> {
    certain(text).filter(|(kind, range)| *kind == Credential::PrivateKey || !is_placeholder(&text[range.clone()]))
}

pub(super) fn likely(shape: usize, text: &str) -> impl Iterator<Item = Range<usize>> {
    static COMPILED: [OnceCell<Regex>; LIKELY.len()] = [const { OnceCell::new() }; LIKELY.len()];
    search(&LIKELY[shape], &COMPILED[shape], text)
}

/// Anything that may be a secret, in order.
pub(super) fn hidden(text: &str) -> Vec<Range<usize>> {
    let likely = (0..LIKELY.len()).flat_map(|shape| likely(shape, text));
    let mut ranges: Vec<_> = certain(text).map(|(_, range)| range).chain(likely).collect();
    ranges.sort_by_key(|range| range.start);
    ranges
}

/// `text` with anything that may be a secret replaced.
pub(crate) fn redact(text: &str) -> Cow<'_, str> {
    let ranges = hidden(text);
    if ranges.is_empty() {
        return Cow::Borrowed(text);
    }
    let mut clean = String::new();
    let mut done = 0;
    for range in ranges {
        if range.start >= done {
            clean.push_str(&text[done..range.start]);
            clean.push_str(REDACTED);
        }
        done = done.max(range.end);
    }
    Cow::Owned(clean + &text[done..])
}

/// The start of `text`, redacted before it is cut so that no secret survives in part.
pub(crate) fn excerpt(text: &str, limit: usize) -> String {
    clip(&redact(&clip(text, limit + 4096)), limit).into_owned()
}

/// As [`redact`], but every byte keeps its offset.
pub(crate) fn mask(text: &str) -> String {
    let mut masked = text.as_bytes().to_vec();
    for range in hidden(text) {
        masked[range].fill(b'*');
    }
    String::from_utf8_lossy(&masked).into_owned()
}

/// Each string in a value.
pub(crate) fn redact_json(value: &mut Value) {
    match value {
        Value::String(text) => *text = redact(text).into_owned(),
        Value::Array(items) => items.iter_mut().for_each(redact_json),
        Value::Object(fields) => fields.values_mut().for_each(redact_json),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RANDOM: &str = "Zq8Lm3Xv7Tb2Kc9Wd4Rf6Hg1Js5Np0Ya8Ue3";

    #[test]
    fn every_pattern_compiles() {
        for shape in SHAPES.iter().chain(&LIKELY) {
            shape.compile();
        }
    }

    #[test]
    fn tokens_are_found_and_placeholders_are_not() {
        for prefix in ["ghp_", "npm_", "sk-", "sk-ant-api03-", "glpat-", "sk_live_", "hf_"] {
            assert_eq!(find(&format!("KEY={prefix}{RANDOM} run")).count(), 1, "{prefix}");
            assert_eq!(find(&format!("KEY={prefix}{} run", "X".repeat(36))).count(), 0, "{prefix}");
        }
        assert_eq!(find("task-list-of-the-many-things-that-we-have-yet-to-do AKIAIOSFODNN7EXAMPLE").count(), 0);
    }

    #[test]
    fn a_key_header_alone_is_no_key() {
        let header = format!("-----BEGIN RSA {}-----", "PRIVATE KEY");
        assert_eq!(find(&format!("grep -r -- '{header}' .")).count(), 0);
        assert_eq!(find(&format!("{header}\n{RANDOM}\n")).next().unwrap().0, Credential::PrivateKey);
    }

    #[test]
    fn passwords_given_as_options_are_redacted() {
        for command in [
            "mysql -u me -pS3cr3t -e x",
            "redis-cli -n 2 -a S3cr3t ping",
            "curl -u me:S3cr3t x",
            "tool --password S3cr3t",
        ] {
            assert_eq!(redact(command), command.replace("S3cr3t", "[redacted]"));
        }
        assert_eq!(redact("mkdir -p mysql && git push -u origin main"), "mkdir -p mysql && git push -u origin main");
    }

    #[test]
    fn values_in_code_are_redacted_and_names_are_not() {
        for line in ["password = \"Zx81kqPw93LmQ\"", "API_KEY: 'Zx81kqPw93LmQ',", "  password: Zx81kqPw93LmQ\n"] {
            assert_eq!(redact(line), line.replace("Zx81kqPw93LmQ", "[redacted]"));
        }
        for line in ["token = next_token_v2(input)", "let secret: Sha256", "token = \"identifier\"", "api_key: base64"]
        {
            assert_eq!(redact(line), line);
        }
    }

    #[test]
    fn redaction_keeps_the_text_around_a_secret() {
        let text = format!("PGPASSWORD=hunter22 psql postgres://me:s3crét@db/x; TOKEN=ghp_{RANDOM} é");
        assert_eq!(redact(&text), "PGPASSWORD=[redacted] psql postgres://me:[redacted]@db/x; TOKEN=[redacted] é");
    }
}
