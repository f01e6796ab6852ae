add_executable(faults main.c agent.c users.c world.c)
target_link_libraries(faults slipway_controller)
# The sanitized build is several times slower.
if(SLIPWAY_SANITIZE)
	add_test(NAME sim/faults COMMAND faults 1001 100)
else()
	add_test(NAME sim/faults COMMAND faults 1 1000)
endif()
