"""Writes the winning configuration for each M, as engines read it. The report is of one weight's shape.

python write_tuning.py race.json > N=4096,K=7168.json
"""

import json
import sys

with open(sys.argv[1], encoding="utf-8") as report:
    rows = json.load(report)["results"]
winners = [row for row in rows if row.get("winner")]
if undecided := {row["id"] for row in rows} - {row["id"] for row in winners}:
    sys.exit(f"no variant passed and was timed undisturbed in {', '.join(sorted(undecided))}")
print(json.dumps({row["case"]["m"]: row["variant_value"] for row in winners}, indent=2))
