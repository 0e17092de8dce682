//! What a path's names alone say about it. A name may be a pattern, such as `.env*`.

use std::ffi::OsStr;
use std::path::Path;

use crate::env::FOLDER;
use crate::harness::Harness;
use crate::policy::rule::Class;
use crate::text::wildcard;

fn names(path: &Path) -> Vec<&str> {
    let all = path.as_os_str().as_encoded_bytes().split(|&byte| byte == b'/').filter(|name| !name.is_empty());
    all.map(|name| str::from_utf8(name).unwrap_or("\u{fffd}")).collect()
}

fn any(patterns: &[&str], name: &str) -> bool {
    patterns.iter().any(|pattern| wildcard::matches(pattern, name))
}

/// Scratch space, caches and build output, by the names that tools give them.
pub(super) fn is_throwaway(name: &OsStr) -> bool {
    const NAMES: &[&str] = &[
        "tmp",
        "temp",
        ".tmp",
        "tmp[-_.]*",
        "temp[-_.]*",
        "*[-_.]tmp",
        "*[-_.]temp",
        "scratch*",
        "*[-_]scratch",
        "cache",
        "Caches",
        "*[-_.]cache",
        "_cacache",
        "_npx",
        "__pycache__",
        "node_modules",
        "target",
        "dist",
        "build",
        "_build",
        "out",
        "coverage",
        "htmlcov",
        "DerivedData",
        ".next",
        ".nuxt",
        ".turbo",
        ".svelte-kit",
        ".tox",
        ".venv",
        "venv",
        ".gradle",
        ".terraform",
        "*.egg-info",
        "test-results",
        ".DS_Store",
        "*.pyc",
        "*.log",
        "*.bak",
        "*.orig",
        "*.rej",
        "*.swp",
        "*.o",
        "*~",
    ];
    name.to_str().is_some_and(|name| any(NAMES, name))
}

pub(super) fn is_device(path: &Path) -> bool {
    const DISKS: &[&str] = &[
        "sd*", "hd*", "vd*", "xvd*", "nvme*", "mmcblk*", "disk*", "rdisk*", "md*", "dm-*", "mapper", "mem", "kmem",
        "root",
    ];
    path.starts_with("/dev") && names(path).get(1).is_some_and(|name| any(DISKS, name))
}

/// `pattern` is what follows `base`, which may be `/` itself.
pub(super) fn is_system(base: &Path, pattern: &str) -> bool {
    const WHOLLY: &[&str] = &[
        "bin",
        "boot",
        "dev",
        "etc",
        "lib*",
        "opt",
        "proc",
        "run",
        "sbin",
        "snap",
        "sys",
        "usr",
        "var",
        "nix",
        "System",
        "Library",
        "Applications",
        "private",
    ];
    const AT_THE_TOP: &[&str] = &["home", "Users", "root", "srv", "mnt", "media", "Volumes"];
    match names(base)[..] {
        [] => !pattern.is_empty(),
        [top] if any(AT_THE_TOP, top) => true,
        [top, ..] => any(WHOLLY, top),
    }
}

pub(super) fn is_secret(path: &Path, home: &Path, recursive: bool) -> bool {
    let (folder, name) = match names(path)[..] {
        ["proc", _, "environ"] => return true,
        [.., folder, name] => (folder, name),
        [name] => ("", name),
        [] => return false,
    };
    // As in a shell, a pattern reaches a dotfile only if it starts with a dot itself.
    let is = |known: &str| {
        name == known || (name.starts_with('.') == known.starts_with('.') && wildcard::matches(name, known))
    };
    let public = || {
        const SAMPLES: &[&str] =
            &["example", "examples", "sample", "template", "tmpl", "tpl", "dist", "default", "defaults", "schema"];
        const CODE: &[&str] = &["md", "ts", "js", "mjs", "py", "rs", "go", "pub", "enc", "gpg", "age"];
        name.split(['.', '-', '_']).any(|word| SAMPLES.contains(&word))
            || name.rsplit_once('.').is_some_and(|(_, kind)| CODE.contains(&kind))
    };
    let secret = match folder {
        ".ssh" => !any(&["config*", "known_hosts*", "authorized_keys*", "allowed_signers"], name),
        ".aws" => is("credentials"),
        ".kube" => is("config"),
        ".docker" => is("config.json"),
        ".cargo" | ".gem" => is("credentials") || is("credentials.toml"),
        ".codex" | "opencode" => is("auth.json"),
        ".gemini" => is("oauth_creds.json"),
        ".azure" => any(&["*[tT]oken*"], name),
        ".gnupg" => any(&["private-keys*", "secring*", "[*]"], name),
        "private-keys-v1.d" | "Keychains" => true,
        "gh" => is("hosts.yml"),
        "gcloud" => any(&["*credentials*", "*tokens*"], name),
        "etc" => matches!(name, "shadow" | "gshadow" | "master.passwd"),
        _ => false,
    };
    let by_name = if name.starts_with('.') {
        name.starts_with(".env.")
            || [
                ".env",
                ".env.local",
                ".netrc",
                ".git-credentials",
                ".pgpass",
                ".pypirc",
                ".vault-token",
                ".dev.vars",
                ".credentials.json",
                ".my.cnf",
                ".s3cfg",
            ]
            .into_iter()
            .any(is)
            || (recursive && [".ssh", ".aws", ".gnupg", ".kube"].into_iter().any(is))
            || (is(".npmrc") && path.parent() == Some(home))
    } else {
        match name.rsplit_once('.') {
            Some((_, "env" | "p12" | "pfx" | "jks" | "keystore" | "ppk")) => true,
            Some((stem, "pem" | "key")) => {
                !any(&["*cert*", "*chain*", "*pub*", "ca", "*[-_.]ca", "ca[-_]bundle", "*crt*", "*csr*"], stem)
            }
            Some((stem, "json")) => {
                any(&["credentials", "*service[-_]account*", "*serviceAccount*", "client_secret*", "secrets"], stem)
            }
            _ => name.starts_with("id_") && any(&["id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", "id_[*]"], name),
        }
    };
    (secret || by_name) && !public()
}

/// Whether a path is our state, or something that decides how we judge.
pub(super) fn own_class(path: &Path) -> Option<Class> {
    path.to_string_lossy().find("/.")?;
    let names = names(path);
    if let Some(at) = names.iter().rposition(|name| *name == FOLDER) {
        let Some(first) = names.get(at + 1) else { return Some(Class::OwnConfig) };
        let is = |known: &&str| wildcard::matches(first, known);
        let configures = ["config.json", "config.local.json", "manifest.json", "policies"].iter().any(is);
        let records = ["state", "reviews", "trust", "permits", "installs", "install-journal.json"].iter().any(is);
        return if records { Some(Class::OwnState) } else { configures.then_some(Class::OwnConfig) };
    }
    let at = names.iter().rposition(|name| name.starts_with('.') && !matches!(*name, ".git" | ".worktrees"))?;
    // The file itself, or a folder on the way to it.
    let leads_to = |file: &String| {
        names.len() - at <= file.split('/').count()
            && names[at..].iter().zip(file.split('/')).all(|(name, known)| wildcard::matches(name, known))
    };
    Harness::all().iter().flat_map(|harness| &harness.hook_files).any(leads_to).then_some(Class::OwnConfig)
}
