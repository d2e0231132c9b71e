# Turns a report into the input of github-action-benchmark's tool `customSmallerIsBetter`.
[
  .results[]
  | select(.status == "pass" and .time_us and (.disturbed | not) and (.kernel | startswith("cublaslt") | not))
  | {name: "\(.id) \(.kernel)", unit: "us", value: (.time_alone_us // .time_us).median}
]
