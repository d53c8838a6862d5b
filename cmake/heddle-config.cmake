# What find_package(heddle) reads, in PREFIX/lib/cmake/heddle.
if(CMAKE_VERSION VERSION_LESS 3.21)
  set(heddle_FOUND FALSE)
  set(heddle_NOT_FOUND_MESSAGE "Heddle needs CMake 3.21 or later")
  return()
endif()

include("${CMAKE_CURRENT_LIST_DIR}/heddle-targets.cmake")
# On Debian, /lib is a link to /usr/lib.
file(REAL_PATH "${CMAKE_CURRENT_LIST_DIR}/../../heddle" heddle_HOME)
_heddle_import("${heddle_HOME}")
