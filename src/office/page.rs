//! Makes one inline page of the files in `src/office/page/`.

use std::sync::Arc;

use base64::Engine;
use sha2::{Digest, Sha256};

use crate::error::{Code, Result};

/// Each file's name and text.
const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/office_page.rs"));

pub(super) struct Page {
    pub html: Arc<str>,
    /// Lets exactly this script and this style run, and the page ask only its own server.
    pub security_policy: String,
}

impl Page {
    pub(super) fn build() -> Result<Self> {
        let style = source("style.css")?;
        let mut bundle = Bundle::default();
        bundle.add("main.js")?;
        Ok(Self {
            html: source("index.html")?
                .replacen("/*SCRIPT*/", &bundle.script, 1)
                .replacen("/*STYLE*/", style, 1)
                .into(),
            security_policy: format!(
                "default-src 'none'; script-src 'sha256-{}'; style-src 'sha256-{}'; connect-src 'self'; img-src data:; \
                 base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
                digest(&bundle.script),
                digest(style)
            ),
        })
    }
}

fn source(name: &str) -> Result<&'static str> {
    match FILES.iter().find(|(known, _)| *known == name) {
        Some((_, text)) => Ok(text),
        None => Err(Code::Internal.error(format!("The Office's page lacks {name}. Please report this."))),
    }
}

fn digest(text: &str) -> String {
    base64::prelude::BASE64_STANDARD.encode(Sha256::digest(text))
}

/// Modules joined into one script. An import takes one line, and top-level names are unique: `scripts/lint-page`
/// checks that.
#[derive(Default)]
struct Bundle {
    modules: Vec<&'static str>,
    script: String,
}

impl Bundle {
    /// Appends a module after those that it imports.
    fn add(&mut self, module: &'static str) -> Result<()> {
        if self.modules.contains(&module) {
            return Ok(());
        }
        self.modules.push(module);
        let text = source(module)?;
        for import in text.lines().filter_map(imported_module) {
            self.add(import)?;
        }
        for line in text.lines().filter(|line| imported_module(line).is_none()) {
            self.script.push_str(line.strip_prefix("export ").unwrap_or(line));
            self.script.push('\n');
        }
        Ok(())
    }
}

fn imported_module(line: &str) -> Option<&str> {
    let (_, file) = line.strip_prefix("import ")?.split_once(" from \"./")?;
    file.strip_suffix("\";")
}
