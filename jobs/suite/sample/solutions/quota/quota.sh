#!/bin/sh
# Says whether $1 megabytes fit in the quota.
. ./limits.conf
if [ "$1" -le "$QUOTA_MB" ]; then
	echo fits
else
	echo over
fi
