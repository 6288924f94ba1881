#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "gatord/protocol/annotate/decoder.hpp"
#include "server/ingest/annotate/reader.hpp"
#include "server/net/feed.hpp"

namespace gatord::net {

/// The connection of an annotating thread. Only its greeting says whose session it belongs to.
///
/// Another thread may hold that session's mutex at the time. So the greeting is read by itself, and nothing of the
/// session is touched until the next turn.
class ThreadFeed : public Feed {
 public:
  using Feed::Feed;

  /// Null for a wrong one, which makes an agent that has only that error.
  [[nodiscard]] const protocol::annotate::Greeting* greeting() const { return greeter_.greeting(); }
  void join(std::shared_ptr<Session> session, std::shared_ptr<recording::Recorder::File> recording);

  [[nodiscard]] Handshake handshake() const override;
  [[nodiscard]] std::size_t handshake_bytes_wanted() const override { return greeter_.greeting_bytes_wanted(); }
  [[nodiscard]] bool reads_handshake_alone() const override { return true; }
  [[nodiscard]] std::string handshake_fault() const override;
  [[nodiscard]] bool began_as_agent() const override { return protocol::as_text(first_bytes_).starts_with("ANNO"); }
  [[nodiscard]] std::optional<Process> process() const override;
  Progress advance(script::Time now, std::size_t short_read) override;

 private:
  void read(protocol::Bytes bytes) override;
  void finish(ingest::Ending cause) override;
  [[nodiscard]] std::uint64_t whole_bytes() const override;
  ingest::AnnotationReader& reader();

  protocol::annotate::Decoder greeter_;
  protocol::Buffer first_bytes_;
  bool has_just_joined_ = false;
  std::optional<ingest::AnnotationReader> reader_;
};

}  // namespace gatord::net
