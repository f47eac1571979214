PRAGMA application_id = 1987210240;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE archive (
    environment TEXT NOT NULL,
    key TEXT NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (environment, key)
);
CREATE TABLE arms (
    pair INTEGER NOT NULL,
    condition TEXT NOT NULL,
    unfinished TEXT,            -- the reason; null if it finished
    first_success INTEGER,
    session INTEGER NOT NULL,
    PRIMARY KEY (pair, condition)
) WITHOUT ROWID;
INSERT INTO "arms" VALUES(1,'reflexion',NULL,NULL,1);
INSERT INTO "arms" VALUES(1,'retry',NULL,NULL,1);
INSERT INTO "arms" VALUES(2,'reflexion',NULL,1,1);
INSERT INTO "arms" VALUES(2,'retry',NULL,1,1);
INSERT INTO "arms" VALUES(3,'retry',NULL,NULL,1);
CREATE TABLE blobs (id INTEGER PRIMARY KEY, content NOT NULL);
INSERT INTO "blobs" VALUES(1,'You are an agent that completes a task by acting in an environment. After each of your replies you are shown what happened.

# Rules of the environment

`open N` opens door N and ends the trial. `look` describes the room.

A trial allows at most 3 actions.

# How to reply

Reply in exactly this form:

Thought: a sentence or two on where things stand and what to do next
Action: the action

Write the action in the syntax of the rules. Give one action, unless the rules allow several in a reply; then put each on its own line. Stop after the action: the observation comes from the environment, never from you. A reply without an action wastes a step. Only the environment decides whether the task is done, so keep acting until it ends the episode.');
INSERT INTO "blobs" VALUES(2,'Task: Open the door that hides the prize in room 0.

Observation 0: You see doors 1 to 4.');
INSERT INTO "blobs" VALUES(3,'{"messages": [["system", 1, null], ["user", 2, null]], "max_tokens": 1024, "choices": null}');
INSERT INTO "blobs" VALUES(4,'Action: open 1');
INSERT INTO "blobs" VALUES(5,'{"briefing":{"advice":"","guidance":"","unusable":[],"error":null},"played":{"trial":1,"task":"Open the door that hides the prize in room 0.","observation":"You see doors 1 to 4.","steps":[{"action":"open 1","observation":"Behind it is a bare wall.","thought":"","sent":true,"valid":true,"reward":0.0,"turn":1}],"ending":"ended","reward":0.0,"scores":{},"turns":1,"verdicts":[],"error":null},"seconds":0.029764564000288374,"memory_calls":0,"play_calls":1}');
INSERT INTO "blobs" VALUES(6,'{"messages": [["system", 1, null], ["user", 2, null]], "max_tokens": 1024, "choices": null}');
INSERT INTO "blobs" VALUES(7,'You attempted a task and failed. The environment will be reset and you will try again, remembering nothing but your reflections. Write the reflection that gives the next attempt its best chance.

<rules>
`open N` opens door N and ends the trial. `look` describes the room.

A trial allows at most 3 actions.
</rules>

<attempt>
Task: Open the door that hides the prize in room 0.
Observation 0: You see doors 1 to 4.
Action: open 1
Observation 1: Behind it is a bare wall.
The episode ended without success.
</attempt>

First name the mistake: the action, or the missing action, that best explains the failure, given what the observations show. Then give a short, concrete plan that avoids it, in terms of this environment''s actions. Do not retell the attempt or give general advice. Write at most 120 words of plain prose, and nothing else.');
INSERT INTO "blobs" VALUES(8,'{"messages": [["user", 7, null]], "max_tokens": 256, "choices": null}');
INSERT INTO "blobs" VALUES(9,'Action: open 4');
INSERT INTO "blobs" VALUES(10,'{"briefing":{"advice":"","guidance":"","unusable":[],"error":null},"played":{"trial":2,"task":"Open the door that hides the prize in room 0.","observation":"You see doors 1 to 4.","steps":[{"action":"open 4","observation":"Behind it is a bare wall.","thought":"","sent":true,"valid":true,"reward":0.0,"turn":1}],"ending":"ended","reward":0.0,"scores":{},"turns":1,"verdicts":[],"error":null},"seconds":0.003719698000168137,"memory_calls":0,"play_calls":1}');
INSERT INTO "blobs" VALUES(11,'Action: open 3');
INSERT INTO "blobs" VALUES(12,'Earlier attempts failed, and the environment has been reset. The guidance below comes from those attempts. Use it where it fits, and take the task and the state of things from what you see now.

<guidance>
After trial 1: Action: open 3
</guidance>

Task: Open the door that hides the prize in room 0.

Observation 0: You see doors 1 to 4.');
INSERT INTO "blobs" VALUES(13,'{"messages": [["system", 1, null], ["user", 12, null]], "max_tokens": 1024, "choices": null}');
INSERT INTO "blobs" VALUES(14,'{"briefing":{"advice":"After trial 1: Action: open 3","guidance":"After trial 1: Action: open 3","unusable":[],"error":null},"played":{"trial":2,"task":"Open the door that hides the prize in room 0.","observation":"You see doors 1 to 4.","steps":[{"action":"open 1","observation":"Behind it is a bare wall.","thought":"","sent":true,"valid":true,"reward":0.0,"turn":1}],"ending":"ended","reward":0.0,"scores":{},"turns":1,"verdicts":[],"error":null},"seconds":0.0011263530004725908,"memory_calls":1,"play_calls":1}');
INSERT INTO "blobs" VALUES(15,'Task: Open the door that hides the prize in room 1.

Observation 0: You see doors 1 to 4.');
INSERT INTO "blobs" VALUES(16,'{"messages": [["system", 1, null], ["user", 15, null]], "max_tokens": 1024, "choices": null}');
INSERT INTO "blobs" VALUES(17,'{"briefing":{"advice":"","guidance":"","unusable":[],"error":null},"played":{"trial":1,"task":"Open the door that hides the prize in room 1.","observation":"You see doors 1 to 4.","steps":[{"action":"open 4","observation":"Behind it is the prize.","thought":"","sent":true,"valid":true,"reward":1.0,"turn":1}],"ending":"success","reward":1.0,"scores":{},"turns":1,"verdicts":[],"error":null},"seconds":0.0008977440002126968,"memory_calls":0,"play_calls":1}');
INSERT INTO "blobs" VALUES(18,'Task: Open the door that hides the prize in room 2.

Observation 0: You see doors 1 to 4.');
INSERT INTO "blobs" VALUES(19,'{"messages": [["system", 1, null], ["user", 18, null]], "max_tokens": 1024, "choices": null}');
INSERT INTO "blobs" VALUES(20,'Action: open 2');
INSERT INTO "blobs" VALUES(21,'{"briefing":{"advice":"","guidance":"","unusable":[],"error":null},"played":{"trial":1,"task":"Open the door that hides the prize in room 2.","observation":"You see doors 1 to 4.","steps":[{"action":"open 2","observation":"Behind it is a bare wall.","thought":"","sent":true,"valid":true,"reward":0.0,"turn":1}],"ending":"ended","reward":0.0,"scores":{},"turns":1,"verdicts":[],"error":null},"seconds":0.0007204319999800646,"memory_calls":0,"play_calls":1}');
INSERT INTO "blobs" VALUES(22,'{"messages": [["system", 1, null], ["user", 18, null]], "max_tokens": 1024, "choices": null}');
INSERT INTO "blobs" VALUES(23,'{"briefing":{"advice":"","guidance":"","unusable":[],"error":null},"played":{"trial":2,"task":"Open the door that hides the prize in room 2.","observation":"You see doors 1 to 4.","steps":[{"action":"open 1","observation":"Behind it is a bare wall.","thought":"","sent":true,"valid":true,"reward":0.0,"turn":1}],"ending":"ended","reward":0.0,"scores":{},"turns":1,"verdicts":[],"error":null},"seconds":0.0009393420004926156,"memory_calls":0,"play_calls":1}');
INSERT INTO "blobs" VALUES(24,'You attempted a task and failed. The environment will be reset and you will try again, remembering nothing but your reflections. Write the reflection that gives the next attempt its best chance.

<rules>
`open N` opens door N and ends the trial. `look` describes the room.

A trial allows at most 3 actions.
</rules>

<attempt>
Task: Open the door that hides the prize in room 2.
Observation 0: You see doors 1 to 4.
Action: open 2
Observation 1: Behind it is a bare wall.
The episode ended without success.
</attempt>

First name the mistake: the action, or the missing action, that best explains the failure, given what the observations show. Then give a short, concrete plan that avoids it, in terms of this environment''s actions. Do not retell the attempt or give general advice. Write at most 120 words of plain prose, and nothing else.');
INSERT INTO "blobs" VALUES(25,'{"messages": [["user", 24, null]], "max_tokens": 256, "choices": null}');
CREATE TABLE calls (
    id INTEGER PRIMARY KEY,
    pair INTEGER NOT NULL,
    arm TEXT NOT NULL,
    trial INTEGER NOT NULL,
    phase TEXT NOT NULL,        -- 'memory' or 'play'
    role TEXT NOT NULL,         -- 'actor', 'writer', 'verifier', or a plugin's own
    position INTEGER NOT NULL,  -- from 0, within the phase
    model TEXT NOT NULL,
    digest BLOB NOT NULL,       -- of the request
    request INTEGER NOT NULL,   -- a blob: JSON {messages: [[role, blob, image blob]], ...}
    started REAL NOT NULL,      -- Unix time
    bound_input INTEGER NOT NULL,   -- the reservation, which counts against the caps
    bound_output INTEGER NOT NULL,  -- for as long as the usage is unknown
    bound_usd REAL,
    redone INTEGER NOT NULL DEFAULT 0,  -- its arm was discarded by --redo; it was still paid for
    -- All that follows is null for a call that is in flight or was lost.
    stop_reason TEXT,           -- a StopReason, or 'empty' for a finished reply with no text
    reply INTEGER,              -- blobs
    reasoning INTEGER,
    seconds REAL,
    estimated INTEGER,          -- 1: no usage was reported, and the figures below are estimates
    input_tokens INTEGER,       -- cached_tokens and cache_write_tokens are part of it
    output_tokens INTEGER,      -- reasoning_tokens is part of it
    cached_tokens INTEGER,
    cache_write_tokens INTEGER,
    reasoning_tokens INTEGER,
    cost_usd REAL               -- null if the model has no price
);
INSERT INTO "calls" VALUES(1,1,'#a410fdf1a890',1,'play','actor',0,'scripted',X'8D0696FF5724EFCFEC14FF0FFA1AEE3F',3,1.79890237222087430958e+09,997,1024,0.0,0,'end',4,NULL,3.42331999490852467715e-04,0,209,3,0,0,0,0.0);
INSERT INTO "calls" VALUES(2,1,'retry',2,'play','actor',0,'scripted',X'8D0696FF5724EFCFEC14FF0FFA1AEE3F',6,1.79890237222428178787e+09,997,1024,0.0,0,'end',9,NULL,3.05544100046972744166e-03,0,209,3,0,0,0,0.0);
INSERT INTO "calls" VALUES(3,1,'reflexion',2,'memory','writer',0,'scripted',X'FF379FBAFD1CCC0FF0AB60F63224C5F4',8,1.79890237222709727287e+09,985,256,0.0,0,'end',11,NULL,6.98810999892884865403e-04,0,210,3,0,0,0,0.0);
INSERT INTO "calls" VALUES(4,1,'reflexion',2,'play','actor',0,'scripted',X'0C8579F24C572DFCA46671FC3872C522',13,1.7989023722285177707e+09,1246,1024,0.0,0,'end',4,NULL,3.42983000336971599608e-04,0,271,3,0,0,0,0.0);
INSERT INTO "calls" VALUES(5,2,'#a410fdf1a890',1,'play','actor',0,'scripted',X'BCFD37C38F84B5C7A9814FE23594CC49',16,1.79890237222990560534e+09,997,1024,0.0,0,'end',9,NULL,2.43527000748144928365e-04,0,209,3,0,0,0,0.0);
INSERT INTO "calls" VALUES(6,3,'#a410fdf1a890',1,'play','actor',0,'scripted',X'0825673D6E89A652B45D2F45FDDE5792',19,1.79890237223118686681e+09,997,1024,0.0,0,'end',20,NULL,1.76220999492215923964e-04,0,209,3,0,0,0,0.0);
INSERT INTO "calls" VALUES(7,3,'retry',2,'play','actor',0,'scripted',X'0825673D6E89A652B45D2F45FDDE5792',22,1.79890237223218798631e+09,997,1024,0.0,0,'end',4,NULL,4.03557000026921741664e-04,0,209,3,0,0,0,0.0);
INSERT INTO "calls" VALUES(8,3,'reflexion',2,'memory','writer',0,'scripted',X'8C6EA55E72CF110BF03F6BE481FD0BF5',25,1.79890237223253560061e+09,985,256,0.0,0,'end',11,NULL,2.27356000323197804391e-04,0,210,3,0,0,0,0.0);
CREATE TABLE images (
    pair INTEGER NOT NULL,
    arm TEXT NOT NULL,
    trial INTEGER NOT NULL,
    step INTEGER NOT NULL,
    png INTEGER NOT NULL,       -- a blob
    PRIMARY KEY (pair, arm, trial, step)
) WITHOUT ROWID;
CREATE TABLE pairs (
    id INTEGER PRIMARY KEY,
    environment TEXT NOT NULL,
    model TEXT NOT NULL,
    case_id TEXT NOT NULL,
    repeat INTEGER NOT NULL,    -- from 1
    family TEXT,
    identity TEXT NOT NULL,     -- JSON {suite, task, state, seed}
    ordinal INTEGER,            -- the case's place in its environment; null if no longer planned
    UNIQUE (environment, model, case_id, repeat)
);
INSERT INTO "pairs" VALUES(1,'doors','scripted','0',1,NULL,'{"suite": "doors", "task": "0", "state": "0", "seed": null}',0);
INSERT INTO "pairs" VALUES(2,'doors','scripted','1',1,NULL,'{"suite": "doors", "task": "1", "state": "1", "seed": null}',1);
INSERT INTO "pairs" VALUES(3,'doors','scripted','2',1,NULL,'{"suite": "doors", "task": "2", "state": "2", "seed": null}',2);
CREATE TABLE sessions (
    id INTEGER PRIMARY KEY,
    started TEXT NOT NULL,      -- ISO 8601, UTC
    study TEXT NOT NULL,        -- JSON StudyRecord
    versions TEXT NOT NULL,     -- JSON {package: version}
    redone TEXT NOT NULL,       -- JSON [condition]
    source TEXT,                -- the run that this session was copied from, if any
    seconds REAL,               -- null while it runs, or if it was killed
    stopped TEXT                -- why it stopped early
);
INSERT INTO "sessions" VALUES(1,'2027-01-02T15:06:12+00:00','{"name":"1","trials":2,"seed":0,"repeats":1,"baseline":"retry","interval":"default","limits":{"concurrency":64,"episodes":null,"cost_usd":null,"tokens":3500,"call_seconds":600.0,"step_seconds":300.0,"backoff_seconds":0.5,"outage_seconds":900.0},"environments":{"doors":{"plugin":{"name":"doors","package":"vrl-core","version":"0.1.0","options":{"doors":4},"neutral":{"rooms":3},"title":null,"caveat":null},"given":{"plugin":"doors","rooms":3},"budget":{"steps":3,"turns":null},"cases":3,"notes":[],"provenance":{"rules and examples":"053a0777b277"},"sweep":null}},"models":{"scripted":{"plugin":{"name":"scripted","package":"vrl-core","version":"0.1.0","options":{"replies":["Action: open 1","Action: open 2","Action: open 3","Action: open 4"],"answer":null},"neutral":{"seconds":0.0},"title":null,"caveat":"The model is scripted, so these scores are not findings."},"history_chars":60000,"priced":true,"price":null,"group":null,"writer_only":false,"sweep":null}},"conditions":{"retry":{"update":{"name":"retry","package":"vrl-core","version":"0.1.0","options":{},"neutral":{},"title":null,"caveat":null},"scheduler":{"name":"always","package":"vrl-core","version":"0.1.0","options":{},"neutral":{},"title":null,"caveat":null},"actor":{"name":"react","package":"vrl-core","version":"0.1.0","options":{"window":null,"examples":true,"max_tokens":1024,"verifier":false,"prompt":"prompt ccda80f31307","task_prompt":"prompt 7456a2595684","choice_prompt":"prompt 0522d3cc90ab"},"neutral":{},"title":null,"caveat":null},"writer":null,"trials":2,"budgets":{"doors":{"steps":3,"turns":null}},"first":{"doors":"#a410fdf1a890"},"extra_budget":false,"match":null,"match_on":"tokens","sweep":null},"reflexion":{"update":{"name":"reflexion","package":"vrl-plugins-updates","version":"0.1.0","options":{"window":null,"max_tokens":256,"prompt":"prompt 3ca793e7b629"},"neutral":{},"title":"Reflexion","caveat":null},"scheduler":{"name":"always","package":"vrl-core","version":"0.1.0","options":{},"neutral":{},"title":null,"caveat":null},"actor":{"name":"react","package":"vrl-core","version":"0.1.0","options":{"window":null,"examples":true,"max_tokens":1024,"verifier":false,"prompt":"prompt ccda80f31307","task_prompt":"prompt 7456a2595684","choice_prompt":"prompt 0522d3cc90ab"},"neutral":{},"title":null,"caveat":null},"writer":null,"trials":2,"budgets":{"doors":{"steps":3,"turns":null}},"first":{"doors":"#a410fdf1a890"},"extra_budget":false,"match":null,"match_on":"tokens","sweep":null}}}','{"python": "3.11.7", "vrl-core": "0.1.0", "vrl-plugins-updates": "0.1.0", "genai-prices": "0.4.2"}','[]',NULL,5.5003749000206880737e-02,'the next call could pass the cap limits.tokens = 3500: 1,760 is spent or held for calls of unknown usage, and a call has to reserve 2,270. Raise the cap to go on.');
CREATE TABLE starts (
    environment TEXT NOT NULL,
    case_id TEXT NOT NULL,
    trial INTEGER NOT NULL,
    code TEXT NOT NULL,
    digest BLOB NOT NULL,
    PRIMARY KEY (environment, case_id, trial, code)
) WITHOUT ROWID;
INSERT INTO "starts" VALUES('doors','0',1,'2ebdb87e9343',X'CDFA8750FED804EBE5905A485345A409');
INSERT INTO "starts" VALUES('doors','0',2,'2ebdb87e9343',X'CDFA8750FED804EBE5905A485345A409');
INSERT INTO "starts" VALUES('doors','1',1,'2ebdb87e9343',X'F76BDB956266B099E7E6DF3D4818D611');
INSERT INTO "starts" VALUES('doors','2',1,'2ebdb87e9343',X'9B273476042212A0DD2871D8BBBD15C7');
INSERT INTO "starts" VALUES('doors','2',2,'2ebdb87e9343',X'9B273476042212A0DD2871D8BBBD15C7');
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
    detail INTEGER NOT NULL,    -- a blob: JSON TrialRecord
    play_code TEXT NOT NULL,    -- digests of the plugin code that played it and that advised it
    memory_code TEXT NOT NULL,
    session INTEGER NOT NULL,
    PRIMARY KEY (pair, arm, trial)
);
INSERT INTO "trials" VALUES(1,'#a410fdf1a890',1,'ended',0.0,'{}',1,1,0,1,2.97645640002883737906e-02,'["open 1"]',NULL,0,0,0,NULL,5,'2ebdb87e9343/247c766c8880','',1);
INSERT INTO "trials" VALUES(1,'retry',2,'ended',0.0,'{}',1,1,0,1,3.71969800016813678666e-03,'["open 4"]',NULL,0,0,0,NULL,10,'2ebdb87e9343/247c766c8880','3909a034ad97',1);
INSERT INTO "trials" VALUES(1,'reflexion',2,'ended',0.0,'{}',1,1,0,1,1.12635300047259079292e-03,'["open 1"]',NULL,29,29,0,NULL,14,'2ebdb87e9343/247c766c8880','ca0bcb35588e',1);
INSERT INTO "trials" VALUES(2,'#a410fdf1a890',1,'success',1.0,'{}',1,1,0,1,8.97744000212696846574e-04,'["open 4"]',NULL,0,0,0,NULL,17,'2ebdb87e9343/247c766c8880','',1);
INSERT INTO "trials" VALUES(3,'#a410fdf1a890',1,'ended',0.0,'{}',1,1,0,1,7.20431999980064574629e-04,'["open 2"]',NULL,0,0,0,NULL,21,'2ebdb87e9343/247c766c8880','',1);
INSERT INTO "trials" VALUES(3,'retry',2,'ended',0.0,'{}',1,1,0,1,9.39342000492615625262e-04,'["open 1"]',NULL,0,0,0,NULL,23,'2ebdb87e9343/247c766c8880','3909a034ad97',1);
CREATE INDEX calls_by_trial ON calls (pair, arm, trial);
COMMIT;
