# Loaded in place of helper.bash, it starts the cluster of cluster_up before each test.
load "${BASH_SOURCE[0]%/*}/helper"

setup() {
	enter_test_folder
	cluster_up
}
