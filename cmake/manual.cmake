# Man pages and completions, in share/ of the build folder. They are written from the commands'
# option tables, by a program that is linked with them.
if(CMAKE_CROSSCOMPILING)
	message(STATUS "No man pages or completions: writing them takes running a built program")
	return()
endif()

set(manual_sources ${SOURCE_DIR}/cmd/manual)
add_executable(write-manual ${manual_sources}/main.c)
target_link_libraries(write-manual slipway_cmd)

# This follows SOURCE_DATE_EPOCH.
string(TIMESTAMP manual_date %Y-%m-%d UTC)
set(manual_share ${PROJECT_BINARY_DIR}/share)
add_custom_command(OUTPUT ${manual_share}/bash-completion/completions/slipway
	COMMAND write-manual ${manual_sources} ${manual_share} ${manual_date}
	DEPENDS write-manual ${manual_sources}/completion.bash ${manual_sources}/completion.zsh
	COMMENT "Writing the man pages and the completions"
	VERBATIM)
add_custom_target(manual ALL DEPENDS ${manual_share}/bash-completion/completions/slipway)
