#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "gatord/protocol/timeline.hpp"
#include "server/ingest/pipe/timeline/guid_map.hpp"
#include "server/model/findings.hpp"

namespace gatord::ingest {

/// A link waits for a GUID to be declared as one kind of thing, so whatever wakes it also lets it move on.
enum class Awaited : std::uint8_t { label, event, type };

/// The links that name a GUID which has not come yet. At the limit it gives up on the older half.
class WaitingLinks {
 public:
  using Link = protocol::Relationship;

  WaitingLinks(std::size_t limit, model::Findings& findings) : limit_(limit), findings_(findings) {}

  [[nodiscard]] bool empty() const { return count_ == 0; }
  void add(Awaited awaited, Guid missing, const Link& link);
  /// Removes and gives those that waited for this, in their order.
  std::vector<Link> take(Awaited awaited, Guid arrived);
  /// At the end of the stream: reports what never came.
  void finish();

 private:
  struct Waiting {
    std::uint64_t age = 0;  ///< The offset of the first link's packet.
    std::vector<Link> links;
  };
  using Table = GuidMap<Waiting>;

  Table& table_for(Awaited awaited) { return tables_.at(static_cast<std::size_t>(awaited)); }
  void give_up(Table& table, const std::vector<Guid>& guids);

  std::size_t limit_;
  model::Findings& findings_;
  std::array<Table, 3> tables_;
  std::size_t count_ = 0;
};

}  // namespace gatord::ingest
