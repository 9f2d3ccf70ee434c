expect "$(printf 'Merge x\nFix y\n' | ./shipit notes)" "- Fix y" "merges are left out"
