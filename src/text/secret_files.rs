//! Knows files of keys and passwords by their names.

use std::path::Path;

use super::wildcard::{self, any, names};

/// The last name may be a pattern, such as `.env*`. With `recursive`, a folder of keys such as `.ssh` counts too.
/// Case does not count: some volumes ignore it, and on the others `.ENV` is no less a secret.
pub(crate) fn is_secret(path: &Path, home: &Path, recursive: bool) -> bool {
    let lower_case = path.as_os_str().to_ascii_lowercase();
    let (folder, name) = match names(Path::new(&lower_case))[..] {
        ["proc", _, "environ"] => return true,
        [.., folder, name] => (folder, name),
        [name] => ("", name),
        [] => return false,
    };
    let by_name = if name.starts_with('.') {
        is_secret_dotfile(name)
            || (recursive && [".ssh", ".aws", ".gnupg", ".kube"].into_iter().any(|known| may_be(name, known)))
            || (may_be(name, ".npmrc") && path.parent() == Some(home))
    } else {
        is_key_file(name)
    };
    (by_name || is_secret_in(folder, name)) && !is_public(name)
}

/// As in a shell, a pattern reaches a dotfile only if it starts with a dot itself.
fn may_be(name: &str, known: &str) -> bool {
    name == known || (name.starts_with('.') == known.starts_with('.') && wildcard::matches(name, known))
}

/// A sample, source code, or a key that is public or encrypted.
fn is_public(name: &str) -> bool {
    const SAMPLES: &[&str] =
        &["example", "examples", "sample", "template", "tmpl", "tpl", "dist", "default", "defaults", "schema"];
    const CODE: &[&str] = &["md", "ts", "js", "mjs", "py", "rs", "go", "pub", "enc", "gpg", "age"];
    name.split(['.', '-', '_']).any(|word| SAMPLES.contains(&word))
        || name.rsplit_once('.').is_some_and(|(_, kind)| CODE.contains(&kind))
}

fn is_secret_in(folder: &str, name: &str) -> bool {
    match folder {
        ".ssh" => !any(&["config*", "known_hosts*", "authorized_keys*", "allowed_signers"], name),
        ".aws" => may_be(name, "credentials"),
        ".kube" => may_be(name, "config"),
        ".docker" | ".copilot" => may_be(name, "config.json"),
        ".cargo" | ".gem" => may_be(name, "credentials") || may_be(name, "credentials.toml"),
        ".codex" | "opencode" => may_be(name, "auth.json"),
        ".gemini" => may_be(name, "oauth_creds.json"),
        ".azure" => any(&["*token*"], name),
        ".gnupg" => any(&["private-keys*", "secring*", "[*]"], name),
        "private-keys-v1.d" | "keychains" => true,
        "gh" => may_be(name, "hosts.yml"),
        "gcloud" => any(&["*credentials*", "*tokens*"], name),
        "etc" => matches!(name, "shadow" | "gshadow" | "master.passwd"),
        _ => false,
    }
}

fn is_secret_dotfile(name: &str) -> bool {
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
        .any(|known| may_be(name, known))
}

fn is_key_file(name: &str) -> bool {
    match name.rsplit_once('.') {
        Some((_, "env" | "p12" | "pfx" | "jks" | "keystore" | "ppk")) => true,
        Some((stem, "pem" | "key")) => {
            !any(&["*cert*", "*chain*", "*pub*", "ca", "*[-_.]ca", "ca[-_]bundle", "*crt*", "*csr*"], stem)
        }
        Some((stem, "json")) => {
            any(&["credentials", "*service[-_]account*", "*serviceaccount*", "client_secret*", "secrets"], stem)
        }
        _ => name.starts_with("id_") && any(&["id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", "id_[*]"], name),
    }
}
