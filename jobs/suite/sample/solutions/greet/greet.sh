#!/bin/sh
# Greets the person named in $1.
printf 'Hello, %s!\n' "$1"
