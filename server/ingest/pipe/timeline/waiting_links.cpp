#include "server/ingest/pipe/timeline/waiting_links.hpp"

#include <utility>

#include <fmt/format.h>

namespace gatord::ingest {

void WaitingLinks::add(Awaited awaited, Guid missing, const Link& link) {
  if (count_ >= limit_) {
    using enum model::Findings::Figures;
    findings_.add_timeline_limit("links to undeclared GUIDs", limit_, {layers, inferences, spans});
    for (Table& table : tables_) give_up(table, older_half(table));
  }
  const auto entry = table_for(awaited).try_emplace(missing, Waiting{findings_.packet_offset(), {}}).first;
  entry->second.links.push_back(link);
  ++count_;
}

std::vector<WaitingLinks::Link> WaitingLinks::take(Awaited awaited, Guid arrived) {
  Table& table = table_for(awaited);
  const auto found = table.find(arrived);
  if (found == table.end()) return {};
  std::vector<Link> links = std::move(found->second.links);
  table.erase(found);
  count_ -= links.size();
  return links;
}

void WaitingLinks::give_up(Table& table, const std::vector<Guid>& guids) {
  for (const Guid guid : guids) {
    const auto& [age, links] = table.at(guid);
    // A retention link may just have come after its span was closed. If it mattered, an execution is unattributed.
    const protocol::LinkKind kind = links.front().kind;
    if (kind != protocol::LinkKind::retention) {
      findings_.add_earlier({protocol::Code::undeclared_entity, age, fmt::format("{} relationship", name_of(kind)),
                             fmt::format("GUID {}, which is missing", guid), "a declared GUID"},
                            links.size());
    }
    count_ -= links.size();
    table.erase(guid);
  }
}

void WaitingLinks::finish() {
  for (Table& table : tables_) give_up(table, oldest_first(table, table.size()));
}

}  // namespace gatord::ingest
