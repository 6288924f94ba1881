gatord_embed(default_scenario.cpp client-sim/scenario/scenario.hpp gatord::sim::assets ${PROJECT_SOURCE_DIR}/configs/npu.toml)

gatord_library(sim SOURCES
  bridge/bridge.cpp agent/conversation.cpp agent/connection.cpp
  formats/npd/file.cpp formats/npd/report.cpp formats/ptt/entry.cpp formats/ptt/file.cpp formats/ptt/report.cpp
  replay/replay.cpp scenario/scenario.cpp scenario/scenario_agent.cpp formats/tidl/log.cpp formats/tidl/report.cpp
  formats/trace.cpp scenario/waveform.cpp default_scenario.cpp
  PUBLIC gatord::transport gatord::options)

# Each of these registers its format, so they are linked as objects: nothing refers to them by name.
add_library(gatord_trace_formats OBJECT
  formats/npd/format.cpp
  formats/ptt/format.cpp
  formats/tidl/format.cpp
)
target_include_directories(gatord_trace_formats PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(gatord_trace_formats PUBLIC gatord::sim)

gatord_program(gatord-sim
  SOURCES cli/bridge.cpp cli/connect.cpp cli/main.cpp cli/play.cpp cli/replay.cpp cli/trace.cpp
  LINK gatord_trace_formats)

find_path(ARMNN_INCLUDE_DIR armnn/IRuntime.hpp)
if(ARMNN_INCLUDE_DIR AND NOT GATORD_FUZZ)
  add_subdirectory(preload)
  # Where gatord-mock looks for it, relative to itself, here and once installed.
  set_target_properties(gatord-preload PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/gatord-mock)
  if(TARGET gatord-mock)
    add_dependencies(gatord-mock gatord-preload)
  endif()
endif()
