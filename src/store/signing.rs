//! Stores signatures, and works them out again when the rules have changed, so that a known flake never looks new.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use rusqlite::params;

use super::{Result, Store, StoreError};
use crate::failure::{Failure, Signature};
use crate::model::Cause;

/// The key of a row of `signatures`.
type SignatureKey = i64;

/// What signing a stored text again did to it.
#[derive(Clone, Copy)]
struct Move {
    from: SignatureKey,
    to: SignatureKey,
}

/// A failed attempt, with the row of `failures` that it refers to.
struct FailedAttempt {
    batch: i64,
    test: i64,
    try_number: i64,
    failure: i64,
}

impl Store {
    /// Finds or adds the failure's signature.
    pub(super) fn signature_key(&self, failure: &Failure) -> Result<SignatureKey> {
        let Failure { kind, message, trace, signature } = failure;
        if let Some(key) = self.value("SELECT id FROM signatures WHERE key = ?", [&signature.key])? {
            return Ok(key);
        }
        let cause = Cause::of(kind, message, trace).map(|cause| cause.to_string());
        let sql = "INSERT INTO signatures (key, title, cause) VALUES (?, ?, ?)";
        self.insert(sql, params![signature.key, signature.title, cause])
    }

    pub(super) fn has_current_signatures(&self) -> Result<bool> {
        let version: u32 = self.value("SELECT version FROM signature_rules", [])?.ok_or(StoreError::Corrupt)?;
        Ok(version == Signature::RULES_VERSION)
    }

    /// Signs every stored failure by today's rules. It must be called inside [`Store::transact`].
    pub(super) fn sign_again(&self) -> Result<()> {
        let moves = self.sign_texts()?;
        self.carry_pruned_failures(&moves)?;
        self.delete_unused_failures()?;
        self.execute("UPDATE signature_rules SET version = ?", [Signature::RULES_VERSION]).map(drop)
    }

    /// Signs every failure that has its text, one at a time, and says where each went.
    fn sign_texts(&self) -> Result<HashMap<i64, Move>> {
        let sql = "SELECT id, signature_id FROM failures WHERE hash != signature_id ORDER BY id";
        let stored: Vec<(i64, SignatureKey)> = self.rows(sql, [], |row| Ok((row.get(0)?, row.get(1)?)))?;
        let mut moves = HashMap::default();
        for (failure, from) in stored {
            let to = self.signature_key(&self.signed_failure(failure)?)?;
            if to != from {
                self.execute("UPDATE failures SET signature_id = ? WHERE id = ?", [to, failure])?;
            }
            moves.insert(failure, Move { from, to });
        }
        Ok(moves)
    }

    fn signed_failure(&self, failure: i64) -> Result<Failure> {
        let sign = |row: &rusqlite::Row| {
            let kind: String = row.get(0)?;
            let message: String = row.get(1)?;
            let trace: String = row.get(2)?;
            let signature = Signature::of(&kind, &message, &trace);
            Ok(Failure { kind, message, trace, signature })
        };
        let sql = "SELECT error_type, message, trace FROM failures WHERE id = ?";
        self.rows(sql, [failure], sign)?.pop().ok_or(StoreError::Corrupt)
    }

    /// A pruned failure has no text, so it follows the texts that shared its signature: its own test's if there
    /// are any, or else all. Where those went different ways, to choose one would be a guess, and it stays.
    fn carry_pruned_failures(&self, moves: &HashMap<i64, Move>) -> Result<()> {
        let sql = "SELECT id, signature_id FROM failures WHERE hash = signature_id";
        let bare: BTreeMap<i64, SignatureKey> =
            self.rows(sql, [], |row| Ok((row.get(0)?, row.get(1)?)))?.into_iter().collect();
        if bare.is_empty() {
            return Ok(());
        }
        let attempts = self.failed_attempts()?;

        let mut new_keys: HashMap<SignatureKey, BTreeSet<SignatureKey>> = HashMap::default();
        for moved in moves.values() {
            new_keys.entry(moved.from).or_default().insert(moved.to);
        }
        let mut new_keys_by_test: HashMap<(i64, SignatureKey), BTreeSet<SignatureKey>> = HashMap::default();
        for attempt in &attempts {
            if let Some(moved) = moves.get(&attempt.failure) {
                new_keys_by_test.entry((attempt.test, moved.from)).or_default().insert(moved.to);
            }
        }

        for attempt in &attempts {
            let Some(&from) = bare.get(&attempt.failure) else { continue };
            let candidates = new_keys_by_test.get(&(attempt.test, from)).or_else(|| new_keys.get(&from));
            let only_candidate = candidates.filter(|candidates| candidates.len() == 1).and_then(BTreeSet::first);
            if let Some(&to) = only_candidate.filter(|&&to| to != from) {
                self.move_pruned_attempt(attempt, to)?;
            }
        }
        Ok(())
    }

    fn failed_attempts(&self) -> Result<Vec<FailedAttempt>> {
        let sql = "SELECT batch_id, test_id, try, failure_id FROM attempts WHERE failure_id IS NOT NULL";
        self.rows(sql, [], |row| {
            Ok(FailedAttempt { batch: row.get(0)?, test: row.get(1)?, try_number: row.get(2)?, failure: row.get(3)? })
        })
    }

    fn move_pruned_attempt(&self, attempt: &FailedAttempt, signature: SignatureKey) -> Result<()> {
        let sql = "UPDATE attempts SET failure_id = ? WHERE batch_id = ? AND test_id = ? AND try = ?";
        self.execute(sql, [self.bare_failure_key(signature)?, attempt.batch, attempt.test, attempt.try_number])
            .map(drop)
    }

    /// Finds or adds the row that the pruned failures of a signature share.
    pub(super) fn bare_failure_key(&self, signature: SignatureKey) -> Result<i64> {
        let sql = "INSERT OR IGNORE INTO failures (hash, signature_id, error_type, message, trace)
                   SELECT id, id, '', title, '' FROM signatures WHERE id = ?";
        self.execute(sql, [signature])?;
        self.failure_with_hash(signature)?.ok_or(StoreError::Corrupt)
    }
}
