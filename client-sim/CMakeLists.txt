gatord_library(agent_static FOLDERS client-sim/agent
  HEADERS client-sim/agent/include/gatord/agent.h client-sim/agent/include/gatord/agent.hpp
  PUBLIC gatord::protocol gatord::transport)
set_target_properties(gatord_agent_static PROPERTIES OUTPUT_NAME gatord_agent)
# GCC looks through Asio's recycling allocator, and takes its two ends for a mismatch.
target_compile_options(gatord_agent_static PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-mismatched-new-delete>)
# A project in C links with a driver that leaves these out.
target_link_libraries(gatord_agent_static INTERFACE $<$<LINK_LANGUAGE:C>:stdc++$<SEMICOLON>m>)

# It exports only the two headers' functions, so that its Boost cannot meet a driver's.
# Raise SOVERSION with any change to their structs or classes.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/agent/library/exports.map)
add_library(gatord_agent SHARED $<TARGET_OBJECTS:gatord_agent_static>)
add_library(gatord::agent ALIAS gatord_agent)
set_target_properties(gatord_agent PROPERTIES OUTPUT_NAME gatord-agent EXPORT_NAME agent LINKER_LANGUAGE CXX
  SOVERSION 0 VERSION ${PROJECT_VERSION} LINK_DEPENDS ${exports} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_link_libraries(gatord_agent PRIVATE gatord::protocol gatord::transport)
target_link_options(gatord_agent PRIVATE -Wl,--version-script=${exports} -Wl,--gc-sections)
target_compile_features(gatord_agent INTERFACE cxx_std_20)
target_include_directories(gatord_agent INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/agent/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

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

gatord_library(bridge FOLDERS client-sim/bridge PUBLIC gatord::agent_static)
gatord_library(replay FOLDERS client-sim/replay PUBLIC gatord::agent_static)
gatord_library(scenario FOLDERS client-sim/scenario SOURCES default_scenario.cpp PUBLIC gatord::agent_static gatord::options)
gatord_library(formats FOLDERS client-sim/formats PUBLIC gatord::agent_static gatord::options)
gatord_program(gatord-sim FOLDERS client-sim/cli LINK gatord::bridge gatord::formats gatord::replay gatord::scenario)
