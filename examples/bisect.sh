#!/bin/bash
# Runs a gate for `git bisect run`, which would blame a commit for any exit from 1 to 127 but 125.
# Usage: git bisect run bash bisect.sh fp8bench run ... --baseline good.json
"$@"
code=$?
case $code in
  0 | 1) exit "$code" ;;
  2 | 3) exit 125 ;; # this commit cannot be judged
  *) exit 255 ;;     # a signal, or no such program: stop the search
esac
