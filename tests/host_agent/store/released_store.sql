BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE bindings (
	session TEXT NOT NULL, 
	record JSON NOT NULL, 
	PRIMARY KEY (session)
);
CREATE TABLE facts (
	name TEXT NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (name)
);
CREATE TABLE journal (
	number INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	session TEXT NOT NULL, 
	turn TEXT NOT NULL, 
	event TEXT NOT NULL, 
	at FLOAT NOT NULL
);
INSERT INTO "journal" VALUES(1,'','','{"kind": "offer_changed", "workstation": {"name": "vm", "projects": ["shop"], "harnesses": ["shell", "claude"], "mode": "ask", "modes": ["plan", "ask", "auto", "full"], "shells": ["shell"], "capacity": 8, "shares": [{"project": "shop", "person": "bob", "chat": "", "rights": ["prompt"], "until": null}], "timezone": "Etc/UTC", "peers": []}}',1.79860384236449408527e+09);
INSERT INTO "journal" VALUES(2,'s','','{"kind": "session_changed", "setup": {"project": "shop", "harness": "shell", "mode": "ask", "model": "", "effort": "", "branch": ""}, "folder": "ROOT/shop", "terminal_command": "", "commands": [], "terminals": [], "parent": "", "label": ""}',1.79860384237082242967e+09);
INSERT INTO "journal" VALUES(3,'s','1c4d5cf440644e5ba4b9bf824262520e','{"kind": "turn_started"}',1.79860384238162231444e+09);
INSERT INTO "journal" VALUES(4,'s','1c4d5cf440644e5ba4b9bf824262520e','{"kind": "approval_asked", "request": "e6ba09cbd10d474b927a9ee0104b9f94", "action": {"kind": "command", "tool": "sh", "target": "ROOT/shop", "detail": "touch first"}, "rule": "$ touch first", "seconds": 43200.0, "quorums": [{"count": 1, "among": [], "excluded": ""}], "plan": null}',1.79860384239210152621e+09);
INSERT INTO "journal" VALUES(5,'s','1c4d5cf440644e5ba4b9bf824262520e','{"kind": "request_settled", "request": "e6ba09cbd10d474b927a9ee0104b9f94", "settlement": "always", "by": "ada", "reason": "", "answers": []}',1.79860384240627813341e+09);
INSERT INTO "journal" VALUES(6,'s','1c4d5cf440644e5ba4b9bf824262520e','{"kind": "tool_called", "call": "sh", "tool": "sh", "summary": "touch first"}',1.79860384240826773642e+09);
INSERT INTO "journal" VALUES(7,'s','1c4d5cf440644e5ba4b9bf824262520e','{"kind": "tool_finished", "call": "sh", "ok": true}',1.79860384241324162482e+09);
INSERT INTO "journal" VALUES(8,'s','1c4d5cf440644e5ba4b9bf824262520e','{"kind": "turn_ended", "outcome": "done", "answer": "", "verbatim": true, "problem": null, "usage": null, "seconds": 0.03324640999971962, "changes": null, "tests": null, "plan": false, "silent": false, "steered": false}',1.79860384241980624203e+09);
INSERT INTO "journal" VALUES(9,'s','cb4056c3b2af4bfd9d7daf6d764391ae','{"kind": "turn_started"}',1.7986038424378113747e+09);
INSERT INTO "journal" VALUES(10,'s','cb4056c3b2af4bfd9d7daf6d764391ae','{"kind": "approval_asked", "request": "19499e48c3a34cdeb6d7908f3c72ccb4", "action": {"kind": "command", "tool": "sh", "target": "ROOT/shop", "detail": "touch asked"}, "rule": "$ touch asked", "seconds": 43200.0, "quorums": [{"count": 1, "among": [], "excluded": ""}], "plan": null}',1.79860384244326496124e+09);
INSERT INTO "journal" VALUES(11,'s','66edcc88d0cd4510937f44c22c5e649b','{"kind": "turn_queued", "behind": "turn"}',1.79860384246275091168e+09);
INSERT INTO "journal" VALUES(12,'tied','','{"kind": "session_changed", "setup": {"project": "shop", "harness": "pi", "mode": "auto", "model": "007", "effort": "", "branch": "orcalink/a"}, "folder": "/code/博客", "terminal_command": "pi --session c", "commands": [], "terminals": ["dev"], "parent": "lead", "label": "ios"}',1.79860384250202655787e+09);
CREATE TABLE ledger (
	position INTEGER NOT NULL, 
	turn TEXT NOT NULL, 
	session TEXT NOT NULL, 
	person TEXT NOT NULL, 
	project TEXT NOT NULL, 
	harness TEXT NOT NULL, 
	model TEXT NOT NULL, 
	day TEXT NOT NULL, 
	input_tokens INTEGER NOT NULL, 
	output_tokens INTEGER NOT NULL, 
	cost_usd FLOAT, 
	estimate_usd FLOAT, 
	PRIMARY KEY (position), 
	UNIQUE (turn)
);
CREATE TABLE mail (
	position INTEGER NOT NULL, 
	team TEXT NOT NULL, 
	record JSON NOT NULL, 
	PRIMARY KEY (position)
);
CREATE TABLE news (
	visitor TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	kind TEXT NOT NULL, 
	record JSON NOT NULL, 
	PRIMARY KEY (visitor, number)
);
CREATE TABLE plans (
	position INTEGER NOT NULL, 
	id TEXT NOT NULL, 
	home TEXT NOT NULL, 
	phase TEXT NOT NULL, 
	record JSON NOT NULL, 
	changed FLOAT NOT NULL, 
	PRIMARY KEY (position), 
	UNIQUE (id)
);
CREATE TABLE raises (
	budget TEXT NOT NULL, 
	holder TEXT NOT NULL, 
	ceiling FLOAT NOT NULL, 
	day TEXT NOT NULL, 
	PRIMARY KEY (budget, holder)
);
CREATE TABLE receipts (
	"key" TEXT NOT NULL, 
	reply TEXT NOT NULL, 
	created FLOAT NOT NULL, 
	PRIMARY KEY ("key")
);
INSERT INTO "receipts" VALUES('share','{"refusal":null}',1.79860384236524319641e+09);
INSERT INTO "receipts" VALUES('1c4d5cf440644e5ba4b9bf824262520e','{"refusal":null}',1.79860384237259626392e+09);
INSERT INTO "receipts" VALUES('1a3afc7bfbae44979d3c27db5a865fda','{"refusal":null}',1.79860384240634655957e+09);
INSERT INTO "receipts" VALUES('cb4056c3b2af4bfd9d7daf6d764391ae','{"refusal":null}',1.79860384243507766721e+09);
INSERT INTO "receipts" VALUES('66edcc88d0cd4510937f44c22c5e649b','{"refusal":null}',1.79860384246283268924e+09);
CREATE TABLE requests (
	id TEXT NOT NULL, 
	turn TEXT NOT NULL, 
	settlement TEXT, 
	record JSON NOT NULL, 
	changed FLOAT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "requests" VALUES('e6ba09cbd10d474b927a9ee0104b9f94','1c4d5cf440644e5ba4b9bf824262520e','always','{"id": "e6ba09cbd10d474b927a9ee0104b9f94", "session": "s", "turn": "1c4d5cf440644e5ba4b9bf824262520e", "expires_at": 1798647042.3903575, "rule": "$ touch first", "questions": 0, "quorums": [{"count": 1, "among": [], "excluded": ""}], "given": [["ada"]], "settlement": "always", "settled_by": "ada"}',1.79860384240606665604e+09);
INSERT INTO "requests" VALUES('19499e48c3a34cdeb6d7908f3c72ccb4','cb4056c3b2af4bfd9d7daf6d764391ae',NULL,'{"id": "19499e48c3a34cdeb6d7908f3c72ccb4", "session": "s", "turn": "cb4056c3b2af4bfd9d7daf6d764391ae", "expires_at": 1798647042.4425952, "rule": "$ touch asked", "questions": 0, "quorums": [{"count": 1, "among": [], "excluded": ""}], "given": [], "settlement": null, "settled_by": ""}',1.79860384244285798072e+09);
CREATE TABLE sessions (
	id TEXT NOT NULL, 
	record JSON NOT NULL, 
	used FLOAT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "sessions" VALUES('s','{"id": "s", "project": "shop", "folder": "ROOT/shop", "harness": "shell", "mode": "ask", "model": "", "effort": "", "branch": "", "commands": [], "terminals": [], "conversations": {}, "always": ["$ touch first"], "parent": "", "label": "", "team": "", "runs_on": "", "led_from": "", "plan": "", "delegating": false}',1.79860384246214032172e+09);
INSERT INTO "sessions" VALUES('tied','{"id": "tied", "project": "shop", "folder": "/code/\u535a\u5ba2", "harness": "pi", "mode": "auto", "model": "007", "effort": "", "branch": "orcalink/a", "commands": [], "terminals": ["dev"], "conversations": {"pi": {"id": "c", "terminal_command": "pi --session c", "fork": false}}, "always": [], "parent": "lead", "label": "ios", "team": "t", "runs_on": "mac", "led_from": "laptop", "plan": "p", "delegating": true}',1.79860384250064158436e+09);
CREATE TABLE shares (
	id TEXT NOT NULL, 
	record JSON NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "shares" VALUES('(''shop'', ''bob'', '''')','{"project": "shop", "person": "bob", "chat": "", "rights": ["prompt"], "until": null}');
CREATE TABLE snapshots (
	position INTEGER NOT NULL, 
	turn TEXT NOT NULL, 
	session TEXT NOT NULL, 
	project TEXT NOT NULL, 
	state TEXT NOT NULL, 
	record JSON NOT NULL, 
	created FLOAT NOT NULL, 
	PRIMARY KEY (position), 
	UNIQUE (turn)
);
CREATE TABLE teams (
	id TEXT NOT NULL, 
	record JSON NOT NULL, 
	changed FLOAT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE turns (
	position INTEGER NOT NULL, 
	id TEXT NOT NULL, 
	session TEXT NOT NULL, 
	state TEXT NOT NULL, 
	record JSON NOT NULL, 
	changed FLOAT NOT NULL, 
	PRIMARY KEY (position), 
	UNIQUE (id)
);
INSERT INTO "turns" VALUES(1,'1c4d5cf440644e5ba4b9bf824262520e','s','done','{"id": "1c4d5cf440644e5ba4b9bf824262520e", "session": "s", "state": "done", "origin": "prompt", "person": "ada", "chat": "", "text": "touch first", "shell": false, "excerpts": [], "files": [], "cap": "full", "slash": false, "steers": false, "scheduled": false, "sender": ""}',1.79860384241990971568e+09);
INSERT INTO "turns" VALUES(2,'cb4056c3b2af4bfd9d7daf6d764391ae','s','running','{"id": "cb4056c3b2af4bfd9d7daf6d764391ae", "session": "s", "state": "running", "origin": "prompt", "person": "ada", "chat": "", "text": "touch asked", "shell": false, "excerpts": [], "files": [], "cap": "full", "slash": false, "steers": false, "scheduled": false, "sender": ""}',1.79860384243789625169e+09);
INSERT INTO "turns" VALUES(3,'66edcc88d0cd4510937f44c22c5e649b','s','queued','{"id": "66edcc88d0cd4510937f44c22c5e649b", "session": "s", "state": "queued", "origin": "prompt", "person": "ada", "chat": "", "text": "echo ''\u6392\u961f'' \"q\"", "shell": false, "excerpts": [{"author": "Ada", "text": "[1]", "foreign": false}], "files": [], "cap": "full", "slash": false, "steers": false, "scheduled": false, "sender": ""}',1.79860384246182751651e+09);
CREATE TABLE workers (
	position INTEGER NOT NULL, 
	id TEXT NOT NULL, 
	team TEXT NOT NULL, 
	record JSON NOT NULL, 
	PRIMARY KEY (position), 
	UNIQUE (id)
);
CREATE INDEX receipts_by_created ON receipts (created);
CREATE INDEX sessions_by_used ON sessions (used);
CREATE INDEX turns_by_state ON turns (state, session);
CREATE INDEX turns_by_changed ON turns (changed);
CREATE INDEX requests_by_settlement ON requests (settlement);
CREATE INDEX requests_by_changed ON requests (changed);
CREATE INDEX ledger_by_day ON ledger (day);
CREATE INDEX ledger_by_session ON ledger (session);
CREATE INDEX ledger_priced ON ledger (harness, model) WHERE cost_usd IS NOT NULL;
CREATE INDEX workers_by_team ON workers (team);
CREATE INDEX mail_by_team ON mail (team);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('journal',12);
COMMIT;
