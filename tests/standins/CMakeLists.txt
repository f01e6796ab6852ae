# Stand-ins for hardware that tests cannot count on.
add_library(nvml_standin MODULE nvml.c)
target_include_directories(nvml_standin PRIVATE ${SOURCE_DIR})
target_link_libraries(nvml_standin PkgConfig::GLIB ${CMAKE_DL_LIBS})
set_target_properties(nvml_standin PROPERTIES PREFIX "" OUTPUT_NAME nvml)
# A program that has the sanitizers' runtimes linked in cannot load a library that needs them.
target_compile_options(nvml_standin PRIVATE -fno-sanitize=all)
target_link_options(nvml_standin PRIVATE -fno-sanitize=all)

add_executable(counter_standin counter.c)
target_link_libraries(counter_standin PkgConfig::GLIB)
set_target_properties(counter_standin PROPERTIES OUTPUT_NAME counter)
