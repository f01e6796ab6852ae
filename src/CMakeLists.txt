configure_file(version.h.in ${GENERATED_DIR}/version.h)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

slipway_module(base LINK PkgConfig::GLIB PkgConfig::UV Threads::Threads)

slipway_module(wire LINK slipway_base PkgConfig::PROTOBUF_C ${CMAKE_DL_LIBS})
# Only OpenSSL's headers: the library is loaded on need.
pkg_check_modules(OPENSSL REQUIRED libssl>=3)
target_include_directories(slipway_wire SYSTEM PRIVATE ${OPENSSL_INCLUDE_DIRS})
slipway_module(core LINK slipway_wire m)
slipway_module(config LINK slipway_base)
slipway_module(contain FILES node/contain/*
	LINK slipway_base)
include(CheckSymbolExists)
check_symbol_exists(CLONE_INTO_CGROUP linux/sched.h HAVE_CLONE_INTO_CGROUP)
if(NOT HAVE_CLONE_INTO_CGROUP)
	target_compile_options(slipway_contain PRIVATE -include ${SOURCE_DIR}/node/contain/old_headers.h)
endif()

# The ledger and the outbox of the export are tables of the store, and change in its commits.
slipway_module(store FILES store/* energy/ledger/* export/*
	LINK slipway_wire slipway_core PkgConfig::SQLITE)
slipway_module(launch FILES node/launch/*
	LINK slipway_wire slipway_core slipway_config slipway_contain)
slipway_module(energy FILES energy/* energy/accumulator/* energy/sources/*
	LINK slipway_wire slipway_config slipway_contain ${CMAKE_DL_LIBS} m)
slipway_module(mpi LINK slipway_wire)
add_subdirectory(mpi/pmix/server)

slipway_module(controller LINK slipway_spec slipway_store slipway_launch slipway_energy)
slipway_module(collector FILES energy/collector/*
	LINK slipway_store slipway_energy)
slipway_module(agent FILES node/agent/*
	LINK slipway_launch slipway_energy PkgConfig::HWLOC)
slipway_module(meter FILES energy/meter/*
	LINK slipway_energy PkgConfig::HWLOC)
# Before glibc 2.34, openpty is in libutil.
slipway_module(shepherd FILES node/shepherd/*
	LINK slipway_launch slipway_mpi PkgConfig::JANSSON util)
slipway_module(format LINK slipway_launch PkgConfig::JANSSON)
slipway_module(spec LINK slipway_launch slipway_mpi)
slipway_module(client LINK slipway_wire slipway_config)
slipway_module(cmd LINK slipway_client slipway_format slipway_spec slipway_launch slipway_energy slipway_mpi PkgConfig::JANSSON)

add_executable(slipway cmd/main.c)
target_link_libraries(slipway slipway_cmd)
# Not the daemons: they start once, may run as root, and should get a library's fixes with no new build.
set_target_properties(slipway PROPERTIES TAKES_ARCHIVES ON)
target_link_options(slipway PRIVATE -Wl,--gc-sections)
add_executable(slipwayd daemon/main.c)
# Symbols are bound once, in the spawner, rather than again in each shepherd and task.
target_link_options(slipwayd PRIVATE -Wl,-z,now)
target_link_libraries(slipwayd slipway_collector)
target_link_libraries(slipwayd slipway_controller slipway_agent slipway_meter slipway_shepherd)

# Slurm's names are links in a folder of their own, so that they never hide a site's Slurm.
set(links ${PROJECT_BINARY_DIR}/libexec/slipway/bin)
file(MAKE_DIRECTORY ${links})
foreach(name sacctmgr sdiag sprio sshare
		sacct salloc sattach sbatch sbcast scancel scontrol seff sinfo squeue srun sstat)
	file(CREATE_LINK ../../../bin/slipway ${links}/${name} SYMBOLIC)
endforeach()
# With this one beside them, that folder is all that PATH needs.
file(CREATE_LINK ../../../bin/slipway ${links}/slipway SYMBOLIC)

# The meter's drop-ins for a stock Slurm.
foreach(name prolog epilog prolog-slurmctld)
	configure_file(${PROJECT_SOURCE_DIR}/packaging/stock-slurm/hook
		${PROJECT_BINARY_DIR}/libexec/slipway/slurm-hooks/${name} COPYONLY)
endforeach()
