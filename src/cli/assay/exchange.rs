//! `assay export` and `import`.

use std::path::{Path, PathBuf};

use clap::Args;

use super::input;
use super::printed::{AnswerForm, Printed};
use crate::assay::KnowledgeBase;
use crate::assay::exchange::{self, COMMONPLACE_STORE, IncomingBaselines, SQLITE_HEADER};
use crate::env;
use crate::error::{Result, bail};
use crate::fs::{self, Mode};

#[derive(Args)]
pub(super) struct ExportArgs {
    /// [default: stdout]
    pub file: Option<PathBuf>,
}

impl ExportArgs {
    pub(super) fn run(self, kb: &KnowledgeBase) -> Result<Printed> {
        let text = exchange::export(&kb.store()?)?;
        let Some(file) = self.file.filter(|file| file != Path::new("-")) else { return Ok(Printed::json(text)) };
        if fs::read(&file, input::MAX_BYTES)?.is_some_and(|old| !exchange::may_replace(&old)) {
            bail!(
                AssayInvalid,
                "{} exists and is no export, so it is left as it is. Name another file.",
                file.display()
            );
        }
        fs::write(&fs::path::real(&env::current_dir()?.join(&file)), text.as_bytes(), Mode::Shared)?;
        let baseline_count = text.lines().skip(1).count();
        Ok(Printed::text(format!("Baselines written to {}: {baseline_count}.", file.display())))
    }
}

#[derive(Args)]
pub(super) struct ImportArgs {
    /// An export, `-` for stdin, or a store of Commonplace [default: kb/reports/commonplace-store.sqlite]
    file: Option<PathBuf>,
}

impl ImportArgs {
    pub(super) fn run(self, kb: &KnowledgeBase, form: AnswerForm) -> Result<Printed> {
        let file = self.file.unwrap_or_else(|| kb.main.join(COMMONPLACE_STORE));
        let bytes = input::bytes(&file)?;
        let incoming = if bytes.starts_with(SQLITE_HEADER) {
            IncomingBaselines::from_commonplace(&env::current_dir()?.join(&file))?
        } else {
            IncomingBaselines::from_export(&file, &bytes)?
        };
        let counts = exchange::import(kb, &kb.store()?, &incoming)?;
        Ok(match form {
            AnswerForm::Json => Printed::line(&counts),
            AnswerForm::Text => {
                Printed::text(format!("Baselines imported: {}. Already known here: {}.", counts.imported, counts.kept))
            }
        })
    }
}
