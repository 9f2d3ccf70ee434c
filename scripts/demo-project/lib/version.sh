# next_version VERSION major|minor|patch
next_version() {
	version=$1
	major=${version%%.*}
	patch=${version##*.}
	minor=${version#*.}
	minor=${minor%.*}
	case $2 in
	major) echo "$((major + 1)).0.0" ;;
	minor) echo "$major.$((minor + 1)).0" ;;
	patch) echo "$major.$minor.$((patch + 1))" ;;
	esac
}
