# A real Slurm to nest in, one for each test file.
PEER=$BATS_TEST_DIRNAME/../peer/slurm-cluster
# The site's commands: Debian's, or those of the Slurm that SITE_SLURM_ROOT names.
SITE=${SITE_SLURM_ROOT:-/usr}/bin

# site_up NODES CPUS, for setup_file.
site_up() {
	SLURM_CLUSTER_ROOT=${SITE_SLURM_ROOT:-} PATH=/usr/bin:/bin "$PEER" up "$BATS_FILE_TMPDIR/slurm" "$@" >/dev/null 3>&-
}

teardown_file() {
	PATH=/usr/bin:/bin "$PEER" down "$BATS_FILE_TMPDIR/slurm"
}

# Slipway's own commands stay first on PATH, as they may for a user.
setup() {
	enter_test_folder
	unset SLIPWAY_DIR
	eval "$("$PEER" env "$BATS_FILE_TMPDIR/slurm" | grep SLURM_CONF)"
	PATH=$SLIPWAY_BUILD/libexec/slipway/bin:$SITE:$PATH
}

teardown() {
	"$SITE/scancel" --quiet --partition=main
}

# site_nest SALLOC_OPTIONS NEST_ARGUMENT...
site_nest() {
	# shellcheck disable=SC2086
	"$SITE/salloc" -Q $1 slipway nest "${@:2}"
}

# sizes SALLOC_OPTIONS [NEST_OPTION...]
sizes() {
	site_nest "$@" -- sinfo -h -N -o '%N %c %m %G' >sizes && xargs <sizes
}
