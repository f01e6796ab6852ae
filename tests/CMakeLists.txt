pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

add_subdirectory(probe)
add_subdirectory(standins)

# Preloaded into programs of any build, so they must need no sanitizer.
foreach(name clock exhaustion sync)
	add_library(${name}_standin MODULE standins/${name}.c)
	set_target_properties(${name}_standin PROPERTIES PREFIX "" OUTPUT_NAME ${name}
		LIBRARY_OUTPUT_DIRECTORY standins COMPILE_OPTIONS "" LINK_OPTIONS "")
endforeach()
target_link_libraries(exhaustion_standin ${CMAKE_DL_LIBS})

# unit/MODULE_TOPIC.c tests the library of src/MODULE.
add_library(unit_main STATIC unit/main.c)
target_link_libraries(unit_main slipway_base PkgConfig::CMOCKA)
file(GLOB unit_tests CONFIGURE_DEPENDS unit/*_*.c)
foreach(source ${unit_tests})
	get_filename_component(name ${source} NAME_WE)
	string(REGEX REPLACE "_.*" "" module ${name})
	add_executable(test_${name} ${source})
	target_link_libraries(test_${name} slipway_${module} unit_main)
	target_compile_definitions(test_${name} PRIVATE PROJECT_DIR="${PROJECT_SOURCE_DIR}"
		STANDINS_DIR="${CMAKE_CURRENT_BINARY_DIR}/standins")
	add_dependencies(test_${name} nvml_standin)
	add_test(NAME unit/${name} COMMAND test_${name})
	set_tests_properties(unit/${name} PROPERTIES LABELS unit)
endforeach()

add_subdirectory(fuzz)
add_subdirectory(mpi)
add_subdirectory(sim)

# These run the built programs. Each makes clusters of its own, so they can run side by side.
# Each has a session of its own: when the command of `slipway with` leaves an orphaned process group,
# the kernel sends SIGHUP and SIGCONT to what another test has stopped in that group.
function(add_program_test name)
	add_test(NAME ${name} COMMAND setsid --wait ${ARGN})
	set_tests_properties(${name} PROPERTIES
		ENVIRONMENT SLIPWAY_BUILD=${PROJECT_BINARY_DIR} TIMEOUT 400)
endfunction()

add_program_test(conformance ${CMAKE_CURRENT_SOURCE_DIR}/run-conformance)

execute_process(COMMAND id -u OUTPUT_VARIABLE uid OUTPUT_STRIP_TRAILING_WHITESPACE)
find_program(BATS bats REQUIRED)
file(GLOB e2e_tests CONFIGURE_DEPENDS e2e/*.bats)
foreach(source ${e2e_tests})
	get_filename_component(name ${source} NAME_WE)
	add_program_test(e2e/${name} ${BATS} --print-output-on-failure --timing ${source})
	# These switch users. ctest lists them as not run.
	if(name MATCHES "^shared_" AND NOT uid EQUAL 0)
		set_tests_properties(e2e/${name} PROPERTIES DISABLED TRUE)
	endif()
endforeach()
