# Writes the checkout's commit to OUTPUT as a macro. The file keeps its date unless the commit has changed.
set(commit "")
if(EXISTS ${SOURCE_DIR}/.git)
  execute_process(COMMAND git --no-optional-locks -C ${SOURCE_DIR} rev-parse --short=12 HEAD
                  OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  execute_process(COMMAND git --no-optional-locks -C ${SOURCE_DIR} status --porcelain --untracked-files=no
                  OUTPUT_VARIABLE changes ERROR_QUIET)
endif()
if(commit STREQUAL "")
  set(commit unknown)
elseif(NOT changes STREQUAL "")
  string(APPEND commit -dirty)
endif()
file(CONFIGURE OUTPUT ${OUTPUT} CONTENT "#define FP8BENCH_COMMIT \"${commit}\"\n")
