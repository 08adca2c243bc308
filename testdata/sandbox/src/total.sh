#!/bin/sh
# Prints the total units in a CSV file.
awk -F, 'NR > 1 { sum += $2 } END { print sum }' "$1"
