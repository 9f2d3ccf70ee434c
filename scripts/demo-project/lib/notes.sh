# release_notes reads commit subjects, one a line.
release_notes() {
	grep -v '^Merge ' |
		sed 's/^/- /'
}
