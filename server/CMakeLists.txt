# What a target links is what its files may include; see docs/development.md.

set(api server/include/gatord/mock)
gatord_library(model FOLDERS server/model HEADERS ${api}/figures.hpp ${api}/limits.hpp ${api}/snapshot.hpp
  PUBLIC gatord::protocol gatord::support)
gatord_library(ingest FOLDERS server/ingest/annotate server/ingest/pipe
  HEADERS server/ingest/conclude.hpp server/ingest/ending.hpp server/ingest/packet_observer.hpp
  PUBLIC gatord::model PRIVATE $<BUILD_INTERFACE:Boost::headers>)
gatord_library(script FOLDERS server/script PUBLIC gatord::model)
gatord_library(ledger FOLDERS server/ledger PUBLIC gatord::model)
gatord_library(verdict FOLDERS server/verdict PUBLIC gatord::ledger gatord::script)
gatord_library(recording FOLDERS server/recording PUBLIC gatord::ingest PRIVATE $<BUILD_INTERFACE:Boost::headers>)
gatord_library(live FOLDERS server/live HEADERS ${api}/mock_server.hpp
  PUBLIC gatord::recording gatord::verdict $<BUILD_INTERFACE:Boost::headers>)
gatord_library(preloading FOLDERS server/preloading PUBLIC gatord::model)
gatord_library(mock FOLDERS server/mock server/net server/session
  HEADERS ${api}/child_environment.hpp ${api}/gtest.hpp ${api}/mock_server.hpp ${api}/redirect.hpp
  PUBLIC gatord::model PRIVATE gatord::live gatord::preloading gatord::transport)

target_link_libraries(gatord_mock INTERFACE ${CMAKE_DL_LIBS})

# It is loaded into any process, so it brings nothing along.
add_library(gatord_redirect MODULE redirect/redirect.cpp)
add_library(gatord::redirect ALIAS gatord_redirect)
set_target_properties(gatord_redirect PROPERTIES OUTPUT_NAME gatord-redirect EXPORT_NAME redirect
  CXX_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/gatord-mock)
target_include_directories(gatord_redirect PRIVATE include)
target_compile_options(gatord_redirect PRIVATE -fno-sanitize=all -fno-exceptions)
target_link_options(gatord_redirect PRIVATE -fno-sanitize=all -Wl,--as-needed)
target_link_libraries(gatord_redirect PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(gatord_mock gatord_redirect gatord-preload)
target_compile_definitions(gatord_mock INTERFACE GATORD_PRELOAD_LIBRARY="$<TARGET_FILE:gatord::preload>")

if(NOT GATORD_BUILD_PROGRAMS)
  return()
endif()

file(GLOB page_files CONFIGURE_DEPENDS report/page/*.html report/page/*.css report/page/modules/*.js)
list(APPEND page_files ${DYGRAPHS_DIR}/dygraph.min.css ${DYGRAPHS_DIR}/dygraph.min.js)
gatord_embed(page_assets.cpp server/report/page/assets.hpp gatord::report::page_assets ${page_files})

gatord_library(report FOLDERS server/report SOURCES page_assets.cpp PUBLIC gatord::model)
target_include_directories(gatord_report SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})

# These readers are apart from the others, so that the installed libraries need neither Boost.JSON nor pugixml.
gatord_library(loader FOLDERS server/ingest/apc server/ingest/profiler server/loader
  PUBLIC gatord::recording PRIVATE Boost::json pugixml::pugixml)
gatord_library(compare FOLDERS server/compare PUBLIC gatord::verdict PRIVATE Boost::headers)
gatord_library(conform FOLDERS server/conform PUBLIC gatord::ingest)
gatord_library(http FOLDERS server/http
  PUBLIC gatord::mock gatord::recording gatord::preloading gatord::verdict gatord::report gatord::transport Boost::json
  PRIVATE Boost::url)
gatord_library(control FOLDERS server/control PUBLIC gatord::http)
gatord_library(daemon FOLDERS server/daemon
  PUBLIC gatord::control gatord::live gatord::options PRIVATE spdlog::spdlog)
gatord_library(supervisor FOLDERS server/supervisor PUBLIC gatord::conform gatord::daemon)
gatord_program(gatord-mock FOLDERS server/cli LINK gatord::compare gatord::loader gatord::supervisor)
add_dependencies(gatord-mock gatord-clock)

# For scripts that call gatord. It is not on the path, where it would hide the real one.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lib/gatord-mock/bin)
file(CREATE_LINK ../../../bin/gatord-mock ${PROJECT_BINARY_DIR}/lib/gatord-mock/bin/gatord SYMBOLIC)
