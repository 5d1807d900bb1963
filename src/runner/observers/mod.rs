//! Small scripts that watch node:test and RSpec, whose JUnit reports leave out some faults beside a failed test.
//!
//! flakedesk cannot select or rerun the tests of these two, so they have no driver. Each script writes what it sees to
//! the file [`NOTED`], which is read when only excuses would make the run green.

use std::path::Path;

use super::Invocation;
use super::checks::NOTED;
use super::wrappers::position_of_node;
use crate::model::text::shell_words;

const NODE_REPORTER: &str = include_str!("reporter.mjs");
const NODE_REPORTER_FILE: &str = ".reporter.mjs";
const REPORTER_FLAG: &str = "--test-reporter";
const DESTINATION_FLAG: &str = "--test-reporter-destination";

const RSPEC_OBSERVER: &str = include_str!("rspec.rb");
const RSPEC_OBSERVER_FILE: &str = ".observer.rb";
const RSPEC_OPTIONS: &str = "SPEC_OPTS";

/// Adds the scripts to a command that is no known runner. They are kept in `folder`, and write there.
pub fn add(invocation: &mut Invocation, folder: &Path) {
    observe_node(invocation, folder);
    observe_rspec(invocation, folder);
}

/// Node pairs its reporters with their destinations by position, and refuses lists of different lengths. So a reporter
/// can be added only to a command line that shows both lists.
fn observe_node(invocation: &mut Invocation, folder: &Path) {
    let words = &invocation.words;
    let Some(node) = position_of_node(words) else { return };
    let count = |flag: &str| words.iter().filter(|word| word.split('=').next() == Some(flag)).count();
    let has_hidden_flags = invocation.variable("NODE_OPTIONS").is_some_and(|options| options.contains(REPORTER_FLAG));
    if count("--test") == 0 || count(REPORTER_FLAG) == 0 || has_hidden_flags {
        return;
    }
    let reporter = folder.join(NODE_REPORTER_FILE);
    // Node would take the drive of a Windows path for the scheme of a URL.
    let scheme = if cfg!(windows) { "file:///" } else { "" };
    let mut flags = vec![
        format!("{REPORTER_FLAG}={scheme}{}", reporter.display()),
        format!("{DESTINATION_FLAG}={}", folder.join(NOTED).display()),
    ];
    // Only a lone reporter may leave its destination unsaid, and the user's is no longer alone.
    if count(DESTINATION_FLAG) == 0 {
        flags.push(format!("{DESTINATION_FLAG}=stdout"));
    }
    invocation.words.splice(node + 1..node + 1, flags);
    invocation.files.push((reporter, NODE_REPORTER.to_owned()));
}

/// Only RSpec reads this variable, and it does so behind any wrapper. The variable outranks its other options.
fn observe_rspec(invocation: &mut Invocation, folder: &Path) {
    let observer = folder.join(RSPEC_OBSERVER_FILE);
    let theirs = invocation.variable(RSPEC_OPTIONS).unwrap_or_default();
    let ours = shell_words(&["--no-fail-fast", "--require", &observer.to_string_lossy()]);
    invocation.set(RSPEC_OPTIONS, format!("{theirs} {ours}").trim_start());
    invocation.files.push((observer, RSPEC_OBSERVER.to_owned()));
}
