-- Uses and hosts have spaces between them.
CREATE TABLE repo_secrets (
	dir      TEXT NOT NULL REFERENCES repos (dir) ON DELETE CASCADE,
	name     TEXT NOT NULL,
	uses     TEXT NOT NULL,
	hosts    TEXT NOT NULL,
	header   TEXT NOT NULL,
	sealed   BLOB NOT NULL,
	revision TEXT NOT NULL,
	set_by   TEXT NOT NULL,
	set_at   INTEGER NOT NULL,
	PRIMARY KEY (dir, name)
) STRICT;
