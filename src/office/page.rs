//! Makes one inline page of the files in `templates/office/`.

use base64::Engine;
use sha2::{Digest, Sha256};

use crate::error::Result;
use crate::templates;

pub(super) struct Page {
    pub html: String,
    /// Lets exactly this script and this style run, and the page ask only its own server.
    pub policy: String,
}

fn source(name: &str) -> Result<&'static str> {
    templates::source(&format!("office/{name}"))
}

impl Page {
    pub(super) fn build() -> Result<Self> {
        let (style, mut script) = (source("style.css")?, String::new());
        bundle("main.js", &mut Vec::new(), &mut script)?;
        let digest = |text: &str| base64::prelude::BASE64_STANDARD.encode(Sha256::digest(text));
        Ok(Self {
            html: source("index.html")?.replacen("/*SCRIPT*/", &script, 1).replacen("/*STYLE*/", style, 1),
            policy: format!(
                "default-src 'none'; script-src 'sha256-{}'; style-src 'sha256-{}'; connect-src 'self'; img-src data:; \
                 base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
                digest(&script),
                digest(style)
            ),
        })
    }
}

/// Appends a module after those that it imports. An import takes one line, and top-level names are unique:
/// `scripts/lint-page` checks that.
fn bundle(name: &'static str, done: &mut Vec<&str>, script: &mut String) -> Result<()> {
    let imported = |line: &'static str| line.strip_prefix("import ")?.split_once(" from \"./")?.1.strip_suffix("\";");
    if done.contains(&name) {
        return Ok(());
    }
    done.push(name);
    source(name)?.lines().filter_map(imported).try_for_each(|other| bundle(other, done, script))?;
    for line in source(name)?.lines().filter(|line| imported(line).is_none()) {
        script.extend([line.strip_prefix("export ").unwrap_or(line), "\n"]);
    }
    Ok(())
}
