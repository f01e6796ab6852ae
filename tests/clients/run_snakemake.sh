#!/bin/sh
# Snakemake 7 (--slurm) against the Slurm commands on PATH.
# Exits 0 only if every check holds.
set -eu

USER=${USER:-$(id -un)} # Snakemake reads it to look up the account.
export USER
work=$(mktemp -d "$PWD/snakemake-XXXXXX")
cd "$work"

cat > Snakefile <<'RULES'
rule total:
    input: expand("part{i}.txt", i=range(2))
    output: "total.txt"
    shell: "awk '{{s += $1}} END {{print s}}' {input} > {output}"

rule part:
    output: "part{i}.txt"
    params: low=lambda w: int(w.i) * 500 + 1, high=lambda w: int(w.i) * 500 + 500
    shell:
        "seq {params.low} {params.high} | "
        "awk -v id=$SLURM_JOB_ID.$SLURM_STEP_ID '{{s += $1}} END {{print s, id}}' > {output}"

rule broken:
    output: "never.txt"
    shell: "touch broken-ran; exit 3"
RULES

# A polling rate above 1 per second, the default included, is cut to once in 33 s.
flow() {
    timeout "${DRIVER_TIMEOUT:-240}" snakemake "$1" --slurm --jobs 2 --scheduler greedy \
        --max-status-checks-per-second 1 \
        --default-resources mem_mb=256 runtime=10 > "$1.log" 2>&1
}

fail() {
    echo "FAIL $1 (logs kept in $work)" >&2
    tail -n 20 ./*.log >&2
    exit 1
}

flow total || fail "the workflow did not finish"
[ "$(cat total.txt)" = 500500 ] || fail "wrong total"
echo "ok sum of 1..1000"
[ "$(cut -d' ' -f2 part?.txt | grep -E '^[0-9]+\.0$' | sort -u | wc -l)" -eq 2 ] ||
    fail "the parts did not run as step 0 of two jobs"
echo "ok each rule ran in its own job step"

status=0
flow broken || status=$?
[ "$status" -eq 1 ] || fail "the failing rule gave status $status"
[ -e broken-ran ] || fail "the failing rule did not run"
grep -q "SLURM status is: 'FAILED'" broken.log || fail "the job was not reported as FAILED"
echo "ok a failed job fails the workflow"

cd ..
rm -rf "$work"
echo "PASS snakemake"
