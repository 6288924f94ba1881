gatord_embed(default_scenario.cpp client-sim/scenario/scenario.hpp gatord::sim::assets ${PROJECT_SOURCE_DIR}/configs/npu.toml)

gatord_library(agent FOLDERS client-sim/agent OPTIMIZE g PUBLIC gatord::protocol gatord::transport)
gatord_library(bridge FOLDERS client-sim/bridge OPTIMIZE 0 PUBLIC gatord::agent)
gatord_library(replay FOLDERS client-sim/replay OPTIMIZE g PUBLIC gatord::agent)
gatord_library(scenario FOLDERS client-sim/scenario SOURCES default_scenario.cpp OPTIMIZE g PUBLIC gatord::agent gatord::options)
gatord_library(formats FOLDERS client-sim/formats PUBLIC gatord::agent gatord::options)
gatord_library(sim_cli FOLDERS client-sim/cli OPTIMIZE 0
  PUBLIC gatord::bridge gatord::formats gatord::replay gatord::scenario)
gatord_tool(gatord-sim MAIN sim_cli FIRST formats protocol support agent transport scenario replay)

find_path(ARMNN_INCLUDE_DIR armnn/IRuntime.hpp)
if(ARMNN_INCLUDE_DIR AND NOT GATORD_FUZZ)
  add_subdirectory(preload)
  # Where gatord-mock looks for it, relative to itself, here and once installed.
  set_target_properties(gatord-preload PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/gatord-mock)
  if(TARGET gatord-mock)
    add_dependencies(gatord-mock gatord-preload)
  endif()
endif()
