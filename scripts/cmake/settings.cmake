# Compiler settings, and the helpers that give them to a target.

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# Designated initializers leave members at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wconversion -Wno-missing-field-initializers -fno-semantic-interposition)
if(GATORD_WERROR)
  add_compile_options(-Werror)
endif()
if(CMAKE_UNITY_BUILD AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  add_compile_options(-Wno-subobject-linkage) # It takes the included source files for headers.
endif()
if(GATORD_SANITIZE)
  add_compile_options(-fsanitize=${GATORD_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${GATORD_SANITIZE})
  if(GATORD_SANITIZE STREQUAL "thread" AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    add_compile_options(-Wno-tsan) # Asio uses fences, which ThreadSanitizer cannot follow.
  endif()
endif()
if(GATORD_FUZZ)
  # Clang 14 cannot compile a coroutine with the check of function types.
  add_compile_options(-fsanitize=fuzzer-no-link -fno-sanitize=function)
endif()

# gatord_library(NAME SOURCES file... [PUBLIC target...] [PRIVATE target...]) makes gatord_NAME, alias gatord::NAME.
function(gatord_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;PUBLIC;PRIVATE")
  add_library(gatord_${name} STATIC ${arg_SOURCES})
  add_library(gatord::${name} ALIAS gatord_${name})
  set_target_properties(gatord_${name} PROPERTIES EXPORT_NAME ${name})
  target_compile_features(gatord_${name} PUBLIC cxx_std_20)
  target_include_directories(gatord_${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(gatord_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
endfunction()

# gatord_program(NAME SOURCES file... LINK target...)
function(gatord_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINK")
  add_executable(${name} ${arg_SOURCES})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PRIVATE ${arg_LINK})
endfunction()

# gatord_embed(OUTPUT HEADER NAMESPACE file...) makes a source file with a string_view for each file.
function(gatord_embed output header namespace)
  set(script ${PROJECT_SOURCE_DIR}/scripts/cmake/embed.cmake)
  add_custom_command(OUTPUT ${output} DEPENDS ${ARGN} ${script} VERBATIM
    COMMAND ${CMAKE_COMMAND} -DOUTPUT=${output} -DHEADER=${header} -DNAMESPACE=${namespace} "-DFILES=${ARGN}" -P ${script})
endfunction()
