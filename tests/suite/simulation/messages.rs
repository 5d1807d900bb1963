//! What failures say. Ports, timings, addresses and temporary paths differ every time.

use super::rng::Rng;

pub const FLAKES: [&str; 8] = [
    "TimeoutError: the SUBJECT worker did not answer after MILLIS ms",
    "ConnectionResetError: 127.0.0.1:PORT closed the SUBJECT stream",
    "OSError: address already in use: 127.0.0.1:PORT",
    "AssertionError: SUBJECT events arrived out of order",
    "FileNotFoundError: /tmp/tmpHEX/SUBJECT.lock",
    "OperationalError: deadlock detected on table SUBJECT after MILLIS ms",
    "RuntimeError: <Pool object at 0x7fHEX> was closed during SUBJECT",
    "AssertionError: the SUBJECT cache was still empty after MILLIS ms",
];

/// Some share their exception type with a flake, so that the type alone tells nothing.
pub const BUGS: [&str; 6] = [
    "AssertionError: the SUBJECT total is wrong",
    "AssertionError: SUBJECT was saved twice",
    "KeyError: 'SUBJECT_id'",
    "TypeError: SUBJECT() is missing a required argument",
    "AttributeError: <Order object at 0x7fHEX> has no attribute 'SUBJECT'",
    "TimeoutError: the SUBJECT migration held its lock for MILLIS ms",
];

pub const SUBJECTS: [&str; 10] =
    ["invoice", "basket", "refund", "coupon", "stock", "parcel", "ledger", "session", "review", "payout"];

pub const HERD: Message = Message { form: "BrokerError: no SUBJECT leader at 127.0.0.1:PORT", subject: "queue" };
pub const OUTAGE: Message =
    Message { form: "ConnectionError: SUBJECT unreachable from 10.0.0.7:PORT after MILLIS ms", subject: "registry" };
pub const GO_PARENT: Message = Message { form: "Failed", subject: "" };

#[derive(Clone, Copy)]
pub struct Message {
    pub form: &'static str,
    pub subject: &'static str,
}

impl Message {
    pub fn of_a_bug(rng: &mut Rng) -> Self {
        Self { form: rng.pick(&BUGS), subject: rng.pick(&SUBJECTS) }
    }

    pub fn text(self, rng: &mut Rng) -> String {
        self.form
            .replace("SUBJECT", self.subject)
            .replace("PORT", &rng.within(32_768..61_000).to_string())
            .replace("MILLIS", &rng.within(900..31_000).to_string())
            .replace("HEX", &rng.hex(10))
    }
}
