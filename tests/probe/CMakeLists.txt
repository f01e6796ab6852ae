add_executable(ask_all ask_all.c)
target_link_libraries(ask_all slipway_wire slipway_config)

add_executable(inflate inflate.c)
target_link_libraries(inflate slipway_store)

add_executable(ask_extremes ask_extremes.c)
target_link_libraries(ask_extremes slipway_wire slipway_config)
