# `slipway nest` inside a real Slurm.
# shellcheck disable=SC2016
load helper
load mpi
load nest

PEER=$BATS_TEST_DIRNAME/../peer/slurm-cluster

# Slipway's own commands stay first on PATH, as they may for a user.
setup_file() {
	PATH=/usr/bin:/bin "$PEER" up "$BATS_FILE_TMPDIR/slurm" 3 4 >/dev/null 3>&-
	SITE_SETTINGS=$("$PEER" env "$BATS_FILE_TMPDIR/slurm" | grep SLURM_CONF)
	export SITE_SETTINGS
}

teardown_file() {
	PATH=/usr/bin:/bin "$PEER" down "$BATS_FILE_TMPDIR/slurm"
}

setup() {
	enter_test_folder
	unset SLIPWAY_DIR
	eval "$SITE_SETTINGS"
}

teardown() {
	/usr/bin/scancel --quiet --partition=main
}

@test "1,000 jobs and an MPI job are one step of Slurm's" {
	cat >work <<-END
		sinfo -h -N -o '%N %c %m %G' >nodes
		sbatch -Q --array=1-1000 -o /dev/null --wrap 'echo \$SLURM_ARRAY_TASK_ID >>tasks'
		srun -Q -N2 -n4 --ntasks-per-node=2 $OPENMPI
	END
	run -0 /usr/bin/sbatch -W -o out -t 30 -w n2,n3 --ntasks-per-node=1 -c 3 --mem=500 --gres=gpu:1 \
		--wrap 'slipway nest -- sh work; /usr/bin/srun -n1 -N1 printenv SLURM_STEP_ID'
	equal "$(drop_progress <out)" "$(lines "$TWO_BY_TWO" 1)"
	equal "$(<nodes)" "$(lines {n2,n3}' 3 500 gpu:1')"
	equal "$(sort -n tasks)" "$(seq 1000)"
}

@test "a queue that Slurm cuts off goes on elsewhere, with the GPU that was granted there" {
	id=$(/usr/bin/sbatch --parsable -o out -w n1 --wrap 'exec slipway nest --dir queue -- sbatch -Q --gres=gpu:1 -o result \
		--open-mode=append --wrap "echo \$SLURMD_NODENAME \$CUDA_VISIBLE_DEVICES; [ -e again ] || exec sleep 600"' --gres=gpu:1)
	await test -s result
	/usr/bin/scancel "$id"
	await prints '' /usr/bin/squeue -h -j "$id"
	touch again
	/usr/bin/salloc -Q --no-shell -w n2 --gres=gpu:1
	run -0 without_progress /usr/bin/salloc -Q -w n2,n3 -n5 --gres=gpu:1 slipway nest --dir queue --nodelist n2 -- true
	equal "$output$(grep -v CANCELLED result | xargs)" 'n1 0 n2 1'
}

@test "the cluster has each node's share, however the job asked for it" {
	sizes() {
		# shellcheck disable=SC2086
		/usr/bin/salloc -Q $1 slipway nest "${@:2}" -- sinfo -h -N -o '%N %c %m %G' | xargs
	}
	equal "$(sizes '-w n1,n2 -n3 -c2 --mem-per-cpu=10')" 'n1 4 40 (null) n2 2 20 (null)'
	equal "$(sizes '-w n1,n2 --ntasks-per-node=2 --gpus-per-task=1 --mem=5')" 'n1 2 5 gpu:2 n2 2 5 gpu:2'
	equal "$(sizes '-w n1,n2 --gpus=3 --mem=5')" 'n1 1 5 gpu:2 n2 1 5 gpu:1'
	equal "$(/usr/bin/salloc -Q -w n1,n2 --gpus=3 slipway nest -- srun -Q --gres=gpu:2 printenv CUDA_VISIBLE_DEVICES)" 0,1
	equal "$(sizes '-w n1,n3 --gpus=4 --exclusive' --nodelist n3)" 'n3 4 16000 gpu:2'
}
