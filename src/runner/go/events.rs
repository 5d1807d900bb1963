//! The stream of `go test -json`: how it reads as text, and whether each package ran to its end.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use foldhash::HashSet;
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Event {
    action: String,
    package: String,
    test: String,
    output: String,
}

fn lines(path: &Path) -> io::Result<impl Iterator<Item = Vec<u8>>> {
    Ok(BufReader::new(File::open(path)?).split(b'\n').map_while(Result::ok))
}

fn events(report: &Path) -> io::Result<impl Iterator<Item = Event>> {
    Ok(lines(report)?.filter_map(|line| serde_json::from_slice(&line).ok()))
}

pub fn shows_cached_result(report: &Path) -> bool {
    let is_cached = |line: Vec<u8>| {
        memchr::memmem::find(&line, br"\t(cached)").is_some()
            && serde_json::from_slice(&line).is_ok_and(|event: Event| event.test.is_empty())
    };
    lines(report).is_ok_and(|mut lines| lines.any(is_cached))
}

/// Names the packages that crashed. A test binary that gets through its tests prints PASS or FAIL. After a panic or an
/// exit it does not, and later tests never start.
pub fn gaps(report: &Path) -> io::Result<Vec<String>> {
    let mut unfinished = HashSet::default();
    let mut gaps = Vec::new();
    for event in events(report)? {
        match event.action.as_str() {
            "run" => _ = unfinished.insert(event.package),
            "output" if event.test.is_empty() && ["PASS\n", "FAIL\n"].contains(&event.output.as_str()) => {
                unfinished.remove(&event.package);
            }
            "fail" if event.test.is_empty() && unfinished.remove(&event.package) => {
                gaps.push(format!("the package {} crashed, so its later tests never ran", event.package));
            }
            _ => {}
        }
    }
    Ok(gaps)
}

/// Lists the packages that printed something of their own after the FAIL that ends their tests.
pub fn packages_with_late_output(report: &Path) -> io::Result<Vec<String>> {
    const GO_ITSELF: [&str; 3] = ["FAIL\t", "exit status 1\n", "coverage: "];
    let mut ended = HashSet::default();
    let mut packages = Vec::new();
    for Event { package, output, .. } in
        events(report)?.filter(|event| event.action == "output" && event.test.is_empty())
    {
        if output == "FAIL\n" {
            ended.insert(package);
        } else if !GO_ITSELF.iter().any(|start| output.starts_with(start)) && ended.remove(&package) {
            packages.push(package);
        }
    }
    Ok(packages)
}

/// Turns events into the text that `go test` prints. Without `-v`, a test's output is held back, and shown only if it
/// fails or never ends.
pub struct Transcript {
    is_verbose: bool,
    /// The output that is held back, by package and test.
    held: BTreeMap<String, BTreeMap<String, String>>,
}

impl Transcript {
    pub fn new(is_verbose: bool) -> Self {
        Self { is_verbose, held: BTreeMap::new() }
    }

    pub fn text_for(&mut self, line: &str) -> String {
        let Ok(Event { action, package, test, output }) = serde_json::from_str(line) else { return line.to_owned() };
        if self.is_verbose {
            return output;
        }
        let held = self.held.entry(package).or_default();
        if test.is_empty() {
            let is_last = output.starts_with("FAIL\t") || action == "fail";
            let unended: String = if is_last { std::mem::take(held).into_values().collect() } else { String::new() };
            return if output == "PASS\n" { unended } else { unended + &output };
        }
        match action.as_str() {
            "fail" => return held.remove(&test).unwrap_or_default(),
            "pass" | "skip" => _ = held.remove(&test),
            _ if output.starts_with("=== ") => {}
            _ => held.entry(test).or_default().push_str(&output),
        }
        String::new()
    }
}
