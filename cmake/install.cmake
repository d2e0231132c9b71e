# `cmake --install` and CPack. The program finds its library and its configs relative to itself, so the
# folders are fixed and the tree can be moved.
install(TARGETS fp8bench RUNTIME DESTINATION bin)
install(DIRECTORY include/ DESTINATION include)
install(DIRECTORY configs examples DESTINATION share/fp8bench PATTERN build EXCLUDE)
install(DIRECTORY scripts/slurm DESTINATION share/fp8bench USE_SOURCE_PERMISSIONS OPTIONAL)
install(DIRECTORY docs DESTINATION share/doc/fp8bench OPTIONAL)
install(FILES README.md DESTINATION share/doc/fp8bench OPTIONAL)

# Each release of a distribution has another libfmt, so the program brings its own.
get_target_property(fmt_type fmt::fmt TYPE)
if(fmt_type STREQUAL SHARED_LIBRARY)
  install(IMPORTED_RUNTIME_ARTIFACTS fmt::fmt LIBRARY DESTINATION lib/fp8bench)
  install(FILES /usr/share/doc/libfmt-dev/copyright DESTINATION lib/fp8bench RENAME libfmt-copyright OPTIONAL)
  set_property(TARGET fp8bench APPEND PROPERTY INSTALL_RPATH "$ORIGIN/../lib/fp8bench")
endif()

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME fp8bench-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_SOURCE_IGNORE_FILES "/[.]git/" "${PROJECT_SOURCE_DIR}/build[^/]*/")
include(CPack)
