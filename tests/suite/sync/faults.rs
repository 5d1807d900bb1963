//! Races, kills, refusals and bad pieces lose nothing.

use std::process::Stdio;

use super::{Team, runs, script, shell, store_run, sync};
use crate::support::{Sandbox, assert_has};

#[test]
fn twelve_writers_at_once_lose_nothing_even_while_they_all_compact() {
    let team = Team::new();
    let jobs = Vec::from_iter((0..12).map(|_| team.member()));
    for first_run in [1, 13] {
        jobs.iter().zip(first_run..).for_each(|(job, run)| store_run(job, run));
        let start = |job: &Sandbox| job.command("sync").stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        for writer in Vec::from_iter(jobs.iter().map(start)) {
            let ended = writer.wait_with_output().unwrap();
            assert!(ended.status.success(), "{}", String::from_utf8_lossy(&ended.stderr));
        }
    }
    jobs[0].ok("sync");
    assert!(team.pieces().len() < 12, "{:?}", team.pieces());
    assert_eq!(runs(&team.newcomer()), Vec::from_iter(1..=24));
}

/// Has a `git` that kills its caller after the call whose number is in `calls-left`. Only calls that reach the remote
/// count, because the others change nothing but a scratch folder.
fn with_fatal_git(member: Sandbox) -> Sandbox {
    let real = shell(&member, "command -v git");
    let body = [
        &format!("{} \"$@\"; code=$?", real.trim()),
        "case $1 in ls-remote|fetch|push) ;; *) exit $code ;; esac",
        "left=$(($(cat calls-left) - 1)); echo $left > calls-left",
        "[ $left = 0 ] && kill -9 $PPID",
        "exit $code",
    ];
    script(&member, "bin/git", &body.join("\n"));
    let path = format!("{}:{}", member.path("bin").display(), std::env::var("PATH").unwrap());
    let temporary = member.path("").display().to_string();
    member.with("PATH", &path).with("TMPDIR", &temporary)
}

#[test]
fn a_kill_at_any_step_of_a_sync_or_a_compaction_loses_nothing() {
    let team = Team::new();
    // Without atomic pushes, compacting takes two, and so has a moment in between.
    team.git("config receive.advertiseAtomic false");
    let bob = team.member();
    store_run(&bob, 1);
    bob.ok("sync");
    let ann = with_fatal_git(team.member());
    store_run(&ann, 2);
    shell(&team.0, "cp -r team.git start.git");
    shell(&ann, "cp -r .flakedesk start");

    let mut kills = 0;
    loop {
        shell(&team.0, "rm -rf team.git && cp -r start.git team.git");
        shell(&ann, &format!("rm -r .flakedesk && cp -r start .flakedesk && echo {} > calls-left", kills + 1));
        if let Some(code) = ann.command("sync --compact").output().unwrap().status.code() {
            assert_eq!(code, 0);
            break;
        }
        kills += 1;
        ann.ok("sync");
        for member in [&ann, &team.newcomer()] {
            assert_eq!(member.rows("run_id status"), ["1 fail", "1 pass", "2 fail", "2 pass"], "kill {kills}");
        }
    }
    assert!(kills >= 6, "{kills}");
    assert_eq!(team.pieces().len(), 1);
}

#[test]
fn a_read_only_remote_is_read_and_the_work_waits() {
    let team = Team::new();
    let ann = team.member();
    let bob = team.member();
    let set_read_only = || script(&team.0, "team.git/hooks/pre-receive", "echo no write access >&2; exit 1");
    let set_writable = || std::fs::remove_file(team.0.path("team.git/hooks/pre-receive")).unwrap();
    store_run(&ann, 1);
    set_read_only();
    assert_has(&ann.refused("sync"), "no write access");
    set_writable();
    ann.ok("sync");

    set_read_only();
    store_run(&bob, 2);
    assert_has(&bob.refused("sync"), "kept for the next sync");
    assert_eq!(runs(&bob), [1, 2]);
    bob.ok("sync --no-push");
    set_writable();
    assert_eq!(sync(&bob), [0, 1]);
    assert_eq!(runs(&team.newcomer()), [1, 2]);
}

#[test]
fn a_remote_that_refuses_deletions_gains_nothing_from_compacting() {
    let team = Team::new();
    let ann = team.member();
    script(&team.0, "team.git/hooks/update", "case $3 in 0000000000*) exit 1 ;; esac");
    store_run(&ann, 1);
    ann.ok("sync");
    store_run(&ann, 2);
    assert_has(&ann.refused("sync --compact"), "could not compact");
    assert_eq!(team.pieces().len(), 2);
}

/// Adds a piece of eight bytes that is no history.
fn add_nonsense(team: &Team, name: &str) {
    let commit = "committer a <a@example.com> 0 +0000\ndata 0\nM 100644 inline part-000\ndata 8\nnonsense\n";
    team.0.write("script", format!("commit refs/flakedesk/pieces/{name}\n{commit}"));
    team.git("fast-import --quiet < script");
}

#[test]
fn after_a_failed_fetch_the_gate_falls_back_on_the_allowlist_and_says_so() {
    let job = Sandbox::new();
    assert_has(&job.refused("sync ./missing.git --no-push"), "could not reach ./missing.git");
    job.write("junit.xml", crate::support::junit(0, "a !b"));
    let gate = job.run("gate junit.xml");
    assert_eq!(gate.code, 1);
    assert_has(&gate.err, "only the allowlist can excuse");

    let team = Team::new();
    add_nonsense(&team, "99-of-another-kind");
    job.refused(&format!("sync {} --no-push", team.address()));
    assert_has(&job.run("gate junit.xml").err, "only the allowlist can excuse");
    assert_has(&job.with("PATH", "nowhere").refused("sync ./missing.git"), "install git");
}

#[test]
fn bad_pieces_are_named_and_kept_and_the_rest_is_merged() {
    let team = Team::new();
    let ann = team.member();
    for run in [1, 2] {
        store_run(&ann, run);
        ann.ok("sync");
    }
    let checksum = xxhash_rust::xxh3::xxh3_64(b"nonsense");
    let name = |start: &str, id: u32| format!("{start}-{checksum:016x}-{id:032x}");
    let bad = [
        (name("2-8", 1), "it is damaged"),
        (name("2-5", 2), "it does not hold the file that its name describes"),
        (name("2-9000000000", 3), "it is larger than"),
        (name("99-8", 4), "it is from a newer flakedesk"),
        ("99-of-another-kind".to_owned(), "it is from a newer flakedesk"),
        ("stray".to_owned(), "its name is not that of a piece"),
    ];
    for (name, _) in &bad {
        add_nonsense(&team, name);
    }
    let bob = team.member();
    let said = bob.refused("sync --compact");
    for (name, cause) in &bad {
        assert_has(&said, &format!("skipped refs/flakedesk/pieces/{name}: {cause}"));
    }
    assert_eq!(runs(&bob), [1, 2]);
    assert_eq!(team.pieces().len(), bad.len() + 1);
}

#[test]
fn a_piece_that_git_cannot_deliver_holds_back_no_other() {
    let team = Team::new();
    let ann = team.member();
    store_run(&ann, 1);
    ann.ok("sync");
    let lost = team.pieces().remove(0);
    store_run(&ann, 2);
    ann.ok("sync");
    let file = team.git(&format!("rev-parse {lost}:part-000"));
    std::fs::remove_file(team.0.path(&format!("team.git/objects/{}/{}", &file[..2], file[2..].trim()))).unwrap();
    let bob = team.member();
    assert_has(&bob.refused("sync --no-push"), &format!("skipped {lost}"));
    assert_eq!(runs(&bob), [2]);
}

#[test]
fn a_rewritten_piece_fails_no_sync_and_its_author_can_send_it_again() {
    let team = Team::new();
    let ann = team.member();
    store_run(&ann, 1);
    ann.ok("sync");
    // This is still a sound history, of the same length.
    let piece = team.pieces().remove(0);
    let blob =
        team.git(&format!("cat-file blob {piece}:part-000 | LC_ALL=C sed s/C::b/C::x/g | git hash-object -w --stdin"));
    let commit = format!("committer a <a@example.com> 0 +0000\ndata 0\nM 100644 {} part-000\n", blob.trim());
    team.0.write("script", format!("commit {piece}\n{commit}"));
    team.git("fast-import --quiet --force < script");

    let bob = team.member();
    store_run(&bob, 2);
    let ran = bob.run("sync");
    assert_eq!(ran.code, 0, "{}", ran.err);
    assert_has(&ran.err, &format!("warning: skipped {piece}"));
    assert_has(&ran.err, "--delete REF");
    assert_eq!(bob.json("sync")["complete"], false);
    assert_eq!(runs(&bob), [2]);

    team.git(&format!("push --quiet {} --delete {piece}", team.address()));
    ann.ok("sync");
    assert_eq!(bob.json("sync")["complete"], true);
    assert_eq!(bob.rows("run_id test_id"), ["1 C::a", "1 C::b", "2 C::a", "2 C::b"]);
}

#[test]
fn damage_in_this_history_is_not_blamed_on_a_piece() {
    let team = Team::new();
    let ann = team.member();
    let bob = team.member();
    store_run(&ann, 1);
    ann.ok("sync");
    store_run(&bob, 2);
    let db = rusqlite::Connection::open(bob.db()).unwrap();
    let sql = "SELECT (rootpage - 1) * page_size FROM sqlite_schema, pragma_page_size WHERE name = 'batches'";
    let start: usize = db.query_row(sql, [], |row| row.get(0)).unwrap();
    drop(db);
    let mut bytes = std::fs::read(bob.db()).unwrap();
    bytes[start] = 0xff;
    std::fs::write(bob.db(), bytes).unwrap();
    assert_has(&bob.refused("sync --no-push"), "this history is damaged");
}

#[test]
fn a_note_of_any_length_holds_back_no_push() {
    let team = Team::new();
    let ann = team.member();
    store_run(&ann, 1);
    ann.write("labels.csv", format!("test_id,label,note\nC::b,flaky,{}\n", "7".repeat(1_100_000)));
    ann.ok("label import labels.csv");
    ann.ok("sync");
    let bob = team.newcomer();
    assert_eq!(runs(&bob), [1]);
    assert!((1_000_000..1_100_000).contains(&bob.ok("label export").len()));
    assert_has(&ann.ok(&format!("ingest {}", bob.db().display())), "nothing new");
}

#[test]
fn a_lost_piece_is_noticed_and_sent_again_by_anyone_who_had_read_it() {
    let team = Team::new();
    let ann = team.member();
    store_run(&ann, 1);
    ann.ok("sync");
    let lost = team.pieces().remove(0);
    store_run(&ann, 2);
    ann.ok("sync");
    let bob = team.newcomer();
    team.git(&format!("update-ref -d {lost}"));

    assert_has(&bob.run("sync --no-push").err, "has lost 1 piece");
    assert_eq!(bob.json("sync --no-push")["complete"], false);
    assert_has(&bob.run("sync").err, "was sent again");
    assert_eq!(runs(&team.newcomer()), [1, 2]);
    assert_eq!(sync(&bob), [0, 0]);
}

#[test]
fn a_piece_that_was_compacted_twice_is_not_taken_for_lost() {
    let team = Team::new();
    let ann = team.member();
    store_run(&ann, 1);
    ann.ok("sync");
    let bob = team.newcomer();
    for run in [2, 3] {
        store_run(&ann, run);
        ann.ok("sync --compact");
    }
    assert_eq!(sync(&bob), [1, 0]);
    assert_eq!(sync(&ann), [0, 0]);
}
