# Loading five shared libraries is a fifth of what a short command costs. So a target with the
# property TAKES_ARCHIVES links a library's static archive, if it has one that will do.
include(CheckCSourceCompiles)

# The archives of pkg-config's PACKAGE and of what it needs, or nothing if one is missing.
function(find_archives package result)
	set(names ${${package}_STATIC_LIBRARIES})
	list(REMOVE_ITEM names dl m pthread rt)
	set(archives)
	foreach(name ${names})
		# Before 1.45, libuv's is libuv_a.a.
		find_file(SLIPWAY_ARCHIVE_${name} NAMES lib${name}.a lib${name}_a.a
			PATHS ${${package}_LIBDIR} NO_DEFAULT_PATH)
		if(NOT SLIPWAY_ARCHIVE_${name})
			return()
		endif()
		list(APPEND archives ${SLIPWAY_ARCHIVE_${name}})
	endforeach()
	set(${result} ${archives} PARENT_SCOPE)
endfunction()

function(offer_archives package)
	set(found)
	find_archives(${package} found)
	if(NOT found)
		return()
	endif()
	# An archive may lack position-independent code, or need more than pkg-config says.
	set(system m Threads::Threads ${CMAKE_DL_LIBS} rt)
	set(CMAKE_REQUIRED_LIBRARIES -Wl,--whole-archive ${found} -Wl,--no-whole-archive ${system})
	check_c_source_compiles("int main(void) { return 0; }" ${package}_ARCHIVES_LINK)
	if(NOT ${package}_ARCHIVES_LINK)
		return()
	endif()
	set(takes $<BOOL:$<TARGET_PROPERTY:TAKES_ARCHIVES>>)
	get_target_property(shared PkgConfig::${package} INTERFACE_LINK_LIBRARIES)
	list(APPEND found ${system})
	list(TRANSFORM found REPLACE ".+" "$<${takes}:\\0>")
	list(TRANSFORM shared REPLACE ".+" "$<$<NOT:${takes}>:\\0>")
	set_property(TARGET PkgConfig::${package} PROPERTY INTERFACE_LINK_LIBRARIES ${found} ${shared})
endfunction()

foreach(package GLIB UV PROTOBUF_C JANSSON)
	offer_archives(${package})
endforeach()
