#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "gatord/mock/limits.hpp"
#include "gatord/protocol/annotate/messages.hpp"
#include "server/report/text/text.hpp"

namespace gatord::daemon {

/// What `serve` and `run` are told, by flags and by a configuration file.
struct Settings {
  std::vector<std::string> listen;
  std::string commands;
  std::vector<std::string> allow;
  mock::Labels labels;
  bool gatordmock_syntax = false;
  bool like_gatord = false;
  std::optional<std::vector<std::string>> capture_counters;
  bool annotations = false;
  bool annotations_tcp = false;
  std::string annotations_name = protocol::annotate::data_socket;
  bool private_sockets = false;
  std::string record;
  std::optional<std::uint64_t> keep_recordings;
  std::string report;
  std::string junit;
  std::string ready_file;
  std::uint64_t agents = 0;  ///< 0 for no end.
  bool quiet = false;
  bool echo = false;
  report::DirectoryStyle style = report::DirectoryStyle::tables;
  report::LayerView layers;

  bool daemon = false;
  std::string pid_file;
  std::string log_file;
  std::string log_level;
  std::uint64_t log_size = 10U << 20;
  std::uint64_t log_files = 5;

  std::string control;
  std::string http;
  std::string http_token;

  mock::Limits limits;

  std::set<std::string> given;  ///< The long names of the options that a flag or the file has set.

  [[nodiscard]] bool takes_annotations() const {
    return annotations || annotations_tcp || annotations_name != protocol::annotate::data_socket;
  }
};

}  // namespace gatord::daemon
