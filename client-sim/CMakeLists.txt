gatord_library(agent FOLDERS client-sim/agent
  HEADERS client-sim/agent/include/gatord/agent.h client-sim/agent/include/gatord/agent.hpp
  PUBLIC gatord::protocol gatord::transport)
# GCC looks through Asio's recycling allocator, and takes its two ends for a mismatch.
target_compile_options(gatord_agent PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-mismatched-new-delete>)
# A project in C links with a driver that leaves these out.
target_link_libraries(gatord_agent INTERFACE $<$<LINK_LANGUAGE:C>:stdc++$<SEMICOLON>m>)

if(GATORD_BUILD_SERVER OR GATORD_BUILD_PROGRAMS)
  add_subdirectory(preload)
  add_library(gatord::preload ALIAS gatord-preload)
  # Where gatord-mock looks for it, relative to itself, here and once installed.
  set_target_properties(gatord-preload PROPERTIES EXPORT_NAME preload
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/gatord-mock)
endif()

if(NOT GATORD_BUILD_PROGRAMS)
  return()
endif()

add_subdirectory(clock)

gatord_embed(default_scenario.cpp client-sim/scenario/scenario.hpp gatord::sim::built_in_scenarios ${PROJECT_SOURCE_DIR}/configs/npu.toml)

gatord_library(bridge FOLDERS client-sim/bridge PUBLIC gatord::agent)
gatord_library(replay FOLDERS client-sim/replay PUBLIC gatord::agent)
gatord_library(scenario FOLDERS client-sim/scenario SOURCES default_scenario.cpp PUBLIC gatord::agent gatord::options)
gatord_library(formats FOLDERS client-sim/formats PUBLIC gatord::agent gatord::options)
gatord_program(gatord-sim FOLDERS client-sim/cli LINK gatord::bridge gatord::formats gatord::replay gatord::scenario)
