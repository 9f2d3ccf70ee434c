CREATE TABLE tokens (
	id      TEXT NOT NULL UNIQUE,
	hash    BLOB NOT NULL UNIQUE,
	kind    TEXT NOT NULL,
	actor   TEXT NOT NULL COLLATE NOCASE REFERENCES actors (name),
	name    TEXT NOT NULL,
	parent  TEXT REFERENCES tokens (id) ON DELETE CASCADE,
	created INTEGER NOT NULL,
	expires INTEGER NOT NULL,
	seq     INTEGER PRIMARY KEY
) STRICT;
CREATE INDEX tokens_by_actor ON tokens (actor);
CREATE INDEX tokens_by_parent ON tokens (parent);
CREATE INDEX tokens_by_expiry ON tokens (expires);

CREATE TABLE identities (
	issuer  TEXT NOT NULL,
	subject TEXT NOT NULL,
	actor   TEXT NOT NULL COLLATE NOCASE REFERENCES actors (name),
	PRIMARY KEY (issuer, subject),
	UNIQUE (actor, issuer)
) STRICT, WITHOUT ROWID;

CREATE TABLE audit (
	seq        INTEGER PRIMARY KEY,
	time       INTEGER NOT NULL,
	actor      TEXT NOT NULL,
	credential TEXT NOT NULL,
	action     TEXT NOT NULL,
	subject    TEXT NOT NULL,
	detail     TEXT NOT NULL
) STRICT;
