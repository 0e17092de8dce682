//! Finds the plain calls in inline Python, JavaScript, Ruby and Perl that touch files or start commands.
//!
//! This is no interpreter. It follows string literals, simple assignments and the usual ways to
//! build a path; everything else is unknown.

mod lexer;

use std::collections::HashMap;

use self::lexer::Token;
use super::MAX_NESTING;
use super::effect::{Access, Action};
use super::programs::Form;
use super::walk::Walker;
use super::word::{DOWNLOADED, SEPARATOR, UNKNOWN, Word, is_known};

/// A string or a path has one item; a list has any number.
type Value = Vec<String>;

const MAX_VALUE_BYTES: usize = 4096;

fn unknown() -> Value {
    vec![UNKNOWN.to_string()]
}

struct Reader<'r, 'w, 'c> {
    walker: &'r mut Walker<'w>,
    language: Form,
    tokens: Vec<Token<'c>>,
    at: usize,
    depth: usize,
    variables: HashMap<&'c str, Value>,
}

/// A call's arguments, and whether a keyword among them asks for recursion.
#[derive(Default)]
struct Arguments {
    values: Vec<Value>,
    recursive: bool,
    /// The value of a `cwd` keyword.
    dir: Option<Value>,
    in_place: bool,
}

impl Walker<'_> {
    pub(super) fn oneliner(&mut self, language: Form, code: &str) {
        if code.trim_start().starts_with(DOWNLOADED) {
            self.emit(Action::RunDownload);
        }
        if self.spend(code.len() / 8) {
            let tokens = lexer::tokens(language, code);
            Reader { walker: self, language, tokens, at: 0, depth: 0, variables: HashMap::new() }.read();
        }
    }
}

impl Reader<'_, '_, '_> {
    fn read(&mut self) {
        while self.at < self.tokens.len() {
            self.statement();
        }
    }

    fn eat(&mut self, mark: char) -> bool {
        let found = self.tokens.get(self.at) == Some(&Token::Mark(mark));
        self.at += usize::from(found);
        found
    }

    /// An assignment or an expression. It always consumes a token.
    fn statement(&mut self) -> Option<Value> {
        match self.tokens[self.at..] {
            [Token::Name(name), Token::Mark('='), ref next, ..] if *next != Token::Mark('=') => {
                self.at += 2;
                let value = self.expression().unwrap_or_else(unknown);
                self.variables.insert(name, value.clone());
                Some(value)
            }
            // A loop's variable stands for all its items.
            [Token::Name("for" | "const" | "let"), Token::Name(name), Token::Name("in" | "of"), ..] => {
                self.at += 3;
                let items = self.expression().unwrap_or_else(unknown);
                self.variables.insert(name, items);
                None
            }
            // Any other way to bind a name makes it unknown again.
            [Token::Name("for" | "as" | "def"), Token::Name(name), ..] => {
                self.at += 2;
                self.variables.remove(name);
                None
            }
            _ => {
                let start = self.at;
                let value = self.expression();
                self.at = self.at.max(start + 1);
                value
            }
        }
    }

    /// Values joined by `+`, by Python's `/` or by Perl's `.`.
    fn expression(&mut self) -> Option<Value> {
        let mut value = self.chain()?;
        loop {
            let joint = if self.eat('+') || (self.language == Form::Perl && self.eat('.')) {
                ""
            } else if self.eat('/') {
                "/"
            } else {
                return Some(value);
            };
            let joined = format!("{}{joint}{}", value.join(" "), self.chain().unwrap_or_else(unknown).join(" "));
            value = if joined.len() > MAX_VALUE_BYTES { unknown() } else { vec![joined] };
        }
    }

    /// A value followed by any attributes, subscripts and calls.
    fn chain(&mut self) -> Option<Value> {
        let token = self.tokens.get(self.at)?.clone();
        let (mut owner, mut name) = ("", "");
        self.at += 1;
        let mut value = match token {
            Token::Text(text) => vec![text],
            Token::Shell(code) => self.shell(&Arguments { values: vec![vec![code]], ..Arguments::default() }),
            Token::Mark('[') => self.arguments(']').values.concat(),
            Token::Mark('(') => self.arguments(')').values.concat(),
            Token::Name(first) => {
                name = first;
                self.variables.get(first).cloned().unwrap_or_else(unknown)
            }
            Token::Mark(_) => {
                self.at -= 1;
                return None;
            }
        };
        let bare_calls = matches!(self.language, Form::Ruby | Form::Perl);
        loop {
            match self.tokens[self.at.min(self.tokens.len())..] {
                [Token::Mark('.'), Token::Name(next), ..] if self.language != Form::Perl || !name.is_empty() => {
                    self.at += 2;
                    (owner, name) = (name, next);
                    value = self.attribute(owner, name, value);
                }
                [Token::Mark('[' | '{'), Token::Name("HOME") | Token::Text(_), Token::Mark(']' | '}'), ..] => {
                    let home = matches!(&self.tokens[self.at + 1], Token::Name(_))
                        || self.tokens[self.at + 1] == Token::Text("HOME".into());
                    self.at += 3;
                    value = if home { self.home() } else { unknown() };
                }
                [Token::Mark('['), Token::Name(index), Token::Mark(']'), ..] if name.eq_ignore_ascii_case("argv") => {
                    self.at += 3;
                    value = self.argument(index);
                }
                [Token::Mark('('), ..] if !matches!(name, "for") => {
                    self.at += 1;
                    let arguments = self.arguments(')');
                    let is_path_module = name == "require" && arguments.values.concat().concat().ends_with("path");
                    value = self.call(owner, name, value, &arguments);
                    name = if is_path_module { "path" } else { "" };
                }
                [Token::Text(_) | Token::Name("glob"), ..] if bare_calls && !name.is_empty() => {
                    let arguments = self.arguments(';');
                    return Some(self.call(owner, name, value, &arguments));
                }
                _ => return Some(value),
            }
        }
    }

    fn arguments(&mut self, close: char) -> Arguments {
        let mut arguments = Arguments::default();
        if self.depth >= MAX_NESTING {
            return arguments;
        }
        self.depth += 1;
        let mut fresh = true;
        while self.at < self.tokens.len() && !self.eat(close) && !(close == ';' && self.eat('\n')) {
            if self.eat(',') {
                fresh = true;
                continue;
            }
            arguments.recursive |= self.tokens[self.at] == Token::Name("recursive");
            arguments.in_place |= self.tokens[self.at] == Token::Name("inplace");
            if let [Token::Name("cwd" | "chdir"), Token::Mark('=' | ':'), _, ..] = self.tokens[self.at..] {
                self.at += 2;
                arguments.dir = self.expression();
                continue;
            }
            let is_option =
                matches!(self.tokens[self.at..], [Token::Name(name), Token::Mark('=' | ':'), ..] if name != "mode");
            fresh &= self.tokens[self.at] != Token::Mark('{');
            if let Some(value) = self.statement()
                && std::mem::take(&mut fresh)
                && !is_option
            {
                arguments.values.push(value);
            }
        }
        self.depth -= 1;
        arguments
    }

    /// One of the arguments after the code. Python and node count them from 1, Ruby and Perl from 0.
    fn argument(&self, index: &str) -> Value {
        let first = usize::from(matches!(self.language, Form::Python | Form::Javascript));
        let all = self.walker.variables.get("@").map_or("", |all| &all[0].text);
        let found = index.parse::<usize>().ok().and_then(|index| all.split(SEPARATOR).nth(index.checked_sub(first)?));
        found.filter(|text| !text.is_empty()).map_or_else(unknown, |text| vec![text.to_owned()])
    }

    fn home(&self) -> Value {
        vec![self.walker.setting.home.to_string_lossy().into_owned()]
    }

    /// The value of `owner.name` before any call. A method keeps its receiver's value.
    fn attribute(&self, owner: &str, name: &str, receiver: Value) -> Value {
        match (owner, name) {
            ("env", "HOME") | ("Dir", "home") => self.home(),
            ("Dir", "pwd") => vec![self.walker.dir().text],
            (_, "parent") => vec![format!("{}/..", receiver.join(" "))],
            _ if self.tokens.get(self.at) == Some(&Token::Mark('(')) => receiver,
            _ => unknown(),
        }
    }

    fn call(&mut self, owner: &str, name: &str, receiver: Value, arguments: &Arguments) -> Value {
        let values = &arguments.values;
        let first = values.first().cloned().unwrap_or_else(unknown);
        // `Path("x").unlink()` acts on its receiver, and `os.unlink("x")` on its argument.
        let subject = if values.is_empty() || is_known(&receiver.concat()) { receiver.clone() } else { first.clone() };
        let python = self.language == Form::Python;
        match (owner, name) {
            (_, "home" | "homedir") => self.home(),
            (_, "getenv" | "get" | "fetch") if first == ["HOME"] => self.home(),
            (_, "cwd" | "getcwd") => vec![self.walker.dir().text],
            (_, "mkdtemp" | "mkdtempSync" | "mktmpdir" | "tempdir" | "TemporaryDirectory") => {
                vec!["/tmp/tmp.XXXXXX".into()]
            }
            (_, "gettempdir" | "tmpdir") => vec!["/tmp".into()],
            (_, "rglob" | "glob" | "iterdir") if is_known(&receiver.concat()) => {
                let pattern = if name == "iterdir" { "*".into() } else { first.concat() };
                vec![format!("{}/{}{pattern}", receiver.concat(), if name == "rglob" { "**/" } else { "" })]
            }
            (_, "expanduser" | "expand_path" | "glob") => {
                let path = subject.concat();
                vec![path.strip_prefix('~').map_or_else(|| path.clone(), |rest| self.home().concat() + rest)]
            }
            ("path" | "File", "join" | "resolve") | (_, "Path" | "Pathname") if !values.is_empty() => {
                vec![values.concat().join("/")]
            }
            (_, "str" | "String" | "abspath" | "realpath" | "resolve" | "absolute" | "split") => subject,
            (
                _,
                "rmtree"
                | "remove_tree"
                | "rm_rf"
                | "rm_r"
                | "remove_dir"
                | "remove_entry"
                | "remove_entry_secure"
                | "rimraf"
                | "rimrafSync"
                | "removeSync"
                | "emptyDirSync",
            ) => self.touch(Access::Delete, &subject, true),
            (_, "rm" | "rmSync" | "rmdir" | "rmdirSync" | "unlink" | "unlinkSync" | "rm_f")
            | ("os" | "Deno", "remove")
            | ("File", "delete") => self.touch(Access::Delete, &subject, arguments.recursive),
            (_, "read_text" | "read_bytes") => self.touch(Access::Read, &receiver, false),
            (
                _,
                "readFile" | "readFileSync" | "readTextFile" | "createReadStream" | "slurp" | "read_file"
                | "file_get_contents" | "readfile",
            )
            | ("File" | "IO", "read" | "readlines" | "binread" | "foreach") => self.touch(Access::Read, &first, false),
            (_, "write_text" | "write_bytes" | "touch") if python => self.touch(Access::Write, &receiver, false),
            (
                _,
                "writeFile" | "writeFileSync" | "appendFile" | "appendFileSync" | "writeTextFile" | "createWriteStream"
                | "mkdirSync" | "file_put_contents",
            )
            | ("File" | "IO" | "Bun", "write")
            | ("os", "makedirs" | "mkdir") => self.touch(Access::Write, &first, false),
            ("shutil", "copy" | "copy2" | "copyfile" | "copytree" | "move")
            | ("os", "rename" | "replace")
            | (_, "copyFileSync" | "renameSync") => {
                self.touch(if name.contains("copy") { Access::Copy } else { Access::Move }, &first, false);
                self.touch(Access::Write, values.get(1).unwrap_or(&first), false)
            }
            (_, "open" | "openSync") => self.open(&receiver, values),
            (
                _,
                "system" | "popen" | "getoutput" | "getstatusoutput" | "check_call" | "check_output" | "Popen"
                | "shell_exec" | "passthru" | "execSync" | "execFile" | "execFileSync" | "spawn" | "spawnSync",
            )
            | ("subprocess" | "sp" | "", "run" | "call") => self.shell(arguments),
            (_, "urlopen") | ("requests" | "httpx", "get") => vec![DOWNLOADED.to_string()],
            (_, "read" | "decode") if receiver == [DOWNLOADED.to_string()] => receiver,
            ("", "exec" | "eval") if first == [DOWNLOADED.to_string()] => {
                self.walker.emit(Action::RunDownload);
                unknown()
            }
            (_, "exec") if !python && !is_known(&receiver.concat()) => self.shell(arguments),
            _ => self.other_call(owner, name, &receiver, arguments),
        }
    }

    /// `open(path, mode)`, `path.open(mode)`, and Perl's `open(handle, mode, path)`.
    fn open(&mut self, receiver: &Value, values: &[Value]) -> Value {
        let mut texts: Vec<String> = values.iter().map(|value| value.concat()).collect();
        let (path, mode) = if self.language == Form::Perl {
            let last = texts.pop().unwrap_or_default();
            (last.trim_start_matches(['<', '>', ' ']).to_owned(), texts.get(1).cloned().unwrap_or(last))
        } else {
            texts.splice(..0, Some(receiver.concat()).filter(|path| is_known(path)));
            (texts.first().cloned().unwrap_or_default(), texts.get(1).cloned().unwrap_or_default())
        };
        let writes =
            if self.language == Form::Perl { mode.starts_with('>') } else { mode.contains(['w', 'a', 'x', '+']) };
        self.touch(if writes { Access::Write } else { Access::Read }, &[path], false)
    }

    fn touch(&mut self, access: Access, paths: &[String], recursive: bool) -> Value {
        for path in paths {
            self.walker.access(access, &Word { glob: path.contains('*'), text: path.clone() }, recursive);
        }
        unknown()
    }

    /// One string is a command line; several are a program and its arguments.
    fn shell(&mut self, Arguments { values, dir, .. }: &Arguments) -> Value {
        let mut words: Vec<Word> = values.concat().into_iter().map(Word::literal).collect();
        if words.first().is_some_and(|first| first.text.contains(' ')) {
            words.truncate(1);
        }
        self.walker.isolated(|walker| {
            if let Some(dir) = dir {
                walker.variables.set("PWD", Word::literal(dir.concat()).resolved(&walker.dir()));
            }
            match &words[..] {
                [line] => walker.script(line, &Word::unknown()),
                _ => walker.nested(|walker| walker.launch(words.clone(), &Word::unknown())),
            }
        });
        unknown()
    }

    /// The calls that make or change a file in some lesser way.
    fn other_call(&mut self, owner: &str, name: &str, receiver: &Value, arguments: &Arguments) -> Value {
        let [first, second] = [0, 1].map(|n| arguments.values.get(n).cloned().unwrap_or_else(unknown));
        let on_path = self.language == Form::Python && is_known(&receiver.concat());
        let changed = match (owner, name) {
            ("os" | "process" | "Dir" | "", "chdir") => {
                self.walker.variables.set("PWD", Word::literal(first.concat()).resolved(&self.walker.dir()));
                return unknown();
            }
            (_, "joinpath") => return vec![[receiver.clone(), arguments.values.concat()].concat().join("/")],
            (_, "mkdir" | "chmod" | "symlink_to" | "hardlink_to") if on_path => receiver.clone(),
            (_, "rename") if on_path => [receiver.clone(), first].concat(),
            (_, "rename" | "mv" | "move" | "moveSync") => [first, second].concat(),
            (
                _,
                "cp" | "cp_r" | "cpSync" | "copySync" | "copyFile" | "ln_s" | "symlink" | "symlinkSync"
                | "unpack_archive",
            )
            | ("File" | "FileUtils", "chmod")
            | ("FileUtils" | "", "copy") => second,
            (
                _,
                "mkdir" | "mkdir_p" | "make_path" | "touch" | "chmod" | "chmodSync" | "truncate" | "truncateSync"
                | "extractall" | "make_archive" | "to_csv" | "to_json" | "to_parquet" | "savefig" | "outputFileSync"
                | "writeJsonSync",
            ) => first,
            ("fileinput", _) if arguments.in_place => first,
            (_, "ZipFile") if second.concat().starts_with(['w', 'a']) => first,
            _ => Vec::new(),
        };
        self.touch(Access::Update, &changed, false)
    }
}
