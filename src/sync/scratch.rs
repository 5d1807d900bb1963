//! Runs `git` in a scratch repository that borrows the checkout's way of reaching a remote.
//!
//! Git never writes in the user's repository, so no setting or hook there can move a branch, a tag or an object.

use std::fs::File;
use std::io::{ErrorKind, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

use super::credentials::cleaned;
use super::{Result, SyncError, unattended};

/// What the scratch repository calls the remote.
pub const REMOTE: &str = "flakedesk-remote";
/// The beginnings of the settings that say how to reach a host and sign in to it.
const CONNECTION_SETTINGS: [&str; 8] =
    ["credential.", "http.", "url.", "protocol.", "ssh.", "core.sshcommand", "core.askpass", "core.gitproxy"];
/// The settings of a named remote that say where it is. Its refspecs and filters are for the user's own refs.
const REMOTE_SETTINGS: [&str; 7] = ["url", "pushurl", "proxy", "proxyauthmethod", "uploadpack", "receivepack", "vcs"];

/// Whether git and ssh may ask for a password on the terminal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Prompts {
    Allowed,
    Refused,
}

/// A key of git's configuration, and its value.
type Setting = (String, String);

pub struct ScratchRepository {
    folder: TempDir,
    checkout: PathBuf,
    prompts: Prompts,
    settings: Vec<Setting>,
    /// The remote's addresses, which may hold credentials.
    addresses: Vec<String>,
}

impl ScratchRepository {
    /// `remote` is the name of one of the checkout's remotes, a URL, or a path from `folder`.
    pub fn new(remote: &str, checkout: &Path, folder: &Path, prompts: Prompts) -> Result<Self> {
        let mut git = Self {
            folder: private_folder()?,
            checkout: checkout.to_owned(),
            prompts,
            settings: Vec::new(),
            addresses: Vec::new(),
        };
        git.run(&["init", "--quiet", "--bare", "--template=", "--object-format=sha1"])?;
        let of_checkout = git.settings_of(crate::git::command(checkout))?;
        let inherited = git.settings_of(git.command())?;

        let prefix = format!("remote.{remote}.");
        let of_remote = |(key, value): &Setting| {
            let name = key.strip_prefix(&prefix).filter(|name| REMOTE_SETTINGS.contains(name))?;
            Some((format!("remote.{REMOTE}.{name}"), value.clone()))
        };
        git.settings.extend(of_checkout.iter().filter_map(of_remote));
        if git.settings.is_empty() {
            let path = folder.join(remote);
            let address = if path.exists() { path.display().to_string() } else { remote.to_owned() };
            git.settings.push((format!("remote.{REMOTE}.url"), address));
        }
        let addresses = git.settings.iter().filter(|(key, _)| key.ends_with("url"));
        git.addresses = addresses.map(|(_, address)| address.clone()).collect();

        // A setting that applies everywhere must not come twice, or a header would be sent twice.
        let is_missing = |setting: &Setting| {
            CONNECTION_SETTINGS.iter().any(|start| setting.0.starts_with(start)) && !inherited.contains(setting)
        };
        git.settings.extend(of_checkout.into_iter().filter(is_missing));
        git.settings.push(("core.hooksPath".to_owned(), git.path("no-hooks").display().to_string()));
        Ok(git)
    }

    /// The address to which a push goes.
    pub fn push_address(&self) -> &str {
        let named = self.settings.iter().find(|(key, _)| key.ends_with(".pushurl"));
        named.map(|(_, address)| address).or(self.addresses.first()).map_or("", String::as_str)
    }

    /// Returns the path for a file that is removed with this repository.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Returns what git prints.
    pub fn run(&self, arguments: &[&str]) -> Result<String> {
        self.output_of(self.command().args(arguments).stdin(Stdio::null()))
    }

    pub fn run_from(&self, mut input: File, arguments: &[&str]) -> Result<()> {
        input.rewind()?;
        self.finish(self.command().args(arguments).stdin(input).stdout(Stdio::null()))
    }

    pub fn run_into(&self, output: &File, arguments: &[&str]) -> Result<()> {
        self.finish(self.command().args(arguments).stdin(Stdio::null()).stdout(output.try_clone()?))
    }

    fn settings_of(&self, mut git: Command) -> Result<Vec<Setting>> {
        let listed = self.output_of(git.args(["config", "--list", "--null"]).stdin(Stdio::null()))?;
        // A key with no value is true.
        let entries = listed.split_terminator('\0').map(|entry| entry.split_once('\n').unwrap_or((entry, "true")));
        Ok(entries.map(|(key, value)| (key.to_owned(), value.to_owned())).collect())
    }

    fn command(&self) -> Command {
        let mut git = crate::git::command(&self.checkout);
        git.env("GIT_DIR", self.path("repository")).env("LC_ALL", "C");
        // Settings may be credentials. Unlike arguments and files, the environment is private and leaves no trace.
        let first = std::env::var("GIT_CONFIG_COUNT").ok().and_then(|count| count.parse::<u16>().ok());
        let first = usize::from(first.unwrap_or(0));
        for (number, (key, value)) in (first..).zip(&self.settings) {
            git.env(format!("GIT_CONFIG_KEY_{number}"), key).env(format!("GIT_CONFIG_VALUE_{number}"), value);
        }
        git.env("GIT_CONFIG_COUNT", (first + self.settings.len()).to_string());
        if self.prompts == Prompts::Refused {
            unattended::prepare(&mut git);
        }
        git
    }

    fn output_of(&self, command: &mut Command) -> Result<String> {
        let output = tempfile::tempfile()?;
        self.finish(command.stdout(output.try_clone()?))?;
        text_of(output)
    }

    /// Git writes to files, because a helper that outlives it would hold a pipe open.
    fn finish(&self, command: &mut Command) -> Result<()> {
        let errors = tempfile::tempfile()?;
        let mut child = command.stderr(errors.try_clone()?).spawn().map_err(|error| match error.kind() {
            ErrorKind::NotFound => SyncError::NoGit,
            _ => error.into(),
        })?;
        let status = match self.prompts {
            Prompts::Allowed => child.wait()?,
            Prompts::Refused => unattended::wait(&mut child)?,
        };
        if status.success() {
            return Ok(());
        }
        let said = cleaned(&text_of(errors)?, &self.addresses);
        Err(SyncError::Git(if said.is_empty() { format!("git ended with {status}") } else { said }))
    }
}

fn private_folder() -> Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    Ok(builder.prefix("flakedesk-sync-").tempdir()?)
}

fn text_of(mut file: File) -> Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
