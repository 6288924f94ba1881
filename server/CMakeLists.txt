gatord_library(profile SOURCES
  profile/captures.cpp profile/durations.cpp profile/findings.cpp profile/jobs.cpp profile/lanes.cpp profile/profile.cpp
  profile/recording.cpp profile/selection_check.cpp profile/series_table.cpp profile/snapshot.cpp
  profile/timeline/model.cpp profile/timeline/open_spans.cpp profile/timeline/resolver.cpp
  profile/timeline/vocabulary.cpp profile/timeline/workloads.cpp
  PUBLIC gatord::support PRIVATE $<BUILD_INTERFACE:Boost::headers>)
target_include_directories(gatord_profile PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

gatord_library(script
  SOURCES script/judge.cpp script/names.cpp script/parser.cpp script/runner.cpp script/words.cpp
  PUBLIC gatord::profile)

gatord_library(mock
  SOURCES net/connection.cpp net/hub.cpp net/mock_server.cpp net/recorder.cpp net/roster.cpp net/session.cpp
  PUBLIC gatord::profile PRIVATE gatord::script gatord::transport)

if(NOT GATORD_BUILD_PROGRAMS)
  return()
endif()

set(page_files report/page/page.html report/page/page.css report/page/page.js)
list(TRANSFORM page_files PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
list(APPEND page_files ${DYGRAPHS_DIR}/dygraph.min.css ${DYGRAPHS_DIR}/dygraph.min.js)
gatord_embed(page_assets.cpp server/report/page_assets.hpp gatord::report::assets ${page_files})

gatord_library(report SOURCES
  report/clock_aligner.cpp report/csv.cpp report/diff.cpp report/directory_text.cpp report/dissector.cpp
  report/gatordmock_text.cpp report/html.cpp report/json.cpp report/junit.cpp report/metrics.cpp report/perfetto.cpp
  report/summary_text.cpp report/timeline_text.cpp report/trace_writer.cpp report/verdict_text.cpp page_assets.cpp
  PUBLIC gatord::profile)
target_include_directories(gatord_report SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})

gatord_library(http
  SOURCES http/api.cpp http/client.cpp http/guard.cpp http/http_server.cpp
  PUBLIC gatord::mock gatord::report gatord::transport Boost::json)

gatord_program(gatord-mock SOURCES
  cli/background_writer.cpp cli/check.cpp cli/console.cpp cli/control_socket.cpp cli/ctl.cpp cli/daemon.cpp cli/diff.cpp
  cli/dump.cpp cli/export.cpp cli/isolation.cpp cli/log.cpp cli/main.cpp cli/process_tree.cpp cli/remote.cpp cli/run.cpp
  cli/serve.cpp cli/service.cpp cli/settings.cpp cli/signals.cpp cli/watch.cpp supervisor/advice.cpp supervisor/preload.cpp
  LINK gatord::http gatord::script gatord::options spdlog::spdlog)
