//! What is stored only to save work, which must never change an answer.

use std::cell::Cell;
use std::sync::Arc;

use flakedesk::analysis::{Analysis, CHECKPOINT_VERSION, Rules, Scope, assess, checkpoint_at};
use flakedesk::app::{Desk, Settings};
use flakedesk::model::{History, INFERRED_RETRY, Period, RunId, TestId, Window};
use proptest::prelude::*;
use proptest::sample::Index;
use rusqlite::Connection;
use xxhash_rust::xxh3::xxh3_64;

use crate::properties::seeded;
use crate::support::script::{Script, desk_with};
use crate::support::{Sandbox, junit};

fn history_of(table: String) -> History {
    History::clone(&desk_with(table).history().unwrap())
}

/// The rows of a table whose first column, a run's number, is below `runs`.
fn first_runs(table: &str, runs: usize) -> String {
    let is_early = |row: &&str| row.split(',').next().unwrap().parse().unwrap_or(0) < runs;
    table.split_inclusive('\n').filter(is_early).collect()
}

fn analyse_from(history: History, start: RunId) -> Analysis {
    let newest = history.newest().unwrap();
    let window = Window::Last(newest - history[start].started_at.unwrap());
    let last_look = newest - Period::days(3);
    Analysis::expecting_news(Arc::new(history), Scope { window, ..Scope::default() }, Rules::default(), Some(last_look))
}

/// All that is concluded about the runs from `start` on, one line for each conclusion.
pub fn conclusions(history: History, start: RunId) -> Vec<String> {
    let assessed = assess(&history, None, |run| run >= start);
    let analysis = analyse_from(history, start);
    let findings = analysis.findings.iter().map(|finding| format!("{finding:?}"));
    let problems = analysis.problems().iter().map(|problem| format!("{problem:?}"));
    let incidents = analysis.incidents().iter().map(|incident| format!("{incident:?}"));
    findings.chain(problems).chain(incidents).chain(assessed.iter().map(|failure| format!("{failure:?}"))).collect()
}

/// Whether the test's account is taken from the history's checkpoint.
fn is_resumed(history: History, start: RunId, test: TestId) -> bool {
    let analysis = analyse_from(history, start);
    let ledger = analysis.ledger();
    let (_, first) = ledger.resume(test, start, |account, first| {
        ledger.advance(account, test, &analysis.scoped.executions_from(ledger.history, test, first), |_, _| {});
        first
    });
    first > RunId::new(0)
}

/// One test in two variants through runs of every kind, and a crowd that fails together now and then.
fn any_script() -> impl Strategy<Value = Script> {
    let outcomes = || "(\\.|\\.\\.\\.|\\.{25}|x|x|y|r|R|RRR|X|xxx| ){8,30}";
    let crowd = "(\\.\\.\\.|\\.\\.\\.\\.|x|xx){0,6}";
    ("[.....==bbcco?]{0,90}", outcomes(), outcomes(), crowd).prop_map(|(runs, linux, windows, crowd)| {
        Script::default().runs(&runs).on("linux", "t", &linux).on("windows", "t", &windows).many(10, "crowd", &crowd)
    })
}

#[test]
fn a_checkpoint_changes_no_conclusion() {
    let resumed = Cell::new(0);
    let property = |(script, cuts): (Script, [Index; 4])| {
        let table = script.csv();
        let whole = history_of(table.clone());
        prop_assume!(!whole.runs.is_empty());
        let [known, cuts @ ..] = cuts.map(|cut| cut.index(whole.runs.len()));
        let mut cuts = cuts.map(RunId::new);
        cuts.sort();
        let [first, second, start] = cuts;

        // Each checkpoint builds on the one before, and is made while the newest runs are still to come.
        let last_known = whole[second.max(RunId::new(known))].run_id.parse::<usize>().unwrap();
        let mut earlier = history_of(first_runs(&table, last_known + 1));
        earlier.checkpoint = checkpoint_at(&earlier, first, None).unwrap();
        let checkpoint = checkpoint_at(&earlier, second, None).unwrap();
        let with_checkpoint = History { checkpoint, ..whole.clone() };

        let test = whole.tests_by_id().get("t").copied();
        let is_used = test.is_some_and(|test| is_resumed(with_checkpoint.clone(), start, test));
        resumed.set(resumed.get() + usize::from(is_used));
        prop_assert_eq!(conclusions(with_checkpoint, start), conclusions(whole, start));
        Ok(())
    };
    seeded(150).run(&(any_script(), any::<[Index; 4]>()), property).unwrap();
    assert!(resumed.get() >= 50, "only {} cases used their checkpoint", resumed.get());
}

/// The scripts above are too short for an account to forget a fault, and seldom heal a test after its checkpoint.
#[test]
fn a_checkpoint_changes_no_conclusion_after_many_episodes() {
    let outcomes = format!("..xxx.{}xxx.{}", "x.r.".repeat(40), ".".repeat(60));
    let whole = history_of(Script::default().runs("........bb.c").test("t", &outcomes).csv());
    for start in [8, 100, 150, 165].map(RunId::new) {
        let with_checkpoint = History { checkpoint: checkpoint_at(&whole, start, None).unwrap(), ..whole.clone() };
        assert!(is_resumed(with_checkpoint.clone(), start, TestId::new(0)));
        let expected = conclusions(whole.clone(), start);
        assert!(expected[0].contains("Healed"), "{}", expected[0]);
        assert_eq!(conclusions(with_checkpoint, start), expected);
    }
}

/// A third inferred retry in a row takes back the passes before it, and has all flakes counted again.
#[test]
fn a_checkpoint_changes_no_conclusion_where_retries_turn_out_to_be_false() {
    let (key, value) = INFERRED_RETRY;
    let rows_of_run = |(run, outcome): (usize, char)| {
        let start = format!("{run},c{run},2026-01-{:02},t", run + 1);
        match outcome {
            'r' => format!("{start},fail,\n{start},pass,{value}\n"),
            _ => format!("{start},pass,\n"),
        }
    };
    let rows = String::from_iter(".r.r.rrrr.r.".chars().enumerate().map(rows_of_run));
    let whole = history_of(format!("run_id,commit_sha,date,test_id,status,{key}\n{rows}"));
    assert!(whole.dimension_sets.iter().any(|set| set.contains_key(key)));
    for start in whole.run_ids() {
        let with_checkpoint = History { checkpoint: checkpoint_at(&whole, start, None).unwrap(), ..whole.clone() };
        assert_eq!(conclusions(with_checkpoint, start), conclusions(whole.clone(), start), "{start:?}");
    }
}

#[test]
fn a_checkpoint_is_ignored_once_an_older_run_has_changed() {
    let script = |outcomes: &str| history_of(Script::default().test("t", outcomes).csv());
    let start = RunId::new(6);
    let history = script(".x.x..x.");
    let checkpoint = checkpoint_at(&history, start, None).unwrap();
    let is_used_by = |history| is_resumed(History { checkpoint: checkpoint.clone(), ..history }, start, TestId::new(0));

    assert!(is_used_by(script(".x.x..x.xx")));
    assert!(!is_used_by(script(".x.y..x.")));
    assert!(!is_used_by(script(".x....x.")));
    let mut rebranched = history.clone();
    rebranched.runs[1].branch = Some("topic".to_owned());
    assert!(!is_used_by(rebranched));
    let mut set_aside = history;
    set_aside.runs[2].set_aside();
    assert!(!is_used_by(set_aside));
}

#[test]
fn a_change_to_what_accounts_hold_comes_with_a_new_version() {
    let sandbox = Sandbox::new();
    let history = Desk::open(&sandbox.add_demo().db(), Settings::default()).unwrap().history().unwrap();
    let checkpoint = checkpoint_at(&history, RunId::new(history.runs.len()), None).unwrap();
    assert_eq!(
        (CHECKPOINT_VERSION, xxh3_64(&checkpoint)),
        (1, 5_189_004_571_497_736_066),
        "raise CHECKPOINT_VERSION, so that stored checkpoints are made again, and then update these numbers"
    );
}

/// How many rows a table of the history has.
pub fn count(sandbox: &Sandbox, table: &str) -> u32 {
    let db = Connection::open(sandbox.db()).unwrap();
    db.query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get(0)).unwrap()
}

/// Compares the answers with those of a copy of the history after `sql` has been run on that.
#[track_caller]
fn assert_same_answers_after(sandbox: &Sandbox, sql: &str) {
    let copy = Sandbox::new();
    copy.write(".flakedesk/history.db", std::fs::read(sandbox.db()).unwrap());
    Connection::open(copy.db()).unwrap().execute_batch(sql).unwrap();
    for command in ["backlog --all --format json", "gate --replay --format json", "export"] {
        assert_eq!(sandbox.ok(command), copy.ok(command), "{command}");
    }
}

#[test]
fn packs_and_checkpoints_follow_every_change_to_a_history() {
    const WITHOUT_SHORTCUTS: &str = "DELETE FROM packs; DELETE FROM test_packs; DELETE FROM checkpoints";
    let sandbox = Sandbox::new();
    let script = Script::default().many(3, "t", &"..xr.sy.R.".repeat(40)).on("linux", "u", &".x.".repeat(130));
    let table = script.csv();
    sandbox.write("early.csv", first_runs(&table, 200)).ok("ingest early.csv");
    sandbox.write("all.csv", table).ok("ingest all.csv");
    sandbox.write("new.xml", junit(1, "a !b")).ok("ingest new.xml --run new --branch main");
    assert_eq!([count(&sandbox, "packs"), count(&sandbox, "checkpoints")], [2, 1]);
    assert_same_answers_after(&sandbox, WITHOUT_SHORTCUTS);
    assert_same_answers_after(&sandbox, "DELETE FROM packs WHERE last_batch_id <= 500");
    assert_same_answers_after(
        &sandbox,
        "UPDATE packs SET sealed = x'00' WHERE last_batch_id > 500; UPDATE checkpoints SET sealed = x''",
    );

    for change in ["runs delete 392", "runs delete 12", "prune --older-than 60d"] {
        sandbox.ok(change);
        assert_same_answers_after(&sandbox, WITHOUT_SHORTCUTS);
    }
    assert_eq!(count(&sandbox, "packs"), 1);
}

#[test]
fn the_pack_of_tests_follows_a_rename() {
    let sandbox = Sandbox::new();
    let script = Script::default().test("old", &"x".repeat(300)).test("new", &(" ".repeat(300) + "."));
    sandbox.write("t.csv", script.csv()).ok("ingest t.csv");
    assert_eq!(count(&sandbox, "test_packs"), 1);
    sandbox.ok("alias old new");
    assert_eq!(sandbox.json("show new --window all")["runs"], 301);
}
