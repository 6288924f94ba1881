# What a target links is what its files may include; see docs/development.md.

set(api server/include/gatord/mock)
gatord_library(model FOLDERS server/model HEADERS ${api}/limits.hpp ${api}/snapshot.hpp
  PUBLIC gatord::protocol gatord::support)
gatord_library(ingest FOLDERS server/ingest PUBLIC gatord::model PRIVATE $<BUILD_INTERFACE:Boost::headers>)
gatord_library(script FOLDERS server/script OPTIMIZE 1 PUBLIC gatord::model)
gatord_library(recording FOLDERS server/recording OPTIMIZE 1 PUBLIC gatord::ingest)
gatord_library(mock FOLDERS server/net HEADERS ${api}/gtest.hpp ${api}/mock_server.hpp OPTIMIZE 1
  PUBLIC gatord::model PRIVATE gatord::recording gatord::script gatord::transport)

# An earlier name, for the projects that link it.
add_library(gatord_profile INTERFACE)
add_library(gatord::profile ALIAS gatord_profile)
set_target_properties(gatord_profile PROPERTIES EXPORT_NAME profile)
target_link_libraries(gatord_profile INTERFACE gatord::recording)

if(NOT GATORD_BUILD_PROGRAMS)
  return()
endif()

set(page_files report/page/page.html report/page/page.css report/page/page.js)
list(TRANSFORM page_files PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
list(APPEND page_files ${DYGRAPHS_DIR}/dygraph.min.css ${DYGRAPHS_DIR}/dygraph.min.js)
gatord_embed(page_assets.cpp server/report/page/assets.hpp gatord::report::assets ${page_files})

gatord_library(report FOLDERS server/report SOURCES page_assets.cpp OPTIMIZE 1 PUBLIC gatord::model)
target_include_directories(gatord_report SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})

gatord_library(compare FOLDERS server/compare OPTIMIZE g PUBLIC gatord::script)
gatord_library(conform FOLDERS server/conform OPTIMIZE 0 PUBLIC gatord::ingest)
gatord_library(http FOLDERS server/http OPTIMIZE 0 PUBLIC gatord::mock gatord::report gatord::transport Boost::json)
gatord_library(control FOLDERS server/control OPTIMIZE 0 PUBLIC gatord::http)
gatord_library(daemon FOLDERS server/daemon OPTIMIZE 0
  PUBLIC gatord::control gatord::ingest gatord::options PRIVATE spdlog::spdlog)
gatord_library(supervisor FOLDERS server/supervisor OPTIMIZE 0 PUBLIC gatord::conform gatord::daemon gatord::script)
gatord_library(cli FOLDERS server/cli OPTIMIZE 0 PUBLIC gatord::compare gatord::recording gatord::supervisor)
gatord_tool(gatord-mock MAIN cli FIRST ingest model protocol support mock report transport script recording)
