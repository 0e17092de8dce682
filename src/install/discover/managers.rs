//! The package managers that are known by their lock files.

use super::top_folder::TopFolder;

pub(super) struct PackageManager {
    pub name: &'static str,
    pub lock_files: &'static [&'static str],
    /// The arguments of its install that changes no lock file.
    pub frozen_install: &'static str,
}

const NODE_MANAGERS: &[PackageManager] = &[
    PackageManager { name: "npm", lock_files: &["package-lock.json", "npm-shrinkwrap.json"], frozen_install: "ci" },
    PackageManager { name: "pnpm", lock_files: &["pnpm-lock.yaml"], frozen_install: "install --frozen-lockfile" },
    PackageManager { name: "yarn", lock_files: &["yarn.lock"], frozen_install: "install --frozen-lockfile" },
    PackageManager { name: "bun", lock_files: &["bun.lock", "bun.lockb"], frozen_install: "install --frozen-lockfile" },
];
pub(super) const UV: &PackageManager =
    &PackageManager { name: "uv", lock_files: &["uv.lock"], frozen_install: "sync --frozen" };

pub(super) fn is_node_manager(name: &str) -> bool {
    NODE_MANAGERS.iter().any(|manager| manager.name == name)
}

pub(super) fn locked_node_managers(top: TopFolder<'_>) -> Vec<&'static PackageManager> {
    NODE_MANAGERS.iter().filter(|manager| top.has_any(manager.lock_files)).collect()
}

pub(super) fn names(managers: &[&PackageManager]) -> String {
    managers.iter().map(|manager| manager.name).collect::<Vec<_>>().join(" and ")
}
