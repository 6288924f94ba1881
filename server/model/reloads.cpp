#include "server/model/reloads.hpp"

#include <utility>

namespace gatord::model {

Reloads::Index Reloads::place_newest(const Description& description, const std::function<bool(Index)>& has_run) {
  // Loads that may stand side by side stay apart, but an endless row of them is one network.
  constexpr std::size_t most_apart = 8;
  Lookalikes& lookalikes = by_fingerprint_[description.fingerprint];
  const bool may_follow = description.may_be_reload || lookalikes.size() >= most_apart;
  const std::uint64_t loaded = loads_.back().last_use;
  // The network that has been idle for longest is the likeliest to have been unloaded.
  Index last = 0;
  for (const Index other : lookalikes) {
    if (last != 0 && at(other).last_use >= at(last).last_use) continue;
    const bool is_idle_since = has_run(other) && at(other).last_use < loaded;
    if (description.is_crowded || at(other).end < loaded || (may_follow && is_idle_since)) last = other;
  }

  // The first load of a network stays if it can, since it has the warm-up.
  const Index second = last == 0 ? 0 : at(at(last).first).next;
  const bool has_spare = second != 0 && second != last;
  if (last != 0 && (description.is_crowded || (has_spare && used_room_ > room_))) {
    loads_.pop_back();
    return has_spare ? second : last;
  }
  const auto newest = static_cast<Index>(loads_.size());
  Load& load = at(newest);
  load.lookalikes = &lookalikes;
  load.size = description.size;
  load.last_use = ++clock_;
  lookalikes.insert(newest);
  if (last == 0) return 0;
  append(newest, last);
  used_room_ += load.size;
  return 0;
}

void Reloads::reuse(Index index) {
  Load& load = at(index);
  if (load.next == 0) {
    load.before += load.begun;
  } else {
    at(load.first).next = std::exchange(load.next, 0);
    append(index, at(load.first).last);
  }
  load.begun = 0;
  load.last_use = ++clock_;
  load.end = UINT64_MAX;
}

void Reloads::append(Index index, Index last) {
  Load& load = at(index);
  at(last).next = index;
  load.first = at(last).first;
  load.before = at(last).before + at(last).begun;
  at(load.first).last = index;
  load.lookalikes->erase(last);
  load.lookalikes->insert(index);
}

std::uint64_t Reloads::begin_inference(Index index) {
  Load& load = at(index);
  if (load.next != 0) cut_behind(index);
  load.last_use = ++clock_;
  return ++load.begun;
}

void Reloads::cut_behind(Index index) {
  Load& load = at(index);
  const Index first = std::exchange(load.next, 0);
  at(first).last = std::exchange(at(load.first).last, index);
  load.lookalikes->insert(index);
  used_room_ -= at(first).size;
  const std::uint64_t before = at(first).before;
  for (Index moved = first; moved != 0; moved = at(moved).next) {
    at(moved).first = first;
    at(moved).before -= before;
  }
}

std::vector<std::vector<Reloads::Index>> Reloads::networks() const {
  std::vector<std::vector<Index>> networks;
  for (Index first = 1; first <= loads_.size(); ++first) {
    if (at(first).first != first) continue;
    std::vector<Index>& chain = networks.emplace_back();
    for (Index load = first; load != 0; load = at(load).next) chain.push_back(load);
  }
  return networks;
}

}  // namespace gatord::model
