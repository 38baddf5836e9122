#!/bin/sh
# Counts from 1 to $1.
i=1
while [ "$i" -le "$1" ]; do
	printf "%s" "$i"
	i=$((i + 1))
done
