# Provides gatord::mock, gatord::agent and gatord::protocol. Their users need neither Boost nor spdlog.

include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(fmt)
include("${CMAKE_CURRENT_LIST_DIR}/GatordMockTargets.cmake")
