gatord_library(profile SOURCES
  ingest/pipe/capture_reader.cpp model/durations.cpp model/findings.cpp model/jobs.cpp ingest/pipe/capture_accumulator.cpp ingest/pipe/reader.cpp
  recording/reading.cpp ingest/pipe/selection_check.cpp model/series_table.cpp model/snapshot.cpp
  model/timeline_figures.cpp ingest/pipe/timeline/open_spans.cpp ingest/pipe/timeline/timeline_reader.cpp
  ingest/pipe/timeline/label_table.cpp ingest/pipe/timeline/workloads.cpp
  PUBLIC gatord::support PRIVATE $<BUILD_INTERFACE:Boost::headers>)
target_include_directories(gatord_profile PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

gatord_library(script
  SOURCES script/judge.cpp script/names.cpp script/parser.cpp script/runner.cpp script/words.cpp
  PUBLIC gatord::profile)

gatord_library(mock
  SOURCES net/connection.cpp net/hub.cpp net/mock_server.cpp recording/recorder.cpp net/departed_peers.cpp net/session.cpp
  PUBLIC gatord::profile PRIVATE gatord::script gatord::transport)

if(NOT GATORD_BUILD_PROGRAMS)
  return()
endif()

set(page_files report/page/page.html report/page/page.css report/page/page.js)
list(TRANSFORM page_files PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
list(APPEND page_files ${DYGRAPHS_DIR}/dygraph.min.css ${DYGRAPHS_DIR}/dygraph.min.js)
gatord_embed(page_assets.cpp server/report/page/assets.hpp gatord::report::assets ${page_files})

gatord_library(report SOURCES
  report/export/clock_aligner.cpp report/export/csv.cpp compare/diff.cpp report/text/directory.cpp ingest/pipe/dissector.cpp
  report/text/gatordmock.cpp report/page/html.cpp report/machine/json.cpp report/machine/junit.cpp report/machine/metrics.cpp report/export/perfetto.cpp
  report/text/summary.cpp report/text/timeline.cpp report/export/trace_writer.cpp report/text/verdict.cpp page_assets.cpp
  PUBLIC gatord::profile)
target_include_directories(gatord_report SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})

gatord_library(http
  SOURCES http/api.cpp http/client.cpp http/guard.cpp http/server.cpp
  PUBLIC gatord::mock gatord::report gatord::transport Boost::json)

gatord_program(gatord-mock SOURCES
  ../support/files/background_writer.cpp cli/check.cpp daemon/console.cpp control/control_socket.cpp cli/ctl.cpp daemon/process.cpp cli/diff.cpp
  cli/dump.cpp cli/export.cpp supervisor/isolation.cpp daemon/log.cpp cli/main.cpp supervisor/process_tree.cpp control/client.cpp cli/run.cpp
  cli/serve.cpp daemon/service.cpp cli/settings.cpp daemon/signals.cpp control/watch.cpp supervisor/advice.cpp supervisor/preload.cpp
  LINK gatord::http gatord::script gatord::options spdlog::spdlog)
