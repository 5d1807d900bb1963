//! A pilot from its start to a decision.

use flakedesk::model::{Period, Timestamp};
use serde_json::{Value, json};

use crate::support::screen::Screen;
use crate::support::script::Script;
use crate::support::{Sandbox, assert_has};

struct Pilot {
    sandbox: Sandbox,
    flagged: usize,
}

impl Pilot {
    fn start(flags: &str) -> Self {
        let sandbox = Sandbox::new();
        sandbox.write("t.csv", Script::default().many(160, "t", "..").csv()).ok("ingest t.csv");
        sandbox.ok(&format!("pilot start --detector acme {flags}"));
        Self { sandbox, flagged: 0 }
    }

    fn long_ago() -> Self {
        Self::start("--since 2020-01-06")
    }

    /// The vendor flags `of` more tests at `time`, and `right` of them are labelled flaky.
    fn flags_at(&mut self, time: Timestamp, right: usize, of: usize) -> &mut Self {
        let rows = |cell: &dyn Fn(usize) -> String| {
            (0..of).map(|at| format!("t{},{}\n", self.flagged + at, cell(at))).collect::<String>()
        };
        self.sandbox
            .write("f.csv", format!("test_id,flagged_at\n{}", rows(&|_| time.to_string())))
            .ok("pilot import --detector acme f.csv");
        self.sandbox
            .write("l.csv", format!("test_id,label\n{}", rows(&|at| (at < right).to_string())))
            .ok("label import l.csv");
        self.flagged += of;
        self
    }

    fn week(&mut self, week: i64, right: usize, of: usize) -> &mut Self {
        self.flags_at("2020-01-07".parse::<Timestamp>().unwrap() + Period::days(7 * week), right, of)
    }

    #[track_caller]
    fn assert_decides(&self, decision: &str, reason: &str) {
        let card = self.sandbox.json("pilot report")["detectors"][6].take();
        assert_eq!(card["decision"], decision, "{}", card["reason"]);
        assert_has(card["reason"].as_str().unwrap(), reason);
    }

    fn promoted(flags: &str) -> Self {
        let mut pilot = Self::start(&format!("--since 2020-01-06 {flags}"));
        pilot.week(0, 36, 40).sandbox.ok("pilot promote");
        pilot
    }
}

#[test]
fn the_policy_decides_before_a_promotion() {
    Pilot::long_ago().week(0, 36, 40).assert_decides("promote", "0.90 (0.77–0.96)");
    Pilot::long_ago().week(0, 34, 40).assert_decides("promote", "0.85 (0.71–0.93)");
    Pilot::long_ago().week(0, 17, 20).assert_decides("collect", "about 10 more labelled flags would decide it");
    Pilot::long_ago().week(0, 9, 10).assert_decides("collect", "It needs 10 more labelled flags.");
    Pilot::long_ago().week(0, 30, 60).assert_decides("reject", "upper bound is under 0.85");
    Pilot::start("--period 500w").week(0, 36, 40).assert_decides("collect", "more days");
}

#[test]
fn one_bad_week_is_kept_and_two_in_a_row_are_rolled_back() {
    let mut pilot = Pilot::promoted("");
    pilot.week(5, 10, 20).assert_decides("keep", "another in a row");
    pilot.week(6, 14, 20).week(7, 10, 20).assert_decides("keep", "another in a row");
    pilot.sandbox.ok("pilot check");
    pilot.week(8, 13, 20).assert_decides("roll-back", "(23 of 40 right) broke the policy");
    assert_eq!(pilot.sandbox.run("pilot check").code, 1);

    pilot.sandbox.ok("pilot roll-back");
    pilot.sandbox.ok("pilot check");
    assert_has(&pilot.sandbox.refused("pilot roll-back --detector acme"), "not promoted");
}

#[test]
fn a_trigger_stays_fired_when_a_good_week_follows() {
    Pilot::promoted("").week(5, 5, 20).week(6, 5, 20).week(7, 20, 20).assert_decides("roll-back", "(10 of 40 right)");
}

#[test]
fn weeks_that_were_known_at_the_promotion_fire_nothing() {
    let mut pilot = Pilot::long_ago();
    pilot.week(0, 100, 100).week(1, 13, 20).week(2, 13, 20).sandbox.ok("pilot promote");
    pilot.sandbox.ok("pilot check");
}

#[test]
fn a_check_with_nothing_to_check_by_is_not_green() {
    assert_has(
        &Sandbox::new().write("flakedesk.toml", "gate.trust = ['acme']").refused("pilot check"),
        "no labelled flag",
    );
}

#[test]
fn thin_weeks_are_pooled_until_chance_cannot_explain_them() {
    let mut pilot = Pilot::promoted("");
    pilot.week(5, 3, 5).week(6, 2, 5).assert_decides("keep", "more like it");
    pilot.week(7, 4, 5).week(8, 2, 5).assert_decides("roll-back", "from 2020-02-17 to 2020-03-08 (8 of 15 right)");
}

#[test]
fn three_thin_weeks_of_wrong_flags_fail_the_check() {
    let mut pilot = Pilot::promoted("");
    pilot.week(5, 0, 12).assert_decides("keep", "broke the policy");
    assert_eq!(pilot.week(6, 0, 12).week(7, 0, 12).sandbox.run("pilot check").code, 1);
}

#[test]
fn corrected_labels_roll_back() {
    let pilot = Pilot::promoted("");
    let rows: String = (0..30).map(|test| format!("t{test},no,2019-01-01\n")).collect();
    pilot.sandbox.write("l.csv", format!("test_id,label,labelled_at\n{rows}")).ok("label import l.csv --overwrite");
    pilot.assert_decides("roll-back", "whole record is surely under 0.70: 6 right of 40");
}

#[test]
fn nothing_is_decided_that_a_dispute_could_overturn() {
    let dispute = |pilot: &Pilot, tests: std::ops::Range<usize>, label: &str| {
        let rows: String = tests.map(|test| format!("t{test},{label},second\n")).collect();
        pilot.sandbox.write("l.csv", format!("test_id,label,author\n{rows}")).run("label import l.csv");
    };
    let mut good = Pilot::long_ago();
    dispute(good.week(0, 40, 40), 0..2, "no");
    good.assert_decides("promote", "on 38 labelled flags");
    dispute(&good, 0..20, "no");
    good.assert_decides("collect", "Settle 20 disputed flags");

    let mut bad = Pilot::long_ago();
    dispute(bad.week(0, 12, 60), 20..60, "yes");
    bad.assert_decides("collect", "Settle 40 disputed flags");
}

#[test]
fn agreement_is_that_of_the_first_labels() {
    let sandbox = Pilot::long_ago().sandbox;
    for label in ["t1 flaky --by a", "t1 not-flaky --by b", "t2 flaky --by a", "t2 flaky --by b", "t1 flaky --by b"] {
        sandbox.ok(&format!("label {label}"));
    }
    assert_has(&sandbox.ok("pilot report"), "a and b agree on 1 of 2 tests");
}

#[test]
fn another_history_reaches_the_same_decision_from_the_committed_file() {
    let mut laptop = Pilot::start("--since 2020-01-06 --max-false-positive-rate 0.2");
    laptop.week(0, 6, 10).week(1, 6, 10).week(2, 60, 60).sandbox.ok("pilot promote");
    let sandbox = Sandbox::new();
    sandbox.write("flakedesk.toml", std::fs::read(laptop.sandbox.path("flakedesk.toml")).unwrap());
    sandbox.write("t.csv", Script::default().many(160, "t", "..").csv()).ok("ingest t.csv");
    let mut ci = Pilot { sandbox, flagged: 0 };
    ci.week(0, 6, 10).week(1, 6, 10).week(2, 60, 60).assert_decides("keep", "within the policy");
    for pilot in [&mut laptop, &mut ci] {
        pilot.week(5, 16, 20).week(6, 16, 20).assert_decides("roll-back", "false-positive rate");
    }
}

#[test]
fn a_threshold_from_the_table_gives_the_figures_in_its_row() {
    let mut pilot = Pilot::long_ago();
    let rows: String = (0..60).map(|test| format!("t{test},{}\n", if test < 40 { 0.6667 } else { 0.2 })).collect();
    pilot.week(0, 38, 60).sandbox.write("f.csv", format!("test_id,score\n{rows}"));
    pilot.sandbox.ok("pilot import --detector acme f.csv --replace");
    pilot.assert_decides("reject", "0.63");
    let table = pilot.sandbox.ok("pilot report --detector acme");
    assert_has(table.lines().find(|line| line.contains("0.666")).unwrap(), "0.95 (0.83–0.99)");
    assert_has(&pilot.sandbox.refused("pilot threshold 60"), "from 0 to 0.6667");
    assert_has(&pilot.sandbox.ok("pilot threshold 0.666"), "flags 40 tests: promote. Precision is 0.95 (0.83–0.99)");
    assert_has(&pilot.sandbox.ok("pilot threshold --clear"), "flags 60 tests: reject");
}

#[test]
fn a_pilot_can_be_stopped_and_started_again() {
    let pilot = Pilot::long_ago();
    pilot.sandbox.ok("pilot stop");
    pilot.assert_decides("reject", "was stopped");
    assert_has(&pilot.sandbox.ok("pilot memo --detector acme"), "acme: stopped");
    assert_has(&pilot.sandbox.refused("pilot stop --detector acme"), "no pilot of acme is running");
    pilot.sandbox.ok("pilot start --detector acme --since 2019-01-07");
    pilot.assert_decides("collect", "raise about 20 more flags");
    assert_has(&Pilot::promoted("").sandbox.refused("pilot stop"), "roll-back");
}

#[test]
fn a_limit_on_false_positives_can_roll_back_too() {
    Pilot::promoted("--max-false-positive-rate 0.2")
        .week(5, 16, 20)
        .week(6, 16, 20)
        .assert_decides("roll-back", "false-positive rate 0.67");
}

#[test]
fn promotion_is_explicit_and_reaches_the_settings_file() {
    let mut pilot = Pilot::long_ago();
    let settings = |pilot: &Pilot| std::fs::read_to_string(pilot.sandbox.path("flakedesk.toml")).unwrap();
    assert_has(&pilot.week(0, 9, 10).sandbox.refused("pilot promote"), "the decision on acme is collect");
    // The policy is the one that was recorded at the start.
    pilot.sandbox.write("flakedesk.toml", "# Ours.\n[pilot]\npromote-precision = 0.99\n");
    pilot.week(1, 27, 30).sandbox.ok("pilot promote --detector acme");
    assert_has(
        &settings(&pilot),
        "# Ours.\n[pilot]\npromote-precision = 0.99\n\n[gate]\ntrust = [\"acme\"]\n\n[promoted.acme]\n",
    );
    assert_has(&settings(&pilot), "wrong-flags = 4\npolicy.period = ");
    pilot.sandbox.ok("pilot roll-back");
    assert!(settings(&pilot).ends_with("trust = []\n"));
    let steps = pilot.sandbox.json("pilot report")["detectors"][6]["steps"].take();
    assert_eq!(
        Value::from_iter(steps.as_array().unwrap().iter().map(|step| step["step"].clone())),
        json!(["start", "promote", "roll-back"])
    );
}

#[test]
fn a_built_in_detectors_weeks_are_what_it_would_have_flagged_then() {
    let sandbox = Sandbox::new();
    // The second test is flagged in its second week, and is a regression by now.
    let script = Script::default().test("early", "r....................").test("late", "........r.......xxxxx");
    sandbox.write("t.csv", script.csv()).write("flakedesk.toml", "[pilot]\nlabelled-flags = 1").ok("ingest t.csv");
    ["label early flaky", "label late not-flaky", "pilot start --detector evidence --since 2026-01-05"]
        .iter()
        .for_each(|command| drop(sandbox.ok(command)));
    let weeks = sandbox.json("pilot report")["detectors"][0]["weeks"].take();
    let weeks = weeks.as_array().unwrap().iter().map(|week| json!([week["from"], week["precision"]]));
    assert_eq!(Value::from_iter(weeks), json!([["2026-01-05T00:00:00Z", 1.0], ["2026-01-12T00:00:00Z", 0.0]]));
}

#[test]
fn the_memo_prices_the_real_volume() {
    let mut pilot = Pilot::long_ago();
    pilot.week(0, 36, 40).sandbox.ok("label t39 not-flaky --note \"ask @team <b>\"");
    let memo = pilot.sandbox.ok("pilot memo --price 1000 --fee 40.40 --budget 100 --sends results --integration 3");
    for part in [
        "# Pilot of acme: promote it",
        "50.00 a month, against a budget of 100.00, for 9,600 test results",
        "**Total: 4.0 of 5**",
        "ask @\u{2060}team \\<b\\>",
    ] {
        assert_has(&memo, part);
    }
    assert_has(&pilot.sandbox.ok("pilot memo --kind virtualisation --fidelity 2"), "| Accuracy | 35% | 2.0 |");
}

#[test]
fn the_queue_is_blind_takes_one_key_a_test_and_can_be_undone() {
    let mut screen = Screen::demo(80, 24);
    let first = screen.press("5L").text();
    assert!(
        ["suspect", "regression", "stable", "healed", "flagged", "flake"].iter().all(|word| !first.contains(word)),
        "{first}"
    );
    let after = screen.press("Nslow⏎f").text();
    assert_has(&after, "flaky, with a note · verdict ");
    assert_ne!(first.lines().nth(2), after.lines().nth(2));
    assert_eq!(screen.press("u").text().lines().nth(2), first.lines().nth(2));
    assert_has(&screen.type_ahead(&"n".repeat(60)).text(), "has a label");
}

#[test]
fn the_queue_records_how_each_label_was_made_and_resumes() {
    let sandbox = Sandbox::new();
    sandbox
        .write("t.csv", Script::default().many(4, "flaky", ".r...").many(4, "once", "..x..").csv())
        .ok("ingest t.csv");
    let open = || {
        Screen::open(flakedesk::app::Desk::open(&sandbox.db(), Default::default()).unwrap(), Default::default(), 80, 24)
    };
    let left_at = open().press("5Lfffff").text();
    assert_eq!(open().press("5L").text().lines().nth(2), left_at.lines().nth(2));
    open().press("5Lsbn");
    let labels = sandbox.ok("label export");
    // The backlog, where the workbench opens, has shown the verdicts of the flaky ones.
    ["queue-flagged,false", "queue-unflagged,", "queue-disagreement,false"]
        .iter()
        .for_each(|part| assert_has(&labels, part));
}

#[test]
fn a_new_pilot_sets_the_flags_of_the_last_aside() {
    let mut pilot = Pilot::long_ago();
    pilot.week(0, 0, 60).week(5, 40, 40).sandbox.ok("pilot start --detector acme --since 2020-02-01");
    pilot.assert_decides("promote", "on 40 labelled flags");
}

#[test]
fn a_note_stays_with_its_test_and_overrules_nobody() {
    let mut screen = Screen::demo(100, 30);
    assert!(!screen.press("5LfNsecond⏎un").text().contains("flaky, with a note"));
    assert_has(&screen.press("1/test_heartbeat⏎Nhm⏎⏎").text(), "labelled flaky");
}

#[test]
fn an_import_says_when_its_flags_count_for_no_pilot() {
    let sandbox = Pilot::long_ago().sandbox;
    sandbox.write("f.csv", "test_id,flagged_at\nt1,2020-02-03\n");
    assert_eq!(sandbox.run("pilot import --detector acme f.csv").err, "");
    assert_has(&sandbox.run("pilot import --detector acmee f.csv").err, "the one under way is of acme");
    sandbox.ok("pilot start --detector acme");
    assert_has(&sandbox.run("pilot import --detector acme f.csv").err, "--since");
}

#[test]
fn starting_anew_says_how_many_flags_it_sets_aside() {
    let mut pilot = Pilot::long_ago();
    let sandbox = &pilot.week(0, 3, 4).sandbox;
    assert_has(&sandbox.run("pilot start --detector acme").err, "sets aside 4 earlier flags");
    assert_eq!(sandbox.run("pilot start --detector acme --since 2020-01-06").err, "");
}

#[test]
fn every_flag_is_in_a_column_of_the_report() {
    let mut pilot = Pilot::long_ago();
    let sandbox = &pilot.week(0, 3, 5).sandbox;
    sandbox.write("l.csv", "test_id,label\nt0,unsure").ok("label import l.csv --overwrite");
    sandbox.write("l.csv", "test_id,label,author\nt1,not-flaky,dev2").ok("label import l.csv");
    let report = sandbox.ok("pilot report");
    let cells = |line: usize| Vec::from_iter(report.lines().nth(line).unwrap().split_whitespace().take(7));
    assert_eq!(cells(1), ["Detector", "TP", "FP", "FN", "TN", "Doubt", "Unl."]);
    assert_eq!(cells(2), ["acme", "1", "2", "0", "0", "2", "0"]);
    assert_eq!(sandbox.json("pilot report")["detectors"][6]["doubtful_flags"], 2);
}

#[test]
fn the_gate_and_the_check_agree_on_the_trigger() {
    let mut pilot = Pilot::promoted("");
    pilot.sandbox.write("new.xml", crate::support::junit(0, "a"));
    for (week, right, has_fired) in [(5, 4, false), (6, 2, false), (7, 4, false), (8, 0, true), (9, 5, true)] {
        let sandbox = &pilot.week(week, right, 5).sandbox;
        let gate = sandbox.run("gate new.xml");
        assert_eq!((gate.out + &gate.err).contains("no longer trusted"), has_fired, "week {week}");
        assert_eq!(sandbox.run("pilot check").code == 1, has_fired, "week {week}");
    }
}

#[test]
fn no_threshold_makes_a_flag_of_a_row_that_its_state_clears() {
    let pilot = Pilot::long_ago();
    let rows = "test_id,state,score\nt0,flaky,0.9\nt1,flaky,0.8\nt2,broken,1.0\nt3,fixed,0.7\n";
    pilot.sandbox.write("f.csv", rows).ok("pilot import --detector acme f.csv");
    assert_has(&pilot.sandbox.ok("pilot threshold 0.6"), "flags 2 tests");
}

#[test]
fn simultaneous_edits_of_the_settings_all_survive() {
    let detectors = ["acme", "bolt", "coil", "dyne"];
    let mut pilot = Pilot::long_ago();
    let sandbox = &pilot.week(0, 36, 40).sandbox;
    for detector in &detectors[1..] {
        sandbox.ok(&format!("pilot start --detector {detector} --since 2020-01-06"));
        sandbox.ok(&format!("pilot import --detector {detector} f.csv"));
    }
    // Each has a history of its own, whose lock would otherwise make them take turns.
    for detector in detectors {
        std::fs::copy(sandbox.db(), sandbox.path(&format!("{detector}.db"))).unwrap();
    }
    let promote = |detector| {
        let mut command = sandbox.command(&format!("pilot promote --detector {detector} --db {detector}.db"));
        command.stdout(std::process::Stdio::null()).spawn().unwrap()
    };
    for mut editor in detectors.map(promote) {
        assert!(editor.wait().unwrap().success());
    }
    let settings = std::fs::read_to_string(sandbox.path("flakedesk.toml")).unwrap();
    for detector in detectors {
        assert_has(&settings, &format!("\"{detector}\""));
        assert_has(&settings, &format!("[promoted.{detector}]"));
    }
}
