# What `make install` copies. The build folder is laid out like a prefix.
set(SLIPWAY_UNIT_DIR lib/systemd/system CACHE STRING "Where system units go, below the prefix")
set(SLIPWAY_USER_UNIT_DIR share/systemd/user CACHE STRING "The same for user units")

set(readable OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
set(runnable ${readable} OWNER_EXECUTE GROUP_EXECUTE WORLD_EXECUTE)
# install(DIRECTORY) sets the mode of folders that exist, so it is only for those that are Slipway's own.
# A private ~/.local/share has to stay private.
install(PROGRAMS ${PROJECT_BINARY_DIR}/bin/slipway ${PROJECT_BINARY_DIR}/bin/slipwayd DESTINATION bin)
install(DIRECTORY ${PROJECT_BINARY_DIR}/libexec/slipway DESTINATION libexec
	FILE_PERMISSIONS ${runnable})
install(DIRECTORY ${PROJECT_BINARY_DIR}/share/slipway DESTINATION share OPTIONAL)
foreach(folder man/man1 bash-completion/completions zsh/site-functions)
	install(CODE "file(GLOB files [[${PROJECT_BINARY_DIR}/share/${folder}/*]])
		file(INSTALL \${files} DESTINATION \"\${CMAKE_INSTALL_PREFIX}/share/${folder}\" TYPE FILE)")
endforeach()
install(FILES packaging/slipwayd.8 DESTINATION share/man/man8)
install(DIRECTORY docs/ DESTINATION share/doc/slipway/docs)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md LICENSE packaging/slipway.conf DESTINATION share/doc/slipway)

install(FILES packaging/systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME slipway.conf)
install(FILES packaging/systemd/tmpfiles.conf DESTINATION lib/tmpfiles.d RENAME slipway.conf)

# A unit names its program by a full path, and the prefix is known only when installing.
install(CODE [[string(REPLACE % %% PREFIX "${CMAKE_INSTALL_PREFIX}")]])
function(install_units destination)
	foreach(name ${ARGN})
		set(unit ${PROJECT_BINARY_DIR}/units/${name}.service)
		install(CODE "configure_file([[${PROJECT_SOURCE_DIR}/packaging/systemd/${name}.service.in]]
			[[${unit}]] @ONLY)")
		install(FILES ${unit} DESTINATION ${destination})
	endforeach()
endfunction()
install_units(${SLIPWAY_UNIT_DIR}
	slipway-controller slipway-agent slipway-jobs slipway-meter slipway-collector)
install_units(${SLIPWAY_USER_UNIT_DIR} slipway slipway-jobs)
