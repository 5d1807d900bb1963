//! `run` with the real node:test and RSpec, whose reports leave out some faults beside an excused failure.
//! `cargo test -- --ignored` runs these.

use crate::support::{Sandbox, assert_has};

/// Runs each suite with its test `flaky` in quarantine. An empty `fault` says that the suite has no other fault.
fn check(file: &str, command: &str, preamble: &str, suites: &[(&str, &str)]) {
    let sandbox = Sandbox::new();
    sandbox.ok("quarantine add flaky --tracking #1 --expires 9d");
    for (suite, fault) in suites {
        sandbox.write(file, format!("{preamble}\n{suite}"));
        let ran = sandbox.shell(&format!("flakedesk run --no-store -- {command}"));
        let printed = ran.out + &ran.err;
        assert_eq!(ran.code, i32::from(!fault.is_empty()), "{suite}\n{printed}");
        assert_has(&printed, fault);
    }
}

#[test]
#[ignore = "needs Node.js"]
fn an_excuse_hides_no_fault_of_node_test() {
    let preamble = "const { test, describe, after } = require('node:test');
        const fail = () => { throw new Error('boom') };
        const pause = () => new Promise(resolve => setImmediate(resolve));";
    let suites = [
        ("describe('cart', () => { test('flaky', fail); test('ok', t => t.diagnostic('Error: mine')) })", ""),
        ("describe('cart', () => { test('flaky', fail); after(fail) })", "cart failed outside its subtests (boom)"),
        ("test('cart', async t => { await t.test('flaky', fail); fail() })", "cart failed outside its subtests"),
        ("test('flaky', fail); test('late', () => { setTimeout(fail) })", "after the test had ended"),
        ("test('flaky', fail); test('wait', pause); test('exit', () => process.exit(1))", "ended before its tests did"),
    ];
    check("a.test.js", "node --test --test-reporter=junit", preamble, &suites);
    let with_destination = "node --test --test-reporter junit --test-reporter-destination={report}";
    check("a.test.js", with_destination, preamble, &suites[..2]);
}

#[test]
#[ignore = "needs RSpec and its JUnit formatter"]
fn an_excuse_hides_no_fault_of_rspec() {
    let preamble = "RSpec.describe('') { it('flaky') { raise 'boom' } }";
    let suites = [
        ("RSpec.describe('cart') { it('adds') {} }", ""),
        ("RSpec.describe('cart') { it('adds') { raise 'after fail-fast' } }", "after fail-fast"),
        ("RSpec.describe('cart') { it('adds') {}; after(:all) { raise 'boom' } }", "outside"),
        ("RSpec.configure { |config| config.after(:suite) { raise 'boom' } }", "outside"),
        ("RSpec.describe('cart') { it('adds') { abort } }", "RSpec ended while ./a_spec.rb[2:1] was running"),
    ];
    check("a_spec.rb", "rspec a_spec.rb --fail-fast --format RspecJunitFormatter --out {report}", preamble, &suites);
}
