//! Reads `<properties>`, which give dimensions, and sometimes the commit and the branch.

use crate::ingest::clean::{commit, stated};
use crate::ingest::fault::Problem;
use crate::ingest::formats::xml::Xml;
use crate::ingest::report::RunFacts;
use crate::model::text::is_hash;

const MOST_PROPERTIES: usize = 64;
const COMMIT: [&str; 5] = ["commit", "commit_sha", "git_commit", "git.commit", "git_sha"];
const BRANCH: [&str; 3] = ["branch", "git_branch", "git.branch"];

/// Java runners dump the whole JVM and environment, which is noise, and names the user.
const MACHINE_PREFIXES: [&str; 22] = [
    "java.",
    "jdk.",
    "sun.",
    "os.",
    "user.",
    "env.",
    "file.",
    "line.",
    "path.",
    "native.",
    "stdin.",
    "stdout.",
    "stderr.",
    "awt.",
    "apple.",
    "maven.",
    "surefire.",
    "ant.",
    "library.",
    "classworlds.",
    "basedir",
    "localRepository",
];
const MACHINE_KEPT: [&str; 3] = ["java.version", "os.name", "os.arch"];

#[derive(Clone, Default)]
pub struct Properties(Vec<(String, String)>);

impl Properties {
    pub fn read(&mut self, xml: &mut Xml) -> Result<(), Problem> {
        let element = xml.depth();
        while xml.child(element)? {
            let [name, value] = xml.attributes(["name", "value"])?;
            let is_noise = MACHINE_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
            if self.0.len() < MOST_PROPERTIES && (!is_noise || MACHINE_KEPT.contains(&&*name)) {
                let name = name.into_owned();
                let value = value.into_owned();
                self.0.push((name, if value.is_empty() { xml.text()? } else { value }));
            }
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, names: &[&str]) -> Option<&str> {
        let found = self.0.iter().find(|(name, _)| names.iter().any(|wanted| name.eq_ignore_ascii_case(wanted)));
        found.map(|(_, value)| value.as_str())
    }

    pub fn has(&self, name: &str) -> bool {
        self.get(&[name]).is_some()
    }

    /// The properties that are dimensions.
    pub fn iter(&self) -> impl Iterator<Item = (&String, &String)> {
        let is_fact = |name: &str| COMMIT.iter().chain(&BRANCH).any(|fact| name.eq_ignore_ascii_case(fact));
        self.0.iter().filter(move |(name, _)| !is_fact(name)).map(|(name, value)| (name, value))
    }

    pub fn run_facts(&self) -> RunFacts {
        // A property called `commit` may as well be a setting of the test.
        let commit_sha = self.get(&COMMIT).filter(|text| is_hash(text)).and_then(commit);
        RunFacts { commit_sha, branch: self.get(&BRANCH).and_then(stated), ..RunFacts::default() }
    }
}
