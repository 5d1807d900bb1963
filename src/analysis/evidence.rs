//! The `evidence` detector: a verdict for one test in one variant, with reasons a person can check.

use foldhash::HashSet;

use super::account::{Account, Episode, Explanation, Failure, SEVERAL_EPISODES};
use super::ledger::Ledger;
use super::reason::Reason;
use crate::model::{Rate, RunId, VariantId, words};

/// The clean runs before its first flake that count towards a test's old rate. Without any, one flake would be a
/// rate of 100%; with all, years of calm would hide a bad month.
const LEAD_IN: usize = 100;

words! {
    /// What the evidence says of a test. The verdicts are in order, with the most urgent first.
    pub enum Verdict {
        Broken = "broken",
        Regression = "regression",
        Flaky = "flaky",
        Suspect = "suspect",
        Healed = "healed",
        Stable = "stable",
    }
}

impl Verdict {
    pub fn fails_always(self) -> bool {
        matches!(self, Self::Broken | Self::Regression)
    }

    /// Whether a detector that gives this verdict flags the test.
    pub fn is_flag(self) -> bool {
        matches!(self, Self::Flaky | Self::Healed)
    }

    pub fn needs_attention(self) -> bool {
        self != Self::Stable
    }
}

#[derive(Clone, Debug)]
pub struct Evidence {
    pub variant: VariantId,
    pub verdict: Verdict,
    /// The reasons for the verdict, with the deciding one first.
    pub reasons: Vec<Reason>,
    /// The runs with a flake. Faults of every kind are left out.
    pub rate: Rate,
    /// How many runs in a row the test has failed, if it always fails. Otherwise this is zero.
    pub streak: usize,
}

impl Evidence {
    pub fn clean(variant: VariantId, runs: usize) -> Self {
        Self {
            variant,
            verdict: Verdict::Stable,
            reasons: vec![Reason::Clean { runs }],
            rate: Rate::new(0, runs),
            streak: 0,
        }
    }

    /// Reads one verdict for each variant that has run since `since`. `runs` counts a variant's runs since then.
    pub fn read(ledger: Ledger, account: &Account, since: RunId, runs: impl Fn(VariantId) -> usize) -> Vec<Self> {
        let current = account.variants().filter(|(_, record)| record.last_run >= Some(since));
        let all = current.map(|(variant, _)| Reader::new(account, variant, since).evidence(runs(variant)));
        all.map(|evidence| evidence.unless_retired(ledger, account)).collect()
    }

    /// A variant that no longer runs the test can never turn green, so it must not keep the test red.
    fn unless_retired(self, ledger: Ledger, account: &Account) -> Self {
        if self.verdict.fails_always()
            && let Some(last) = ledger.retired_after(account, self.variant)
        {
            let reasons = vec![Reason::Retired { runs: self.streak, last }];
            return Self { verdict: Verdict::Stable, reasons, streak: 0, ..self };
        }
        self
    }
}

/// Reads what an account says of one variant, from one run on.
struct Reader<'a> {
    account: &'a Account,
    variant: VariantId,
    since: RunId,
    failures: Vec<(&'a Episode, &'a Failure, Explanation)>,
}

impl<'a> Reader<'a> {
    fn new(account: &'a Account, variant: VariantId, since: RunId) -> Self {
        let mut failures: Vec<_> = account.explained_failures(variant, since).collect();
        failures.sort_by_key(|(_, failure, _)| failure.run);
        Self { account, variant, since, failures }
    }

    fn evidence(&self, runs: usize) -> Evidence {
        let (verdict, deciding) = self.verdict();
        let streak = match deciding {
            Some(Reason::NeverPassed { runs } | Reason::Regressed { runs, .. }) => runs,
            _ => 0,
        };
        let mut reasons: Vec<Reason> = match verdict {
            Verdict::Flaky => self.flake_reasons().chain(deciding).collect(),
            _ => deciding.into_iter().chain(self.flake_reasons()).collect(),
        };
        // If a test always fails, its other failures add nothing, so only incidents are mentioned.
        let is_red = verdict.fails_always() || self.account.record(self.variant).passed_runs == 0;
        reasons.extend(self.other_reasons().filter(|reason| !is_red || matches!(reason, Reason::Incidents { .. })));
        if reasons.is_empty() {
            reasons.push(Reason::Clean { runs });
        }
        let flakes = self.failures.iter().filter(|(.., explanation)| explanation.may_be_flake()).count();
        let clean_runs = runs.saturating_sub(self.failures.len() + self.subtest_runs());
        Evidence { variant: self.variant, verdict, reasons, rate: Rate::new(flakes, flakes + clean_runs), streak }
    }

    /// The verdict, and the reason that decides it if the test's flakes do not.
    fn verdict(&self) -> (Verdict, Option<Reason>) {
        let record = self.account.record(self.variant);
        if record.is_broken() {
            return (Verdict::Broken, Some(Reason::NeverPassed { runs: record.failed_runs }));
        }
        if record.passed_runs == 0 && record.subtest_runs.is_empty() {
            return (Verdict::Suspect, Some(Reason::NotYetPassed { runs: record.failed_runs }));
        }
        if let Some(open) = self.account.open_on_default(self.variant).filter(|open| open.last().run >= self.since) {
            return self.verdict_while_red(open);
        }
        if self.is_flaky() {
            return match self.healing() {
                Some(reason) => (Verdict::Healed, Some(reason)),
                None => (Verdict::Flaky, None),
            };
        }
        let is_open_question = self.count(Explanation::Recovered) + self.count(Explanation::UnknownBranch) > 0;
        (if is_open_question { Verdict::Suspect } else { Verdict::Stable }, None)
    }

    fn verdict_while_red(&self, open: &Episode) -> (Verdict, Option<Reason>) {
        let runs = open.failures.len();
        if open.is_regression() {
            let passes = open.passes_before;
            let reason = Reason::Regressed { passes, runs, last_good: open.last_good, first_bad: open.first().run };
            (Verdict::Regression, Some(reason))
        } else if self.is_flaky() {
            (Verdict::Flaky, Some(Reason::WithinItsRate { runs }))
        } else {
            (Verdict::Suspect, Some(Reason::Undecided { runs }))
        }
    }

    fn is_flaky(&self) -> bool {
        let has_proof = self.failures.iter().any(|(.., explanation)| explanation.is_proof());
        let is_probable = self.count(Explanation::Recovered) > 0 && self.is_flaky_in_any_variant();
        has_proof || is_probable || self.excusable_runs() > 0
    }

    /// Whether the test has shown itself flaky in any variant, which makes a brief failure in this one a probable
    /// flake.
    fn is_flaky_in_any_variant(&self) -> bool {
        let all = &self.account.flakes.all;
        let has_proof = all.proven_runs.last() >= Some(&self.since);
        has_proof || all.episodes.count_from(&self.since) >= SEVERAL_EPISODES
    }

    /// The failures that the gate could excuse, and that have not turned out to be a fault since.
    fn excusable_runs(&self) -> usize {
        let failures = self.failures.iter();
        failures.filter(|(episode, failure, _)| failure.was_excusable && !episode.looks_like_a_fault()).count()
    }

    fn flake_reasons(&self) -> impl Iterator<Item = Reason> {
        let retried = self.count(Explanation::Retried);
        let proven = self.explained(Explanation::SameCommit);
        let commits = proven.clone().map(|(_, failure)| failure.commit).collect::<HashSet<_>>().len();
        let latest_proven = proven.clone().next_back().map(|(_, failure)| failure.run);
        let recovered = self.explained(Explanation::Recovered).map(|(episode, _)| episode.first().run);
        let episodes = recovered.collect::<HashSet<_>>().len();
        let is_shown_here = retried > 0 || commits > 0 || episodes >= SEVERAL_EPISODES;
        let all = &self.account.flakes.all;
        let known = Reason::KnownFlake { flakes: all.runs.len(), proven: all.proven_runs.len() };
        let reasons = [
            (retried > 0).then_some(Reason::Retried { runs: retried }),
            latest_proven.map(|latest| Reason::SameCommit { commits, latest }),
            (episodes > 0).then_some(Reason::Episodes { count: episodes }),
            (!is_shown_here && self.is_flaky()).then_some(known),
        ];
        reasons.into_iter().flatten()
    }

    /// The failures that are no evidence of flakiness.
    fn other_reasons(&self) -> impl Iterator<Item = Reason> {
        let runs = |explanation| Some(self.count(explanation)).filter(|&runs| runs > 0);
        let latest = |explanation| {
            let (episode, _) = self.explained(explanation).next_back()?;
            Some((episode, episode.failures.len(), episode.first().red_variants))
        };
        let fixed = latest(Explanation::FixedRegression).and_then(|(episode, runs, variants)| {
            Some(Reason::FixedRegression { runs, variants, fixed_by: episode.ended_by? })
        });
        let outside = latest(Explanation::OutsideFault).map(|(episode, runs, variants)| Reason::OutsideFault {
            runs,
            variants,
            last: episode.last().run,
        });
        let reasons = [
            runs(Explanation::Familiar).map(|runs| Reason::Familiar { runs }),
            runs(Explanation::UnknownBranch).map(|runs| Reason::UnknownBranch { runs }),
            fixed,
            outside,
            runs(Explanation::Development).map(|runs| Reason::FeatureBranches { runs }),
            runs(Explanation::Incident).map(|runs| Reason::Incidents { runs }),
            Some(self.subtest_runs()).filter(|&runs| runs > 0).map(|runs| Reason::Subtests { runs }),
        ];
        reasons.into_iter().flatten()
    }

    /// Gives the reason to call the test healed, if the clean runs since its last flake rule out the rate that it had.
    fn healing(&self) -> Option<Reason> {
        let spell = self.account.flaky_spell(self.variant)?;
        let clean_runs_while_flaky =
            spell.clean_runs_before_last - spell.clean_runs_before_first.saturating_sub(LEAD_IN);
        let old = Rate::new(spell.flakes, spell.flakes + clean_runs_while_flaky);
        let clean = self.account.record(self.variant).clean_runs - spell.clean_runs_before_last;

        // Flakes come in bursts, so a calm that the test has come back from before is no cure.
        let flakes = self.failures.iter().filter(|(.., explanation)| explanation.disproves_healing());
        let clean_runs_before = flakes.map(|(_, failure, _)| failure.clean_runs_before);
        let calms = clean_runs_before.clone().zip(clean_runs_before.skip(1)).map(|(earlier, later)| later - earlier);
        let is_healed = clean >= old.clean_runs_to_rule_out()? && clean > calms.max().unwrap_or(0);
        is_healed.then_some(Reason::Healed { clean, old })
    }

    fn explained(&self, wanted: Explanation) -> impl DoubleEndedIterator<Item = (&'a Episode, &'a Failure)> + Clone {
        let matching = self.failures.iter().filter(move |(.., explanation)| *explanation == wanted);
        matching.map(|&(episode, failure, _)| (episode, failure))
    }

    fn count(&self, wanted: Explanation) -> usize {
        self.explained(wanted).count()
    }

    fn subtest_runs(&self) -> usize {
        let runs = &self.account.record(self.variant).subtest_runs;
        runs.len() - runs.partition_point(|&run| run < self.since)
    }
}
