# The libraries that Slipway uses, and how a folder of src/ becomes one of its own.
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET glib-2.0>=2.68)
# Whichever version is installed, what is newer than this gives a warning, and what is deprecated since gives none.
add_compile_definitions(GLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_68
	GLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_68)
pkg_check_modules(UV REQUIRED IMPORTED_TARGET libuv)
pkg_check_modules(PROTOBUF_C REQUIRED IMPORTED_TARGET libprotobuf-c)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
# That of RHEL 8. The store also checks the library that it finds at run time.
set(SQLITE_FLOOR 3.26.0)
pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3>=${SQLITE_FLOOR})
# Before this, libpmix lacks PMIx_Info_load.
set(PMIX_FLOOR 4.2.0)
pkg_check_modules(HWLOC REQUIRED IMPORTED_TARGET hwloc)
# Since protobuf-c 1.5.1 there is only a plug-in for protoc, which finds it on PATH.
find_program(PROTOC_C NAMES protoc-c protoc NAMES_PER_DIR REQUIRED)

set(SOURCE_DIR ${PROJECT_SOURCE_DIR}/src)
set(GENERATED_DIR ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${GENERATED_DIR})

# slipway_module(NAME [FILES PATTERN...] LINK LIBRARY...): the static library slipway_NAME. It has
# the C files and schemas that match, but for main.c; by default all that are in or below src/NAME.
function(slipway_module name)
	cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "FILES;LINK")
	if(arg_FILES)
		list(TRANSFORM arg_FILES PREPEND ${SOURCE_DIR}/)
		file(GLOB sources CONFIGURE_DEPENDS ${arg_FILES})
	else()
		file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${SOURCE_DIR}/${name}/*)
	endif()
	set(schemas ${sources})
	list(FILTER schemas INCLUDE REGEX "\\.proto$")
	list(FILTER sources INCLUDE REGEX "\\.c$")
	list(FILTER sources EXCLUDE REGEX "/main\\.c$")
	foreach(path ${schemas})
		file(RELATIVE_PATH schema ${SOURCE_DIR} ${path})
		string(REGEX REPLACE "\\.proto$" ".pb-c" stem ${GENERATED_DIR}/${schema})
		add_custom_command(OUTPUT ${stem}.c ${stem}.h
			COMMAND ${PROTOC_C} -I ${SOURCE_DIR} --c_out ${GENERATED_DIR} ${schema}
			DEPENDS ${SOURCE_DIR}/${schema})
		list(APPEND sources ${stem}.c)
	endforeach()
	add_library(slipway_${name} STATIC ${sources})
	target_include_directories(slipway_${name} PUBLIC ${SOURCE_DIR} ${GENERATED_DIR})
	target_link_libraries(slipway_${name} PUBLIC ${arg_LINK})
endfunction()
