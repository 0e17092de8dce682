//! Redacts a file or its patch for a reader who must still judge it: lines keep their numbers, and code stays whole.

use std::ops::Range;
use std::path::Path;

use super::patterns::{ASSIGNMENT, REDACTED, hidden, likely, redact};
use crate::text::secret_files;

/// Languages in which an unquoted value is an expression.
const PROGRAM_EXTENSIONS: &str = "c cc cjs clj cpp cs cts dart ex exs go h hpp hs java jl js jsx kt kts lua m mjs ml mm \
    mts php pl py pyi r rb rs scala svelte swift tf ts tsx vue zig";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Sensitivity {
    /// All of it is secret.
    Credentials,
    /// Each value may be.
    Environment,
    Program,
    Other,
}

impl Sensitivity {
    fn of(file: &Path) -> Self {
        let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
        let is_secret = secret_files::is_secret(file, Path::new("/"), false);
        if is_secret && (extension == "env" || name.starts_with(".env")) {
            Self::Environment
        } else if is_secret {
            Self::Credentials
        } else if PROGRAM_EXTENSIONS.split(' ').any(|known| known == extension) {
            Self::Program
        } else {
            Self::Other
        }
    }

    fn secrets(self, text: &str) -> Vec<Range<usize>> {
        let mut ranges = hidden(text);
        match self {
            Self::Credentials => ranges.push(0..text.len()),
            Self::Environment => ranges.extend(values(text)),
            Self::Program => {
                for expression in likely(ASSIGNMENT, text).filter(|value| is_expression(text, value)) {
                    // Once only: another pattern may have found the same bytes.
                    if let Some(at) = ranges.iter().position(|range| *range == expression) {
                        ranges.remove(at);
                    }
                }
            }
            Self::Other => {}
        }
        ranges.sort_by_key(|range| range.start);
        ranges
    }
}

/// What follows the `=` of each line, unless it is a switch or a small number.
fn values(text: &str) -> Vec<Range<usize>> {
    let mut values = Vec::new();
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        if let Some((name, value)) = line.split_once('=').filter(|(_, value)| value.trim().len() > "false".len()) {
            values.push(start + name.len() + 1..start + name.len() + 1 + value.trim_end().len());
        }
        start += line.len();
    }
    values
}

/// As in `login(password=args.password)`, and not in a string or a comment.
fn is_expression(text: &str, value: &Range<usize>) -> bool {
    let before = text[..value.start].rsplit('\n').next().unwrap_or_default();
    let is_quoted = ['"', '\'', '`'].iter().any(|&quote| before.matches(quote).count() % 2 == 1);
    let is_comment = before.contains("//") || before.contains('#');
    let first = text[value.clone()].split([',', ')', ';', '(', '[']).next().unwrap_or_default();
    first.starts_with('{') || !(is_quoted || is_comment || first.contains(|letter: char| letter.is_ascii_digit()))
}

/// The file's bytes without its secrets; `None` if it holds none.
pub(crate) fn redact_file(file: &Path, bytes: &[u8]) -> Option<Vec<u8>> {
    if let Some(text) = from_utf16(bytes) {
        return redact_file(file, text.as_bytes());
    }
    // Every byte keeps its offset, whatever the encoding.
    let ascii: String = bytes.iter().map(|&byte| if byte.is_ascii() { char::from(byte) } else { '?' }).collect();
    let ranges = Sensitivity::of(file).secrets(&ascii);
    (!ranges.is_empty()).then(|| replaced_by_line(bytes, ranges))
}

fn from_utf16(bytes: &[u8]) -> Option<String> {
    let unit = match bytes.first_chunk()? {
        [0xff, 0xfe] => u16::from_le_bytes,
        [0xfe, 0xff] => u16::from_be_bytes,
        _ => return None,
    };
    let units: Vec<_> = bytes[2..].as_chunks().0.iter().map(|&pair| unit(pair)).collect();
    Some(String::from_utf16_lossy(&units))
}

fn replaced_by_line(bytes: &[u8], ranges: Vec<Range<usize>>) -> Vec<u8> {
    let mut clean = Vec::new();
    let mut done = 0;
    for range in ranges {
        if range.end <= done {
            continue;
        }
        let start = range.start.max(done);
        clean.extend(&bytes[done..start]);
        for line in bytes[start..range.end].split_inclusive(|&byte| byte == b'\n') {
            let secret = line.trim_ascii_end();
            clean.extend(if secret.is_empty() { "" } else { REDACTED }.as_bytes());
            clean.extend(&line[secret.len()..]);
        }
        done = range.end;
    }
    [&clean, &bytes[done..]].concat()
}

/// Each side is read as the text that it is, since the signs of a patch would break up a secret of several lines.
pub(crate) fn redact_patch(file: &Path, patch: &str) -> String {
    let lines: Vec<_> = patch.split('\n').collect();
    let first_hunk = lines.iter().position(|line| line.starts_with("@@")).unwrap_or(lines.len());
    let (header, hunks) = lines.split_at(first_hunk);
    let mut old = redacted_side(file, hunks, '-').into_iter();
    let mut new = redacted_side(file, hunks, '+').into_iter();

    let mut clean: Vec<_> = header.iter().map(|line| redact(line).into_owned()).collect();
    for line in hunks {
        clean.push(match line.chars().next() {
            Some('-') => format!("-{}", old.next().unwrap_or_default()),
            Some('+') => format!("+{}", new.next().unwrap_or_default()),
            Some(' ') => {
                let redacted_before = old.next().filter(|before| *before != line[1..]);
                format!(" {}", redacted_before.or(new.next()).unwrap_or_default())
            }
            // Git ends a hunk's header with a line from above it, out of its context.
            Some('@') => line.split_inclusive("@@").take(2).collect(),
            _ => redact(line).into_owned(),
        });
    }
    clean.join("\n")
}

fn redacted_side(file: &Path, hunks: &[&str], sign: char) -> Vec<String> {
    let text = hunks.iter().filter_map(|line| line.strip_prefix([sign, ' '])).collect::<Vec<_>>().join("\n");
    let redacted = redact_file(file, text.as_bytes());
    String::from_utf8_lossy(redacted.as_deref().unwrap_or(text.as_bytes())).split('\n').map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn redacted(name: &str, bytes: &[u8]) -> Option<String> {
        redact_file(Path::new(name), bytes).map(|clean| String::from_utf8(clean).unwrap())
    }

    #[test]
    fn in_a_program_an_expression_stays_and_a_literal_goes() {
        for code in ["f(token=token,tries=3)", "if (token===other) {}", "url = f'?token={token}'"] {
            assert_eq!(redacted("a.py", code.as_bytes()), None, "{code}");
        }
        for code in ["f(password='sesame')", "connect('user=me password=sesame')", "# password=sesame"] {
            assert_eq!(redacted("a.py", code.as_bytes()), Some(code.replace("sesame", REDACTED)));
        }
        assert_eq!(redacted("a.sh", b"password=sesame").unwrap(), "password=[redacted]");
    }

    #[test]
    fn a_name_or_an_encoding_hides_no_secret() {
        assert_eq!(redacted(".pgpass", b"db:5432:*:me:sesame\n").unwrap(), "[redacted]\n");
        assert_eq!(redacted(".env.ci", b"DEBUG=true\r\nDB=sesame\r\n").unwrap(), "DEBUG=true\r\nDB=[redacted]\r\n");
        assert_eq!(redacted(".env.example", b"DB=localhost\n"), None);
        let wide: Vec<_> = "\u{feff}password=sesame".encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(redacted("a.ini", &wide).unwrap(), "password=[redacted]");
    }
}
