# This folder is a program of its own, so that nothing else links libpmix.
pkg_check_modules(PMIX REQUIRED IMPORTED_TARGET pmix)

get_target_property(sources slipway_wireup SOURCES)
list(FILTER sources EXCLUDE REGEX "/pmix/server/")
set_target_properties(slipway_wireup PROPERTIES SOURCES "${sources}")
target_compile_definitions(slipway_wireup PRIVATE WIREUP_PMIX_VERSION="${PMIX_VERSION}")

add_executable(pmix-server calls.c dynamics.c gate.c main.c nspace.c relay.c spawn.c)
target_link_libraries(pmix-server slipway_wireup PkgConfig::PMIX PkgConfig::HWLOC)
set_target_properties(pmix-server PROPERTIES
	RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/slipway)
