cmake_minimum_required(VERSION 3.20)
project(slipway VERSION 0.1.0 LANGUAGES C)

option(SLIPWAY_WERROR "Make warnings errors" OFF)
option(SLIPWAY_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(SLIPWAY_FUZZ "Instrument for libFuzzer; needs clang, SLIPWAY_SANITIZE and SLIPWAY_TESTS" OFF)
option(SLIPWAY_TESTS "Build the tests" OFF)

if(NOT CMAKE_BUILD_TYPE)
	set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Callbacks share signatures, and messages are initialised in part: hence the two exceptions.
add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes
	-Wvla -Wno-unused-parameter -Wno-missing-field-initializers -fstack-protector-strong)
add_compile_definitions(_GNU_SOURCE)
add_link_options(-Wl,--as-needed)
if(SLIPWAY_WERROR)
	add_compile_options(-Werror)
endif()
set(flags -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
	# As shared libraries, the two runtimes do not share log_path, and UBSan's reports are lost.
	list(APPEND flags -static-libasan -static-libubsan)
endif()
set(SANITIZER_FLAGS ${flags} CACHE INTERNAL "")
if(SLIPWAY_SANITIZE)
	add_compile_options(${SANITIZER_FLAGS})
	add_link_options(${SANITIZER_FLAGS})
endif()
if(SLIPWAY_FUZZ)
	# To clang, a variable that is there only for its clean-up is unused.
	add_compile_options(-fsanitize=fuzzer-no-link -Wno-unused-variable)
endif()

include(cmake/modules.cmake)
add_subdirectory(src)
include(cmake/manual.cmake)
if(SLIPWAY_TESTS)
	enable_testing()
	add_subdirectory(tests)
	add_subdirectory(bench)
endif()

include(cmake/install.cmake)
