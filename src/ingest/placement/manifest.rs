//! `run.json`, ours or the output of `gh run view --json`.

use std::io::Read;

use foldhash::HashMap;

use super::trigger::Trigger;
use crate::ingest::clean::{commit, dimension, stated};
use crate::ingest::fault::Problem;
use crate::ingest::formats::json::{self, Members};
use crate::ingest::input::read_text;
use crate::ingest::report::RunFacts;

/// The key of a head that was not tested. It cannot be `head_sha`, which in GitHub's documents usually was.
const UNTESTED_HEAD: &str = "untested_head_sha";
/// The key of the list of ways in which the run was broken.
const BROKEN: &str = "broken_because";

pub struct Manifest {
    pub facts: RunFacts,
    /// Clauses that say how the run was broken, where its reports cannot show that.
    pub broken_because: Vec<String>,
}

/// The manifest of each folder. A damaged one is kept as `None`, so that its reports are not filed under a guess.
#[derive(Default)]
pub struct Manifests(pub HashMap<Vec<String>, Option<RunFacts>>);

impl Manifests {
    /// What the manifests in and above a folder say, the nearest first. `None` if one is damaged.
    pub fn facts(layers: &[&Self], folders: &[String]) -> Option<RunFacts> {
        let mut facts = RunFacts::default();
        for depth in (0..=folders.len()).rev() {
            for manifest in layers.iter().filter_map(|layer| layer.0.get(&folders[..depth])) {
                facts = facts.or(manifest.as_ref()?);
            }
        }
        Some(facts)
    }
}

/// The text that [`read`] takes back to these facts and faults.
pub fn manifest_text(facts: &RunFacts, broken_because: &[String]) -> String {
    let mut members = serde_json::json!({
        "run_id": facts.run_id,
        "run_attempt": facts.run_attempt,
        "commit_sha": facts.commit_sha,
        UNTESTED_HEAD: facts.head_sha,
        "branch": facts.branch,
        "started_at": facts.started_at,
        "url": facts.url,
        "variant": facts.variant,
        "dimensions": facts.dimensions,
        BROKEN: Some(broken_because).filter(|clauses| !clauses.is_empty()),
    });
    if let Some(members) = members.as_object_mut() {
        members.retain(|_, value| !value.is_null());
    }
    format!("{members:#}\n")
}

pub fn read(source: impl Read) -> Result<Manifest, Problem> {
    let text = read_text(source)?;
    let Members(members) = json::parse(&text, 1)?;
    let raw = |name: &str| members.iter().find(|(key, _)| key == name).map(|(_, value)| value);
    let get = |names: &[&str]| names.iter().find_map(|name| stated(raw(name)?));
    let invalid = |what: &str, cause: &dyn std::fmt::Display| Problem::Refused(format!("{what}: {cause}"));

    let repository = |name: &str| {
        let object: serde_json::Value = serde_json::from_str(raw(name)?).ok()?;
        stated(object["full_name"].as_str()?)
    };
    let repositories = repository("head_repository").zip(repository("repository"));
    let trigger = Trigger {
        indirect_event: get(&["event"]).as_deref().and_then(Trigger::indirect),
        head: get(&["headSha", "head_sha"]).as_deref().and_then(commit),
        branch: get(&["headBranch", "head_branch"]),
        fork_owner: repositories.and_then(|(source, target)| Trigger::fork_owner(&source, &target)),
        ..Trigger::default()
    };
    let tested = trigger.facts();
    let object = get(&["dimensions"]).unwrap_or_else(|| "{}".to_owned());
    let Members(dimensions) = json::parse(&object, 1)?;
    let attempt = get(&["run_attempt", "attempt"])
        .map(|text| text.trim_end_matches(".0").parse().map_err(|error| invalid("run_attempt", &error)));
    let time = get(&["started_at", "createdAt", "startedAt", "created_at"])
        .map(|text| text.parse().map_err(|error| invalid("started_at", &error)));
    let broken_because: Vec<String> = raw(BROKEN)
        .map_or(Ok(Vec::new()), |list| serde_json::from_str(list))
        .map_err(|error| invalid(BROKEN, &error))?;
    let facts = RunFacts {
        run_id: get(&["run_id", "databaseId", "id"]),
        run_attempt: attempt.transpose()?,
        commit_sha: get(&["commit_sha", "commit"]).as_deref().and_then(commit).or(tested.commit_sha),
        head_sha: get(&[UNTESTED_HEAD]).as_deref().and_then(commit).or(tested.head_sha),
        branch: get(&["branch"]).or(tested.branch),
        started_at: time.transpose()?,
        url: get(&["html_url", "url"]),
        variant: get(&["variant"]),
        dimensions: dimensions.iter().filter_map(|(key, value)| dimension(key, value)).collect(),
        experiment: false,
    };
    Ok(Manifest { facts, broken_because: broken_because.iter().filter_map(|clause| stated(clause)).collect() })
}
