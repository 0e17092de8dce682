//! Git's settings and its release.

use super::command::Git;
use crate::error::Result;

impl Git {
    /// A setting as `git config` gives it with these options, if it is set.
    pub(crate) fn setting(&self, options: &[&str]) -> Result<Option<String>> {
        self.query(&[&["config"], options].concat())
    }

    /// Whether a setting that is off by default is on.
    pub(crate) fn is_on(&self, setting: &str) -> Result<bool> {
        Ok(self.setting(&["--type=bool", setting])?.as_deref() == Some("true"))
    }

    /// Whether the settings alone may make a checkout differ from the files that were staged.
    pub(crate) fn may_alter_all_files(&self) -> Result<bool> {
        let overlooks_modes = self.setting(&["--type=bool", "core.fileMode"])?.as_deref() == Some("false");
        let converts_lines = self.setting(&["core.autocrlf"])?.is_some_and(|value| value != "false");
        Ok(overlooks_modes || converts_lines)
    }

    /// The major and minor number of git's release.
    pub(crate) fn version(&self) -> Result<Option<(u32, u32)>> {
        Ok(parse_version(&self.text(&["--version"])?))
    }
}

fn parse_version(banner: &str) -> Option<(u32, u32)> {
    let mut numbers = banner.trim_start_matches("git version ").split('.');
    let major = numbers.next()?.parse().ok()?;
    let minor = numbers.next()?.parse().ok()?;
    Some((major, minor))
}
