-- A run's format. Its version is PRAGMA user_version. Columns marked JSON hold the records of
-- records.py and protocol/records.py. A column that is added needs a default or has to allow null,
-- since migrations.py copies older runs into these tables by column name.

-- One row for each `vrl run`. The last one holds the study as it now stands.
CREATE TABLE sessions (
    id INTEGER PRIMARY KEY,
    started TEXT NOT NULL,      -- ISO 8601, UTC
    study TEXT NOT NULL,        -- JSON StudyRecord
    versions TEXT NOT NULL,     -- JSON {package: version}
    redone TEXT NOT NULL,       -- JSON [condition]
    redone_cases TEXT NOT NULL DEFAULT '{}',    -- JSON {condition: [case]}, where only some were
    source TEXT,                -- the run that this session was copied from, if any
    seconds REAL,               -- null while it runs, or if it was killed
    stopped TEXT,               -- why it stopped early
    capped INTEGER NOT NULL DEFAULT 0   -- 1 if that was a cap
);

-- The manifest. Every condition plays every pair.
CREATE TABLE pairs (
    id INTEGER PRIMARY KEY,
    environment TEXT NOT NULL,
    model TEXT NOT NULL,
    case_id TEXT NOT NULL,
    repeat INTEGER NOT NULL,    -- from 1
    family TEXT,
    identity TEXT NOT NULL,     -- JSON {suite, task, state, seed}
    ordinal INTEGER,            -- the case's place in its environment; null if no longer planned
    position INTEGER,           -- its place in the order of play; in format 1 that was the id
    stream_position INTEGER,    -- from 0, with a memory across tasks. A training pair has only this
    planned_in INTEGER,         -- the last session that planned it; null in format 1
    UNIQUE (environment, model, case_id, repeat)
);

-- How a condition fared on a pair. With no row, it has not got there yet.
CREATE TABLE arms (
    pair INTEGER NOT NULL,
    condition TEXT NOT NULL,
    unfinished TEXT,            -- the reason; null if it finished
    first_success INTEGER,
    session INTEGER NOT NULL,
    PRIMARY KEY (pair, condition)
) WITHOUT ROWID;

-- Finished trials. `arm` is a condition's label or, for trial 1, its ConditionRecord.first.
CREATE TABLE trials (
    pair INTEGER NOT NULL,
    arm TEXT NOT NULL,
    trial INTEGER NOT NULL,
    ending TEXT NOT NULL,       -- a key of ENDINGS; 'success' alone is success
    reward REAL NOT NULL,
    scores TEXT NOT NULL,       -- JSON {name: number}
    steps INTEGER NOT NULL,     -- charged
    sent INTEGER NOT NULL,      -- of those, actions that reached the environment
    invalid INTEGER NOT NULL,   -- of those, actions that it rejected
    turns INTEGER NOT NULL,
    seconds REAL NOT NULL,      -- of play; the update's time is in its calls
    actions TEXT NOT NULL,      -- JSON [action], those sent
    verdicts TEXT,              -- JSON [[step, on_course]], null if there are none
    advice_chars INTEGER NOT NULL,
    guidance_chars INTEGER NOT NULL,
    unusable INTEGER NOT NULL,  -- writer replies that the update could not use
    error TEXT,                 -- the traceback of the update, the scheduler or the Actor
    unmetered INTEGER NOT NULL DEFAULT 0,   -- the Actor acted with no metered call
    detail INTEGER NOT NULL,    -- a blob: JSON TrialRecord
    play_code TEXT NOT NULL,    -- digests of the plugin code that played it and that advised it
    memory_code TEXT NOT NULL,
    session INTEGER NOT NULL,
    counts TEXT,                -- JSON {name: number} of what its episode used; null if none
    PRIMARY KEY (pair, arm, trial)
);

-- The journal and the ledger. A row is written before its request is sent, and removed only if the
-- request was surely not billed. The calls made before trial t to advise it belong to trial t.
CREATE TABLE calls (
    id INTEGER PRIMARY KEY,
    pair INTEGER NOT NULL,
    arm TEXT NOT NULL,
    trial INTEGER NOT NULL,
    phase TEXT NOT NULL,        -- 'memory' or 'play'; in a stream also 'judge' and 'learn'
    role TEXT NOT NULL,         -- 'actor', 'writer', 'verifier', 'control', or a plugin's own
    position INTEGER NOT NULL,  -- from 0, within the phase
    model TEXT NOT NULL,
    request INTEGER NOT NULL,   -- a row of `requests`
    started REAL NOT NULL,      -- Unix time
    bound_input INTEGER NOT NULL,   -- the reservation, which counts against the caps
    bound_output INTEGER NOT NULL,  -- for as long as the usage is unknown
    bound_usd REAL,
    redone INTEGER NOT NULL DEFAULT 0,  -- its arm was discarded by --redo; it was still paid for
    void INTEGER NOT NULL DEFAULT 0,    -- it is booked, but its reply was not used and never will be
    abandoned_after REAL,       -- the seconds after which the plugin stopped waiting for the reply
    -- All that follows is null for a call that is in flight or was lost.
    stop_reason TEXT,           -- a StopReason, or 'empty' for a finished reply with no text
    reply INTEGER,              -- a blob: JSON Reply
    served_model TEXT,          -- who answered, where the server says so
    served_fingerprint TEXT,
    served_provider TEXT,
    seconds REAL,
    estimated INTEGER,          -- 1: no usage was reported, and the figures below are estimates
    input_tokens INTEGER,       -- cached_tokens and cache_write_tokens are part of it
    output_tokens INTEGER,      -- reasoning_tokens is part of it
    cached_tokens INTEGER,
    cache_write_tokens INTEGER,
    reasoning_tokens INTEGER,
    cost_usd REAL               -- null if the model has no price
);
CREATE INDEX calls_by_trial ON calls (pair, arm, trial);

-- Finished calls of `remember`, each under the last pair of its window and its first trial's arm.
CREATE TABLE lessons (
    pair INTEGER NOT NULL,
    arm TEXT NOT NULL,
    cases INTEGER NOT NULL,     -- how many the memory has been taught, with this window
    calls INTEGER NOT NULL,
    unusable TEXT NOT NULL,     -- JSON [reason]
    error TEXT,                 -- the traceback of the memory
    size INTEGER,               -- the characters that it then held, if they were counted
    PRIMARY KEY (pair, arm)
);

-- Where a resume rebuilt a memory, and the memory did not do what was recorded of it.
CREATE TABLE rebuilds (
    pair INTEGER NOT NULL,
    arm TEXT NOT NULL,
    PRIMARY KEY (pair, arm)
) WITHOUT ROWID;

-- A conversation sends its past again with every turn. So each request, as JSON, is compressed by
-- Zstandard with an earlier one as its dictionary, and takes up only what is new in it.
CREATE TABLE requests (
    id INTEGER PRIMARY KEY,
    base INTEGER,               -- that earlier request, if any
    digest BLOB NOT NULL,       -- of the JSON
    checksum BLOB NOT NULL,     -- of the other columns
    packed BLOB NOT NULL
);

-- What was found out about a server, such as that it has no system role.
CREATE TABLE findings (
    subject TEXT NOT NULL,      -- a table of the config, such as 'models.nano'
    name TEXT NOT NULL,
    value TEXT NOT NULL,        -- JSON
    note TEXT,                  -- what reports say of it
    session INTEGER,
    PRIMARY KEY (subject, name)
) WITHOUT ROWID;

-- Long texts and PNGs, apart from the rows that reports scan.
CREATE TABLE blobs (id INTEGER PRIMARY KEY, content NOT NULL);

-- What the Actor was shown after `step` steps.
CREATE TABLE images (
    pair INTEGER NOT NULL,
    arm TEXT NOT NULL,
    trial INTEGER NOT NULL,
    step INTEGER NOT NULL,
    png INTEGER NOT NULL,       -- a blob
    PRIMARY KEY (pair, arm, trial, step)
) WITHOUT ROWID;

-- A digest of the task and the first observation, which every condition has to meet.
CREATE TABLE starts (
    environment TEXT NOT NULL,
    case_id TEXT NOT NULL,
    trial INTEGER NOT NULL,
    code TEXT NOT NULL,
    digest BLOB NOT NULL,
    PRIMARY KEY (environment, case_id, trial, code)
) WITHOUT ROWID;

-- What the episode of an unfinished trial has had from outside services, such as a robot's policy.
-- When the trial finishes, these move into its TrialRecord.
CREATE TABLE service_calls (
    pair INTEGER NOT NULL,
    arm TEXT NOT NULL,
    trial INTEGER NOT NULL,
    position INTEGER NOT NULL,  -- from 0
    service TEXT NOT NULL,
    request TEXT NOT NULL,      -- the episode's short description of it
    reply TEXT NOT NULL,
    PRIMARY KEY (pair, arm, trial, position)
);

-- What each such service has said that it is. A second row means that the user accepted a change.
CREATE TABLE services (
    environment TEXT NOT NULL,
    service TEXT NOT NULL,
    served TEXT NOT NULL,
    PRIMARY KEY (environment, service, served)
);

-- Text that an environment fetched from outside.
CREATE TABLE archive (
    environment TEXT NOT NULL,
    key TEXT NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (environment, key)
);
