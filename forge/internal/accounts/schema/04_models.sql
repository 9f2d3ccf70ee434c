CREATE TABLE models (
	owner   TEXT NOT NULL COLLATE NOCASE REFERENCES actors (name),
	name    TEXT NOT NULL COLLATE NOCASE,
	kind    TEXT NOT NULL,
	url     TEXT NOT NULL,
	command INTEGER NOT NULL,
	sealed  BLOB NOT NULL,
	created INTEGER NOT NULL,
	id      INTEGER PRIMARY KEY,
	UNIQUE (owner, name)
) STRICT;

CREATE TABLE model_shares (
	model INTEGER NOT NULL REFERENCES models (id) ON DELETE CASCADE,
	actor TEXT NOT NULL COLLATE NOCASE REFERENCES actors (name),
	PRIMARY KEY (model, actor)
) STRICT, WITHOUT ROWID;
CREATE INDEX model_shares_by_actor ON model_shares (actor);
