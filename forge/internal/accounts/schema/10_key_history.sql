-- Every key that a peer's name has stood for. Records hold the name, so it stays that forge's after its removal.
CREATE TABLE peer_keys (
	name        TEXT NOT NULL COLLATE NOCASE,
	fingerprint TEXT NOT NULL,
	PRIMARY KEY (name, fingerprint)
) STRICT, WITHOUT ROWID;
INSERT OR IGNORE INTO peer_keys (name, fingerprint)
	SELECT subject, substr(detail, instr(detail, ' SHA256:') + 1) FROM audit WHERE action = 'peer add';

-- The public halves of the signing keys that rotate-key has replaced.
CREATE TABLE retired_keys (
	actor  TEXT NOT NULL COLLATE NOCASE REFERENCES actors (name),
	public BLOB NOT NULL,
	PRIMARY KEY (actor, public)
) STRICT, WITHOUT ROWID;
