#!/bin/sh
# Prints a file name without its last extension.
echo "${1%.*}"
