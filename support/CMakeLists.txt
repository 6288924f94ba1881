gatord_library(support FOLDERS support/files support/terminal support/text support/threads HEADERS support/error.hpp
  PUBLIC fmt::fmt Threads::Threads PRIVATE $<BUILD_INTERFACE:Boost::headers>)

gatord_library(transport FOLDERS support/sockets PUBLIC gatord::support $<BUILD_INTERFACE:Boost::headers>)

if(GATORD_BUILD_PROGRAMS)
  gatord_library(options FOLDERS support/options
    PUBLIC gatord::support PRIVATE CLI11::CLI11 tomlplusplus::tomlplusplus)
  target_compile_definitions(gatord_options PRIVATE GATORD_VERSION="${PROJECT_VERSION}")
endif()
