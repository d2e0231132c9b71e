"""Writes the winning configuration for each M, as engines read it. The report is of one weight's shape.

python write_tuning.py race.json > N=4096,K=7168.json
"""

import json
import sys

with open(sys.argv[1], encoding="utf-8") as report:
    rows = json.load(report)["results"]
winners = [row for row in rows if row.get("winner")]
passed = {row["id"] for row in rows if row["status"] == "pass" and "variant_value" in row}
if undecided := passed - {row["id"] for row in winners}:
    sys.exit(f"race these again on an idle GPU, since they have no winner: {', '.join(sorted(undecided))}")
print(json.dumps({row["case"]["m"]: row["variant_value"] for row in winners}, indent=2))
