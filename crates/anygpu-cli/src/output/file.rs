//! Output files, which are written whole or not at all.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use atomic_write_file::AtomicWriteFile;

/// As many links as Linux follows.
const MAX_LINKS: usize = 40;

/// Gives `path` the contents that `write` supplies, or leaves it as it was.
pub(crate) fn write(path: &Path, write: impl FnOnce(&mut File) -> io::Result<()>) -> Result<()> {
    PendingFile::new(path, write)?.commit()
}

/// Fails now if a later [`write()`] to `path` is sure to. It changes nothing.
pub(crate) fn check_writable(path: &Path) -> Result<()> {
    let attempt = |target: PathBuf| write_replacement(&target, |_| Ok(())).map(drop);
    match regular_file(path) {
        Some(target) => attempt(target).with_context(|| failure(path)),
        None if path.is_dir() => anyhow::bail!("{}: it is a folder", failure(path)),
        None => Ok(()),
    }
}

/// New contents that are complete and on the disk, but have not yet replaced the old file.
#[must_use = "dropping it discards the new contents"]
pub(crate) struct PendingFile {
    /// The path as the user gave it, for messages.
    name: PathBuf,
    /// `None` for a pipe or a device, which has been written in place.
    replacement: Option<AtomicWriteFile>,
}

impl PendingFile {
    pub(crate) fn new(
        path: &Path,
        write: impl FnOnce(&mut File) -> io::Result<()>,
    ) -> Result<Self> {
        let replacement = match regular_file(path) {
            Some(target) => write_replacement(&target, write).map(Some),
            None => File::create(path).and_then(|mut file| write(&mut file)).map(|()| None),
        };
        Ok(Self { name: path.to_owned(), replacement: replacement.with_context(|| failure(path))? })
    }

    pub(crate) fn commit(self) -> Result<()> {
        self.replacement
            .map_or(Ok(()), AtomicWriteFile::commit)
            .with_context(|| failure(&self.name))
    }
}

fn failure(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

/// Follows symbolic links from `path`. Returns `None` if they lead to something that cannot be
/// replaced by a rename, such as a pipe or a device.
fn regular_file(path: &Path) -> Option<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        // `/dev/stdout` leads here, and names an open stream even where that goes to a file.
        if path.starts_with("/proc") || path.starts_with("/dev/fd") {
            return None;
        }
        match fs::read_link(&path) {
            Ok(next) => path.set_file_name(next),
            Err(_) => return fs::metadata(&path).map_or(true, |it| it.is_file()).then_some(path),
        }
    }
    None
}

fn write_replacement(
    target: &Path,
    write: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<AtomicWriteFile> {
    if target.exists() {
        // A rename would also replace a file that the user may not write.
        File::options().write(true).open(target)?;
    }
    let mut replacement = AtomicWriteFile::open(target)?;
    write(replacement.as_file_mut())?;
    // Some file systems find that they are full only now, and no file may be replaced before that.
    replacement.sync_all()?;
    Ok(replacement)
}
