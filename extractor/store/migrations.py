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
    """,
]
