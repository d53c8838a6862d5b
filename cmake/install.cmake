# The installed tree, and its two packages. PREFIX/lib/heddle has the shape of the build folder, so the tools find their
# files in one way, and CUDA's headers stay off the system's include path. Every link is relative.
include(CMakePackageConfigHelpers)

set(home lib/heddle)
set(generated ${PROJECT_BINARY_DIR}/to-install)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME dev)

# install_link(LINK TO COMPONENT): a link in PREFIX/bin or PREFIX/lib to a file of the home.
function(install_link link to component)
  cmake_path(GET link PARENT_PATH folder)
  file(MAKE_DIRECTORY ${generated}/${folder})
  file(CREATE_LINK ../${home}/${to} ${generated}/${link} SYMBOLIC)
  install(FILES ${generated}/${link} DESTINATION ${folder} COMPONENT ${component})
endfunction()

set(soname libheddle.so.${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
install(TARGETS heddle_shared LIBRARY DESTINATION ${home}/lib COMPONENT runtime NAMELINK_COMPONENT dev)
install_link(lib/${soname} lib/${soname} runtime)
install(FILES LICENSE NOTICE DESTINATION share/heddle COMPONENT runtime)

set_target_properties(heddlecc PROPERTIES INSTALL_RPATH ${LLVM_LIBRARY_DIR})
install(TARGETS heddlecc heddle_tool DESTINATION ${home}/bin)
install(TARGETS heddle_static heddle_launch_sites DESTINATION ${home}/lib)
install_link(bin/heddle bin/heddle dev)
install_link(bin/heddlecc bin/heddlecc dev)
install(DIRECTORY include ${PROJECT_BINARY_DIR}/external ${PROJECT_BINARY_DIR}/cuda DESTINATION ${home})
install(DIRECTORY ${PROJECT_BINARY_DIR}/cccl ${PROJECT_BINARY_DIR}/openblas DESTINATION ${home} OPTIONAL
        REGEX "openblas/(cmake|pkgconfig)$" EXCLUDE)
install(DIRECTORY docs examples DESTINATION share/heddle)
install(FILES README.md CHANGELOG.md DESTINATION share/heddle)

write_basic_package_version_file(${generated}/heddle-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/heddle-config.cmake cmake/heddle-targets.cmake ${generated}/heddle-config-version.cmake
        DESTINATION lib/cmake/heddle)
configure_file(cmake/heddle.pc.in ${generated}/heddle.pc @ONLY)
install(FILES ${generated}/heddle.pc DESTINATION lib/pkgconfig)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_CONTACT "The Heddle project" CACHE STRING "The packages' maintainer")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_RUNTIME_DESCRIPTION "The shared library, for programs that were linked with -cudart shared.")
set(CPACK_DEBIAN_RUNTIME_PACKAGE_SECTION libs)
set(CPACK_DEBIAN_RUNTIME_PACKAGE_SUGGESTS libopenblas0-pthread)
set(CPACK_DEBIAN_DEV_DESCRIPTION "The tools heddle and heddlecc, the headers, and the static library.")
set(CPACK_DEBIAN_DEV_PACKAGE_DEPENDS "heddle-runtime (= ${PROJECT_VERSION}), clang-22, lld-22, llvm-22")
set(CPACK_DEBIAN_DEV_PACKAGE_SUGGESTS "gdb, libomp-22-dev, libopenmpi-dev")
include(CPack)
