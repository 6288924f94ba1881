if(GATORD_BUILD_SERVER)
  gatord_library(synthetic FOLDERS tests/helpers OPTIMIZE 1 PUBLIC gatord::formats gatord::ingest gatord::scenario)
  if(GATORD_SANITIZE OR GATORD_FUZZ OR GATORD_LINT)
    add_subdirectory(fuzz)
  endif()
endif()
add_library(slow_disk MODULE e2e/slow_disk.cpp)
set_target_properties(slow_disk PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
if(GATORD_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
if(NOT GATORD_BUILD_TESTS)
  return()
endif()

include(GoogleTest)
if(CMAKE_CROSSCOMPILING)
  # Debian ships GoogleTest's source, which builds for any target.
  set(gtest /usr/src/googletest/googletest)
  set(gmock /usr/src/googletest/googlemock)
  add_library(cross_gmock STATIC ${gtest}/src/gtest-all.cc ${gmock}/src/gmock-all.cc ${gmock}/src/gmock_main.cc)
  target_include_directories(cross_gmock SYSTEM PUBLIC ${gtest}/include ${gmock}/include PRIVATE ${gtest} ${gmock})
  target_compile_options(cross_gmock PRIVATE -w -O0)
  add_library(GTest::gmock_main ALIAS cross_gmock)
endif()

function(gatord_tests name label)
  gatord_program(${name} OPTIMIZE 0 ${ARGN} GTest::gmock_main)
  target_compile_definitions(${name} PRIVATE GATORD_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  if(GATORD_SANITIZE OR CMAKE_CROSSCOMPILING)
    target_compile_definitions(${name} PRIVATE GATORD_SLOW_BUILD)
  endif()
  gtest_discover_tests(${name} DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES PROPERTIES LABELS ${label} TIMEOUT 900)
endfunction()

enable_language(C)
gatord_program(npu_driver OPTIMIZE 0 SOURCES example/npu_driver.cpp LINK gatord::agent)
gatord_program(npu_driver_c SOURCES example/npu_driver.c LINK gatord::agent)

gatord_tests(protocol_tests unit FOLDERS tests/protocol LINK gatord::protocol)
if(NOT GATORD_BUILD_SERVER)
  add_test(NAME sim_starts COMMAND gatord-sim --version)
  return()
endif()

gatord_tests(core_tests unit
  FOLDERS tests/client-sim/formats tests/server/compare tests/server/conform tests/server/daemon tests/server/ingest
          tests/server/ledger tests/server/model tests/server/preloading tests/server/report tests/server/script
          tests/server/verdict tests/support
  LINK gatord::compare gatord::conform gatord::daemon gatord::loader gatord::synthetic)
set(preload_parts log.cpp marker.cpp options.cpp send_queue.cpp)
list(TRANSFORM preload_parts PREPEND ${PROJECT_SOURCE_DIR}/client-sim/preload/)
gatord_tests(net_tests concurrent
  FOLDERS tests/client-sim/agent tests/client-sim/preload tests/server/http tests/server/live tests/server/mock
          tests/server/net tests/server/recording tests/server/session tests/server/supervisor
  SOURCES ${preload_parts} HEADERS client-sim/preload
  LINK gatord::supervisor gatord::synthetic)

# The programs are tested from outside, in Python, with an encoder that shares nothing with ours.
find_program(GATORD_PYTHON python3 HINTS /usr/bin REQUIRED)
function(gatord_python_tests build)
  foreach(file IN LISTS ARGN)
    add_test(NAME ${file} COMMAND ${GATORD_PYTHON} -B -m pytest -q -rs -p no:cacheprovider ${file} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    set_tests_properties(${file} PROPERTIES TIMEOUT 1800 SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped in"
      ENVIRONMENT "GATORD_BUILD=${build};GATORD_SANITIZE=${GATORD_SANITIZE}")
  endforeach()
endfunction()

if(CMAKE_CROSSCOMPILING)
  list(JOIN CMAKE_CROSSCOMPILING_EMULATOR " " emulator)
  foreach(program gatord-mock gatord-sim npu_driver npu_driver_c)
    file(GENERATE OUTPUT emulated/bin/${program} CONTENT "#!/bin/sh\nexec ${emulator} '$<TARGET_FILE:${program}>' \"$@\"\n"
      FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
  endforeach()
  gatord_python_tests(${CMAKE_CURRENT_BINARY_DIR}/emulated e2e/test_agent_library.py e2e/test_control.py e2e/test_corpus.py e2e/test_stored.py)
  return()
endif()

find_library(ARMNN_LIBRARY armnn REQUIRED)
find_library(ARMNN_PARSER_LIBRARY armnnTfLiteParser REQUIRED)
gatord_program(armnn_app SOURCES sdk/armnn_app.cpp example/classifier.cpp HEADERS tests/example LINK ${ARMNN_LIBRARY})
gatord_program(plain_app SOURCES sdk/plain_app.cpp HEADERS tests/example LINK ${ARMNN_LIBRARY} ${ARMNN_PARSER_LIBRARY} Threads::Threads)
foreach(application armnn_app plain_app)
  target_include_directories(${application} SYSTEM PRIVATE ${ARMNN_INCLUDE_DIR} ${ARMNN_PARSER_INCLUDE_DIR})
  target_compile_options(${application} PRIVATE -O0 -fno-sanitize=all)
  target_link_options(${application} PRIVATE -fno-sanitize=all)
endforeach()
if(NOT GATORD_SANITIZE)
  gatord_program(fixture_test OPTIMIZE 0 SOURCES sdk/fixture_test.cpp example/classifier.cpp HEADERS tests/example
    LINK gatord::mock GTest::gmock_main ${ARMNN_LIBRARY})
  target_include_directories(fixture_test SYSTEM PRIVATE ${ARMNN_INCLUDE_DIR})
endif()
if(GATORD_LINT)
  gatord_program(example_test SOURCES example/classifier_test.cpp LINK gatord::mock)
endif()

file(GLOB python_tests RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS e2e/test_*.py sdk/test_*.py)
if(NOT GATORD_TEST_PACKAGE)
  list(REMOVE_ITEM python_tests sdk/test_package.py)
endif()
if(NOT GATORD_SANITIZE)
  list(APPEND python_tests page)
endif()
gatord_python_tests(${PROJECT_BINARY_DIR} ${python_tests})
set_tests_properties(e2e/test_annotations.py e2e/test_control.py e2e/test_holds.py e2e/test_serve.py
  e2e/test_sessions.py e2e/test_shared.py e2e/test_stopping.py e2e/test_supervising.py PROPERTIES LABELS concurrent)
