# All that a project gets from find_package(heddle) or FetchContent. docs/installing.md is the guide.
cmake_policy(VERSION 3.21...3.25)

# Defines the targets for the copy of Heddle whose `bin`, `include` and `lib` are in `home`.
function(_heddle_import home)
  if(TARGET heddle::heddle)
    return()
  endif()
  foreach(name heddlecc heddle_tool)
    add_executable(heddle::${name} IMPORTED GLOBAL)
  endforeach()
  set_target_properties(heddle::heddlecc PROPERTIES IMPORTED_LOCATION "${home}/bin/heddlecc")
  set_target_properties(heddle::heddle_tool PROPERTIES IMPORTED_LOCATION "${home}/bin/heddle")

  if(HEDDLE_SHARED_RUNTIME)
    add_library(heddle::cudart SHARED IMPORTED GLOBAL)
    set_target_properties(heddle::cudart PROPERTIES IMPORTED_LOCATION "${home}/lib/libheddle.so")
  else()
    add_library(heddle::cudart STATIC IMPORTED GLOBAL)
    set_target_properties(heddle::cudart PROPERTIES IMPORTED_LOCATION "${home}/lib/libheddle.a")
  endif()
  set_target_properties(
    heddle::cudart PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${home}/include/cuda"
    INTERFACE_COMPILE_DEFINITIONS "$<$<COMPILE_LANGUAGE:C,CXX>:HEDDLE_HOME=\"${home}\">"
    INTERFACE_LINK_LIBRARIES "stdc++;m")

  add_library(heddle::heddle INTERFACE IMPORTED GLOBAL)
  set_target_properties(
    heddle::heddle PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${home}/include;${home}/external"
    INTERFACE_COMPILE_FEATURES cxx_std_20
    INTERFACE_LINK_LIBRARIES heddle::cudart)
endfunction()

# heddle_add_cuda_sources(TARGET SOURCE... [RELOCATABLE] [FLAGS flag...])
#
# Compiles the sources with heddlecc, under the target's include folders, definitions and C++ standard, and links them
# and the runtime into it. With RELOCATABLE they may use each other's device code. Call it in the target's folder.
function(heddle_add_cuda_sources target)
  cmake_parse_arguments(PARSE_ARGV 1 arg RELOCATABLE "" FLAGS)
  if(NOT TARGET ${target} OR NOT arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "heddle_add_cuda_sources takes an existing target, and then its .cu files")
  endif()
  get_target_property(folder ${target} SOURCE_DIR)
  if(NOT folder STREQUAL CMAKE_CURRENT_SOURCE_DIR)
    message(FATAL_ERROR "Call heddle_add_cuda_sources in ${folder}, where ${target} is defined")
  endif()

  set(folders "$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>")
  set(definitions "$<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>")
  set(features "$<TARGET_PROPERTY:${target},COMPILE_FEATURES>;cxx_std_$<TARGET_PROPERTY:${target},CXX_STANDARD>")
  set(standard "$<IF:$<IN_LIST:cxx_std_23,${features}>,23,$<IF:$<IN_LIST:cxx_std_20,${features}>,20,17>>")
  set(flags
      "-std=c++${standard}" -Xcompiler=-fPIC
      "$<$<CONFIG:Release,RelWithDebInfo,MinSizeRel>:-O2;-DNDEBUG>" "$<$<CONFIG:Debug,RelWithDebInfo>:-g;-lineinfo>"
      "$<$<BOOL:${folders}>:-I$<JOIN:${folders},;-I>>" "$<$<BOOL:${definitions}>:-D$<JOIN:${definitions},;-D>>"
      ${arg_FLAGS})
  string(JOIN "$<SEMICOLON>" flags ${flags})
  set(compile -c)
  if(arg_RELOCATABLE)
    set(compile -dc)
  endif()

  set(objects)
  foreach(source IN LISTS arg_UNPARSED_ARGUMENTS)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    cmake_path(GET source STEM stem)
    string(SHA1 digest "${source}")
    string(SUBSTRING ${digest} 0 8 digest)
    set(object "${CMAKE_CURRENT_BINARY_DIR}/${target}.${stem}.${digest}$<CONFIG>.o")
    add_custom_command(
      OUTPUT "${object}"
      COMMAND heddle::heddlecc "${flags}" -MD -MF "${object}.d" ${compile} "${source}" -o "${object}"
      DEPENDS heddle::heddlecc "$<TARGET_FILE:heddle::heddlecc>" "${source}"
      DEPFILE "${object}.d"
      COMMENT "Building CUDA object ${stem} of ${target}"
      COMMAND_EXPAND_LISTS VERBATIM)
    list(APPEND objects "${object}")
  endforeach()
  if(arg_RELOCATABLE)
    add_custom_command(
      OUTPUT "${object}.linked.o"
      COMMAND heddle::heddlecc "${flags}" -dlink ${objects} -o "${object}.linked.o"
      DEPENDS ${objects}
      COMMENT "Linking the device code of ${target}"
      COMMAND_EXPAND_LISTS VERBATIM)
    list(APPEND objects "${object}.linked.o")
  endif()

  target_sources(${target} PRIVATE ${objects})
  # target_link_libraries would commit the project to one of its two signatures.
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES heddle::cudart)
  get_target_property(type ${target} TYPE)
  if(type STREQUAL STATIC_LIBRARY)
    set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES $<LINK_ONLY:heddle::cudart>)
  endif()
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX)
endfunction()
