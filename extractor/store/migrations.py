"""The schema, as the steps that build it. A released step never changes: add another at the end.

Columns hold what is searched or sorted. The rest of a row is one JSON `record`, whose new fields need defaults.
"""

MIGRATIONS = [
    """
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
    );
    CREATE INDEX exchanges_by_alias ON exchanges (alias) WHERE alias IS NOT NULL;
    CREATE INDEX exchanges_by_project ON exchanges (project, time);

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

    CREATE TABLE candidates (id TEXT PRIMARY KEY, state TEXT NOT NULL, extras TEXT NOT NULL, record TEXT NOT NULL);
    CREATE INDEX candidates_by_state ON candidates (state, extras);
    CREATE TABLE sightings (
        number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, candidate TEXT NOT NULL, time REAL NOT NULL,
        record TEXT NOT NULL
    );
    CREATE INDEX sightings_by_candidate ON sightings (candidate, time);
    CREATE TABLE sighting_terms (
        project TEXT, term TEXT, sighting INTEGER, PRIMARY KEY (project, term, sighting)
    ) WITHOUT ROWID;

    CREATE TABLE news (id INTEGER PRIMARY KEY, channel TEXT NOT NULL, record TEXT NOT NULL);
    CREATE TABLE channels (name TEXT PRIMARY KEY, record TEXT NOT NULL);
    CREATE TABLE runs (time REAL NOT NULL, complete INTEGER NOT NULL, turns INTEGER NOT NULL);
    CREATE TABLE digests (time REAL NOT NULL);
    """,
    """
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

    CREATE TEMP TABLE sessions AS
        SELECT json_extract(record, '$.incident.session') AS session, json_extract(record, '$.incident.exchanges[0]')
            AS exchange, id FROM findings WHERE json_valid(record)
        UNION ALL SELECT json_extract(record, '$.tail[#-1].session'), json_extract(record, '$.tail[#-1].turns[0].key'),
            NULL FROM cursors WHERE json_valid(record)
        UNION ALL SELECT json_extract(record, '$.session'), NULL, id FROM sightings WHERE json_valid(record);
    CREATE TEMP TABLE places AS
        SELECT id, exchange, json_extract(session, '$.project') AS label, json_extract(session, '$.id') AS session,
            coalesce(json_extract(session, '$.workspace'), json_extract(session, '$.folder'),
                json_extract(session, '$.project')) AS identity
        FROM sessions WHERE json_valid(session);
    CREATE INDEX places_by_id ON places (id);
    CREATE INDEX places_by_exchange ON places (exchange);
    CREATE INDEX places_by_label ON places (label);

    ALTER TABLE exchanges ADD COLUMN identity TEXT NOT NULL DEFAULT '';
    ALTER TABLE exchanges ADD COLUMN session TEXT NOT NULL DEFAULT '';
    UPDATE exchanges SET identity = coalesce(
        (SELECT identity FROM places WHERE exchange = key), (SELECT identity FROM places WHERE label = project), project
    );
    DROP INDEX exchanges_by_project;
    CREATE INDEX exchanges_by_identity ON exchanges (identity, agent, time);

    INSERT INTO reminders
        SELECT id, candidate, 'words', exchange, identity, time, json_set(record, '$.exchange', exchange) FROM (
            SELECT *, coalesce((SELECT max(exchange) FROM places WHERE places.id = sightings.id), '') AS exchange,
                coalesce((SELECT identity FROM places WHERE places.id = sightings.id), '') AS identity
            FROM sightings WHERE json_valid(record)
        );
    INSERT INTO lessons
        SELECT id, state, 0, json_object(
            'id', id, 'state', state, 'folder', extras, 'lines', json(coalesce(json_extract(record, '$.lines'), '{}')),
            'was_staged', json(iif(state = 'proposed', 'true', 'false')),
            'was_undone', json(iif(json_extract(record, '$.was_undone'), 'true', 'false')),
            'project', coalesce((SELECT project FROM reminders WHERE lesson = old.id), ''),
            'told_until', coalesce((SELECT max(time) FROM reminders WHERE lesson = old.id), 0)
        ) FROM (
            SELECT id, extras, record, iif(state IN ('approved', 'rejected'), 'proposed', state) AS state
            FROM candidates WHERE json_valid(record)
        ) AS old;
    INSERT INTO rejections SELECT id FROM candidates WHERE state = 'rejected';
    INSERT INTO rules
        SELECT id, json_object(
            'id', id, 'text', text, 'approved', approved,
            'project', coalesce((SELECT nullif(project, '') FROM reminders WHERE lesson = old.id), 'unknown'),
            'agents', json((
                SELECT json_group_object(agent, approved) FROM (
                    SELECT DISTINCT json_extract(record, '$.session.agent') AS agent FROM reminders
                    WHERE lesson = old.id AND agent NOT NULL
                )
            )),
            'files', json((
                SELECT json_group_array(
                    json_object('path', value, 'line', line, 'made_file', json('true'), 'made_heading', json('true'))
                ) FROM json_each(files)
            )),
            'history', json_array(json_object('time', approved, 'what', 'approved', 'text', text))
        ) FROM (
            SELECT id, json_extract(record, '$.rule.text') AS text, json_extract(record, '$.rule.line') AS line,
                json_extract(record, '$.rule.approved') AS approved, json_extract(record, '$.rule.files') AS files
            FROM candidates WHERE state = 'approved' AND json_valid(record)
        ) AS old;

    DROP TABLE sessions;
    DROP TABLE places;
    DROP TABLE candidates;
    DROP TABLE sightings;
    DROP TABLE sighting_terms;
    """,
    """
    DROP TABLE learnings_text;

    CREATE TABLE links (exchange TEXT NOT NULL, finding TEXT NOT NULL, PRIMARY KEY (exchange, finding));
    INSERT INTO links SELECT exchange, finding FROM finding_exchanges;
    DROP TABLE finding_exchanges;
    ALTER TABLE links RENAME TO finding_exchanges;
    CREATE INDEX finding_exchanges_by_finding ON finding_exchanges (finding);

    CREATE TABLE judged (
        model TEXT, exchange TEXT, time REAL NOT NULL, offline TEXT NOT NULL, opens_session INTEGER NOT NULL,
        is_flagged INTEGER NOT NULL, answer TEXT NOT NULL, fault TEXT NOT NULL, PRIMARY KEY (model, exchange)
    );

    CREATE TABLE postponements (item TEXT PRIMARY KEY, until REAL NOT NULL);

    -- Step 2 marked the files of format 1's rules as made by us, which nobody knows. Later rules in those files took
    -- the mark over. A rule of format 1 has a history that starts at the very time of its approval, and at most one
    -- such file for each agent that it had then. Once it is undone, only its project tells where its files were.
    CREATE TEMP TABLE first_rules AS
        SELECT record, json_extract(record, '$.approved') AS approved FROM rules
        WHERE json_valid(record) AND json_extract(record, '$.history[0].time') = json_extract(record, '$.approved');
    CREATE TEMP TABLE doubtful_files AS
        SELECT json_extract(file.value, '$.path') AS path FROM first_rules, json_each(record, '$.files') AS file
        WHERE json_array_length(record, '$.history') = 1
            OR file.key < (SELECT count(*) FROM json_each(record, '$.agents') WHERE value = approved)
        UNION SELECT json_extract(file.value, '$.path')
        FROM first_rules, (SELECT record FROM rules WHERE json_valid(record)) AS later,
            json_each(later.record, '$.files') AS file
        WHERE json_extract(later.record, '$.project') = json_extract(first_rules.record, '$.project')
            AND json_extract(later.record, '$.approved') < json_extract(first_rules.record, '$.retired');
    UPDATE rules SET record = json_set(record, '$.files', json((
        SELECT json_group_array(json(
            iif(json_extract(value, '$.path') IN doubtful_files, json_remove(value, '$.made_file'), value)
        )) FROM json_each(record, '$.files')
    ))) WHERE json_valid(record);
    DROP TABLE first_rules;
    DROP TABLE doubtful_files;

    -- The next run finds the line that holds each of these.
    UPDATE lessons SET changed = 1 WHERE state = 'stated';
    """,
]
