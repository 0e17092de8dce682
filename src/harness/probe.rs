//! Asks a harness one trivial question, to see that it is installed and signed in. This spends a few tokens.

use std::time::Duration;

use super::Harness;
use crate::error::{Code, Error, Result};
use crate::process::Process;
use crate::text;

const QUESTION: &str = "Reply with the single word OK.";

impl Harness {
    /// `None` if it answered; otherwise its own complaint.
    pub fn probe(&self) -> Result<Option<String>> {
        // An empty folder, so that no project's instructions or hooks take part.
        let dir = tempfile::tempdir().map_err(Error::io("write in", &std::env::temp_dir()))?;
        let arguments = self.probe.argv[1..].iter().map(|word| if word == "PROMPT" { QUESTION } else { word });
        let process = Process::new(&self.probe.argv[0], dir.path()).args(arguments).env("AGENT_OPS_DISABLE", "1");
        let process = self.probe.env.iter().fold(process, |process, (name, value)| process.env(name, value));
        let sessions = Self::all_session_variables();
        match process.without_env(sessions.chain(["AGENT_OPS_SESSION_ID"])).timeout(Duration::from_secs(90)).run() {
            Ok(finished) if finished.success() && !finished.stdout.trim_ascii().is_empty() => Ok(None),
            Ok(finished) => Ok(Some(format!(
                "`{}` {}: {}",
                self.id,
                finished.describe_ending(),
                text::clip(text::tail(&finished.tail(), 3), 300)
            ))),
            Err(error) if error.code == Code::ProcessFailed => Ok(Some(format!("`{}` is not on PATH", self.id))),
            Err(error) => Err(error),
        }
    }
}
