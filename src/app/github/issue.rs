//! Keeping the tracking issue current.

use anyhow::Result;

use crate::github::Repository;
use crate::model::words;

words! {
    /// What the tracking issue needs.
    pub enum IssueStep {
        Create = "create",
        Update = "update",
        Reopen = "reopen",
        Keep = "keep",
    }
}

/// Makes the tracking issue say `body`. Returns the step, and the issue's link if it exists.
pub fn track(
    repository: &Repository,
    title: &str,
    body: &str,
    has_backlog: bool,
    dry_run: bool,
) -> Result<(IssueStep, Option<String>)> {
    let issue = repository.tracking_issue()?;
    let step = match &issue {
        None => IssueStep::Create,
        Some(issue) if issue.is_closed() && has_backlog => IssueStep::Reopen,
        Some(issue) if issue.says(body) => IssueStep::Keep,
        Some(_) => IssueStep::Update,
    };
    let issue = match issue {
        _ if dry_run || step == IssueStep::Keep => issue,
        None => Some(repository.create_issue(title, body)?),
        Some(issue) => Some(repository.update_issue(&issue, body, step == IssueStep::Reopen)?),
    };
    Ok((step, issue.map(|issue| issue.html_url)))
}
