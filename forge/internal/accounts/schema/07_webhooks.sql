CREATE TABLE webhooks (
	id        TEXT PRIMARY KEY,
	repo      TEXT NOT NULL COLLATE NOCASE REFERENCES repos (name) ON DELETE CASCADE,
	added_by  TEXT NOT NULL COLLATE NOCASE REFERENCES actors (name),
	origin    TEXT NOT NULL,
	kinds     TEXT NOT NULL,
	sealed    BLOB NOT NULL,
	position  TEXT NOT NULL,
	delivered INTEGER NOT NULL DEFAULT 0,
	dropped   INTEGER NOT NULL DEFAULT 0,
	fault     TEXT NOT NULL DEFAULT ''
) STRICT;
CREATE INDEX webhooks_by_repo ON webhooks (repo);

CREATE TABLE triggers (
	repo       TEXT NOT NULL COLLATE NOCASE REFERENCES repos (name) ON DELETE CASCADE,
	name       TEXT NOT NULL,
	enabled_by TEXT NOT NULL COLLATE NOCASE REFERENCES actors (name),
	digest     TEXT NOT NULL,
	sealed     BLOB,
	progress   TEXT NOT NULL,
	PRIMARY KEY (repo, name)
) STRICT;
