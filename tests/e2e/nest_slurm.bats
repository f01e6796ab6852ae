# `slipway nest` inside a real Slurm.
# shellcheck disable=SC2016
load helper
load mpi
load nest
load nest_site

setup_file() {
	site_up 3 4
}

@test "1,000 jobs and an MPI job are one step of Slurm's" {
	cat >work <<-END
		sinfo -h -N -o '%N %c %m %G' >nodes
		sbatch -Q --array=1-1000 -o /dev/null --wrap 'echo \$SLURM_ARRAY_TASK_ID >>tasks'
		srun -Q -N2 -n4 --ntasks-per-node=2 $OPENMPI
	END
	run -0 "$SITE/sbatch" -W -o out -t 30 -w n2,n3 --ntasks-per-node=1 -c 3 --mem=500 --gres=gpu:1 \
		--wrap "slipway nest -- sh work; $SITE/srun -n1 -N1 printenv SLURM_STEP_ID"
	equal "$(drop_progress <out)" "$(lines "$TWO_BY_TWO" 1)"
	equal "$(<nodes)" "$(lines {n2,n3}' 3 500 gpu:1')"
	equal "$(sort -n tasks)" "$(seq 1000)"
}

@test "a queue that Slurm cuts off goes on elsewhere, with the GPU that was granted there" {
	id=$("$SITE/sbatch" --parsable -o out -w n1 --wrap 'exec slipway nest --dir queue -- sbatch -Q --gres=gpu:1 -o result \
		--open-mode=append --wrap "echo \$SLURMD_NODENAME \$CUDA_VISIBLE_DEVICES; [ -e again ] || exec sleep 600"' --gres=gpu:1)
	await test -s result
	"$SITE/scancel" "$id"
	await prints '' "$SITE/squeue" -h -j "$id"
	touch again
	"$SITE/salloc" -Q --no-shell -w n2 --gres=gpu:1
	run -0 without_progress "$SITE/salloc" -Q -w n2,n3 -n5 --gres=gpu:1 slipway nest --dir queue --nodelist n2 -- true
	equal "$output$(grep -v CANCELLED result | xargs)" 'n1 0 n2 1'
}

@test "the cluster has each node's share, however the job asked for it" {
	equal "$(sizes '-w n1,n2 -n3 -c2 --mem-per-cpu=10')" 'n1 4 40 (null) n2 2 20 (null)'
	equal "$(sizes '-w n1,n2 -n4 --ntasks-per-node=2 --gpus-per-task=1 --mem=5')" 'n1 2 5 gpu:2 n2 2 5 gpu:2'
	equal "$(sizes '-w n1,n2 --gpus=3 --mem=5')" 'n1 1 5 gpu:2 n2 1 5 gpu:1'
	equal "$("$SITE/salloc" -Q -w n1,n2 --gpus=3 slipway nest -- srun -Q --gres=gpu:2 printenv CUDA_VISIBLE_DEVICES)" 0,1
	equal "$(sizes '-w n1,n3 --gpus=4 --exclusive' --nodelist n3)" 'n3 4 16000 gpu:2'
	equal "$(sizes '-w n1 --gres=gpu:1 --exclusive')" 'n1 4 16000 gpu:2'
	equal "$(sizes '-w n1 --exclusive')" 'n1 4 16000 gpu:2'
}

@test "Slurm's job fails with the nest's jobs, and its script can tell work that is left" {
	run -1 "$SITE/sbatch" -Q -W -o out --wrap 'exec slipway nest -- sbatch -Q -J bad --wrap "exit 3"'
	contains "$(<out)" '1 (bad) FAILED: exit code 3'
	run -75 "$SITE/sbatch" -Q -W -o out --wrap 'exec slipway nest --dir queue -- sbatch -Q -J large -N2 --wrap true'
	contains "$(<out)" '1 large'
	site_nest -N2 --dir queue -- true
}

@test "of a heterogeneous allocation, the nest has the first component" {
	request=(-w n2 -n2 --mem=100 --gres=gpu:1 : -w n1 -n1 --mem=200)
	equal "$(sizes "${request[*]}")" 'n2 2 100 gpu:1'
	"$SITE/sbatch" -Q -W -o out "${request[@]}" --wrap 'slipway nest -- sinfo -h -N -o "%N %c %m %G"'
	equal "$(drop_progress <out)" 'n2 2 100 gpu:1'
}

@test "a site whose scontrol says nothing may cost GPUs, and a log hears of that too" {
	mkdir bin
	ln -s "$SITE"/{srun,squeue,sinfo} bin
	PATH=$PWD/bin:$PATH run -0 site_nest -n1 -- true
	contains "$output" 'GPUs may be left out'
}
