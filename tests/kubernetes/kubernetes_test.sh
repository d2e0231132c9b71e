#!/bin/bash
# Runs bringup.sh against a stand-in for kubectl, then each Job's command. Usage: kubernetes_test.sh PROGRAM
set -euo pipefail
program=$1
script=$(realpath "$(dirname "$0")/../../scripts/kubernetes/bringup.sh")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'echo "failed on line $LINENO" >&2' ERR
cd "$scratch"

exit_code_of() {
  "$@" >output 2>&1 && echo 0 || echo $?
}

cat >kubectl <<'END'
#!/bin/bash
if [[ $1 == get ]]; then cat cluster; else cat >"$(mktemp job-XXXXXX.yaml)"; fi
END
chmod +x kubectl
PATH=$scratch:$PATH
printf '%s\n' whole,8,8,true short.rack1,4,3, broken,,,true cpu,,, >cluster

bash "$script" fp8bench shared >nodes.txt
[[ $(cat job-*.yaml | grep -c -e --expect-gpus -e --strict) == 0 ]]
rm job-*.yaml

bash "$script" --expect-gpus 8 --expect-model 'H100 HBM3' --duration=2h --strict --runtime-class nvidia \
  images.example:5000/fp8bench:1 shared >nodes.txt
[[ $(<nodes.txt) == $'whole\nshort.rack1\nbroken' ]]
jobs=(job-*.yaml)
[[ ${#jobs[@]} == 2 && $(cat "${jobs[@]}" | grep -c '# filled$') == 0 ]]
grep -q 'nvidia.com/gpu: 3$' "$(grep -l short.rack1 "${jobs[@]}")"
for line in 'activeDeadlineSeconds: 10800' 'runtimeClassName: nvidia' '- --duration=2h' '- --strict' '- --expect-model=H100-HBM3'; do
  grep -qx -e " *$line" "${jobs[0]}"
done

mkdir reports
for job in "${jobs[@]}"; do
  node=$(sed -nE 's/ *values: \["(.*)"\]/\1/p' "$job")
  mapfile -t arguments < <(sed -nE "/args:/,/env:/ { s|\\$\(NODE_NAME\)|$node|; s|=/|=|; s/^ *- //p }" "$job")
  [[ $(CUDA_VISIBLE_DEVICES=-1 exit_code_of "$program" "${arguments[@]}") == 1 ]]
done
[[ $(exit_code_of "$program" fleet reports --expect-nodes-file nodes.txt) == 1 ]]
grep -q 'short.rack1: 0 of 8 expected GPUs' output
grep -q 'No report from: broken$' output

[[ $(exit_code_of bash "$script" 'two words' shared) == 2 ]]
[[ $(exit_code_of bash "$script" --duration soon fp8bench shared) == 2 ]]
[[ $(exit_code_of bash "$script" --expect-model 'a|b' fp8bench shared) == 2 ]]
echo cpu,,, >cluster
[[ $(exit_code_of bash "$script" fp8bench shared) == 3 ]]
