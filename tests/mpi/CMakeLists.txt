# The programs that tests/e2e/mpi*.bats run as tasks. They stand for users' programs, so they get
# none of the project's flags, and no sanitizer.
find_program(MPICC_OPENMPI mpicc.openmpi REQUIRED)
find_program(MPICC_MPICH mpicc.mpich REQUIRED)
find_path(PMI2_INCLUDE_DIR slurm/pmi2.h REQUIRED)
find_library(PMI2_LIBRARY pmi2 REQUIRED)
pkg_check_modules(PMIX REQUIRED IMPORTED_TARGET pmix)
pkg_check_modules(MPICH REQUIRED mpich)

set(flags -Wall -Wextra)
if(SLIPWAY_WERROR)
	list(APPEND flags -Werror)
endif()
set_directory_properties(PROPERTIES COMPILE_OPTIONS "${flags}" LINK_OPTIONS "")

foreach(mpi openmpi mpich)
	string(TOUPPER ${mpi} name)
	foreach(program world spawn)
		set(source ${CMAKE_CURRENT_SOURCE_DIR}/${program}.c)
		add_custom_command(OUTPUT ${program}.${mpi} DEPENDS ${source}
			COMMAND ${MPICC_${name}} ${flags} -o ${program}.${mpi} ${source})
		list(APPEND programs ${program}.${mpi})
	endforeach()
endforeach()
add_custom_target(mpi_programs ALL DEPENDS ${programs})

# Never built: it puts those two in compile_commands.json, for editors and clang-tidy.
add_library(mpi_world_index OBJECT EXCLUDE_FROM_ALL world.c spawn.c)
target_include_directories(mpi_world_index SYSTEM PRIVATE ${MPICH_INCLUDE_DIRS})

add_executable(pmi2_client pmi2_client.c)
target_include_directories(pmi2_client SYSTEM PRIVATE ${PMI2_INCLUDE_DIR})
target_link_libraries(pmi2_client ${PMI2_LIBRARY})

add_executable(pmix_client pmix_client.c)
target_link_libraries(pmix_client PkgConfig::PMIX)

add_executable(p4_client p4_client.c)
