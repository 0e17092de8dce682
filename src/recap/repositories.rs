//! Finds the user's repositories, by the records that the home folder keeps of them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::refusals;
use crate::git::Repo;
use crate::history::History;
use crate::installation::Installation;
use crate::{backup, env};

/// Their roots. Some may be gone.
pub(super) fn known(since: Timestamp) -> BTreeSet<PathBuf> {
    let mut places = backup::repositories();
    places.extend(History::all().iter().filter_map(History::repository).map(Path::to_owned));
    // Where the user's installation only guards, a refusal may be all that there is.
    if let Ok(dir) = env::user_dir() {
        let refused = refusals::recent(&dir.join("state"), since).unwrap_or_default();
        places.extend(refused.iter().filter_map(refusals::root_of));
    }
    places.extend(Installation::current().ok().and_then(|current| current.repo).map(|repo| repo.checkout));
    places.into_iter().map(|place| Repo::at(&place).map_or(place, |repo| repo.root().to_owned())).collect()
}
