//! Phrases that read the same in the workbench, in tables and in reports.

use crate::analysis::{Analysis, Cluster, Cost, Detector, Durations, Finding, Problem, Relief, Triage, Verdict};
use crate::failure::Failure;
use crate::model::text::{count, grouped, hours, millis, percent};
use crate::model::{History, Judgement, Label, Rate, RunId, SignatureId, VariantId};
use crate::pilot::{Estimate, Opinions};

pub const NO_TEXT: &str = "(the report keeps no text for it)";

/// Names a variant so that it can follow a test or a run, as in ` on linux`. It is empty if the variant has no name.
pub fn on_variant(history: &History, variant: VariantId) -> String {
    match history[variant].as_str() {
        "" => String::new(),
        name => format!(" on {name}"),
    }
}

/// Says how often a test fails, as in `7 in a row` or `14% (10–18)`.
pub fn fails(finding: &Finding) -> String {
    /// With fewer runs than this, the counts say more than a percentage does.
    const FEWEST_FOR_A_PERCENTAGE: usize = 10;
    match finding.evidence.first() {
        None => "skipped".to_owned(),
        Some(_) if finding.runs == 0 => "in a hunt".to_owned(),
        Some(evidence) if evidence.verdict.fails_always() => {
            format!("{} in a row", grouped(evidence.streak))
        }
        Some(evidence) if evidence.rate.hits == 0 || evidence.rate.total < FEWEST_FOR_A_PERCENTAGE => of(evidence.rate),
        Some(evidence) => evidence.rate.to_string(),
    }
}

/// Writes a rate as its counts, as in `3 of 40`.
pub fn of(rate: Rate) -> String {
    format!("{} of {}", grouped(rate.hits), grouped(rate.total))
}

/// Writes an estimate with its interval, as in `0.85 (0.64–0.95)`.
pub fn fraction(estimate: Option<Estimate>) -> String {
    estimate.map_or("–".to_owned(), |Estimate { value, low, high }| format!("{value:.2} ({low:.2}–{high:.2})"))
}

pub fn cost(finding: &Finding) -> String {
    hours_lost(finding.cost)
}

/// Writes the hours that people lose, or nothing where they lose none.
pub fn hours_lost(cost: Cost) -> String {
    if cost.hours > 0.0 { hours(cost.hours) } else { String::new() }
}

/// Writes a number of weeks, with a decimal only below ten, as in `1.5 weeks` or `27 weeks`.
pub fn weeks(weeks: f64) -> String {
    if weeks < 9.95 { format!("{weeks:.1} weeks") } else { format!("{weeks:.0} weeks") }
}

/// Why the tests of a problem are taken together.
pub fn bond(analysis: &Analysis, problem: &Problem) -> String {
    match problem.since {
        Some(run) => format!("They all began to fail at {}.", analysis.history[run].revision()),
        None => "They fail in the same runs.".to_owned(),
    }
}

/// Why a test that used to flake more is ranked lower than its record suggests.
pub fn relief(history: &History, finding: &Finding) -> Option<String> {
    let Relief { since, before, after } = finding.relief?;
    let since = day(history, since);
    Some(format!("It is ranked by its lower rate since {since}: {}, after {}.", of(after), of(before)))
}

/// Says what fixing a problem would save. Returns `None` if the problem costs nothing.
pub fn worth(analysis: &Analysis, problem: &Problem) -> Option<String> {
    let fix_hours = analysis.rules.cost.fix_hours;
    let payback = weeks(problem.cost.payback_weeks(fix_hours)?);
    let tests =
        if problem.tests.len() > 1 { format!(" for {}", count(problem.tests.len(), "test")) } else { String::new() };
    Some(format!(
        "One fix{tests} saves {} a week, which repays {} of work in {payback}.",
        hours_lost(problem.cost),
        hours(fix_hours)
    ))
}

/// Sums up the backlog, as in `25 problems · 2 regressions · 23 flaky · 6.5 h lost a week`. The mildest verdicts are
/// left out until it fits in `width`. A classic detector counts tests, not problems.
pub fn headline(analysis: &Analysis, triage: &Triage, detector: Detector, width: usize) -> String {
    let phrase = |(verdict, number): (Verdict, usize)| match verdict {
        Verdict::Regression => count(number, "regression"),
        _ => format!("{} {verdict}", grouped(number)),
    };
    let has_problems = detector == Detector::Evidence;
    let counts = if has_problems { analysis.problem_counts() } else { analysis.verdict_counts(detector) };
    let mut parts: Vec<String> = counts.into_iter().map(phrase).collect();
    if parts.is_empty() {
        return format!("{}, all stable", count(analysis.findings.len(), "test"));
    }
    if has_problems {
        parts.insert(0, count(analysis.problems().len(), "problem"));
        parts.push(format!("{} lost a week", hours(analysis.open_cost(triage).hours)));
    }
    while parts.len() > 2 && parts.join(" · ").chars().count() > width {
        parts.remove(parts.len() - 2);
    }
    parts.join(" · ")
}

/// What the costs rest on.
pub fn assumptions(analysis: &Analysis, triage: &Triage) -> String {
    let cost = &analysis.rules.cost;
    let total = analysis.open_cost(triage);
    format!(
        "{} and {} lost a week, assuming {} min per red run on the default branch, {} elsewhere, {} per retry, \
         waiting for {} of re-run time, and {} to fix a problem. [cost] in flakedesk.toml sets these.",
        hours(total.hours),
        count(total.ci_minutes.round() as usize, "CI minute"),
        cost.red_default_minutes,
        cost.red_branch_minutes,
        cost.retry_minutes,
        percent(cost.waiting_share),
        hours(cost.fix_hours),
    )
}

pub fn cause(history: &History, signature: SignatureId) -> String {
    history[signature].cause.map(|cause| cause.to_string()).unwrap_or_default()
}

/// What the verdicts rest on.
pub fn basis(analysis: &Analysis) -> String {
    let span = analysis
        .scoped
        .span
        .map(|(first, last)| format!(" from {} to {}", first.date(), last.date()))
        .unwrap_or_default();
    let line = match &analysis.scoped.default_branch {
        Some(branch) => format!("the default branch is {branch}"),
        None => "no run names a branch, so all form one line".to_owned(),
    };
    format!("{}{span}; {line}", count(analysis.scoped.runs.len(), "run"))
}

/// A run's date, or failing that its id.
pub fn day(history: &History, run: RunId) -> String {
    history[run].started_at.map_or_else(|| format!("run {}", history[run].run_id), |time| time.date())
}

/// Describes a run, as in `2026-03-04 10:30 · main · 4be91c0 · run 812`.
pub fn run(history: &History, run: RunId) -> String {
    let run = &history[run];
    let commit = run.commit_sha.as_ref().map(|_| run.revision());
    let parts =
        [run.started_at.map(|time| time.minute()), run.branch.clone(), commit, Some(format!("run {}", run.run_id))];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

/// Describes a run in less room than [`run`], as in `2026-03-04 10:30 · 4be91c0 · main`.
pub fn time_and_commit(history: &History, run: RunId) -> String {
    let run = &history[run];
    let parts = [run.started_at.map(|time| time.minute()), Some(run.revision()), run.branch.clone()];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

pub fn cluster_mark(cluster: &Cluster) -> &'static str {
    match (cluster.is_incident, cluster.is_new) {
        (true, _) => "incident",
        (_, true) => "new",
        _ => "",
    }
}

pub fn label(opinions: Option<&Opinions>) -> &'static str {
    opinions.map_or("", |opinions| if opinions.is_disputed() { "disputed" } else { opinions.judgement().word() })
}

/// A letter for the label, for where its word does not fit.
pub fn label_mark(judgement: Judgement) -> &'static str {
    match judgement {
        Judgement::Flaky => "f",
        Judgement::NotFlaky => "n",
        Judgement::Unsure => "?",
    }
}

/// Words a verdict so that it can follow "it is".
pub fn predicate(verdict: Verdict) -> &'static str {
    if verdict == Verdict::Regression { "a regression" } else { verdict.word() }
}

/// Who said what and when, one line per author.
pub fn label_details(opinions: &Opinions) -> Vec<String> {
    let line = |label: &Label| {
        let note = if label.note.is_empty() { String::new() } else { format!(": {}", label.note) };
        format!("Labelled {} by {} on {}{note}", label.word(), label.author, label.made_at.date())
    };
    opinions.current().map(line).collect()
}

/// The variant that the verdict is about, where the test has others with a milder one.
pub fn deciding_variant<'a>(analysis: &'a Analysis, finding: &Finding) -> &'a str {
    match &finding.evidence[..] {
        [first, .., last] if last.verdict != first.verdict => &analysis.history[first.variant],
        _ => "",
    }
}

/// Sums up a test's record, as in `failed in 12 of 230 runs · costs people 1.4 h, CI 20 min a week`.
pub fn summary(finding: &Finding) -> String {
    if finding.runs == 0 {
        return "no CI run in this window".to_owned();
    }
    let anywhere = if finding.evidence.len() > 1 { " (any variant)" } else { "" };
    let failed = format!("failed in {} of {}{anywhere}", grouped(finding.failed_runs), count(finding.runs, "run"));
    let failed = match finding.relief {
        Some(relief) => format!("{failed} · lately {}", of(relief.after)),
        None => failed,
    };
    match (cost(finding), finding.cost.ci_minutes.round() as usize) {
        (hours, _) if hours.is_empty() => failed,
        (hours, 0) => format!("{failed} · costs people {hours} a week"),
        (hours, minutes) => {
            format!("{failed} · costs people {hours}, CI {} min a week", grouped(minutes))
        }
    }
}

/// Writes a mean duration with its spread, as in `1.2 s ±14%`, and says so where that is unsteady.
pub fn durations(durations: &Durations) -> Option<String> {
    let spread = durations.variation().map(|variation| format!(" ±{:.0}%", variation * 100.0)).unwrap_or_default();
    Some(format!(
        "{}{spread}{}",
        millis(durations.mean_ms()?.round() as u64),
        if durations.is_unsteady() { " unsteady" } else { "" }
    ))
}

/// A failure's type, message and trace, with nothing said twice.
pub fn failure_text(failure: &Failure) -> String {
    let (message, trace) = message_and_trace(failure);
    format!("{message}\n{trace}").trim().to_owned()
}

/// A failure's message with its type, and its trace without the lines that repeat the message.
pub fn message_and_trace(Failure { kind, message, trace, .. }: &Failure) -> (String, String) {
    /// pytest marks the lines of the error with an `E`.
    fn said(line: &str) -> &str {
        line.strip_prefix('E').filter(|rest| rest.is_empty() || rest.starts_with(' ')).unwrap_or(line).trim()
    }
    let mut heading = if message.contains(kind.as_str()) {
        message.clone()
    } else if message.is_empty() {
        kind.clone()
    } else {
        format!("{kind}: {message}")
    };
    let stated = if message.is_empty() { kind } else { message };
    let first = stated.lines().next().map_or("", said);
    let is_typed = |line: &str| {
        let prefix = line.strip_suffix(first).and_then(|prefix| prefix.strip_suffix(": "));
        prefix.is_some_and(|prefix| !prefix.contains(' ') && prefix.ends_with(kind.as_str()))
    };
    let mut lines: Vec<&str> = trace.lines().collect();
    if let Some(start) = lines.iter().position(|line| said(line) == first || is_typed(said(line))) {
        // The trace may name the type more fully.
        if is_typed(said(lines[start])) {
            let later_lines = stated.lines().skip(1);
            heading = [said(lines[start])].into_iter().chain(later_lines).collect::<Vec<_>>().join("\n");
        }
        let repeats = stated
            .lines()
            .zip(&lines[start..])
            .skip(1)
            .take_while(|(message_line, line)| said(message_line) == said(line));
        let end = start + 1 + repeats.count();
        lines.drain(start..end);
    }
    lines.dedup_by(|a, b| a.trim().is_empty() && b.trim().is_empty());
    (heading, lines.join("\n").trim_matches('\n').to_owned())
}

/// The stand-in for a character of our own that a plain terminal may lack.
pub fn ascii(c: char) -> char {
    const PAIRS: [(&str, char); 21] = [
        ("·", '.'),
        ("↻", 'r'),
        ("✗×", 'x'),
        ("○", 's'),
        ("…", '~'),
        ("–─━", '-'),
        ("│┊", '|'),
        ("╭╮╰╯±◐", '+'),
        ("▸→›", '>'),
        ("←", '<'),
        ("◆•●", '@'),
        ("↑▲", '^'),
        ("↓", 'v'),
        ("▁", '_'),
        ("▂", ','),
        ("▃", ':'),
        ("▄", '='),
        ("▅", 'o'),
        ("▆", '*'),
        ("▇", '%'),
        ("█┃", '#'),
    ];
    PAIRS.iter().find(|(ours, _)| !c.is_ascii() && ours.contains(c)).map_or(c, |(_, plain)| *plain)
}
