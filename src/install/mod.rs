//! Plans an installation, an update or a removal, and applies the plan as one transaction.
//!
//! All three are the same reconciliation: for each file that we could ever manage, take out what
//! is ours and no longer wanted, and put in what is missing. Uninstalling wants nothing.
//!
//! `planner` leads through the steps:
//!
//! 1. `takeover` reads what is installed, and puts an installation by the npm tool in our own terms.
//! 2. `discover` and `choices` make the config.
//! 3. `wanted` says what our part of each file should be.
//! 4. `reconcile` works out the change to each file, through `settings`, `block` or `whole_file`.
//! 5. `advice` adds what the user should know.
//!
//! None of these writes anything. Only `transaction` does.
//!
//! Between a person's yes and the transaction, `trial` runs the proposed checks in a scratch copy.

mod advice;
mod block;
mod choices;
mod discover;
mod formatting;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzzing;
mod instructions;
mod json_edit;
mod machine_paths;
mod managed;
mod needs;
mod plan;
mod planner;
mod pre_authorised;
mod reconcile;
mod records;
mod settings;
mod site;
mod takeover;
mod transaction;
mod trial;
mod wanted;
mod whole_file;
mod writable_root;

pub(crate) use self::choices::Choices;
pub(crate) use self::plan::{FileAction, FileChange, InstallPlan};
pub(crate) use self::planner::{finds_a_verifier, installed_harnesses, plan_install, plan_uninstall};
pub(crate) use self::pre_authorised::{has_authorised_done, is_pre_authorised};
#[cfg(test)]
pub(crate) use self::records::Manifest;
pub(crate) use self::site::Site;
pub(crate) use self::transaction::{apply, recover};
pub(crate) use self::trial::{LeftOut, plan_without, try_checks};
