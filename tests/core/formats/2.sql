PRAGMA application_id = 1987210240;
PRAGMA user_version = 2;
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
    unfinished TEXT,
    first_success INTEGER,
    session INTEGER NOT NULL,
    PRIMARY KEY (pair, condition)
) WITHOUT ROWID;
INSERT INTO "arms" VALUES(2,'reflexion',NULL,1,1);
INSERT INTO "arms" VALUES(2,'retry',NULL,1,1);
INSERT INTO "arms" VALUES(3,'reflexion',NULL,NULL,1);
INSERT INTO "arms" VALUES(3,'retry',NULL,NULL,1);
CREATE TABLE blobs (id INTEGER PRIMARY KEY, content NOT NULL);
INSERT INTO "blobs" VALUES(1,'{"text":"Action: open 4","usage":{"input_tokens":209,"output_tokens":3}}');
INSERT INTO "blobs" VALUES(2,'{"briefing":{"advice":"","guidance":"","unusable":[],"error":null,"recalled_chars":0},"played":{"trial":1,"task":"Open the door that hides the prize in room 1.","observation":"You see doors 1 to 4.","steps":[{"action":"open 4","observation":"Behind it is the prize.","thought":"","sent":true,"valid":true,"reward":1.0,"turn":1,"brief":null,"cost":1}],"ending":"success","reward":1.0,"scores":{},"turns":1,"verdicts":[],"error":null,"start_fingerprint":"","counts":{},"service_calls":[]},"seconds":0.09430169000006572,"memory_calls":0,"play_calls":1,"unmetered":false}');
INSERT INTO "blobs" VALUES(3,'{"text":"Action: open 2","usage":{"input_tokens":209,"output_tokens":3}}');
INSERT INTO "blobs" VALUES(4,'{"briefing":{"advice":"","guidance":"","unusable":[],"error":null,"recalled_chars":0},"played":{"trial":1,"task":"Open the door that hides the prize in room 2.","observation":"You see doors 1 to 4.","steps":[{"action":"open 2","observation":"Behind it is a bare wall.","thought":"","sent":true,"valid":true,"reward":0.0,"turn":1,"brief":null,"cost":1}],"ending":"ended","reward":0.0,"scores":{},"turns":1,"verdicts":[],"error":null,"start_fingerprint":"","counts":{},"service_calls":[]},"seconds":0.006352465000418306,"memory_calls":0,"play_calls":1,"unmetered":false}');
INSERT INTO "blobs" VALUES(5,'{"text":"Action: open 3","usage":{"input_tokens":210,"output_tokens":3}}');
INSERT INTO "blobs" VALUES(6,'{"text":"Action: open 1","usage":{"input_tokens":209,"output_tokens":3}}');
INSERT INTO "blobs" VALUES(7,'{"text":"Action: open 4","usage":{"input_tokens":271,"output_tokens":3}}');
INSERT INTO "blobs" VALUES(8,'{"briefing":{"advice":"","guidance":"","unusable":[],"error":null,"recalled_chars":0},"played":{"trial":2,"task":"Open the door that hides the prize in room 2.","observation":"You see doors 1 to 4.","steps":[{"action":"open 1","observation":"Behind it is a bare wall.","thought":"","sent":true,"valid":true,"reward":0.0,"turn":1,"brief":null,"cost":1}],"ending":"ended","reward":0.0,"scores":{},"turns":1,"verdicts":[],"error":null,"start_fingerprint":"","counts":{},"service_calls":[]},"seconds":0.002435291999972833,"memory_calls":0,"play_calls":1,"unmetered":false}');
INSERT INTO "blobs" VALUES(9,'{"briefing":{"advice":"After trial 1: Action: open 3","guidance":"After trial 1: Action: open 3","unusable":[],"error":null,"recalled_chars":0},"played":{"trial":2,"task":"Open the door that hides the prize in room 2.","observation":"You see doors 1 to 4.","steps":[{"action":"open 4","observation":"Behind it is a bare wall.","thought":"","sent":true,"valid":true,"reward":0.0,"turn":1,"brief":null,"cost":1}],"ending":"ended","reward":0.0,"scores":{},"turns":1,"verdicts":[],"error":null,"start_fingerprint":"","counts":{},"service_calls":[]},"seconds":0.009949198999493092,"memory_calls":1,"play_calls":1,"unmetered":false}');
INSERT INTO "blobs" VALUES(10,'{"text":"Action: open 1","usage":{"input_tokens":209,"output_tokens":3}}');
INSERT INTO "blobs" VALUES(11,'{"briefing":{"advice":"","guidance":"","unusable":[],"error":null,"recalled_chars":0},"played":{"trial":1,"task":"Open the door that hides the prize in room 0.","observation":"You see doors 1 to 4.","steps":[{"action":"open 1","observation":"Behind it is a bare wall.","thought":"","sent":true,"valid":true,"reward":0.0,"turn":1,"brief":null,"cost":1}],"ending":"ended","reward":0.0,"scores":{},"turns":1,"verdicts":[],"error":null,"start_fingerprint":"","counts":{},"service_calls":[]},"seconds":0.0010144329999093316,"memory_calls":0,"play_calls":1,"unmetered":false}');
INSERT INTO "blobs" VALUES(12,'{"text":"Action: open 3","usage":{"input_tokens":210,"output_tokens":3}}');
CREATE TABLE calls (
    id INTEGER PRIMARY KEY,
    pair INTEGER NOT NULL,
    arm TEXT NOT NULL,
    trial INTEGER NOT NULL,
    phase TEXT NOT NULL,
    role TEXT NOT NULL,
    position INTEGER NOT NULL,
    model TEXT NOT NULL,
    request INTEGER NOT NULL,
    started REAL NOT NULL,
    bound_input INTEGER NOT NULL,
    bound_output INTEGER NOT NULL,
    bound_usd REAL,
    redone INTEGER NOT NULL DEFAULT 0,
    void INTEGER NOT NULL DEFAULT 0,
    abandoned_after REAL,
    stop_reason TEXT,
    reply INTEGER,
    served_model TEXT,
    served_fingerprint TEXT,
    served_provider TEXT,
    seconds REAL,
    estimated INTEGER,
    input_tokens INTEGER,
    output_tokens INTEGER,
    cached_tokens INTEGER,
    cache_write_tokens INTEGER,
    reasoning_tokens INTEGER,
    cost_usd REAL
);
INSERT INTO "calls" VALUES(1,2,'#a410fdf1a890',1,'play','actor',0,'scripted',1,1.79891703705184054368e+09,997,1024,0.0,0,0,NULL,'end',1,NULL,NULL,NULL,1.01492269996015238575e-02,0,209,3,0,0,0,0.0);
INSERT INTO "calls" VALUES(2,3,'#a410fdf1a890',1,'play','actor',0,'scripted',2,1.79891703708177304269e+09,997,1024,0.0,0,0,NULL,'end',3,NULL,NULL,NULL,1.83673999345046468079e-04,0,209,3,0,0,0,0.0);
INSERT INTO "calls" VALUES(3,3,'reflexion',2,'memory','writer',0,'scripted',3,1.79891703709751963613e+09,985,256,0.0,0,0,NULL,'end',5,NULL,NULL,NULL,2.21960999624570831656e-04,0,210,3,0,0,0,0.0);
INSERT INTO "calls" VALUES(4,3,'retry',2,'play','actor',0,'scripted',4,1.79891703709886813166e+09,997,1024,0.0,0,0,NULL,'end',6,NULL,NULL,NULL,1.57024000145611353218e-04,0,209,3,0,0,0,0.0);
INSERT INTO "calls" VALUES(5,3,'reflexion',2,'play','actor',0,'scripted',5,1.79891703710037541394e+09,1246,1024,0.0,0,0,NULL,'end',7,NULL,NULL,NULL,9.98890000118990428745e-05,0,271,3,0,0,0,0.0);
INSERT INTO "calls" VALUES(6,1,'#a410fdf1a890',1,'play','actor',0,'scripted',6,1.79891703711027550697e+09,997,1024,0.0,0,0,NULL,'end',10,NULL,NULL,NULL,9.85569995464175e-05,0,209,3,0,0,0,0.0);
INSERT INTO "calls" VALUES(7,1,'reflexion',2,'memory','writer',0,'scripted',7,1.7989170371114850044e+09,985,256,0.0,0,0,NULL,'end',12,NULL,NULL,NULL,1.06889000562659930437e-04,0,210,3,0,0,0,0.0);
CREATE TABLE findings (
    subject TEXT NOT NULL,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    note TEXT,
    session INTEGER,
    PRIMARY KEY (subject, name)
) WITHOUT ROWID;
CREATE TABLE images (
    pair INTEGER NOT NULL,
    arm TEXT NOT NULL,
    trial INTEGER NOT NULL,
    step INTEGER NOT NULL,
    png INTEGER NOT NULL,
    PRIMARY KEY (pair, arm, trial, step)
) WITHOUT ROWID;
CREATE TABLE lessons (
    pair INTEGER NOT NULL,
    arm TEXT NOT NULL,
    cases INTEGER NOT NULL,
    calls INTEGER NOT NULL,
    unusable TEXT NOT NULL,
    error TEXT,
    size INTEGER,
    PRIMARY KEY (pair, arm)
);
CREATE TABLE pairs (
    id INTEGER PRIMARY KEY,
    environment TEXT NOT NULL,
    model TEXT NOT NULL,
    case_id TEXT NOT NULL,
    repeat INTEGER NOT NULL,
    family TEXT,
    identity TEXT NOT NULL,
    ordinal INTEGER,
    position INTEGER,
    stream_position INTEGER,
    planned_in INTEGER,
    UNIQUE (environment, model, case_id, repeat)
);
INSERT INTO "pairs" VALUES(1,'doors','scripted','0',1,NULL,'{"suite": "doors", "task": "0", "state": "0", "seed": null}',0,2,NULL,NULL);
INSERT INTO "pairs" VALUES(2,'doors','scripted','1',1,NULL,'{"suite": "doors", "task": "1", "state": "1", "seed": null}',1,0,NULL,NULL);
INSERT INTO "pairs" VALUES(3,'doors','scripted','2',1,NULL,'{"suite": "doors", "task": "2", "state": "2", "seed": null}',2,1,NULL,NULL);
CREATE TABLE rebuilds (
    pair INTEGER NOT NULL,
    arm TEXT NOT NULL,
    PRIMARY KEY (pair, arm)
) WITHOUT ROWID;
CREATE TABLE requests (
    id INTEGER PRIMARY KEY,
    base INTEGER,
    digest BLOB NOT NULL,
    checksum BLOB NOT NULL,
    packed BLOB NOT NULL
);
INSERT INTO "requests" VALUES(1,NULL,X'3125C8C1F5E0D3B359EC2E60C685E44D',X'12D75A8EC39B507EE404E9DC36064C44',X'28B52FFD60A0027D1000762A6D23406DD401AC6543445A4544520477FF07AB8A6E16FFE13021F23BA628BE9B5945D13501630063005F00693D8B140C800C328A733C049DF29E928C522A9DAC5F0C7A738B72B223AD9ABBDBD7C1B0B2F807B3AD08DE78C6E507AE6DCE5384217AEBB37ECFA0271BEFA9F5E21F673CBF9DA374489664F18BD9248BE4F9EAA4C9929C654B281E9644FF38D53F09452DFD06BF78F57959F58852312083CCF2B47458975A4F6C9B93B8717962D01590416662D09B732DE58162AE6DCE035ECDC77B5629193B339041467932DB23566BF48E1B904CD6B0C26EB5F5D55A1DBC1D3C23B8653A563C946E20180F65031964AED68ECD61FD938D31D75EA45D23B27D1D672877C1CA7131A394D65DC68D20E3D5BAE08CCBECDA2357EB59A467187981E9479681153D8B9AC42D4EEAAB352E7F576B400699ABF582B9B66120B31247A7E35C07CF0EDEAAF5814BADDFAE24633AA5751510158942E05C0B58AF8ED2C14B400232C828027E329B71F913AB41CE522DD3F1D51A0F257881E831B46BB4A848943BA90BFA2EB3B518413FC4A95E1CD3B12E43F456ED9564BDB39A3B9E18265881BEEAB37EF524E379A354BB2433AC4439B5478E5E3C191E00428C1363192646E4D1A318C24671724751BC0DB1F95942988C658A1488ED2D7B3F8CF23318CA841AF603083133843777691B9F6F831C6C3686208ACC22EAC69C92CF3D1AEC30394CC64A8DDE3F03B486FC25C40C4B01');
INSERT INTO "requests" VALUES(2,1,X'5C5AC28B40A05AB657D0B8299D8BEB7A',X'3DF2733565F2D1F7715EFBFAB10B02E1',X'28B52FFD60A0025D0000083202000253DE8EAE0410');
INSERT INTO "requests" VALUES(3,NULL,X'0A0A3AE8764257CB7B6B0A9B542491E0',X'5F8E0B837EF5DBC7B853353ED13B3022',X'28B52FFD609502FD100066AB72233051D4010C8AFF89B48B88249BB2C987D8EF4642FA4CA4D325A8CD36A7D1943414542067006B0067006BFDB5FE5E93F0A298B7CE59E4CD6D4A0DEF043184B736D1105E3B247AF4E6079E829435DA4EA9E10795F7FAE643CCD84DBCF808B39D04EFAF082FCFD9A9881F54C650B5567EBE52F45DE52927144659FC623ACA4369D7496194B36C0A0705A3E821A5FA48E1080A81C066217094D98CE76F5C939E5B2DF3F1D71A2F4198C15015818D4202360109D82817783523AFB24E9231E5056CB059A2CC06B9E6E81F5F6064B20B2F4C5DDB07FFE096F958F152FAE2C178292FB051D0B3A9256083CD7207D572BC7A8875CF9B71F4D75A2F39C8AB02C64B0EF2E36D62A722788A4919F7EA215EB516C2D3967E7CAD9963A8D58B22855E6DE7804D4002368BEA1D6752EF946B6FE2E70FDE7F524FBABF22B059185313BF298895F5BCE7076F9DC1CC0081F1529AC1BC7516B0590C9CEB01EBD5534E981130E6AD92B4071D0807048CA2788C5C8B0C15298F8A0E65B9B23FA8FCB866938CA798E4485A9F96130B100CDC39C9A3CC543B1EF22507AD147D97B1EF9B37D1D96005D05BEB485AA3F6359E1F7BD6E752A21493FC7D73301D3FB6E5522B5F7290F12BC2CB24975AD35FEB556B121D00B113C50708028A121420C04F1B0A7715F85A828F8F904CFADBC6F366009D25FF107240397DD27002F9B65356890F044C203B521BC268B3C383E43B9383D2D1B3911914660C5C286508739D06DA1CE619');
INSERT INTO "requests" VALUES(4,1,X'5C5AC28B40A05AB657D0B8299D8BEB7A',X'3DF2733565F2D1F7715EFBFAB10B02E1',X'28B52FFD60A0025D0000083202000253DE8EAE0410');
INSERT INTO "requests" VALUES(5,1,X'53E35A808B9E0D8A6690E63533882D5E',X'CF32576E3FB4BA74950F2D2E9001AF7E',X'28B52FFD609F03150500D2491D1C70C5CD01E49AD8B124AD562144E99F773590F2C104C4A70D0CA08A5F843C02244FC17966D930B03A646BF645883C07244F9EA3ADF4AF6E5680F752F3B21842CBDF5B3DC0E922F2A2CF9E9A177D5DF8B8AEB6D4139F91A760D3F093C2C75ECF9C7F62BD6425CF01E50A0F599759BE7B6647C52E110D000253284A8EF829836898248C78040398247A4C5621B99D15B3E070E1564C96098764247D8EAEC41A');
INSERT INTO "requests" VALUES(6,1,X'9F212075C8299D1F0529B04A20403A68',X'8455519DD88D56563D75F88C850712FD',X'28B52FFD60A0025D0000083002000253DE8EAE0410');
INSERT INTO "requests" VALUES(7,3,X'DC4A070850A4C6564E8F9EEE5D3978E3',X'AC23A012043D6E6354733881D34976DA',X'28B52FFD6095027D00001030310300B1409581F34C31AB2208');
CREATE TABLE service_calls (
    pair INTEGER NOT NULL,
    arm TEXT NOT NULL,
    trial INTEGER NOT NULL,
    position INTEGER NOT NULL,
    service TEXT NOT NULL,
    request TEXT NOT NULL,
    reply TEXT NOT NULL,
    PRIMARY KEY (pair, arm, trial, position)
);
CREATE TABLE services (
    environment TEXT NOT NULL,
    service TEXT NOT NULL,
    served TEXT NOT NULL,
    PRIMARY KEY (environment, service, served)
);
CREATE TABLE sessions (
    id INTEGER PRIMARY KEY,
    started TEXT NOT NULL,
    study TEXT NOT NULL,
    versions TEXT NOT NULL,
    redone TEXT NOT NULL,
    redone_cases TEXT NOT NULL DEFAULT '{}',
    source TEXT,
    seconds REAL,
    stopped TEXT,
    capped INTEGER NOT NULL DEFAULT 0
);
INSERT INTO "sessions" VALUES(1,'2027-01-02T19:10:36+00:00','{"name":"2","trials":2,"seed":0,"repeats":1,"baseline":"retry","interval":"default","limits":{"concurrency":64,"episodes":null,"cost_usd":null,"tokens":3500,"call_seconds":600.0,"step_seconds":300.0,"plugin_seconds":null,"backoff_seconds":0.5,"outage_seconds":900.0},"environments":{"doors":{"plugin":{"name":"doors","package":"vrl-core","version":"0.1.0","options":{"doors":4},"neutral":{"rooms":3},"title":null,"caveat":null},"given":{"plugin":"doors","rooms":3},"budget":{"steps":3,"turns":null,"unit":"actions"},"cases":3,"notes":[],"provenance":{"rules and examples":"053a0777b277"},"sweep":null,"versions":{},"group":null,"training":null}},"models":{"scripted":{"plugin":{"name":"scripted","package":"vrl-core","version":"0.1.0","options":{"replies":["Action: open 1","Action: open 2","Action: open 3","Action: open 4"],"answer":null},"neutral":{"seconds":0.0},"title":null,"caveat":"The model is scripted, so these scores are not findings."},"history_chars":60000,"priced":true,"price":null,"group":null,"writer_only":false,"sweep":null}},"conditions":{"retry":{"update":{"name":"retry","package":"vrl-core","version":"0.1.0","options":{},"neutral":{},"title":null,"caveat":null},"scheduler":{"name":"always","package":"vrl-core","version":"0.1.0","options":{},"neutral":{},"title":null,"caveat":null},"actor":{"name":"react","package":"vrl-core","version":"0.1.0","options":{"window":null,"examples":true,"max_tokens":1024,"verifier":false,"prompt":"prompt ccda80f31307","task_prompt":"prompt 7456a2595684","recalled_prompt":"prompt 07eea1b5a54a","choice_prompt":"prompt 0522d3cc90ab"},"neutral":{},"title":null,"caveat":null},"writer":null,"trials":2,"budgets":{"doors":{"steps":3,"turns":null,"unit":"actions"}},"first":{"doors":"#a410fdf1a890"},"extra_budget":false,"match":null,"match_on":"tokens","sweep":null,"memory":null,"learning_shared_over":{}},"reflexion":{"update":{"name":"reflexion","package":"vrl-plugins-updates","version":"0.1.0","options":{"window":null,"max_tokens":256,"prompt":"prompt 3ca793e7b629"},"neutral":{},"title":"Reflexion","caveat":null},"scheduler":{"name":"always","package":"vrl-core","version":"0.1.0","options":{},"neutral":{},"title":null,"caveat":null},"actor":{"name":"react","package":"vrl-core","version":"0.1.0","options":{"window":null,"examples":true,"max_tokens":1024,"verifier":false,"prompt":"prompt ccda80f31307","task_prompt":"prompt 7456a2595684","recalled_prompt":"prompt 07eea1b5a54a","choice_prompt":"prompt 0522d3cc90ab"},"neutral":{},"title":null,"caveat":null},"writer":null,"trials":2,"budgets":{"doors":{"steps":3,"turns":null,"unit":"actions"}},"first":{"doors":"#a410fdf1a890"},"extra_budget":false,"match":null,"match_on":"tokens","sweep":null,"memory":null,"learning_shared_over":{}}},"primary":null,"unit":null,"stopping":null,"pilot":null}','{"python": "3.11.7", "vrl-core": "0.1.0", "vrl-plugins-updates": "0.1.0", "genai-prices": "0.4.2"}','[]','{}',NULL,1.98057440000411588698e-01,'the next call could pass the cap limits.tokens = 3500: 1,548 is spent or held for calls of unknown usage, and a call has to reserve 2,270. Raise the cap to go on.',1);
CREATE TABLE starts (
    environment TEXT NOT NULL,
    case_id TEXT NOT NULL,
    trial INTEGER NOT NULL,
    code TEXT NOT NULL,
    digest BLOB NOT NULL,
    PRIMARY KEY (environment, case_id, trial, code)
) WITHOUT ROWID;
INSERT INTO "starts" VALUES('doors','0',1,'651b656ea391',X'CDFA8750FED804EBE5905A485345A409');
INSERT INTO "starts" VALUES('doors','0',2,'651b656ea391',X'CDFA8750FED804EBE5905A485345A409');
INSERT INTO "starts" VALUES('doors','1',1,'651b656ea391',X'F76BDB956266B099E7E6DF3D4818D611');
INSERT INTO "starts" VALUES('doors','2',1,'651b656ea391',X'9B273476042212A0DD2871D8BBBD15C7');
INSERT INTO "starts" VALUES('doors','2',2,'651b656ea391',X'9B273476042212A0DD2871D8BBBD15C7');
CREATE TABLE trials (
    pair INTEGER NOT NULL,
    arm TEXT NOT NULL,
    trial INTEGER NOT NULL,
    ending TEXT NOT NULL,
    reward REAL NOT NULL,
    scores TEXT NOT NULL,
    steps INTEGER NOT NULL,
    sent INTEGER NOT NULL,
    invalid INTEGER NOT NULL,
    turns INTEGER NOT NULL,
    seconds REAL NOT NULL,
    actions TEXT NOT NULL,
    verdicts TEXT,
    advice_chars INTEGER NOT NULL,
    guidance_chars INTEGER NOT NULL,
    unusable INTEGER NOT NULL,
    error TEXT,
    unmetered INTEGER NOT NULL DEFAULT 0,
    detail INTEGER NOT NULL,
    play_code TEXT NOT NULL,
    memory_code TEXT NOT NULL,
    session INTEGER NOT NULL,
    counts TEXT,
    PRIMARY KEY (pair, arm, trial)
);
INSERT INTO "trials" VALUES(2,'#a410fdf1a890',1,'success',1.0,'{}',1,1,0,1,9.43016900000657187774e-02,'["open 4"]',NULL,0,0,0,NULL,0,2,'651b656ea391/651b656ea391','',1,NULL);
INSERT INTO "trials" VALUES(3,'#a410fdf1a890',1,'ended',0.0,'{}',1,1,0,1,6.35246500041830586269e-03,'["open 2"]',NULL,0,0,0,NULL,0,4,'651b656ea391/651b656ea391','',1,NULL);
INSERT INTO "trials" VALUES(3,'retry',2,'ended',0.0,'{}',1,1,0,1,2.43529199997283285483e-03,'["open 1"]',NULL,0,0,0,NULL,0,8,'651b656ea391/651b656ea391','454f8b0d7187',1,NULL);
INSERT INTO "trials" VALUES(3,'reflexion',2,'ended',0.0,'{}',1,1,0,1,9.94919899949309183284e-03,'["open 4"]',NULL,29,29,0,NULL,0,9,'651b656ea391/651b656ea391','f71becd152f4',1,NULL);
INSERT INTO "trials" VALUES(1,'#a410fdf1a890',1,'ended',0.0,'{}',1,1,0,1,1.0144329999093315564e-03,'["open 1"]',NULL,0,0,0,NULL,0,11,'651b656ea391/651b656ea391','',1,NULL);
CREATE INDEX calls_by_trial ON calls (pair, arm, trial);
COMMIT;
