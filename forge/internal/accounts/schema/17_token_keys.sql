-- A token ends with the SSH key that led to it.
ALTER TABLE tokens ADD COLUMN key TEXT REFERENCES keys (fingerprint) ON DELETE CASCADE;
CREATE INDEX tokens_by_key ON tokens (key);

-- For the tokens that exist, the audit log tells which key or token made each.
CREATE TEMP TABLE made AS
	SELECT 'token:' || substr(detail, instr(detail, ' ') + 1) AS token, credential FROM audit WHERE action = 'token create';
CREATE INDEX temp.made_by_credential ON made (credential);
WITH RECURSIVE led (token, key) AS (
	SELECT token, credential FROM made WHERE credential IN (SELECT fingerprint FROM keys)
	UNION
	SELECT made.token, led.key FROM made JOIN led ON made.credential = led.token
)
UPDATE tokens SET key = led.key FROM led WHERE tokens.id = substr(led.token, 7);
DROP TABLE made;
