//! What the well-known library calls of each language do.

use super::language::Language;
use super::lexer::Token;
use super::reader::{CallArguments, CodeReader, Strings, unknown};
use crate::shell::word::{DOWNLOADED, is_known};
use crate::shell::{Access, Action, Word};

impl CodeReader<'_, '_, '_> {
    pub(super) fn home(&self) -> Strings {
        vec![self.walker.setting.home.to_string_lossy().into_owned()]
    }

    /// The value of `owner.name` before any call. A method keeps its receiver's value.
    pub(super) fn attribute(&self, owner: &str, name: &str, receiver: Strings) -> Strings {
        match (owner, name) {
            ("env", "HOME") | ("Dir", "home") => self.home(),
            ("Dir", "pwd") => vec![self.walker.dir().text],
            (_, "parent") => vec![format!("{}/..", receiver.join(" "))],
            _ if self.tokens.get(self.at) == Some(&Token::Mark('(')) => receiver,
            _ => unknown(),
        }
    }

    pub(super) fn call(&mut self, owner: &str, name: &str, receiver: Strings, arguments: &CallArguments) -> Strings {
        self.path_call(owner, name, &receiver, arguments)
            .or_else(|| self.driver_call(owner, name, &receiver, arguments))
            .unwrap_or_else(|| self.acting_call(owner, name, receiver, arguments))
    }

    /// The calls that only work out a path. `None` for any other.
    fn path_call(&self, owner: &str, name: &str, receiver: &Strings, arguments: &CallArguments) -> Option<Strings> {
        let values = &arguments.values;
        let first = arguments.nth(0);
        let subject = arguments.subject(receiver);
        Some(match (owner, name) {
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
            _ => return None,
        })
    }

    /// The calls that read, write or delete a file, or start a command.
    fn acting_call(&mut self, owner: &str, name: &str, receiver: Strings, arguments: &CallArguments) -> Strings {
        let values = &arguments.values;
        let first = arguments.nth(0);
        let subject = arguments.subject(&receiver);
        let python = self.language == Language::Python;
        match (owner, name) {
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
            ) => self.touch_to_depth(Access::Delete, &subject, true),
            (_, "rm" | "rmSync" | "rmdir" | "rmdirSync" | "unlink" | "unlinkSync" | "rm_f")
            | ("os" | "Deno", "remove")
            | ("File", "delete") => self.touch_to_depth(Access::Delete, &subject, arguments.recursive),
            (_, "read_text" | "read_bytes") => self.touch(Access::Read, &receiver),
            (
                _,
                "readFile" | "readFileSync" | "readTextFile" | "createReadStream" | "slurp" | "read_file"
                | "file_get_contents" | "readfile",
            )
            | ("File" | "IO", "read" | "readlines" | "binread" | "foreach") => self.touch(Access::Read, &first),
            (_, "write_text" | "write_bytes") if python => self.overwrite(&receiver),
            (_, "touch") if python => self.touch(Access::Write, &receiver),
            (_, "writeFile" | "writeFileSync" | "writeTextFile") | ("File" | "IO" | "Bun", "write") => {
                self.overwrite(&first)
            }
            (_, "appendFile" | "appendFileSync" | "createWriteStream" | "mkdirSync" | "file_put_contents")
            | ("os", "makedirs" | "mkdir") => self.touch(Access::Write, &first),
            ("shutil", "copy" | "copy2" | "copyfile" | "copytree" | "move")
            | ("os", "rename" | "replace")
            | (_, "copyFileSync" | "renameSync") => {
                self.touch(if name.contains("copy") { Access::Copy } else { Access::Move }, &first);
                self.overwrite(values.get(1).unwrap_or(&first))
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
    fn open(&mut self, receiver: &Strings, values: &[Strings]) -> Strings {
        let mut texts: Vec<String> = values.iter().map(|value| value.concat()).collect();
        if self.language == Language::Perl {
            // With two arguments, the last holds both the mode and the path.
            let last = texts.pop().unwrap_or_default();
            let access = if texts.get(1).unwrap_or(&last).starts_with('>') { Access::Write } else { Access::Read };
            return self.touch(access, &[last.trim_start_matches(['<', '>', ' ']).to_owned()]);
        }
        if is_known(&receiver.concat()) {
            texts.insert(0, receiver.concat());
        }
        let writes = texts.get(1).is_some_and(|mode| mode.contains(['w', 'a', 'x', '+']));
        let truncates = texts.get(1).is_some_and(|mode| mode.starts_with('w'));
        let path = texts.into_iter().next().unwrap_or_default();
        if truncates {
            return self.overwrite(&[path]);
        }
        self.touch(if writes { Access::Write } else { Access::Read }, &[path])
    }

    fn overwrite(&mut self, paths: &[String]) -> Strings {
        for path in paths {
            let access = self.walker.access_to_overwrite(&Word::literal(path), "");
            self.touch(access, std::slice::from_ref(path));
        }
        unknown()
    }

    fn touch(&mut self, access: Access, paths: &[String]) -> Strings {
        self.touch_to_depth(access, paths, false)
    }

    fn touch_to_depth(&mut self, access: Access, paths: &[String], recursive: bool) -> Strings {
        for path in paths {
            self.walker.access_to_depth(access, &Word { glob: path.contains('*'), text: path.clone() }, recursive);
        }
        unknown()
    }

    /// One string is a command line; several are a program and its arguments.
    pub(super) fn shell(&mut self, CallArguments { values, dir, .. }: &CallArguments) -> Strings {
        let mut words: Vec<Word> = values.concat().into_iter().map(Word::literal).collect();
        if words.first().is_some_and(|first| first.text.contains(' ')) {
            words.truncate(1);
        }
        self.walker.isolated(|walker| {
            if let Some(dir) = dir {
                walker.move_to(&Word::literal(dir.concat()));
            }
            match &words[..] {
                [line] => walker.script(line, &Word::unknown()),
                _ => walker.nested(|walker| walker.launch(words.clone(), &Word::unknown())),
            }
        });
        unknown()
    }

    /// The calls that make or change a file in some lesser way.
    fn other_call(&mut self, owner: &str, name: &str, receiver: &Strings, arguments: &CallArguments) -> Strings {
        let first = arguments.nth(0);
        let second = arguments.nth(1);
        let on_path = self.language == Language::Python && is_known(&receiver.concat());
        let changed = match (owner, name) {
            ("os" | "process" | "Dir" | "", "chdir") => {
                self.walker.move_to(&Word::literal(first.concat()));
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
        self.touch(Access::Update, &changed)
    }
}
