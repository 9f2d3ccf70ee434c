-- Money is in billionths of the currency that prices are given in.
ALTER TABLE models ADD COLUMN monthly_cap INTEGER;

CREATE TABLE model_prices (
	model    INTEGER NOT NULL REFERENCES models (id) ON DELETE CASCADE,
	model_id TEXT NOT NULL,
	input    INTEGER NOT NULL,
	cached   INTEGER NOT NULL,
	output   INTEGER NOT NULL,
	PRIMARY KEY (model, model_id)
) STRICT, WITHOUT ROWID;

-- Sums for each day in UTC. They outlive models and repositories, so that removing one refills no cap.
CREATE TABLE spend (
	day       TEXT NOT NULL,
	owner     TEXT NOT NULL COLLATE NOCASE,
	model     TEXT NOT NULL COLLATE NOCASE,
	model_id  TEXT NOT NULL,
	actor     TEXT NOT NULL COLLATE NOCASE,
	dir       TEXT NOT NULL,
	input     INTEGER NOT NULL,
	cached    INTEGER NOT NULL,
	output    INTEGER NOT NULL,
	calls     INTEGER NOT NULL,
	estimated INTEGER NOT NULL,
	cost      INTEGER NOT NULL,
	unpriced  INTEGER NOT NULL,
	PRIMARY KEY (day, owner, model, model_id, actor, dir)
) STRICT, WITHOUT ROWID;
CREATE INDEX spend_by_model ON spend (owner, model, day, cost);

-- The same sums for each run, whose own records can be a few calls behind after a crash.
CREATE TABLE run_spend (
	dir       TEXT NOT NULL REFERENCES repos (dir) ON DELETE CASCADE,
	run       TEXT NOT NULL,
	input     INTEGER NOT NULL,
	cached    INTEGER NOT NULL,
	output    INTEGER NOT NULL,
	calls     INTEGER NOT NULL,
	estimated INTEGER NOT NULL,
	cost      INTEGER NOT NULL,
	unpriced  INTEGER NOT NULL,
	PRIMARY KEY (dir, run)
) STRICT, WITHOUT ROWID;
