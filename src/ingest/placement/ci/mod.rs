//! The run in progress, from a CI system's environment variables.

mod triggers;

use super::trigger::Trigger;
use crate::ingest::clean::{commit, stated};
use crate::ingest::report::RunFacts;

struct System {
    name: &'static str,
    /// A variable that this system always sets.
    marker: &'static str,
    /// The variable with the job's name.
    job: &'static str,
    /// The variable with the run's id.
    run: &'static str,
    attempt: Attempt,
    trigger: fn(&Variables) -> Trigger,
    /// The run's address, with `{VARIABLE}` placeholders.
    url: &'static str,
}

/// How a system tells a job's attempts apart.
enum Attempt {
    /// Running a job again makes a run with an id of its own.
    NewRun,
    /// A variable that counts from 1.
    Number(&'static str),
    /// A variable that counts from 0.
    Retries(&'static str),
    /// A variable that counts from 0 and, for versions that lack it, a variable with an id that each retry changes.
    RetriesOrId(&'static str, &'static str),
}

const SYSTEMS: [System; 6] = [
    System {
        name: "GitHub Actions",
        marker: "GITHUB_ACTIONS",
        job: "GITHUB_JOB",
        run: "GITHUB_RUN_ID",
        attempt: Attempt::Number("GITHUB_RUN_ATTEMPT"),
        trigger: triggers::github,
        url: "{GITHUB_SERVER_URL}/{GITHUB_REPOSITORY}/actions/runs/{GITHUB_RUN_ID}",
    },
    System {
        name: "GitLab CI",
        marker: "GITLAB_CI",
        job: "CI_JOB_NAME",
        run: "CI_PIPELINE_ID",
        attempt: Attempt::RetriesOrId("CI_JOB_RETRY_COUNT", "CI_JOB_ID"),
        trigger: triggers::gitlab,
        url: "{CI_PIPELINE_URL}",
    },
    System {
        name: "Jenkins",
        marker: "JENKINS_URL",
        job: "STAGE_NAME",
        run: "BUILD_TAG",
        attempt: Attempt::NewRun,
        trigger: triggers::jenkins,
        url: "{BUILD_URL}",
    },
    System {
        name: "CircleCI",
        marker: "CIRCLECI",
        job: "CIRCLE_JOB",
        run: "CIRCLE_WORKFLOW_ID",
        attempt: Attempt::NewRun,
        trigger: triggers::circleci,
        url: "{CIRCLE_BUILD_URL}",
    },
    System {
        name: "Buildkite",
        marker: "BUILDKITE",
        job: "BUILDKITE_LABEL",
        run: "BUILDKITE_BUILD_ID",
        attempt: Attempt::Retries("BUILDKITE_RETRY_COUNT"),
        trigger: triggers::buildkite,
        url: "{BUILDKITE_BUILD_URL}",
    },
    System {
        name: "Azure Pipelines",
        marker: "TF_BUILD",
        job: "SYSTEM_JOBIDENTIFIER",
        run: "BUILD_BUILDID",
        attempt: Attempt::Number("SYSTEM_JOBATTEMPT"),
        trigger: triggers::azure,
        url: "{SYSTEM_COLLECTIONURI}{SYSTEM_TEAMPROJECTID}/_build/results?buildId={BUILD_BUILDID}",
    },
];

#[derive(Clone, Debug)]
pub struct CiRun {
    pub system: &'static str,
    pub facts: RunFacts,
    pub job: Option<String>,
    /// This is set where only the history can tell which attempt this is.
    pub uncounted: Option<UncountedJob>,
}

/// One execution of a job. Another of the same name in the same run is a retry.
#[derive(Clone, Debug)]
pub struct UncountedJob {
    pub run_id: String,
    pub name: String,
    pub execution: String,
}

impl CiRun {
    pub fn detect(variable: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let variables = Variables(&variable);
        // A marker alone is not enough: a job on one system may hold the address of another.
        let is_running = |system: &&System| variables.get(system.marker).and(variables.get(system.run)).is_some();
        let system = SYSTEMS.iter().find(is_running)?;
        let run_id = variables.get(system.run)?;
        let job = variables.get(system.job);
        let number = |name| variables.get(name)?.parse::<u32>().ok();
        let run_attempt = match system.attempt {
            Attempt::NewRun => None,
            Attempt::Number(name) => number(name),
            Attempt::Retries(name) | Attempt::RetriesOrId(name, _) => number(name).and_then(|n| n.checked_add(1)),
        };
        let execution = match system.attempt {
            Attempt::RetriesOrId(_, id) if run_attempt.is_none() => variables.get(id),
            _ => None,
        };
        let uncounted = job.clone().zip(execution).map(|(name, execution)| UncountedJob {
            run_id: run_id.clone(),
            name,
            execution,
        });
        let url = variables.expand(system.url);
        let facts = RunFacts { run_id: Some(run_id), run_attempt, url, ..(system.trigger)(&variables).facts() };
        Some(Self { system: system.name, facts, job, uncounted })
    }

    /// Ranks the environment below what the user `stated`, and above what a report and its path say.
    pub(super) fn complete(&self, stated: &RunFacts, reported: &RunFacts) -> RunFacts {
        let known = stated.clone().or(&self.facts);
        let mut facts = known.clone().or(reported);
        // A reporter copies its commit from the same variables, so it is worth no more than they are.
        if known.head_sha.is_some() {
            facts.commit_sha = known.commit_sha;
        }
        facts
    }
}

struct Variables<'a>(&'a dyn Fn(&str) -> Option<String>);

impl Variables<'_> {
    fn raw(&self, name: &str) -> Option<String> {
        self.0(name)
    }

    /// Returns a variable's value, cleaned so that it may be stored.
    fn get(&self, name: &str) -> Option<String> {
        stated(&self.raw(name)?)
    }

    fn is(&self, name: &str, value: &str) -> bool {
        self.get(name).is_some_and(|actual| actual.eq_ignore_ascii_case(value))
    }

    fn first(&self, names: &[&str]) -> Option<String> {
        names.iter().find_map(|name| self.get(name))
    }

    fn commit(&self, name: &str) -> Option<String> {
        commit(&self.raw(name)?)
    }

    /// Returns the first of the variables that is set, without a prefix such as `refs/heads/`.
    fn branch(&self, names: &[&str]) -> Option<String> {
        let branch = self.first(names)?;
        let prefixes = ["refs/heads/", "refs/remotes/origin/", "remotes/origin/", "origin/"];
        Some(prefixes.iter().find_map(|prefix| branch.strip_prefix(prefix)).unwrap_or(&branch).to_owned())
    }

    /// Fills in each `{VARIABLE}` of a template. Returns `None` if one is not set.
    fn expand(&self, template: &str) -> Option<String> {
        // Splitting at braces gives literal text and variables' names in turn.
        let fill =
            |(index, piece): (usize, &str)| if index % 2 == 0 { Some(piece.to_owned()) } else { self.get(piece) };
        template.split(['{', '}']).enumerate().map(fill).collect()
    }
}
