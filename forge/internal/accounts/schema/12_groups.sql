CREATE TABLE groups (
	name TEXT NOT NULL COLLATE NOCASE PRIMARY KEY
) STRICT, WITHOUT ROWID;

CREATE TABLE members (
	group_name TEXT NOT NULL COLLATE NOCASE REFERENCES groups (name) ON DELETE CASCADE,
	actor      TEXT NOT NULL COLLATE NOCASE REFERENCES actors (name),
	PRIMARY KEY (actor, group_name)
) STRICT, WITHOUT ROWID;
CREATE INDEX members_by_group ON members (group_name);

-- Repositories are named by their folders, which outlast a rename.
CREATE TABLE group_grants (
	repo       TEXT NOT NULL REFERENCES repos (dir) ON DELETE CASCADE,
	group_name TEXT NOT NULL COLLATE NOCASE REFERENCES groups (name) ON DELETE CASCADE,
	role       TEXT NOT NULL,
	PRIMARY KEY (repo, group_name)
) STRICT, WITHOUT ROWID;
