# Compiler settings, and the helpers that give them to a target.

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  # A level in CXXFLAGS takes the place of ours.
  set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
  if(CMAKE_CXX_FLAGS MATCHES "(^| )-O")
    set(CMAKE_CXX_FLAGS_RELEASE "-DNDEBUG")
  endif()
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()
# Each target is compiled as one unit: most of a file's time goes into the headers that they all share.
if(NOT DEFINED CMAKE_UNITY_BUILD OR NOT PROJECT_IS_TOP_LEVEL)
  set(CMAKE_UNITY_BUILD ON)
endif()
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# Designated initializers leave members at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wconversion -Wno-missing-field-initializers -fno-semantic-interposition)
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  add_compile_options(-Wthread-safety) # See support/threads/mutex.hpp.
endif()
if(GATORD_WERROR)
  add_compile_options(-Werror)
endif()
if(CMAKE_UNITY_BUILD AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-subobject-linkage>) # It takes the included source files for headers.
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND NOT GATORD_LINT)
  add_compile_options(--param=ggc-min-heapsize=1048576) # Collecting less garbage saves a tenth of the time, for 200 MiB.
endif()
if(GATORD_SANITIZE)
  add_compile_options(-fsanitize=${GATORD_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${GATORD_SANITIZE})
  # Relocating the sanitizers' tables is a tenth of a short run.
  add_link_options($<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:-no-pie>)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    add_compile_options(-fno-sanitize=function) # Clang 14 cannot compile a coroutine with that check.
  endif()
  if(GATORD_SANITIZE STREQUAL "thread" AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    add_compile_options(-Wno-tsan) # Asio uses fences, which ThreadSanitizer cannot follow.
  endif()
endif()
if(GATORD_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

# Headers are included by their path from the root, but no target has the root on its include path. Each has a tree of
# links to its own folders, and gets the trees of what it links. So an include against the design does not compile.
file(REMOVE_RECURSE ${PROJECT_BINARY_DIR}/headers) # The links of an earlier layout would be in the way.
function(gatord_expose target scope)
  set(tree ${PROJECT_BINARY_DIR}/headers/${target})
  foreach(path IN LISTS ARGN)
    string(REGEX REPLACE "^.+/include/" "" name ${path})
    cmake_path(GET name PARENT_PATH parent)
    file(MAKE_DIRECTORY ${tree}/${parent})
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${path} ${tree}/${name} SYMBOLIC)
  endforeach()
  target_include_directories(${target} ${scope} $<BUILD_INTERFACE:${tree}>)
endfunction()

# Gives a target all that is under its FOLDERS, and more SOURCES and HEADERS. Paths but those of SOURCES are from the root.
# OPTIMIZE lowers the level for tests, which saves much of the build's time. Nothing that is installed has it.
macro(gatord_fill target)
  list(TRANSFORM arg_FOLDERS REPLACE ".+" "${PROJECT_SOURCE_DIR}/\\0/*.cpp" OUTPUT_VARIABLE patterns)
  if(patterns)
    file(GLOB_RECURSE found CONFIGURE_DEPENDS ${patterns})
  endif()
  target_sources(${target} PRIVATE ${found} ${arg_SOURCES})
  gatord_expose(${target} PUBLIC ${arg_FOLDERS} ${arg_HEADERS})
  if(DEFINED arg_OPTIMIZE)
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O${arg_OPTIMIZE}>)
  endif()
endmacro()

# gatord_library(NAME ... [PUBLIC target...] [PRIVATE target...]) makes gatord_NAME, alias gatord::NAME.
function(gatord_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "OPTIMIZE" "FOLDERS;SOURCES;HEADERS;PUBLIC;PRIVATE")
  set(found "")
  add_library(gatord_${name} STATIC)
  add_library(gatord::${name} ALIAS gatord_${name})
  gatord_fill(gatord_${name})
  set_target_properties(gatord_${name} PROPERTIES EXPORT_NAME ${name})
  target_compile_features(gatord_${name} PUBLIC cxx_std_20)
  target_link_libraries(gatord_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  # The precompiled headers need fmt's flags, and the same level of optimization.
  if(NOT name STREQUAL "protocol" AND NOT DEFINED arg_OPTIMIZE)
    target_precompile_headers(gatord_${name} REUSE_FROM gatord_common_headers)
  endif()
endfunction()

# gatord_program(NAME ... LINK target...)
function(gatord_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "OPTIMIZE" "FOLDERS;SOURCES;HEADERS;LINK")
  set(found "")
  add_executable(${name})
  gatord_fill(${name})
  target_link_libraries(${name} PRIVATE ${arg_LINK})
endfunction()

# gatord_embed(OUTPUT HEADER FUNCTION file...) makes a source file that holds the files.
function(gatord_embed output header name)
  set(script ${PROJECT_SOURCE_DIR}/scripts/cmake/embed.cmake)
  add_custom_command(OUTPUT ${output} DEPENDS ${ARGN} ${script} VERBATIM
    COMMAND ${CMAKE_COMMAND} -DOUTPUT=${output} -DHEADER=${header} -DFUNCTION=${name} "-DFILES=${ARGN}" -P ${script})
  set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/${output} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()
