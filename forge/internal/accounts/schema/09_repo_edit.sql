ALTER TABLE repos ADD COLUMN description TEXT NOT NULL DEFAULT '';

-- A name that a repository once had leads to it, until another takes that name.
CREATE TABLE former_names (
	name TEXT NOT NULL COLLATE NOCASE PRIMARY KEY,
	dir  TEXT NOT NULL REFERENCES repos (dir) ON DELETE CASCADE
) STRICT, WITHOUT ROWID;
CREATE INDEX former_names_by_dir ON former_names (dir);
