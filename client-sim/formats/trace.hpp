#pragma once

// A vendor's trace file. To add a format, implement Trace in a folder of its own, and add a row to the table in
// formats.hpp: it then has a subcommand with every mode.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "client-sim/agent/agent_core.hpp"
#include "client-sim/agent/conversation.hpp"
#include "gatord/protocol/capture.hpp"
#include "gatord/protocol/timeline_builder.hpp"
#include "support/files/input_file.hpp"
#include "support/terminal/terminal.hpp"
#include "support/text/json_writer.hpp"

namespace gatord::sim {

/// A range of bits in a little-endian word. Tables of these serve both decoding and printing.
struct BitField {
  std::string_view name;
  unsigned high;
  unsigned low;

  [[nodiscard]] constexpr std::uint64_t of(std::uint64_t word) const {
    return word >> low & ~std::uint64_t{0} >> (63 - (high - low));
  }
};

/// What a reader has to say besides the data.
class TraceLog {
 public:
  /// The file is cut or damaged there. The data before it still counts.
  void damage(std::uint64_t offset, const std::string& message);
  void remark(std::string message);

  [[nodiscard]] bool damaged() const { return damages_ > 0; }
  [[nodiscard]] std::vector<std::string> messages() const;

 private:
  static constexpr std::size_t most_messages = 20;
  std::vector<std::string> messages_;
  std::uint64_t damages_ = 0;
  std::uint64_t unlisted_ = 0;
};

/// What a trace is read from, and what it reports to.
struct TraceInput {
  support::InputFile& file;
  TraceLog& log;
  std::function<void()> on_progress = [] {};
};

/// One pass over a file, by exactly one of the three printing functions, or as an agent.
class Trace {
 public:
  virtual ~Trace() = default;

  virtual void print_report(const support::Sink& out, const support::Terminal& terminal) = 0;
  virtual void print_fields(const support::Sink& out) = 0;
  /// Adds fields to the open object.
  virtual void print_json(support::JsonWriter& json) = 0;

  struct Capture {
    std::uint64_t timestamp = 0;
    std::vector<protocol::Sample> samples;  ///< Of all counters; the agent applies the selection.
  };
  [[nodiscard]] virtual Identity identity() = 0;
  virtual void describe_networks(protocol::TimelineBuilder& /*timeline*/) {}
  /// Fills in the next capture, and adds its spans unless `timeline` is null. False at the end.
  virtual bool next(Capture& capture, protocol::TimelineBuilder* timeline) = 0;
};

/// Throws for a foreign file.
using OpenTrace = std::function<std::unique_ptr<Trace>(const TraceInput&)>;

/// Sends the trace as fast as the server takes it, once counters are selected or `selection_timeout` has run out.
std::unique_ptr<AgentCore> make_trace_agent(Trace& trace, TraceLog& log, Duration selection_timeout);

/// Writes all of the trace as a recording.
void record_trace(Trace& trace, TraceLog& log, const support::Sink& out);

/// The protocol allows only 7-bit text; other bytes are spelled out.
std::string ascii(std::string_view text);

}  // namespace gatord::sim
