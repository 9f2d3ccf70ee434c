CREATE TABLE state (id INTEGER PRIMARY KEY, json TEXT NOT NULL);

-- How far each hidden chain has been planned, and the work that is still to do.
CREATE TABLE chains (ref TEXT PRIMARY KEY, tip BLOB NOT NULL) WITHOUT ROWID;
CREATE TABLE jobs (id INTEGER PRIMARY KEY, lane INTEGER NOT NULL, after INTEGER NOT NULL, size INTEGER NOT NULL, json TEXT NOT NULL);
CREATE INDEX jobs_in_order ON jobs (lane, after, id, size);

CREATE TABLE nodes (
	key INTEGER PRIMARY KEY,
	name TEXT NOT NULL,
	label TEXT NOT NULL DEFAULT '',
	author TEXT NOT NULL DEFAULT '',
	object BLOB NOT NULL DEFAULT x'',
	body TEXT NOT NULL DEFAULT '',
	path TEXT NOT NULL DEFAULT '',
	line INTEGER NOT NULL DEFAULT 0
);

-- Each edge is stored from both ends, with the sign of its type for its direction.
CREATE TABLE edges (
	node INTEGER NOT NULL, type INTEGER NOT NULL, time INTEGER NOT NULL, other INTEGER NOT NULL,
	PRIMARY KEY (node, type, time, other)
) WITHOUT ROWID;

-- What the text index holds.
CREATE TABLE documents (key INTEGER PRIMARY KEY, length INTEGER NOT NULL);

CREATE TABLE episodes (
	key INTEGER PRIMARY KEY,
	id TEXT NOT NULL UNIQUE,
	record BLOB NOT NULL,
	kind TEXT NOT NULL,
	place TEXT NOT NULL,
	run TEXT NOT NULL,
	thread TEXT NOT NULL,
	turn INTEGER NOT NULL,
	supersedes TEXT NOT NULL,
	trust INTEGER NOT NULL,
	accepted_by TEXT NOT NULL,
	outdated INTEGER NOT NULL
);
CREATE INDEX episodes_of_place ON episodes (place) WHERE place != '';
CREATE INDEX promotion_of_place ON episodes (place) WHERE kind = 'promotion';
CREATE INDEX episodes_of_run ON episodes (run) WHERE run != '';
CREATE INDEX episodes_of_thread ON episodes (thread, turn) WHERE thread != '';
CREATE INDEX episodes_superseding ON episodes (supersedes, trust) WHERE supersedes != '';
CREATE INDEX episodes_of_kind ON episodes (kind) WHERE kind != 'note';
CREATE INDEX episodes_of_trust ON episodes (trust);
CREATE TABLE forgotten (id TEXT PRIMARY KEY) WITHOUT ROWID;

-- The operation that last opened or closed each Place.
CREATE TABLE verdicts (place TEXT PRIMARY KEY, json TEXT NOT NULL) WITHOUT ROWID;

-- Episodes that the forge has yet to write.
CREATE TABLE owed (id TEXT PRIMARY KEY, time INTEGER NOT NULL, json TEXT NOT NULL) WITHOUT ROWID;

-- What the index holds only in part.
CREATE TABLE gaps (kind INTEGER NOT NULL, name TEXT NOT NULL, PRIMARY KEY (kind, name)) WITHOUT ROWID;
