//! Reading, writing, copying and removing files and folders.

use std::ffi::OsStr;
use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::error::{Error, Result, bail};

pub(crate) const MIB: u64 = 1024 * 1024;
/// The `.gitignore` of a folder that ignores itself.
pub(crate) const IGNORE_ALL: &str = "*\n";
/// Starts the name of a file that is still being written.
pub(crate) const UNFINISHED: &str = ".agent-ops-unfinished-";

/// Who may read what we create.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    /// As the umask allows; an existing file keeps its mode.
    Shared,
    /// The owner alone.
    Private,
    Exactly(u32),
}

pub(crate) fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// A file's bytes, or `None` if it does not exist.
pub(crate) fn read(path: &Path, limit: u64) -> Result<Option<Vec<u8>>> {
    // Without O_NONBLOCK, a named pipe in a file's place would hang the hook.
    let nonblocking = rustix::fs::OFlags::NONBLOCK.bits().cast_signed();
    let file = match File::options().read(true).custom_flags(nonblocking).open(path) {
        Ok(file) => file,
        Err(error) if is_absent(&error) => return Ok(None),
        Err(error) => return Err(Error::io("read", path)(error)),
    };
    let mut bytes = Vec::with_capacity(4096);
    file.take(limit + 1).read_to_end(&mut bytes).map_err(Error::io("read", path))?;
    if bytes.len() as u64 > limit {
        bail!(LimitExceeded, "{} is larger than the limit of {} MiB. Make it smaller.", path.display(), limit / MIB);
    }
    Ok(Some(bytes))
}

pub(crate) fn read_text(path: &Path, limit: u64) -> Result<Option<String>> {
    match read(path, limit)?.map(String::from_utf8).transpose() {
        Ok(text) => Ok(text),
        Err(error) => {
            let name = path.display();
            let at = error.utf8_error().valid_up_to();
            bail!(Io, "{name} is not UTF-8 at byte {at}. Save it as UTF-8 and try again.")
        }
    }
}

pub(crate) fn create_dirs(dir: &Path, mode: Mode) -> Result<()> {
    let bits = if mode == Mode::Private { 0o700 } else { 0o777 };
    DirBuilder::new().recursive(true).mode(bits).create(dir).map_err(Error::io("create", dir))
}

/// Makes a folder that git ignores wherever it is, with no entry in anyone's `.gitignore`.
pub(crate) fn create_ignored_dir(dir: &Path, mode: Mode) -> Result<()> {
    let ignore = dir.join(".gitignore");
    if !ignore.exists() {
        create_dirs(dir.parent().unwrap_or(dir), Mode::Shared)?;
        write(&ignore, IGNORE_ALL.as_bytes(), mode)?;
    }
    Ok(())
}

/// Only the folders of these are swept up after a killed process.
pub(crate) const SCRATCH_PURPOSES: [&str; 8] = ["ci", "agent", "base", "clean", "import", "note", "probe", "review"];

/// A private folder outside every checkout, which goes when it is dropped.
pub(crate) fn scratch_dir(purpose: &str) -> Result<tempfile::TempDir> {
    let made = tempfile::Builder::new()
        .prefix(&format!("agent-ops-{purpose}-"))
        .permissions(Permissions::from_mode(0o700))
        .tempdir();
    made.map_err(Error::io("write in", &std::env::temp_dir()))
}

/// Replaces a file in one step, so that a reader or a crash sees the old bytes or the new.
pub(crate) fn write(path: &Path, bytes: &[u8], mode: Mode) -> Result<()> {
    let dir = path.parent().unwrap_or(Path::new("."));
    create_dirs(dir, mode)?;
    let exact = match mode {
        Mode::Shared => fs::metadata(path).ok().map(|existing| existing.permissions()),
        Mode::Private => Some(Permissions::from_mode(0o600)),
        Mode::Exactly(bits) => Some(Permissions::from_mode(bits)),
    };
    replace(path, dir, bytes, exact).map_err(Error::io("write", path))
}

/// Without `exact` permissions, the umask decides.
fn replace(path: &Path, dir: &Path, bytes: &[u8], exact: Option<Permissions>) -> io::Result<()> {
    let initial = Permissions::from_mode(if exact.is_some() { 0o600 } else { 0o666 });
    let mut file = tempfile::Builder::new().prefix(UNFINISHED).permissions(initial).tempfile_in(dir)?;
    file.write_all(bytes)?;
    if let Some(permissions) = exact {
        file.as_file().set_permissions(permissions)?;
    }
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}

/// As [`write`], for a private file whose loss costs only time: it is not flushed to the disk, and failure is no error.
pub(crate) fn write_cache(path: &Path, bytes: &[u8]) {
    let dir = path.parent().unwrap_or(Path::new("."));
    if create_dirs(dir, Mode::Private).is_ok()
        && let Ok(mut file) = unfinished_in(dir)
        && file.write_all(bytes).is_ok()
    {
        let _ = file.persist(path);
    }
}

/// A private file that goes again unless it is persisted.
pub(crate) fn unfinished_in(dir: &Path) -> io::Result<tempfile::NamedTempFile> {
    tempfile::Builder::new().prefix(UNFINISHED).tempfile_in(dir)
}

pub(crate) fn is_unfinished(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(UNFINISHED.as_bytes())
}

/// Removes a folder with all that is in it; one that is already gone is no error.
pub(crate) fn remove_tree(dir: &Path) -> Result<()> {
    match fs::remove_dir_all(dir) {
        Err(error) if !is_absent(&error) => Err(Error::io("remove", dir)(error)),
        _ => Ok(()),
    }
}

/// Removes a file; one that is already gone is no error.
pub(crate) fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if !is_absent(&error) => Err(Error::io("remove", path)(error)),
        _ => Ok(()),
    }
}

/// Removes the files in a folder that were last written longer ago than `age`, and that `may_go`.
pub(crate) fn remove_older(dir: &Path, age: Duration, may_go: impl Fn(&Path) -> bool) -> Result<()> {
    items_of(dir).filter(|file| age_of(file) > age && may_go(file)).try_for_each(|file| remove(&file))
}

/// A folder that cannot be read has none.
pub(crate) fn items_of(dir: &Path) -> impl Iterator<Item = PathBuf> {
    dir.read_dir().into_iter().flatten().flatten().map(|item| item.path())
}

/// `None` if the file is shorter, or cannot be read.
pub(crate) fn first_bytes<const COUNT: usize>(path: &Path) -> Option<[u8; COUNT]> {
    let mut bytes = [0; COUNT];
    File::open(path).ok()?.read_exact(&mut bytes).ok()?;
    Some(bytes)
}

/// When a file, a folder or a link itself was last written.
pub(crate) fn written_at(path: &Path) -> Option<SystemTime> {
    path.symlink_metadata().ok()?.modified().ok()
}

/// What is not there is older than anything.
pub(crate) fn age_of(path: &Path) -> Duration {
    let modified = path.metadata().and_then(|found| found.modified());
    modified.map_or(Duration::MAX, |time| time.elapsed().unwrap_or_default())
}

/// Empties a file in place, so that a lock on it still holds.
pub(crate) fn empty(path: &Path) -> Result<()> {
    std::fs::File::create(path).map(drop).map_err(Error::io("write", path))
}

/// Removes a file, a link or a whole folder.
pub(crate) fn remove_any(path: &Path) -> Result<()> {
    if path.symlink_metadata().is_ok_and(|found| found.is_dir()) { remove_tree(path) } else { remove(path) }
}

/// Adds to the end of a file in one write, so that the lines of concurrent processes do not mix.
pub(crate) fn append(path: &Path, text: &str) -> Result<()> {
    append_bytes(path, text.as_bytes())
}

pub(crate) fn append_bytes(path: &Path, bytes: &[u8]) -> Result<()> {
    open_to_append(path)?.write_all(bytes).map_err(Error::io("write", path))
}

pub(crate) fn open_to_append(path: &Path) -> Result<File> {
    File::options().create(true).append(true).mode(0o600).open(path).map_err(Error::io("write", path))
}

/// A nameless file with these bytes, for a child's input. Unlike a pipe, it ends whether or not it is read.
pub(crate) fn holding(bytes: &[u8]) -> Result<File> {
    let filled =
        tempfile::tempfile().and_then(|mut file| file.write_all(bytes).and_then(|()| file.rewind()).map(|()| file));
    filled.map_err(Error::io("write in", &std::env::temp_dir()))
}

/// Copies a file, or a folder with all that is in it. Links stay links.
pub(crate) fn copy_tree(source: &Path, copy: &Path) -> Result<()> {
    create_dirs(copy.parent().unwrap_or(copy), Mode::Shared)?;
    copy_entries(source, copy).map_err(Error::io("copy", source))
}

fn copy_entries(source: &Path, copy: &Path) -> io::Result<()> {
    for entry in walkdir::WalkDir::new(source).follow_root_links(false) {
        let entry = entry?;
        let to: PathBuf = copy.iter().chain(entry.path().iter().skip(source.iter().count())).collect();
        match entry.file_type() {
            kind if kind.is_symlink() => std::os::unix::fs::symlink(entry.path().read_link()?, to)?,
            kind if kind.is_file() => drop(fs::copy(entry.path(), to)?),
            kind if kind.is_dir() => fs::create_dir_all(to)?,
            _ => {}
        }
    }
    Ok(())
}

/// Clears away what a killed [`write`] left in a folder.
pub(crate) fn remove_unfinished(dir: &Path) {
    let files = dir.read_dir().into_iter().flatten().flatten();
    for file in files.filter(|file| is_unfinished(&file.file_name())) {
        let _ = fs::remove_file(file.path());
    }
}

/// Sets an existing file's time to now, and says whether that worked.
pub(crate) fn touch(path: &Path) -> bool {
    let now = rustix::fs::Timespec { tv_sec: 0, tv_nsec: rustix::fs::UTIME_NOW };
    let times = rustix::fs::Timestamps { last_access: now, last_modification: now };
    rustix::fs::utimensat(rustix::fs::CWD, path, &times, rustix::fs::AtFlags::empty()).is_ok()
}

pub(crate) fn is_readable(path: &Path) -> bool {
    rustix::fs::access(path, rustix::fs::Access::READ_OK).is_ok()
}

pub(crate) fn is_writable(path: &Path) -> bool {
    rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_ok()
}

/// On the file system of `path`. `None` if it does not say.
pub(crate) fn free_bytes(path: &Path) -> Option<u64> {
    let volume = rustix::fs::statvfs(path).ok().filter(|volume| volume.f_blocks > 0)?;
    Some(volume.f_bavail.saturating_mul(volume.f_frsize))
}
