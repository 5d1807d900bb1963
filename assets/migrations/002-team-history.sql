-- One row: the version of the rules that made the stored signatures. A program with other rules signs them again.
CREATE TABLE signature_rules (version INTEGER NOT NULL) STRICT;
INSERT INTO signature_rules (version) VALUES (1);

-- The failures of pruned runs share one bare row of `failures` for each signature, whose hash is the signature's id.
-- These failures keep their text, one for each such signature, so that it can be worked out again under new rules.
CREATE TABLE pruned_examples (failure_id INTEGER PRIMARY KEY REFERENCES failures) STRICT;

-- The program that ran the test, where it is one that flakedesk can drive.
ALTER TABLE tests ADD COLUMN runner TEXT;

-- What an attempt printed, masked and deflated. Every failure and later try has its own row.
CREATE TABLE outputs (
    test_id INTEGER NOT NULL,
    batch_id INTEGER NOT NULL REFERENCES batches ON DELETE CASCADE,
    try INTEGER NOT NULL,
    -- A pass at the first try, which is kept only to compare failures with: one for each test and variant.
    is_comparison INTEGER NOT NULL,
    deflated BLOB NOT NULL,
    UNIQUE (test_id, batch_id, try)
) STRICT;
CREATE INDEX outputs_by_batch ON outputs (batch_id);
CREATE INDEX outputs_for_comparison ON outputs (test_id) WHERE is_comparison;

-- An order in which tests ran, stored once however often it comes. The encoding is in src/store/orders.rs.
CREATE TABLE orders (id INTEGER PRIMARY KEY, hash INTEGER NOT NULL UNIQUE, tests BLOB NOT NULL) STRICT;

-- The order of the reports that were stored together for one job.
CREATE TABLE job_orders (
    run_id INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    variant TEXT NOT NULL,
    run_attempt INTEGER NOT NULL,
    order_id INTEGER NOT NULL REFERENCES orders,
    -- JSON: the worker and seed of each of the order's lanes. Null where no lane has either.
    lanes TEXT,
    PRIMARY KEY (run_id, variant, run_attempt, order_id)
) STRICT, WITHOUT ROWID;
-- Without it, deleting each order would read the whole table to check its references.
CREATE INDEX job_orders_by_order ON job_orders (order_id);

-- The executions of each CI job, in the order of their attempts. Older GitLab gives a retry a new id and no count.
CREATE TABLE ci_jobs (
    id INTEGER PRIMARY KEY,
    run_id INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    job TEXT NOT NULL,
    execution TEXT NOT NULL,
    UNIQUE (run_id, job, execution)
) STRICT;

-- A start may be backdated, so a pilot's steps are in the order of when they were recorded.
ALTER TABLE pilot_steps ADD COLUMN recorded_at INTEGER NOT NULL DEFAULT 0;
UPDATE pilot_steps SET recorded_at = id + (SELECT max(taken_at) FROM pilot_steps AS own WHERE own.id <= pilot_steps.id);

-- Labels are in the order of `made_at`. One that replaced a label with a later date must still come after it.
CREATE INDEX labels_by_test ON labels (test_id, author);
UPDATE labels SET made_at = replaced.newest + replaced.place
FROM (
    SELECT id, row_number() OVER own AS place,
        max(made_at) OVER (own ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS newest
    FROM labels WHERE withdrawn_at IS NULL
    WINDOW own AS (PARTITION BY test_id, run_name, variant, author ORDER BY id)
) AS replaced
WHERE replaced.id = labels.id AND replaced.newest >= labels.made_at;

-- The version of the reading rules that made the fingerprint. Later rules recognise the report by its results instead.
ALTER TABLE receipts ADD COLUMN rules INTEGER NOT NULL DEFAULT 1;

-- Where people's work on a test stands. A step is never changed or deleted; undoing it sets `withdrawn_at`.
-- A test's steps are in the order of `made_at` and then `uid`, which is the same in every copy of a history.
CREATE TABLE triage_steps (
    uid TEXT PRIMARY KEY DEFAULT (lower(hex(randomblob(16)))),
    test_id INTEGER NOT NULL REFERENCES tests,
    kind TEXT NOT NULL,
    -- The assignee, the note, or the commit of a fix.
    text TEXT,
    snoozed_until INTEGER,
    -- For a fix: the newest run when it was recorded, which places the runs that have no date.
    run_name TEXT,
    -- For a fix that `verify` has proven: what it found.
    proof TEXT,
    author TEXT NOT NULL,
    made_at INTEGER NOT NULL,
    withdrawn_at INTEGER
) STRICT, WITHOUT ROWID;
CREATE INDEX triage_steps_by_test ON triage_steps (test_id, made_at);
-- Every ingest looks for such reports, and must not read all the others to find them.
CREATE INDEX receipts_by_rules ON receipts (rules, first_at);

-- The rest lets histories be merged: records never change, and their marks move only one way.

-- A run's identity is its `content`, or else its name. Ingesting it after a deletion makes the next generation.
ALTER TABLE runs ADD COLUMN generation INTEGER NOT NULL DEFAULT 0;
-- Orders the runs that have the same `ingested_at`.
ALTER TABLE runs ADD COLUMN arrival INTEGER NOT NULL DEFAULT 0;
-- A run that merely arrived pruned becomes whole when a whole copy arrives. One that was pruned here does not.
ALTER TABLE runs ADD COLUMN pruned_here INTEGER NOT NULL DEFAULT 0;
UPDATE runs SET arrival = id, pruned_here = pruned;

-- A generation of a run that was deleted, or that turned out to be its successor. Both are given by their identities.
CREATE TABLE run_endings (
    id INTEGER PRIMARY KEY,
    run ANY NOT NULL,
    generation INTEGER NOT NULL,
    successor ANY,
    successor_generation INTEGER
) STRICT;
CREATE INDEX run_endings_by_run ON run_endings (run);

-- What one ingest added to one job: receipts, batches and an order. It is the unit in which results are merged.
CREATE TABLE deliveries (
    id INTEGER PRIMARY KEY,
    run_id INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    run_attempt INTEGER NOT NULL,
    variant TEXT NOT NULL,
    pruned INTEGER NOT NULL DEFAULT 0,
    -- Deflated JSON of the delivery as it was made, where its rows differ because it met a repeat or a rival.
    original BLOB
) STRICT;
CREATE INDEX deliveries_by_run ON deliveries (run_id);
ALTER TABLE receipts ADD COLUMN delivery_id INTEGER NOT NULL DEFAULT 0;
ALTER TABLE batches ADD COLUMN delivery_id INTEGER NOT NULL DEFAULT 0;
ALTER TABLE job_orders ADD COLUMN delivery_id INTEGER NOT NULL DEFAULT 0;

INSERT INTO deliveries (run_id, run_attempt, variant, pruned)
SELECT run_id, run_attempt, variant, pruned
FROM (SELECT run_id, run_attempt, variant FROM receipts UNION SELECT run_id, run_attempt, variant FROM batches)
JOIN runs ON runs.id = run_id;
UPDATE receipts SET delivery_id = own.id FROM deliveries AS own
WHERE (own.run_id, own.run_attempt, own.variant) = (receipts.run_id, receipts.run_attempt, receipts.variant);
UPDATE batches SET delivery_id = own.id FROM deliveries AS own
WHERE (own.run_id, own.run_attempt, own.variant) = (batches.run_id, batches.run_attempt, batches.variant);

-- Counts the changes of a test's file and runner. The highest wins a merge.
ALTER TABLE tests ADD COLUMN revision INTEGER NOT NULL DEFAULT 0;

-- Taking these steps in order gives `tests.alias_of`. One with no new test undoes an alias.
CREATE TABLE alias_steps (
    id INTEGER PRIMARY KEY,
    test_id INTEGER NOT NULL REFERENCES tests,
    new_test_id INTEGER REFERENCES tests,
    made_at INTEGER NOT NULL
) STRICT;

ALTER TABLE flags ADD COLUMN withdrawn_at INTEGER;
CREATE INDEX flags_by_test ON flags (test_id);

-- How often the event was removed or added again. It stands while this is even.
ALTER TABLE events ADD COLUMN turns INTEGER NOT NULL DEFAULT 0;

-- JSON: the name, content and commit that the run had at the time. `run_name` follows that run when it is renamed.
ALTER TABLE labels ADD COLUMN run_reference TEXT;
ALTER TABLE triage_steps ADD COLUMN run_reference TEXT;
UPDATE labels SET run_reference = (
    SELECT json_array(run_name, max(content), max(commit_sha)) FROM runs WHERE name = run_name
) WHERE run_name NOTNULL;
CREATE TRIGGER label_refers AFTER INSERT ON labels WHEN new.run_name NOTNULL AND new.run_reference ISNULL BEGIN
    UPDATE labels SET run_reference = (
        SELECT json_array(new.run_name, max(content), max(commit_sha)) FROM runs WHERE name = new.run_name
    ) WHERE id = new.id;
END;
CREATE TRIGGER triage_step_refers AFTER INSERT ON triage_steps
WHEN new.run_name NOTNULL AND new.run_reference ISNULL BEGIN
    UPDATE triage_steps SET run_reference = (
        SELECT json_array(new.run_name, max(content), max(commit_sha)) FROM runs WHERE name = new.run_name
    ) WHERE uid = new.uid;
END;

-- Which rows have changed, in order, so that only those need be shared. It is never merged, and pruning is not in it.
CREATE TABLE changes (
    id INTEGER PRIMARY KEY,
    -- The row's table and key.
    kind TEXT NOT NULL,
    key ANY NOT NULL,
    -- The remote that the change came from, and so has it already.
    remote TEXT
) STRICT;
INSERT INTO changes (kind, key)
SELECT 'runs', id FROM runs
UNION ALL SELECT 'deliveries', id FROM deliveries
UNION ALL SELECT 'downloads', key FROM downloads WHERE run_id ISNULL
UNION ALL SELECT 'labels', id FROM labels
UNION ALL SELECT 'flags', id FROM flags
UNION ALL SELECT 'pilot_steps', id FROM pilot_steps
UNION ALL SELECT 'events', at FROM events;

CREATE TRIGGER run_added AFTER INSERT ON runs
BEGIN INSERT INTO changes (kind, key) VALUES ('runs', new.id); END;
CREATE TRIGGER run_changed AFTER UPDATE ON runs
WHEN (old.name, old.commit_sha, old.branch, old.started_at, old.url, old.head_sha, old.experiment, old.content)
    IS NOT (new.name, new.commit_sha, new.branch, new.started_at, new.url, new.head_sha, new.experiment, new.content)
    OR (old.ingested_at, old.arrival) != (new.ingested_at, new.arrival)
BEGIN INSERT INTO changes (kind, key) VALUES ('runs', new.id); END;
-- Others may have given the run another id or commit, so its results are shared again under this one.
CREATE TRIGGER run_identified AFTER UPDATE ON runs
WHEN (old.commit_sha, old.content) IS NOT (new.commit_sha, new.content)
BEGIN INSERT INTO changes (kind, key) SELECT 'deliveries', id FROM deliveries WHERE run_id = new.id; END;
CREATE TRIGGER ci_job_added AFTER INSERT ON ci_jobs
BEGIN INSERT INTO changes (kind, key) VALUES ('runs', new.run_id); END;
CREATE TRIGGER download_added AFTER INSERT ON downloads BEGIN
    INSERT INTO changes (kind, key) VALUES (iif(new.run_id ISNULL, 'downloads', 'runs'), coalesce(new.run_id, new.key));
END;
CREATE TRIGGER run_ended AFTER INSERT ON run_endings
BEGIN INSERT INTO changes (kind, key) VALUES ('run_endings', new.id); END;
CREATE TRIGGER delivery_added AFTER INSERT ON deliveries
BEGIN INSERT INTO changes (kind, key) VALUES ('deliveries', new.id); END;
CREATE TRIGGER test_changed AFTER UPDATE OF revision ON tests
BEGIN INSERT INTO changes (kind, key) VALUES ('tests', new.id); END;
CREATE TRIGGER alias_step_added AFTER INSERT ON alias_steps
BEGIN INSERT INTO changes (kind, key) VALUES ('alias_steps', new.id); END;
CREATE TRIGGER label_added AFTER INSERT ON labels
BEGIN INSERT INTO changes (kind, key) VALUES ('labels', new.id); END;
CREATE TRIGGER label_withdrawn AFTER UPDATE OF withdrawn_at ON labels
BEGIN INSERT INTO changes (kind, key) VALUES ('labels', new.id); END;
CREATE TRIGGER flag_added AFTER INSERT ON flags
BEGIN INSERT INTO changes (kind, key) VALUES ('flags', new.id); END;
CREATE TRIGGER flag_withdrawn AFTER UPDATE OF withdrawn_at ON flags
BEGIN INSERT INTO changes (kind, key) VALUES ('flags', new.id); END;
CREATE TRIGGER pilot_step_added AFTER INSERT ON pilot_steps
BEGIN INSERT INTO changes (kind, key) VALUES ('pilot_steps', new.id); END;
CREATE TRIGGER triage_step_added AFTER INSERT ON triage_steps
BEGIN INSERT INTO changes (kind, key) VALUES ('triage_steps', new.uid); END;
CREATE TRIGGER triage_step_withdrawn AFTER UPDATE OF withdrawn_at ON triage_steps
BEGIN INSERT INTO changes (kind, key) VALUES ('triage_steps', new.uid); END;
CREATE TRIGGER event_added AFTER INSERT ON events
BEGIN INSERT INTO changes (kind, key) VALUES ('events', new.at); END;
CREATE TRIGGER event_turned AFTER UPDATE OF turns ON events
BEGIN INSERT INTO changes (kind, key) VALUES ('events', new.at); END;

-- One row: how many stored results have been changed or deleted. While it stands, a reader needs only the new batches.
CREATE TABLE rewrites (count INTEGER NOT NULL) STRICT;
INSERT INTO rewrites (count) VALUES (0);

-- The next three tables only save work. They are local and never merged, and emptying them changes no answer.
-- A pack repeats the rows of `batches` and `attempts` that follow the pack before it, in a form that is quick to read.
CREATE TABLE packs (last_batch_id INTEGER PRIMARY KEY, sealed BLOB NOT NULL) STRICT;
-- At most one row: the same for the rows of `tests`, up to the newest that there was.
CREATE TABLE test_packs (id INTEGER PRIMARY KEY, sealed BLOB NOT NULL) STRICT;
-- At most one row: each failing test's account of the runs before the window.
CREATE TABLE checkpoints (id INTEGER PRIMARY KEY, sealed BLOB NOT NULL) STRICT;

CREATE TRIGGER batch_changed AFTER UPDATE ON batches
BEGIN UPDATE rewrites SET count = count + 1; DELETE FROM packs WHERE last_batch_id >= old.id; END;
CREATE TRIGGER batch_deleted AFTER DELETE ON batches
BEGIN UPDATE rewrites SET count = count + 1; DELETE FROM packs WHERE last_batch_id >= old.id; END;
CREATE TRIGGER attempt_changed AFTER UPDATE ON attempts
BEGIN UPDATE rewrites SET count = count + 1; DELETE FROM packs WHERE last_batch_id >= old.batch_id; END;
CREATE TRIGGER test_rewritten AFTER UPDATE ON tests BEGIN DELETE FROM test_packs; END;
CREATE TRIGGER failure_signed AFTER UPDATE OF signature_id ON failures
BEGIN UPDATE rewrites SET count = count + 1; DELETE FROM packs; END;

-- The git remotes that this history was synced with. Like `sync_pieces`, it is local and never merged.
CREATE TABLE sync_remotes (
    identity TEXT PRIMARY KEY,
    -- As the user last named it, with no credentials.
    name TEXT NOT NULL,
    -- The remote that was reached last has the highest.
    turn INTEGER NOT NULL,
    -- The mark up to which changes have been pushed. Null before the first push.
    pushed INTEGER
) STRICT, WITHOUT ROWID;

-- The pieces of each remote whose content this history has.
CREATE TABLE sync_pieces (remote TEXT NOT NULL, id BLOB NOT NULL, PRIMARY KEY (remote, id)) STRICT, WITHOUT ROWID;

-- What experiments showed to make a test fail. A diagnosis is never changed or deleted; a later one overrules it.
CREATE TABLE diagnoses (
    uid TEXT PRIMARY KEY DEFAULT (lower(hex(randomblob(16)))),
    test_id INTEGER NOT NULL REFERENCES tests,
    -- JSON: the cause, the conditions under which the test failed, and what was ruled out.
    findings BLOB NOT NULL,
    commit_sha TEXT,
    author TEXT NOT NULL,
    made_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX diagnoses_by_test ON diagnoses (test_id, made_at);
CREATE TRIGGER diagnosis_added AFTER INSERT ON diagnoses
BEGIN INSERT INTO changes (kind, key) VALUES ('diagnoses', new.uid); END;

-- JSON: the dimensions of an attempt whose values are too many to make batches by, such as a request's id.
CREATE TABLE own_values (
    batch_id INTEGER NOT NULL REFERENCES batches ON DELETE CASCADE,
    test_id INTEGER NOT NULL,
    try INTEGER NOT NULL,
    json TEXT NOT NULL,
    PRIMARY KEY (batch_id, test_id, try)
) STRICT, WITHOUT ROWID;

-- Both are nearly always empty. They let the view see at once that an attempt is its test's first.
CREATE INDEX attempts_before_first ON attempts (test_id) WHERE try < 1;
CREATE INDEX tests_by_alias ON tests (alias_of) WHERE alias_of NOTNULL;

-- It is a view of its own because SQLite passes no condition into a WITH clause that is used twice.
CREATE VIEW stored_tries (batch_id, test_id, try, status, duration_ms, failure_id) AS
SELECT blocks.batch_id, span.key + duration.key, 1, blocks.status, duration.value, NULL
FROM blocks, json_each(blocks.durations) AS span, json_each(span.value) AS duration
UNION ALL
SELECT batch_id, test_id, try, status, duration_ms, failure_id FROM attempts;

-- One row per attempt, for any SQLite client from 3.40 on. A query pays only for the rows and columns that it uses:
-- a condition on `status` passes over whole blocks, and attempts are numbered only if a later one's number is read.
DROP VIEW IF EXISTS test_attempts;
CREATE VIEW test_attempts AS
-- The attempts of the tests that may have been tried more than once in their run.
WITH numbered AS MATERIALIZED (
    SELECT batch_id, test_id, try, row_number() OVER (
        PARTITION BY run_id, coalesce(alias_of, test_id), variant ORDER BY run_attempt, try, test_id
    ) AS attempt
    FROM stored_tries CROSS JOIN batches ON batches.id = batch_id CROSS JOIN tests ON tests.id = test_id
    WHERE run_id IN (SELECT run_id FROM batches WHERE run_attempt > 1)
        OR coalesce(alias_of, test_id) IN (SELECT alias_of FROM tests WHERE alias_of NOTNULL)
        OR (run_id, test_id) IN (SELECT run_id, test_id FROM attempts JOIN batches ON id = batch_id WHERE try != 1)
),
described AS NOT MATERIALIZED (
    SELECT tries.*, run_id, run_attempt, variant, coalesce(
        (
            SELECT json_patch(own.json, dimension_sets.json) FROM own_values AS own
            WHERE own.batch_id = tries.batch_id AND own.test_id = tries.test_id AND own.try = tries.try
        ),
        dimension_sets.json
    ) AS json
    FROM stored_tries AS tries
    CROSS JOIN batches ON batches.id = tries.batch_id
    CROSS JOIN dimension_sets ON dimension_sets.id = batches.dimension_set_id
)
SELECT
    runs.name AS run_id,
    runs.commit_sha,
    runs.branch,
    replace(strftime('%Y-%m-%dT%H:%M:%fZ', runs.started_at / 1000.0, 'unixepoch'), '.000Z', 'Z') AS started_at,
    tests.name AS test_id,
    nullif(described.variant, '') AS variant,
    CASE
        WHEN described.run_attempt > 1 OR described.try != 1 OR reported.id > tests.id
            OR EXISTS (SELECT 1 FROM tests AS former WHERE former.alias_of = tests.id AND former.id < reported.id)
            OR tests.id IN (
                SELECT coalesce(alias_of, id) FROM attempts CROSS JOIN tests ON id = test_id WHERE try < 1
            )
        THEN coalesce((
            SELECT attempt FROM numbered
            WHERE numbered.batch_id = described.batch_id AND numbered.test_id = described.test_id
                AND numbered.try = described.try
        ), 1)
        ELSE 1
    END AS attempt,
    described.status,
    described.duration_ms,
    nullif(failures.error_type, '') AS error_type,
    signatures.key AS error_sig,
    nullif(failures.message, '') AS message,
    nullif(failures.trace, '') AS trace,
    described.run_attempt,
    runs.url,
    json_extract(described.json, '$.model_served') AS model_served,
    json_extract(described.json, '$.provider') AS provider,
    json_extract(described.json, '$.http_status') AS http_status,
    json_extract(described.json, '$.passes_of_n') AS passes_of_n,
    nullif(json_remove(described.json, '$.model_served', '$.provider', '$.http_status', '$.passes_of_n'), '{}') AS dimensions,
    described.try,
    tests.file,
    runs.head_sha,
    runs.experiment
FROM described
CROSS JOIN runs ON runs.id = described.run_id
CROSS JOIN tests AS reported ON reported.id = described.test_id
CROSS JOIN tests ON tests.id = coalesce(reported.alias_of, reported.id)
LEFT JOIN failures ON failures.id = described.failure_id
LEFT JOIN signatures ON signatures.id = failures.signature_id
-- Its failures alone would give a false picture of a pruned run.
WHERE NOT runs.pruned;
