//! What a script can expect of a variable that neither it nor the line sets.
//!
//! A switch such as `FORCE` is given on the line when it is meant. A setting such as `DATABASE_URL` is usually there already.

use std::path::Path;

use super::state::Walker;
use crate::fs;
use crate::shell::syntax::{Modifier, Part, SimpleCommand};
use crate::shell::word::is_known;
use crate::text::secret_files::is_secret;

/// Any word of a switch's name.
const SWITCHES: &str = "CI FORCE CONFIRM YES ALLOW RESET DROP CLEAN WIPE RECREATE SKIP NO";
/// The last word of a setting's name, or of one that shells and logins set.
const SETTINGS: &str = "URL URI DSN HOST PORT USER USERNAME PASSWORD PASS TOKEN KEY SECRET NAME DB DATABASE DIR PATH ROOT \
    HOME PREFIX PROFILE REGION ID VERSION BASH SHELL TERM LANG OSTYPE HOSTNAME LOGNAME UID EUID KUBECONFIG";

impl Walker<'_> {
    /// Whether a test takes the variable for empty.
    pub(super) fn is_likely_unset(&self, name: &str) -> bool {
        if !name.starts_with(|letter: char| letter.is_ascii_alphabetic()) || self.variables.get(name).is_some() {
            return false;
        }
        let has_unread_source = self.sourced.iter().any(|file| !is_known(&file.text));
        let is_switch = name.split('_').any(|word| is_among(word, SWITCHES));
        (is_switch || !(is_setting(name) || has_unread_source)) && !self.is_in_sourced_secrets(name)
    }

    /// `: "${CONFIRM:?}"`, at which a script ends.
    pub(super) fn insists_on_unset_switch(&self, command: &SimpleCommand) -> bool {
        self.is_in_script()
            && command.program() == Some(":")
            && command.words.iter().flatten().any(|part| {
                matches!(part, Part::Variable { name, modifier: Modifier::Required, .. } if self.is_likely_unset(name))
            })
    }

    /// A secret file is not followed as a script, so its names are looked up here.
    fn is_in_sourced_secrets(&self, name: &str) -> bool {
        const MAX_BYTES: u64 = 64 * 1024;
        let files = self.sourced.iter().map(|file| Path::new(&file.text));
        let secrets = files.filter(|file| is_secret(file, self.setting.home, false) && file.is_file());
        secrets.filter_map(|file| fs::read_text(file, MAX_BYTES).ok()?).any(|text| text.contains(&format!("{name}=")))
    }
}

fn is_setting(name: &str) -> bool {
    let last = name.rsplit('_').next().unwrap_or(name);
    name == "VIRTUAL_ENV" || is_among(last.strip_prefix("PG").unwrap_or(last), SETTINGS)
}

fn is_among(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}
