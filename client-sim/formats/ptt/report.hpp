#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "client-sim/formats/ptt/file.hpp"
#include "gatord/protocol/bytes.hpp"
#include "support/terminal/terminal.hpp"
#include "support/text/json_writer.hpp"

namespace gatord::sim::ptt {

struct Traffic {
  std::uint64_t packets = 0;
  std::uint64_t bytes = 0;
};

/// Counts of packets. Its size does not depend on the trace.
struct Tally {
  std::array<Traffic, kind_names.size()> by_kind{};
  std::vector<Traffic> by_requester = std::vector<Traffic>(65536);
  std::array<std::uint64_t, 8> statuses{};
  std::array<std::uint64_t, 256> messages{};
  std::map<std::pair<std::uint64_t, std::uint64_t>, std::uint64_t> errors;  ///< By sender and message code.
  std::uint64_t zero_entries = 0;

  void add(protocol::Bytes entries, bool wide);
  [[nodiscard]] Traffic total() const;
};

void print_report(Reader& reader, const support::Sink& out, const support::Terminal& terminal);
void print_fields(Reader& reader, const support::Sink& out);
void print_json(Reader& reader, support::JsonWriter& json);

}  // namespace gatord::sim::ptt
