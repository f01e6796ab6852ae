# This folder is a program of its own, so that nothing else links libpmix, and the rest can be
# built without it.
get_target_property(sources slipway_mpi SOURCES)
list(FILTER sources EXCLUDE REGEX "/pmix/server/")
set_target_properties(slipway_mpi PROPERTIES SOURCES "${sources}")

set(folder ${PROJECT_BINARY_DIR}/libexec/slipway)
pkg_check_modules(PMIX QUIET IMPORTED_TARGET pmix>=${PMIX_FLOOR})
if(NOT PMIX_FOUND)
	pkg_check_modules(OLD_PMIX QUIET pmix)
	set(found "none")
	if(OLD_PMIX_FOUND)
		set(found ${OLD_PMIX_VERSION})
	endif()
	message(WARNING "Building without PMIx: it needs libpmix ${PMIX_FLOOR} or later, and "
		"pkg-config finds ${found}. srun will not start Open MPI's programs; their own "
		"mpirun, and MPICH, still work. PKG_CONFIG_PATH can name another libpmix.")
	file(REMOVE ${folder}/pmix-server)
	# Tasks are still offered PMIx, so that one which speaks it fails with the cause, rather
	# than run as a world of its own.
	target_compile_definitions(slipway_mpi PRIVATE WIREUP_PMIX_VERSION="${PMIX_FLOOR}")
	return()
endif()
target_compile_definitions(slipway_mpi PRIVATE WIREUP_PMIX_VERSION="${PMIX_VERSION}")

add_executable(pmix-server calls.c  main.c nspace.c)
target_link_libraries(pmix-server slipway_mpi PkgConfig::PMIX PkgConfig::HWLOC)
# With too old a libpmix on a node, it then fails to load, and not in the middle of a step.
target_link_options(pmix-server PRIVATE -Wl,-z,now)
set_target_properties(pmix-server PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${folder})
