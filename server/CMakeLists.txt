gatord_library(profile SOURCES
  profile/captures.cpp profile/durations.cpp profile/findings.cpp profile/jobs.cpp profile/lanes.cpp profile/profile.cpp
  profile/recording.cpp profile/selection_check.cpp profile/series_table.cpp profile/snapshot.cpp
  profile/timeline/model.cpp profile/timeline/open_spans.cpp profile/timeline/resolver.cpp
  profile/timeline/vocabulary.cpp profile/timeline/workloads.cpp
  PUBLIC gatord::support PRIVATE $<BUILD_INTERFACE:Boost::headers>)
target_include_directories(gatord_profile PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
