package graph

// HasText reports whether the text index has a node.
func (g *Graph) HasText(key Key) bool {
	return value[bool](g, "SELECT EXISTS (SELECT 1 FROM documents WHERE key = ?)", key)
}

// WithText lists the key, name and object of each node of a kind that the text index has.
func (g *Graph) WithText(kind Kind) []Node {
	return rows(g, func(n *Node) []any { return []any{&n.Key, &n.Name, (*hash)(&n.Object)} },
		"SELECT key, name, object FROM nodes JOIN documents USING (key) WHERE key >> ? = ?", keyBits, kind)
}

// Restart forgets the ledger, and all but some commits, the files that they change, and the renames among those.
// It returns the keys whose texts the caller must remove.
func (g *Graph) Restart(commits []Key) []Key {
	g.exec("DELETE FROM nodes WHERE key >> ?1 != ?2 AND key NOT IN (SELECT value FROM json_each(?3))", keyBits, File, g.encode(append([]Key{}, commits...)))
	g.exec("DELETE FROM edges WHERE abs(type) NOT IN (?, ?)", Changed, RenamedTo)
	const dangling = "DELETE FROM edges WHERE node NOT IN (SELECT key FROM nodes) OR other NOT IN (SELECT key FROM nodes)"
	g.exec(dangling)
	g.exec("DELETE FROM nodes WHERE key >> ? = ? AND NOT EXISTS (SELECT 1 FROM edges WHERE node = key AND type = ?)", keyBits, File, -Changed)
	g.exec(dangling)
	g.exec("DELETE FROM gaps WHERE kind NOT IN (?, ?) OR name NOT IN (SELECT name FROM nodes)", LargeFile, LongMessage)
	for _, table := range rows(g, column[string], "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT IN ('nodes', 'edges', 'gaps', 'documents')") {
		g.exec("DELETE FROM " + table)
	}
	g.State = State{Version: g.Version, Stamp: g.Stamp, Corpus: g.Corpus}
	return rows(g, column[Key], "SELECT key FROM documents WHERE key NOT IN (SELECT key FROM nodes)")
}

// Compact writes the file anew, without the free pages and the log in which deleted rows can still be read.
func (g *Graph) Compact() {
	g.exec("VACUUM")
	g.exec("PRAGMA wal_checkpoint(TRUNCATE)")
}
