//! The run in progress, from a CI system's environment variables.

use crate::ingest::clean::{commit, stated};
use crate::ingest::report::RunFacts;

struct System {
    name: &'static str,
    marker: &'static str,
    job: &'static str,
    run: &'static str,
    /// The variable, and what to add so that it counts from 1.
    attempt: (&'static str, u32),
    commit: &'static str,
    /// The first that is set.
    branch: &'static [&'static str],
    /// With `{VARIABLE}` placeholders.
    url: &'static str,
}

const SYSTEMS: [System; 6] = [
    System {
        name: "GitHub Actions",
        marker: "GITHUB_ACTIONS",
        job: "GITHUB_JOB",
        run: "GITHUB_RUN_ID",
        attempt: ("GITHUB_RUN_ATTEMPT", 0),
        commit: "GITHUB_SHA",
        branch: &["GITHUB_HEAD_REF", "GITHUB_REF_NAME"],
        url: "{GITHUB_SERVER_URL}/{GITHUB_REPOSITORY}/actions/runs/{GITHUB_RUN_ID}",
    },
    System {
        name: "GitLab CI",
        marker: "GITLAB_CI",
        job: "CI_JOB_NAME",
        run: "CI_PIPELINE_ID",
        attempt: ("CI_JOB_RETRY_COUNT", 1),
        commit: "CI_COMMIT_SHA",
        branch: &["CI_MERGE_REQUEST_SOURCE_BRANCH_NAME", "CI_COMMIT_REF_NAME"],
        url: "{CI_PIPELINE_URL}",
    },
    System {
        name: "Jenkins",
        marker: "JENKINS_URL",
        job: "STAGE_NAME",
        run: "BUILD_TAG",
        attempt: ("", 0),
        commit: "GIT_COMMIT",
        branch: &["CHANGE_BRANCH", "BRANCH_NAME", "GIT_BRANCH"],
        url: "{BUILD_URL}",
    },
    System {
        name: "CircleCI",
        marker: "CIRCLECI",
        job: "CIRCLE_JOB",
        run: "CIRCLE_WORKFLOW_ID",
        attempt: ("", 0),
        commit: "CIRCLE_SHA1",
        branch: &["CIRCLE_BRANCH"],
        url: "{CIRCLE_BUILD_URL}",
    },
    System {
        name: "Buildkite",
        marker: "BUILDKITE",
        job: "BUILDKITE_LABEL",
        run: "BUILDKITE_BUILD_ID",
        attempt: ("BUILDKITE_RETRY_COUNT", 1),
        commit: "BUILDKITE_COMMIT",
        branch: &["BUILDKITE_BRANCH"],
        url: "{BUILDKITE_BUILD_URL}",
    },
    System {
        name: "Azure Pipelines",
        marker: "TF_BUILD",
        job: "SYSTEM_JOBIDENTIFIER",
        run: "BUILD_BUILDID",
        attempt: ("SYSTEM_JOBATTEMPT", 0),
        commit: "BUILD_SOURCEVERSION",
        branch: &["SYSTEM_PULLREQUEST_SOURCEBRANCH", "BUILD_SOURCEBRANCH"],
        url: "{SYSTEM_COLLECTIONURI}{SYSTEM_TEAMPROJECTID}/_build/results?buildId={BUILD_BUILDID}",
    },
];

#[derive(Clone, Debug)]
pub struct CiRun {
    pub system: &'static str,
    pub facts: RunFacts,
    pub job: Option<String>,
}

impl CiRun {
    pub fn detect(variable: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let get = |name: &str| stated(&variable(name)?);
        let system = SYSTEMS.iter().find(|system| get(system.marker).is_some())?;
        let short = |branch: String| {
            let name = ["refs/heads/", "refs/remotes/origin/", "origin/"]
                .iter()
                .find_map(|prefix| branch.strip_prefix(prefix));
            name.unwrap_or(&branch).to_owned()
        };
        let expand = |(at, piece): (usize, &str)| {
            if at % 2 == 0 { Some(piece.to_owned()) } else { get(piece) }
        };
        let (attempt, offset) = system.attempt;
        let facts = RunFacts {
            run_id: Some(get(system.run)?),
            run_attempt: get(attempt).and_then(|count| count.parse::<u32>().ok()?.checked_add(offset)),
            commit_sha: get(system.commit).as_deref().and_then(commit),
            branch: system.branch.iter().find_map(|name| get(name)).map(short),
            url: system.url.split(['{', '}']).enumerate().map(expand).collect(),
            ..RunFacts::default()
        };
        Some(Self { system: system.name, facts, job: get(system.job) })
    }
}
