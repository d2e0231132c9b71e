"""Writes the winning configuration for each M, as engines read it. The report is of one weight's shape.

python write_tuning.py race.json > N=4096,K=7168.json
"""

import json
import sys

with open(sys.argv[1], encoding="utf-8") as report:
    winners = [row for row in json.load(report)["results"] if row.get("winner")]
print(json.dumps({row["case"]["m"]: row["variant_value"] for row in winners}, indent=2))
