-- The runs of the repository "reader" may fetch "repo". Folders are never renamed or reused, as names are.
CREATE TABLE repo_grants (
	repo   TEXT NOT NULL REFERENCES repos (dir) ON DELETE CASCADE,
	reader TEXT NOT NULL REFERENCES repos (dir) ON DELETE CASCADE,
	PRIMARY KEY (reader, repo)
) STRICT, WITHOUT ROWID;
CREATE INDEX repo_grants_by_repo ON repo_grants (repo);
