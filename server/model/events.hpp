#pragma once

#include "gatord/mock/snapshot.hpp"
#include "gatord/protocol/capture.hpp"
#include "gatord/protocol/directory_index.hpp"
#include "gatord/protocol/message_reader.hpp"

namespace gatord::profile {

/// A packet, after the profile has taken it in.
struct SeenPacket {
  const protocol::Packet& packet;
  const protocol::MessageReader* reader;  ///< Null before the timeline declarations.
  std::span<const protocol::Problem> problems;
  bool refused;  ///< It had an error.
};

/// A span that counts in the figures.
struct Span {
  enum class Kind : std::uint8_t { inference, layer, other };
  Kind kind;
  std::string_view name;
  std::string_view backend;
  std::uint32_t network;
  std::uint64_t thread;
  std::uint64_t start_ns;
  std::uint64_t end_ns;
};

/// Sees the details that a profile folds into statistics and forgets. Having one slows the profile down.
/// The arguments are valid during the call.
class Observer {
 public:
  virtual ~Observer() = default;
  virtual void on_packet(const SeenPacket& /*seen*/) {}
  /// The framing was lost, or the stream was cut. `rest` is what there is of the packet at `offset`.
  virtual void on_broken_stream(std::uint64_t /*offset*/, protocol::Bytes /*rest*/,
                                const protocol::Problem& /*problem*/) {}
  virtual void on_metadata(const protocol::Metadata& /*metadata*/) {}
  /// Every UID of the capture is in the directory.
  virtual void on_capture(const protocol::CaptureView& /*capture*/, const protocol::DirectoryIndex& /*directory*/) {}
  virtual void on_span(const Span& /*span*/) {}
};

}  // namespace gatord::profile
