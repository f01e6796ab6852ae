# Stand-ins for hardware that tests cannot count on.
add_library(nvml_standin MODULE nvml.c)
target_include_directories(nvml_standin PRIVATE ${SOURCE_DIR})
target_link_libraries(nvml_standin PkgConfig::GLIB ${CMAKE_DL_LIBS})
set_target_properties(nvml_standin PROPERTIES PREFIX "" OUTPUT_NAME nvml)

add_executable(counter_standin counter.c)
target_link_libraries(counter_standin PkgConfig::GLIB)
set_target_properties(counter_standin PROPERTIES OUTPUT_NAME counter)
