gatord_library(protocol SOURCES
  src/capture.cpp src/cursor.cpp src/dialect.cpp src/directory_decode.cpp src/directory_encode.cpp
  src/directory_index.cpp src/directory_rules.cpp src/framer.cpp src/message_reader.cpp src/metadata.cpp src/packet.cpp
  src/problem.cpp src/selection.cpp src/short_messages.cpp src/stream_decoder.cpp src/timeline.cpp
  src/timeline_builder.cpp)
target_include_directories(gatord_protocol PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

gatord_library(support
  SOURCES ../support/files/file.cpp ../support/files/input_file.cpp ../support/text/json_writer.cpp ../support/files/output_file.cpp ../support/terminal/table.cpp
          ../support/terminal/terminal.cpp ../support/text/text.cpp ../support/text/units.cpp
  PUBLIC gatord::protocol fmt::fmt)

gatord_library(transport
  SOURCES ../support/sockets/address.cpp ../support/sockets/asio.cpp ../support/sockets/socket.cpp
  PUBLIC gatord::support $<BUILD_INTERFACE:Boost::headers> Threads::Threads)

if(GATORD_BUILD_PROGRAMS)
  gatord_library(options
    SOURCES ../support/options/command_line.cpp ../support/options/toml_value.cpp
    PUBLIC gatord::support PRIVATE CLI11::CLI11 tomlplusplus::tomlplusplus)
  target_compile_definitions(gatord_options PRIVATE GATORD_VERSION="${PROJECT_VERSION}")
  # Runs once per process, and optimizing CLI11 takes longer than any other file.
  set_source_files_properties(../support/options/command_line.cpp PROPERTIES COMPILE_OPTIONS -O0)
endif()
