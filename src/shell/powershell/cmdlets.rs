//! The POSIX twins of the cmdlets that read, change or run things. Every word here is quoted for POSIX already.

/// Parameters that take a value, under the name by which we ask for them. PowerShell accepts any start of a name.
const VALUE_PARAMETERS: [(&str, &str); 21] = [
    ("path", "path"),
    ("literalpath", "path"),
    ("filepath", "path"),
    ("destination", "destination"),
    ("newname", "destination"),
    ("value", "value"),
    ("inputobject", "value"),
    ("command", "value"),
    ("pattern", "pattern"),
    ("argumentlist", "arguments"),
    ("uri", "uri"),
    ("outfile", "outfile"),
    ("filter", "filter"),
    ("include", "filter"),
    ("itemtype", "type"),
    ("exclude", ""),
    ("encoding", ""),
    ("erroraction", ""),
    ("ea", ""),
    ("totalcount", ""),
    ("tail", ""),
];

#[derive(Default)]
struct CmdletArguments<'a> {
    named: Vec<(&'static str, &'a str)>,
    switches: Vec<String>,
    positional: Vec<&'a str>,
}

impl<'a> CmdletArguments<'a> {
    fn read(words: &'a [String]) -> Self {
        let mut arguments = Self::default();
        let mut words = words.iter();
        while let Some(word) = words.next() {
            let Some(parameter) = word.strip_prefix('-').filter(|name| !name.is_empty()) else {
                arguments.positional.push(word);
                continue;
            };
            let (name, attached) = parameter.split_once(':').unwrap_or((parameter, ""));
            let name = name.to_ascii_lowercase();
            match VALUE_PARAMETERS.iter().find(|(full, _)| name.len() > 1 && full.starts_with(&name)) {
                Some((_, key)) if attached.is_empty() => {
                    arguments.named.extend(words.next().map(|value| (*key, value.as_str())));
                }
                Some((_, key)) => arguments.named.push((key, attached)),
                None if attached.contains("false") => {}
                None => arguments.switches.push(name),
            }
        }
        arguments
    }

    fn has(&self, switch: &str) -> bool {
        self.switches.iter().any(|given| switch.starts_with(given))
    }

    fn named(&self, key: &str) -> Option<&'a str> {
        self.named.iter().find(|(name, _)| *name == key).map(|(_, value)| *value)
    }

    /// A parameter by its name, or else the next positional one.
    fn take(&mut self, key: &str) -> &'a str {
        self.named(key).unwrap_or_else(|| if self.positional.is_empty() { "" } else { self.positional.remove(0) })
    }

    /// A parameter that takes a list, with all the positional ones that are left.
    fn rest(&self, key: &str) -> String {
        self.named(key).iter().chain(&self.positional).copied().collect::<Vec<_>>().join(" ")
    }

    fn paths(&self) -> String {
        as_path(&self.rest("path"))
    }

    fn flag(&self, switch: &str, flag: &'static str) -> &'static str {
        if self.has(switch) { flag } else { "" }
    }
}

/// Cmdlets expand `*` and `~` in quotes too, and take either slash.
fn as_path(word: &str) -> String {
    let word = word.replace(r"'\''", "'\"'\"'").replace(r"\[", "[").replace(r"\]", "]").replace('\\', "/");
    let quoted = word.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\''));
    quoted.filter(|inside| is_safe_without_quotes(inside)).unwrap_or(&word).to_owned()
}

fn is_safe_without_quotes(path: &str) -> bool {
    !path.is_empty() && path.chars().all(|letter| letter.is_alphanumeric() || "/.*?~_-".contains(letter))
}

/// `None` for anything else. On Linux and macOS, `rm`, `cp`, `mv` and `cat` are the programs themselves.
pub(super) fn twin(name: &str, words: &[String], is_piped_into: bool) -> Option<String> {
    let mut arguments = CmdletArguments::read(words);
    let each = if is_piped_into { "xargs " } else { "" };
    let recursive = arguments.flag("recurse", "-r ");
    let twin = match name.to_ascii_lowercase().as_str() {
        "remove-item" | "ri" | "del" | "erase" | "rd" => match arguments.named("filter") {
            Some(filter) => format!("find {} -name {filter} -delete", arguments.paths()),
            None => format!("{each}rm {recursive}{}", arguments.paths()),
        },
        "get-content" | "gc" | "type" => format!("{each}cat {}", arguments.paths()),
        "get-item" | "gi" => format!("ls -d {}", arguments.paths()),
        "get-childitem" | "gci" | "dir" => listing(&arguments),
        "select-string" | "sls" => format!("grep -iE -e {} {}", arguments.take("pattern"), arguments.paths()),
        "set-content" => write(&mut arguments, ">", is_piped_into),
        "add-content" | "ac" => write(&mut arguments, ">>", is_piped_into),
        "out-file" | "tee-object" => format!("tee {}{}", arguments.flag("append", "-a "), arguments.paths()),
        "clear-content" | "clc" => format!("truncate -s 0 {}", arguments.paths()),
        "new-item" | "ni" if arguments.named("type").is_some_and(|kind| kind.to_lowercase().contains("dir")) => {
            format!("mkdir {}", arguments.paths())
        }
        "new-item" | "ni" => format!("touch {}", arguments.paths()),
        "copy-item" | "copy" | "cpi" => format!("cp {recursive}{}", transfer(&arguments)),
        "move-item" | "move" | "mi" | "rename-item" | "ren" | "rni" => format!("mv {}", transfer(&arguments)),
        "set-location" | "cd" | "sl" | "chdir" => format!("cd {}", arguments.paths()),
        "push-location" => format!("pushd {}", arguments.paths()),
        "pop-location" => "popd".into(),
        "get-location" | "gl" => "pwd".into(),
        "write-output" | "write-host" => format!("echo {}", arguments.rest("value")),
        "invoke-expression" | "iex" if is_piped_into => "pwsh".into(),
        "invoke-expression" | "iex" => format!("pwsh -c {}", arguments.rest("value")),
        "start-process" | "saps" => format!("eval {} {}", arguments.take("path"), arguments.rest("arguments")),
        "invoke-webrequest" | "iwr" | "invoke-restmethod" | "irm" => {
            let saved = arguments.named("outfile").map(|file| format!(" -o {}", as_path(file)));
            format!("curl {}{}", arguments.take("uri"), saved.unwrap_or_default())
        }
        _ => return None,
    };
    Some(if arguments.has("whatif") { format!(": {}", words.join(" ")) } else { twin })
}

fn listing(arguments: &CmdletArguments<'_>) -> String {
    let paths = arguments.paths();
    let root = if paths.is_empty() { "." } else { &paths };
    let name = root.rsplit('/').next().unwrap_or(root);
    let is_file = name.trim_end_matches('.').contains('.');
    match arguments.named("filter") {
        None if is_file || root.contains('*') => format!("ls -d {root}"),
        filter => {
            let depth = if arguments.has("recurse") { "" } else { " -maxdepth 1" };
            format!("find {root}{depth} -name {}", filter.unwrap_or("'*'"))
        }
    }
}

fn write(arguments: &mut CmdletArguments<'_>, operator: &str, is_piped_into: bool) -> String {
    let file = as_path(arguments.take("path"));
    if is_piped_into {
        format!("cat {operator} {file}")
    } else {
        format!("echo {} {operator} {file}", arguments.rest("value"))
    }
}

fn transfer(arguments: &CmdletArguments<'_>) -> String {
    format!("{} {}", arguments.paths(), as_path(arguments.named("destination").unwrap_or_default()))
}
