#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "gatord/mock/snapshot.hpp"
#include "gatord/protocol/directory.hpp"
#include "gatord/protocol/metadata.hpp"
#include "gatord/protocol/packet.hpp"
#include "gatord/protocol/problem.hpp"

namespace gatord::ingest {

/// Judges a stream as gatord 9.7 does, which is stricter than we are in some points and laxer in others.
/// It sees every packet but the captures of the fast paths, which gatord is sure to accept.
class GatordRules {
 public:
  /// gatord compares a header's whole first word.
  static constexpr std::uint32_t forbidden_header_bits = 0xffff;

  explicit GatordRules(mock::GatordVerdict& verdict) : verdict_(verdict) {}

  /// For a live agent on this machine: when it connected, on CLOCK_MONOTONIC_RAW.
  void connected_at(std::uint64_t time_ns) { connected_ns_ = time_ns; }

  /// gatord passes over later metadata.
  void check_first_metadata(const protocol::Packet& packet, const protocol::Decoded<protocol::Metadata>& decoded);
  /// For every packet.
  void check_packet(const protocol::Packet& packet);
  /// `directory` is null if we refused it.
  void check_directory(const protocol::Packet& packet, const protocol::Directory* directory);
  /// The first timestamp of each series tells its clock.
  void check_clock(std::uint64_t timestamp_ns);
  [[gnu::noinline]] void note_repeated_uid(std::uint64_t offset);
  /// For an error after which nothing more is decoded.
  void note_broken_stream(std::uint64_t offset, const protocol::Problem& problem);

  [[nodiscard]] bool accepts() const { return verdict_.accepts; }

 private:
  void check_names(std::uint64_t offset, const protocol::Directory& directory);
  /// The first reason stays.
  void drop(std::uint64_t offset, std::string reason);

  mock::GatordVerdict& verdict_;
  std::uint64_t connected_ns_ = 0;
};

}  // namespace gatord::ingest
