# Also a project of its own, so that building it for a board needs only a compiler.
cmake_minimum_required(VERSION 3.18)
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  project(GatordPreload CXX)
  add_compile_options(-O2)
endif()

set(root ${CMAKE_CURRENT_SOURCE_DIR}/../..)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(gatord-preload MODULE ${sources} ${root}/support/sockets/address.cpp)
target_compile_features(gatord-preload PRIVATE cxx_std_20)
target_include_directories(gatord-preload PRIVATE ${root} ${root}/protocol/include)
set_target_properties(gatord-preload PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 CXX_VISIBILITY_PRESET hidden)

# It is loaded into any process, so it must bring nothing along: no Arm NN, no sanitizer, and no libstdc++ that could
# hide a newer one from the process.
target_compile_options(gatord-preload PRIVATE -fno-sanitize=all)
target_link_options(gatord-preload PRIVATE -fno-sanitize=all -static-libstdc++ -pthread -Wl,--gc-sections -Wl,-z,defs
  -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_libraries(gatord-preload PRIVATE ${CMAKE_DL_LIBS})
