set -eu
expect() { [ "$1" = "$2" ] && echo "ok: $3" || { echo "FAIL: $3: got '$1', want '$2'" && exit 1; }; }
for file in test/*_test.sh; do . "./$file"; done
