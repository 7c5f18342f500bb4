# fp4check_add_batch(target name [OPTIMIZE level] [OPTIONS flag...] SOURCES file-or-glob...)
#
# Adds sources to a target as one translation unit. Most of a small file's time in the compiler, and in clang-tidy,
# goes to the same few headers. So names in anonymous namespaces must differ within a batch, and .ci/includes checks
# that each file also compiles alone. OPTIMIZE lowers a release's level, for code in which little time is spent.
# CMake's own UNITY_BUILD includes by absolute path, with which no two checkouts share a compiler cache.
function(fp4check_add_batch target name)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "OPTIMIZE" "OPTIONS;SOURCES")
  set(includes "")
  foreach(pattern IN LISTS arg_SOURCES)
    file(GLOB sources RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS ${pattern})
    if(NOT sources)
      message(FATAL_ERROR "No source matches ${pattern}")
    endif()
    foreach(source IN LISTS sources)
      string(APPEND includes "#include \"${source}\"  // NOLINT(bugprone-suspicious-include)\n")
      cmake_path(GET source EXTENSION LAST_ONLY extension)
    endforeach()
  endforeach()
  set(batch ${PROJECT_BINARY_DIR}/batches/${target}_${name}${extension})
  file(CONFIGURE OUTPUT ${batch} CONTENT "${includes}")
  target_sources(${target} PRIVATE ${batch})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  if(DEFINED arg_OPTIMIZE)
    list(APPEND arg_OPTIONS $<$<CONFIG:Release>:-O${arg_OPTIMIZE}>)
  endif()
  set_source_files_properties(${batch} PROPERTIES COMPILE_OPTIONS "${arg_OPTIONS}")
endfunction()
