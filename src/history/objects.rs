//! The saved contents. Each is stored once, under its hash.

use std::fs::{File, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::storage::{self, History};
use super::version::ContentId;
use crate::error::{Code, Error, Result};
use crate::{fs, text};

/// Up to this size, reading a file is cheaper than cloning it.
const SMALL_BYTES: u64 = fs::MIB;
/// A large copy must not take the last of the user's disk.
const SPARED_BYTES: u64 = 256 * fs::MIB;

pub(super) struct Stored {
    pub content: ContentId,
    pub size: u64,
    /// 0 if the content was there already.
    pub added_bytes: u64,
}

impl History {
    pub(super) fn objects_dir(&self) -> PathBuf {
        self.dir.join("objects")
    }

    pub(super) fn object(&self, content: &ContentId) -> PathBuf {
        self.objects_dir().join(&content.0)
    }

    /// A quick test. [`Self::is_intact`] reads the copy.
    pub(super) fn has_object(&self, content: &ContentId, size: u64) -> bool {
        self.object(content).metadata().is_ok_and(|copy| copy.len() == size)
    }

    pub(super) fn is_intact(&self, content: &ContentId) -> bool {
        hash_of(&self.object(content)).is_ok_and(|hash| hash == *content)
    }

    pub(super) fn store_bytes(&self, bytes: &[u8]) -> Result<Stored> {
        let content = ContentId(text::sha256(bytes));
        let size = bytes.len() as u64;
        if self.has_object(&content, size) {
            return Ok(Stored { content, size, added_bytes: 0 });
        }
        storage::write(&self.object(&content), bytes)?;
        Ok(Stored { content, size, added_bytes: size })
    }

    /// `size` is what the file was last seen to have.
    pub(super) fn store_file(&self, file: &Path, size: u64) -> Result<Stored> {
        if size <= SMALL_BYTES
            && let Ok(Some(bytes)) = fs::read(file, SMALL_BYTES)
        {
            return self.store_bytes(&bytes);
        }
        if fs::free_bytes(&self.dir).is_some_and(|free| free < size + SPARED_BYTES) {
            return Err(Code::Io.error(format!("The disk of {} is nearly full. Free some space.", self.dir.display())));
        }
        let copy = storage::unfinished_file(&self.objects_dir(), b"")?;
        // The standard library clones where the file system can. The copy is hashed, since the file may be changing.
        let size = std::fs::copy(file, copy.path()).map_err(Error::io("copy", file))?;
        copy.as_file().set_permissions(Permissions::from_mode(0o600)).map_err(Error::io("write", copy.path()))?;
        let content = hash_of(copy.path()).map_err(Error::io("read", copy.path()))?;
        let added_bytes = if self.has_object(&content, size) { 0 } else { size };
        storage::persist(copy, &self.object(&content))?;
        Ok(Stored { content, size, added_bytes })
    }

    /// `None` if the copy is gone, or larger than `limit`.
    pub(super) fn read_object(&self, content: &ContentId, limit: u64) -> Option<Vec<u8>> {
        fs::read(&self.object(content), limit).ok().flatten()
    }
}

fn hash_of(file: &Path) -> io::Result<ContentId> {
    let mut file = File::open(file)?;
    let mut hasher = Sha256::new();
    let mut buffer = vec![0; 128 * 1024];
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(ContentId(text::hex(&hasher.finalize()))),
            length => hasher.update(&buffer[..length]),
        }
    }
}
