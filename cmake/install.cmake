# `cmake --install` and CPack. The program finds its library and its configs relative to itself, so the
# folders are fixed and the tree can be moved.
install(TARGETS fp8bench RUNTIME DESTINATION bin)
install(TARGETS fp8bench_hosted LIBRARY DESTINATION lib/fp8bench/python)
install(DIRECTORY src/python/ DESTINATION lib/fp8bench/python FILES_MATCHING PATTERN *.py PATTERN __pycache__ EXCLUDE)
install(DIRECTORY include/ DESTINATION include)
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
if(fmt_type STREQUAL SHARED_LIBRARY)
  install(IMPORTED_RUNTIME_ARTIFACTS fmt::fmt LIBRARY DESTINATION lib/fp8bench)
  install(FILES /usr/share/doc/libfmt-dev/copyright DESTINATION lib/fp8bench RENAME libfmt-copyright OPTIONAL)
  set_property(TARGET fp8bench APPEND PROPERTY INSTALL_RPATH "$ORIGIN/../lib/fp8bench")
  set_property(TARGET fp8bench_hosted APPEND PROPERTY INSTALL_RPATH "$ORIGIN/..")
endif()
foreach(library IN ITEMS libutf8proc libxxhash)
  install(FILES /usr/share/doc/${library}-dev/copyright DESTINATION lib/fp8bench RENAME ${library}-copyright OPTIONAL)
endforeach()

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME fp8bench-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_SOURCE_IGNORE_FILES "/[.]git/" "${PROJECT_SOURCE_DIR}/build[^/]*/")
include(CPack)
