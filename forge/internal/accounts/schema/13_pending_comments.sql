-- Comments that their authors have not published yet. "run" is empty for those written in person.
CREATE TABLE pending_comments (
	repo    TEXT NOT NULL COLLATE NOCASE REFERENCES repos (name) ON DELETE CASCADE,
	place   TEXT NOT NULL,
	actor   TEXT NOT NULL COLLATE NOCASE REFERENCES actors (name),
	run     TEXT NOT NULL,
	id      TEXT NOT NULL,
	comment BLOB NOT NULL,
	UNIQUE (repo, place, actor, run, id)
) STRICT;
