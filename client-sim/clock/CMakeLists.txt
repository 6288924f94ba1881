# It is loaded into any process, so it brings nothing along.
add_library(gatord-clock MODULE clock.cpp habits.cpp)
target_compile_features(gatord-clock PRIVATE cxx_std_20)
target_include_directories(gatord-clock PRIVATE ${PROJECT_SOURCE_DIR})
set_target_properties(gatord-clock PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/gatord-mock)
target_compile_options(gatord-clock PRIVATE -fno-sanitize=all -fno-exceptions -ftls-model=initial-exec)
target_link_options(gatord-clock PRIVATE -fno-sanitize=all -Wl,--as-needed)
target_link_libraries(gatord-clock PRIVATE ${CMAKE_DL_LIBS})
