# `cmake --install`, CPack and the wheel. The program finds its library and its configs relative to itself, so the
# folders are fixed and the tree can be moved.
install(TARGETS fp8bench RUNTIME DESTINATION bin)
install(DIRECTORY include/ DESTINATION include)
install(TARGETS fp8bench_library EXPORT fp8bench LIBRARY DESTINATION lib)
install(EXPORT fp8bench NAMESPACE fp8bench:: FILE fp8bench-config.cmake DESTINATION lib/cmake/fp8bench)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(fp8bench-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/fp8bench-config-version.cmake DESTINATION lib/cmake/fp8bench)
install(DIRECTORY configs examples DESTINATION share/fp8bench PATTERN build EXCLUDE PATTERN __pycache__ EXCLUDE)
install(DIRECTORY scripts/slurm scripts/kubernetes DESTINATION share/fp8bench USE_SOURCE_PERMISSIONS)
install(DIRECTORY docs DESTINATION share/doc/fp8bench)
install(FILES README.md CHANGELOG.md DESTINATION share/doc/fp8bench)

# The docs link to these folders as they lie in a checkout.
foreach(folder IN ITEMS ../../fp8bench/configs ../../fp8bench/examples ../../../include)
  cmake_path(GET folder FILENAME name)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/doc-links)
  file(CREATE_LINK ${folder} ${PROJECT_BINARY_DIR}/doc-links/${name} SYMBOLIC)
  install(FILES ${PROJECT_BINARY_DIR}/doc-links/${name} DESTINATION share/doc/fp8bench)
endforeach()

# Each release of a distribution has another libfmt, so the program brings its own.
get_target_property(fmt_type fmt::fmt TYPE)
set_property(TARGET fp8bench APPEND PROPERTY INSTALL_RPATH "$ORIGIN/../lib/fp8bench/python/fp8bench")
set_property(TARGET fp8bench_library APPEND PROPERTY INSTALL_RPATH "$ORIGIN/fp8bench/python/fp8bench")
set_property(TARGET fp8bench_hosted APPEND PROPERTY INSTALL_RPATH "$ORIGIN")

# Further arguments go to each install().
function(fp8bench_install_package folder)
  install(TARGETS fp8bench_hosted LIBRARY DESTINATION ${folder} ${ARGN})
  install(DIRECTORY src/python/fp8bench/ DESTINATION ${folder} ${ARGN} PATTERN __pycache__ EXCLUDE)
  if(fmt_type STREQUAL SHARED_LIBRARY)
    install(IMPORTED_RUNTIME_ARTIFACTS fmt::fmt LIBRARY DESTINATION ${folder} ${ARGN})
  endif()
  foreach(library IN ITEMS libcli11 libfmt libutf8proc libxxhash nlohmann-json3)
    install(FILES /usr/share/doc/${library}-dev/copyright DESTINATION ${folder}/licenses RENAME ${library} OPTIONAL ${ARGN})
  endforeach()
endfunction()

fp8bench_install_package(lib/fp8bench/python/fp8bench)
# The wheel's command is a script that loads the library, so it has no second copy of the program.
fp8bench_install_package(fp8bench COMPONENT wheel EXCLUDE_FROM_ALL)
install(DIRECTORY configs DESTINATION fp8bench COMPONENT wheel EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME fp8bench-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Checks FP8 kernels bit for bit and races them against cuBLASLt")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "The driver and cuBLASLt are loaded when a GPU is used.")
set(CPACK_DEBIAN_PACKAGE_MAINTAINER "The fp8bench project")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_SOURCE_IGNORE_FILES "/[.]git/" "${PROJECT_SOURCE_DIR}/build[^/]*/")
include(CPack)
