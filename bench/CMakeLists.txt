add_executable(load load.c)
target_link_libraries(load slipway_wire slipway_config)
