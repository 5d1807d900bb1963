//! Deep nesting and endless lines, packed small. The limit on unpacked size is tested beside its code.

use crate::support::{Sandbox, assert_has, gzip};

const JEST: &str = r#"{"numTotalTests":1,"numFailedTests":0,"numTotalTestSuites":1,"testResults":[],"more":"#;

/// A small gzip that unpacks to `start` and then so many MiB of `filler`.
fn bomb(start: impl AsRef<[u8]>, filler: &str, mebibytes: usize) -> Vec<u8> {
    [gzip(start), gzip(filler.repeat((1 << 20) / filler.len())).repeat(mebibytes)].concat()
}

#[track_caller]
fn assert_refused(file: Vec<u8>, limit: &str) {
    // Holding what any of these unpacks to would pass the cap, and abort.
    let ran =
        Sandbox::new().write("report.gz", file).shell("ulimit -d 900000; RAYON_NUM_THREADS=2 flakedesk report.gz");
    assert_eq!(ran.code, 2, "{}", ran.err);
    assert_has(&ran.err, limit);
}

#[test]
fn an_endless_field_is_refused() {
    for start in [
        r#"<testsuite><testcase name=""#,
        "run_id,test_id,status\n1,",
        "{\"Action\":\"run\",\"Package\":\"p\",\"Test\":\"T\"}\n{\"Output\":\"",
    ] {
        assert_refused(bomb(start, "a", 1000), "a single field or line is over the limit of");
    }
}

#[test]
fn an_endless_name_in_a_tar_is_refused() {
    let mut header = tar::Header::new_gnu();
    header.set_entry_type(tar::EntryType::GNULongName);
    header.set_size(1 << 32);
    header.set_cksum();
    assert_refused(bomb(header.as_bytes(), "a", 1000), "header is over the limit of 64 MiB");
}

#[test]
fn deep_nesting_is_refused() {
    assert_refused(bomb("<testsuite>", "<testsuite>", 1000), "elements nest deeper than the limit of 128");
    assert_refused(bomb(JEST, "[", 1000), "arrays and objects nest deeper than the limit of 128");
    assert_refused((0..20).fold(Vec::new(), |inner, _| gzip(inner)), "archives nest deeper than the limit of 8");
}
