#pragma once

#include "gatord/mock/limits.hpp"
#include "gatord/protocol/framer.hpp"
#include "gatord/protocol/stream_decoder.hpp"
#include "server/ingest/pipe/capture_reader.hpp"

namespace gatord::profile {

class Resolver;

struct ProfileOptions {
  mock::Limits limits;
  std::size_t history_points = 0;  ///< For each series, to plot.
  std::size_t history_budget = 0;  ///< For all series together.
  Observer* observer = nullptr;
  Kernel kernel = best_kernel();
};

/// Everything that is known of one agent, learnt from its bytes alone.
/// Live connections, recordings and tests all come through here; it has no socket and no clock.
class Profile {
 public:
  enum class Ending : std::uint8_t { by_agent, by_server };

  explicit Profile(const ProfileOptions& options = {});
  Profile(const Profile&) = delete;
  Profile& operator=(const Profile&) = delete;
  ~Profile();

  /// Takes the next bytes of the stream, split in any way.
  void feed(protocol::Bytes bytes);

  /// Judges what only shows at the end of the stream.
  void finish(Ending ending = Ending::by_agent);

  /// For what the server has to say of this agent, at the stream's current offset.
  void report(protocol::Code code, std::string field, std::string seen, std::string allowed);

  /// Whether valid stream metadata has come.
  [[nodiscard]] bool introduced() const { return introduced_; }
  /// Whether the stream began with something else, so that it never will.
  [[nodiscard]] bool handshake_failed() const { return !introduced() && (framer_.failure() || packets_ > 0); }

  /// Empty until the agent is introduced.
  [[nodiscard]] const protocol::Metadata& metadata() const { return metadata_; }
  /// A number of bytes that does not reach past the end of the current packet.
  [[nodiscard]] std::uint64_t bytes_wanted() const { return framer_.bytes_wanted(); }
  [[nodiscard]] protocol::ByteOrder order() const { return framer_.order(); }
  [[nodiscard]] const protocol::DirectoryIndex* directory() const { return captures_.directory(); }
  /// Valid ones, repeats included.
  [[nodiscard]] std::uint64_t directories_received() const { return directories_; }
  [[nodiscard]] const std::vector<mock::Finding>& findings() const { return findings_.list(); }
  [[nodiscard]] std::uint64_t capture_count() const { return captures_.count(); }
  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }
  /// Where the last whole packet ended, or all bytes once the framing is lost.
  [[nodiscard]] std::uint64_t whole_bytes() const { return framer_.failure() ? bytes_ : framer_.offset(); }

  enum class Detail : std::uint8_t { all, without_timeline };
  [[nodiscard]] mock::Agent snapshot(Detail detail = Detail::all) const;

 private:
  void take(const protocol::Packet& packet);
  void dispatch(const protocol::Packet& packet);
  void take_metadata(const protocol::Packet& packet);
  void take_directory(const protocol::Packet& packet);
  template <class Selection>
  void take_echo(protocol::Decoded<Selection> decoded);
  void report_broken_stream(const protocol::Problem& problem);
  void compare_inference_counts();

  mock::Limits limits_;
  Observer* observer_;
  protocol::Framer framer_;
  protocol::StreamDecoder decoder_;
  Findings findings_;
  Captures captures_;
  std::unique_ptr<Resolver> timeline_;  ///< Made on first use: many agents have none.
  bool introduced_ = false;
  protocol::Metadata metadata_;
  std::vector<protocol::Problem> packet_problems_;
  std::size_t declared_length_ = 0;
  std::uint64_t bytes_ = 0;
  std::uint64_t packets_ = 0;
  std::uint64_t directories_ = 0;
  std::uint64_t timeline_packets_ = 0;
};

}  // namespace gatord::profile
