# Also a project of its own, so that a board, or another Arm NN release, needs only a compiler and Arm NN's headers.
cmake_minimum_required(VERSION 3.18)
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  project(GatordPreload CXX)
  find_path(ARMNN_INCLUDE_DIR armnn/IRuntime.hpp REQUIRED)
  if(NOT EXISTS ${ARMNN_INCLUDE_DIR}/armnn/IRuntime.hpp)
    message(FATAL_ERROR "ARMNN_INCLUDE_DIR has no armnn/IRuntime.hpp: ${ARMNN_INCLUDE_DIR}")
  endif()
  add_compile_options(-O2)
endif()

set(root ${CMAKE_CURRENT_SOURCE_DIR}/../..)
add_library(gatord-preload MODULE
  buffer_hooks.cpp log.cpp original.cpp runtime_hooks.cpp server_link.cpp session.cpp socket_hooks.cpp
  ${root}/support/sockets/address.cpp)
target_compile_features(gatord-preload PRIVATE cxx_std_20)
target_include_directories(gatord-preload PRIVATE ${root} ${root}/protocol/include)
# Arm NN's folder alone, since another system's C headers may lie beside it.
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/include)
file(CREATE_LINK ${ARMNN_INCLUDE_DIR}/armnn ${CMAKE_CURRENT_BINARY_DIR}/include/armnn SYMBOLIC)
target_include_directories(gatord-preload SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/include)
set_target_properties(gatord-preload PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 CXX_VISIBILITY_PRESET hidden)

# It is loaded into any process, so it must bring nothing along: no Arm NN, no sanitizer, and no libstdc++ that could
# hide a newer one from the process.
target_compile_options(gatord-preload PRIVATE -fno-sanitize=all)
target_link_options(gatord-preload PRIVATE -fno-sanitize=all -static-libstdc++ -pthread -Wl,--gc-sections -Wl,-z,defs
  -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_libraries(gatord-preload PRIVATE ${CMAKE_DL_LIBS})
