#!/bin/sh
# Prints the commits since the nearest tag, or all of them where there is no tag.
set -eu
tag=$(git describe --tags --abbrev=0 2>/dev/null || true)
git log --no-merges --format='%h %s%n%w(0,4,4)%b' "${tag:+$tag..}HEAD"
