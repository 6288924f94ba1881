#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>

#include "gatord/protocol/annotate/decoder.hpp"
#include "gatord/protocol/bytes.hpp"
#include "gatord/protocol/metadata.hpp"
#include "server/ingest/packet_observer.hpp"
#include "server/model/agent_model.hpp"

namespace gatord::ingest {

/// What an annotating process has in place of stream metadata.
protocol::Metadata annotation_metadata(std::uint32_t pid, const std::string& process_name,
                                       const protocol::annotate::Greeting* greeting);

/// Turns the bytes of one thread's connection into calls on its process's model. It has no socket and no clock.
class AnnotationReader {
 public:
  explicit AnnotationReader(model::AgentModel& model, PacketObserver* observer = nullptr);

  /// Takes the next bytes of the stream, from its greeting on, split in any way.
  void feed(protocol::Bytes bytes);
  /// Ends this connection. The model is finished after the last.
  void finish();

  /// Of the last switch of an activity, or start or stop of a job. Reading the threads in that order keeps those
  /// paired.
  [[nodiscard]] std::int64_t shared_time() const { return shared_time_; }
  [[nodiscard]] const protocol::annotate::Decoder& decoder() const { return decoder_; }

 private:
  using Id = protocol::annotate::Id;
  struct Channel {
    model::AnnotationFigures::Name* open = nullptr;
    std::int64_t since = 0;
  };
  /// Only for a listener.
  struct ChannelTexts {
    std::string open;
    std::string name;
    Id group = 0;
  };
  /// A habit that can come with every message. It is reported when it first comes, and counted until the end.
  struct Habit {
    protocol::Code code;
    std::uint64_t count = 0;
  };
  /// Without an observer or a listener, the messages stay in registers.
  template <bool IsWatched>
  struct Visitor;

  template <bool IsWatched>
  void take(const protocol::annotate::Text& text);
  void take(const protocol::annotate::Counter& counter);
  void tell_of_text(const protocol::annotate::Text& text, const Channel& channel, bool has_span);
  Channel* find_other_channel(Id id);
  void report(const Habit& habit, std::uint64_t count);
  void report(protocol::Problem problem);
  void greet();

  model::AgentModel& model_;
  model::AnnotationFigures& figures_;
  PacketObserver* observer_;
  protocol::annotate::Decoder decoder_;
  std::uint32_t thread_ = 0;
  bool greeted_ = false;
  bool fault_reported_ = false;
  std::int64_t shared_time_ = INT64_MIN;
  std::array<Channel, 16> low_channels_{};
  std::map<Id, Channel> other_channels_;
  std::map<Id, ChannelTexts> texts_;
  std::map<Id, std::string> group_names_;
  Habit replaced_{protocol::Code::replaced_span};
  Habit stray_{protocol::Code::stray_end};
};

}  // namespace gatord::ingest
