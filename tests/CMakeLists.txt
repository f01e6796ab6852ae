pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# unit/MODULE_TOPIC.c tests the library of src/MODULE.
file(GLOB unit_tests CONFIGURE_DEPENDS unit/*.c)
foreach(source ${unit_tests})
	get_filename_component(name ${source} NAME_WE)
	string(REGEX REPLACE "_.*" "" module ${name})
	add_executable(test_${name} ${source})
	target_link_libraries(test_${name} slipway_${module} PkgConfig::CMOCKA)
	add_test(NAME unit/${name} COMMAND test_${name})
	set_tests_properties(unit/${name} PROPERTIES LABELS unit)
endforeach()

add_subdirectory(mpi)
