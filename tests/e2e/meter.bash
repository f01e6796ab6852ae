# Made-up energy hardware, for tests that load helper.bash.

PACKAGE=class/powercap/intel-rapl:0

# put FILE TEXT: in one step, as a reader of /sys would see it.
put() {
	mkdir -p "${1%/*}"
	echo "$2" >"$1~"
	mv "$1~" "$1"
}

# plant_package ROOT [RANGE_UJ]: one RAPL package, whose counter stands at 0.
plant_package() {
	put "$1/$PACKAGE/name" package-0
	put "$1/$PACKAGE/max_energy_range_uj" "${2:-262143328850}"
	put "$1/$PACKAGE/energy_uj" 0
}

# set_counter ROOT JOULES
set_counter() {
	put "$1/$PACKAGE/energy_uj" $(($2 * 1000000))
}

# simulate_package ROOT RANGE_UJ IDLE_WATTS CPU_WATTS: one whose counter follows the host's load,
# until stop_simulation.
simulate_package() {
	plant_package "$1" "$2"
	"$SLIPWAY_BUILD/tests/standins/counter" "$1/$PACKAGE/energy_uj" "${@:2}" 3>&- &
	simulators+=($!)
	await test -p "$1/$PACKAGE/energy_uj"
}

stop_simulation() {
	((${#simulators[@]} == 0)) || kill "${simulators[@]}"
}

# plant_gpu FOLDER INDEX UUID MINOR: for NvmlLibrary=FOLDER/nvml.so. Its counter stands at 0.
plant_gpu() {
	put "$1/gpus/$2/uuid" "$3"
	put "$1/gpus/$2/bus" $(($2 + 1))
	put "$1/gpus/$2/minor" "$4"
	put "$1/gpus/$2/energy_mj" 0
	cp -n "$SLIPWAY_BUILD/tests/standins/nvml.so" "$1"
}
