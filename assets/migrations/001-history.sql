-- Times are milliseconds since 1970, UTC.

CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    commit_sha TEXT,
    branch TEXT,
    started_at INTEGER,
    -- Places a run that has no start time.
    ingested_at INTEGER NOT NULL,
    url TEXT,
    head_sha TEXT,
    experiment INTEGER NOT NULL DEFAULT 0,
    -- Identifies a run that nothing else did: the sum of its reports' fingerprints.
    content INTEGER UNIQUE,
    -- Its blocks and failure texts are gone. Its batches still say which tests passed, and its
    -- failures keep their signatures, so daily counts per test come out as before.
    pruned INTEGER NOT NULL DEFAULT 0
) STRICT;

-- Never deleted, so that labels and flags always have their test.
CREATE TABLE tests (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    file TEXT,
    -- After a rename: the test that carries this one's history. It is never an alias itself.
    alias_of INTEGER REFERENCES tests
) STRICT;

CREATE TABLE dimension_sets (id INTEGER PRIMARY KEY, json TEXT NOT NULL UNIQUE) STRICT;

-- The memory of what was ingested.
CREATE TABLE receipts (
    fingerprint INTEGER NOT NULL,
    run_id INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    run_attempt INTEGER NOT NULL,
    variant TEXT NOT NULL,
    format TEXT NOT NULL,
    -- When its first and its last suite started.
    first_at INTEGER,
    last_at INTEGER,
    PRIMARY KEY (run_id, run_attempt, fingerprint, variant)
) STRICT, WITHOUT ROWID;
CREATE INDEX receipts_by_fingerprint ON receipts (fingerprint);

-- Attempts that were stored together and share a run attempt, a variant and dimensions.
CREATE TABLE batches (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run_id INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    run_attempt INTEGER NOT NULL,
    variant TEXT NOT NULL,
    dimension_set_id INTEGER NOT NULL REFERENCES dimension_sets,
    attempts INTEGER NOT NULL,
    duration_ms INTEGER NOT NULL,
    -- The tests that passed, or were skipped, at the first try, as pairs of varints: ids to leave
    -- out, ids to take. Verdicts need nothing else of these attempts, so they never read `blocks`.
    passed BLOB NOT NULL,
    skipped BLOB NOT NULL
) STRICT;
CREATE INDEX batches_by_run ON batches (run_id);

-- A batch's first tries that passed or were skipped. {"7":[12,null,3]} means that
-- tests 7, 8 and 9 took 12 ms, an unknown time and 3 ms.
CREATE TABLE blocks (
    batch_id INTEGER NOT NULL REFERENCES batches ON DELETE CASCADE,
    status TEXT NOT NULL,
    durations TEXT NOT NULL,
    UNIQUE (batch_id, status)
) STRICT;

CREATE TABLE signatures (id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, title TEXT NOT NULL, cause TEXT) STRICT;

CREATE TABLE failures (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    hash INTEGER NOT NULL UNIQUE,
    signature_id INTEGER NOT NULL REFERENCES signatures,
    error_type TEXT NOT NULL,
    message TEXT NOT NULL,
    trace TEXT NOT NULL
) STRICT;
-- Lets the history load each failure's signature without reading its text.
CREATE INDEX failures_by_signature ON failures (signature_id);

-- Every attempt that is not in a block: failures and later tries.
CREATE TABLE attempts (
    batch_id INTEGER NOT NULL REFERENCES batches ON DELETE CASCADE,
    test_id INTEGER NOT NULL,
    -- Orders tries within a run attempt. It is below 1 where a retry was stored before its original.
    try INTEGER NOT NULL,
    status TEXT NOT NULL,
    duration_ms INTEGER,
    failure_id INTEGER,
    PRIMARY KEY (batch_id, test_id, try)
) STRICT, WITHOUT ROWID;

-- The rest is people's work. It refers to no run by key, so that deleting a run leaves it whole.

-- A label is never changed or deleted. Each author's newest that is not withdrawn is in force.
CREATE TABLE labels (
    id INTEGER PRIMARY KEY,
    test_id INTEGER NOT NULL REFERENCES tests,
    -- Set where the label is about one failure instead of the test.
    run_name TEXT,
    variant TEXT,
    judgement TEXT NOT NULL,
    note TEXT NOT NULL,
    author TEXT NOT NULL,
    made_at INTEGER NOT NULL,
    source TEXT NOT NULL,
    blind INTEGER NOT NULL,
    imported INTEGER NOT NULL,
    settles INTEGER NOT NULL,
    withdrawn_at INTEGER
) STRICT;

CREATE TABLE flags (
    id INTEGER PRIMARY KEY,
    detector TEXT NOT NULL,
    test_id INTEGER NOT NULL REFERENCES tests,
    raised INTEGER NOT NULL,
    score REAL,
    flagged_at INTEGER NOT NULL,
    imported_at INTEGER NOT NULL
) STRICT;

CREATE TABLE pilot_steps (
    id INTEGER PRIMARY KEY,
    detector TEXT NOT NULL,
    step TEXT NOT NULL,
    taken_at INTEGER NOT NULL,
    author TEXT NOT NULL,
    -- JSON: the policy, on the step that starts a pilot.
    policy TEXT
) STRICT;

CREATE TABLE events (at INTEGER NOT NULL, text TEXT NOT NULL, PRIMARY KEY (at, text)) STRICT, WITHOUT ROWID;

-- What was fetched from a CI system, and need not be again. Deleting a run forgets its downloads.
CREATE TABLE downloads (
    key TEXT PRIMARY KEY,
    -- Null where the run had stored nothing.
    run_id INTEGER REFERENCES runs ON DELETE CASCADE
) STRICT, WITHOUT ROWID;
CREATE INDEX downloads_by_run ON downloads (run_id);

-- One row per attempt, for any SQLite client from 3.40 on.
CREATE VIEW test_attempts AS
SELECT
    runs.name AS run_id,
    runs.commit_sha,
    runs.branch,
    replace(strftime('%Y-%m-%dT%H:%M:%fZ', runs.started_at / 1000.0, 'unixepoch'), '.000Z', 'Z') AS started_at,
    tests.name AS test_id,
    nullif(batches.variant, '') AS variant,
    row_number() OVER (
        PARTITION BY runs.name, tests.name, nullif(batches.variant, '')
        ORDER BY batches.run_attempt, tries.try
    ) AS attempt,
    tries.status,
    tries.duration_ms,
    nullif(failures.error_type, '') AS error_type,
    signatures.key AS error_sig,
    nullif(failures.message, '') AS message,
    nullif(failures.trace, '') AS trace,
    batches.run_attempt,
    runs.url,
    json_extract(dimension_sets.json, '$.model_served') AS model_served,
    json_extract(dimension_sets.json, '$.provider') AS provider,
    json_extract(dimension_sets.json, '$.http_status') AS http_status,
    json_extract(dimension_sets.json, '$.passes_of_n') AS passes_of_n,
    nullif(json_remove(dimension_sets.json, '$.model_served', '$.provider', '$.http_status', '$.passes_of_n'), '{}') AS dimensions,
    tries.try,
    tests.file,
    runs.head_sha,
    runs.experiment
FROM (
    SELECT batch_id, test_id, try, status, duration_ms, failure_id FROM attempts
    UNION ALL
    SELECT blocks.batch_id, span.key + duration.key, 1, blocks.status, duration.value, NULL
    FROM blocks, json_each(blocks.durations) AS span, json_each(span.value) AS duration
) AS tries
CROSS JOIN batches ON batches.id = tries.batch_id
CROSS JOIN runs ON runs.id = batches.run_id
CROSS JOIN dimension_sets ON dimension_sets.id = batches.dimension_set_id
CROSS JOIN tests AS reported ON reported.id = tries.test_id
CROSS JOIN tests ON tests.id = coalesce(reported.alias_of, reported.id)
LEFT JOIN failures ON failures.id = tries.failure_id
LEFT JOIN signatures ON signatures.id = failures.signature_id
-- Its failures alone would give a false picture of a pruned run.
WHERE NOT runs.pruned;
