#pragma once

#include <cstdint>

#include "gatord/protocol/annotate/decoder.hpp"
#include "gatord/protocol/bytes.hpp"
#include "server/ingest/annotate/process.hpp"
#include "server/ingest/packet_observer.hpp"

namespace gatord::ingest {

/// Turns the bytes of one thread's connection into calls on its process. It has no socket and no clock.
class AnnotationReader {
 public:
  explicit AnnotationReader(AnnotatingProcess& process, PacketObserver* observer = nullptr);

  /// Takes the next bytes of the stream, from its greeting on, split in any way.
  void feed(protocol::Bytes bytes);
  /// Ends this connection. The process is finished after the last.
  void finish();

  /// Of the last switch of an activity, or start or stop of a job. Reading the threads in that order keeps those
  /// paired.
  [[nodiscard]] std::int64_t shared_time() const { return shared_time_; }
  [[nodiscard]] const protocol::annotate::Decoder& decoder() const { return decoder_; }

 private:
  /// Without an observer or a listener, the messages stay in registers.
  template <bool IsWatched>
  struct Visitor;

  void report(protocol::Problem problem);
  void greet();

  AnnotatingProcess& process_;
  model::AgentModel& model_;
  AnnotatingProcess::Connection connection_;
  PacketObserver* observer_;
  protocol::annotate::Decoder decoder_;
  Channels* channels_ = nullptr;  ///< Only after the greeting of an annotating thread.
  std::uint32_t thread_ = 0;
  bool greeted_ = false;
  bool fault_reported_ = false;
  std::int64_t shared_time_ = INT64_MIN;
};

}  // namespace gatord::ingest
