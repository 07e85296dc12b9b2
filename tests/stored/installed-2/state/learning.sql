CREATE TABLE sources (key TEXT PRIMARY KEY, record TEXT NOT NULL);
CREATE TABLE logs (
        path TEXT, session TEXT, source TEXT NOT NULL, stamp TEXT NOT NULL, agent TEXT NOT NULL, floor REAL NOT NULL,
        due REAL, strikes INTEGER NOT NULL, damaged INTEGER NOT NULL, oversized INTEGER NOT NULL, problem TEXT NOT NULL,
        PRIMARY KEY (path, session)
    );
CREATE TABLE cursors (path TEXT, session TEXT, record TEXT NOT NULL, PRIMARY KEY (path, session));
CREATE TABLE exchanges (
        key TEXT PRIMARY KEY, alias TEXT, time REAL NOT NULL, day TEXT NOT NULL, project TEXT NOT NULL,
        agent TEXT NOT NULL
    , identity TEXT NOT NULL DEFAULT '', session TEXT NOT NULL DEFAULT '');
CREATE INDEX exchanges_by_alias ON exchanges (alias) WHERE alias IS NOT NULL;
CREATE TABLE findings (
        id TEXT PRIMARY KEY, status TEXT NOT NULL, followed INTEGER NOT NULL, time REAL NOT NULL, record TEXT NOT NULL
    );
CREATE INDEX findings_by_status ON findings (status, followed);
CREATE TABLE finding_exchanges (exchange TEXT PRIMARY KEY, finding TEXT NOT NULL);
CREATE INDEX finding_exchanges_by_finding ON finding_exchanges (finding);
CREATE TABLE waiting (
        exchange TEXT PRIMARY KEY, session TEXT NOT NULL, time REAL NOT NULL, strikes INTEGER NOT NULL DEFAULT 0,
        reason TEXT NOT NULL DEFAULT '', record TEXT NOT NULL
    );
CREATE INDEX waiting_by_session ON waiting (session);
CREATE TABLE answers (key TEXT PRIMARY KEY, answer TEXT NOT NULL);
CREATE TABLE spend (
        id INTEGER PRIMARY KEY, day TEXT NOT NULL, model TEXT NOT NULL, input_tokens INTEGER NOT NULL,
        output_tokens INTEGER NOT NULL, usd REAL NOT NULL
    );
CREATE INDEX spend_by_day ON spend (day);
CREATE TABLE learnings (
        number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, time REAL NOT NULL, project TEXT NOT NULL,
        type TEXT NOT NULL, record TEXT NOT NULL
    );
CREATE VIRTUAL TABLE learnings_text USING fts5 (words);
CREATE TABLE learned_turns (key TEXT PRIMARY KEY, session TEXT NOT NULL);
CREATE TABLE news (id INTEGER PRIMARY KEY, channel TEXT NOT NULL, record TEXT NOT NULL);
CREATE TABLE channels (name TEXT PRIMARY KEY, record TEXT NOT NULL);
CREATE TABLE runs (time REAL NOT NULL, complete INTEGER NOT NULL, turns INTEGER NOT NULL);
CREATE TABLE digests (time REAL NOT NULL);
CREATE TABLE projects (folder TEXT PRIMARY KEY, record TEXT NOT NULL);
CREATE TABLE note_folders (path TEXT PRIMARY KEY, stamp TEXT NOT NULL);
CREATE TABLE new_notes (path TEXT PRIMARY KEY, time REAL NOT NULL, record TEXT NOT NULL);
CREATE TABLE reminders (
        id TEXT PRIMARY KEY, lesson TEXT NOT NULL, filer TEXT NOT NULL, exchange TEXT NOT NULL, project TEXT NOT NULL,
        time REAL NOT NULL, record TEXT NOT NULL
    );
CREATE INDEX reminders_by_lesson ON reminders (lesson, time);
CREATE INDEX reminders_by_filer ON reminders (filer, time);
CREATE INDEX reminders_by_exchange ON reminders (exchange);
CREATE TABLE lessons (id TEXT PRIMARY KEY, state TEXT NOT NULL, changed INTEGER NOT NULL, record TEXT NOT NULL);
CREATE INDEX lessons_by_state ON lessons (state);
CREATE INDEX changed_lessons ON lessons (changed) WHERE changed;
CREATE TABLE rejections (lesson TEXT PRIMARY KEY);
CREATE TABLE rules (id TEXT PRIMARY KEY, record TEXT NOT NULL);
CREATE INDEX exchanges_by_identity ON exchanges (identity, agent, time);
INSERT INTO "lessons" VALUES('5e93d25c','open',1,'{"id":"5e93d25c","project":"@ROOT@/home/shop","text":"Use pnpm, not npm."}');
INSERT INTO "lessons" VALUES('88122ae6','open',1,'{"id":"88122ae6","project":"@ROOT@/home/shop","text":"Use std::vector for lists."}');
INSERT INTO "lessons" VALUES('79f28e20','open',1,'{"id":"79f28e20","project":"@ROOT@/home/blog","text":"Write drafts in plain words."}');
INSERT INTO "lessons" VALUES('0ee5955e','open',1,'{"id":"0ee5955e","project":"","text":"Never push with force."}');
INSERT INTO "rules" VALUES('5e93d25c','{"id":"5e93d25c","text":"Use pnpm, not npm.","project":"@ROOT@/home/shop","approved":1798528500.0583775,"agents":{"claude-code":1798528500.0739834},"files":[{"path":"@ROOT@/home/shop/CLAUDE.md","line":"Use pnpm, not npm. <!-- rule:5e93d25c -->","made_heading":true}],"guard":{"kind":"block","command":"npm install"},"history":[{"time":1798528500.0739903,"what":"approved","text":"Use pnpm, not npm."}]}');
INSERT INTO "rules" VALUES('88122ae6','{"id":"88122ae6","text":"Use std::vector for lists.","project":"@ROOT@/home/shop","approved":1798528500.3292737,"agents":{"claude-code":1798528500.3449874},"files":[{"path":"@ROOT@/home/shop/CLAUDE.md","line":"Use std:\\:vector for lists. <!-- rule:88122ae6 -->","made_heading":true}],"history":[{"time":1798528500.3449922,"what":"approved","text":"Use std::vector for lists."}]}');
INSERT INTO "rules" VALUES('79f28e20','{"id":"79f28e20","text":"Write drafts in plain words.","project":"@ROOT@/home/blog","approved":1798528500.591087,"agents":{"claude-code":1798528500.6048698},"files":[{"path":"@ROOT@/home/blog/CLAUDE.md","line":"Write drafts in plain words. <!-- rule:79f28e20 -->","made_file":true,"made_heading":true}],"history":[{"time":1798528500.604875,"what":"approved","text":"Write drafts in plain words."}]}');
INSERT INTO "rules" VALUES('0ee5955e','{"id":"0ee5955e","text":"Never push with force.","project":"","approved":1798528500.8657982,"agents":{"claude-code":1798528500.8803983},"files":[{"path":"@ROOT@/home/.claude/CLAUDE.md","line":"Never push with force. <!-- rule:0ee5955e -->","made_file":true,"made_heading":true}],"guard":{"kind":"block","command":"git push --force"},"history":[{"time":1798528500.8804085,"what":"approved","text":"Never push with force."}]}');
PRAGMA user_version = 2;
