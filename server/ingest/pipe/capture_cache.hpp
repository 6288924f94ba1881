#pragma once

// The fastest path for captures. A list of UIDs that keeps coming gets an accumulator, which holds back its samples
// until a batch is due. No two lists share a UID, so a capture's first UID names the only list that it can have.
//
// Contract: the series, history included, end up exactly as if each capture had gone to CaptureReader::add. The cache
// takes only captures with the UIDs and the required flag (see SelectionCheck) of one that gave no finding. So the
// caller must `clear` it whenever a list could be judged differently, at each new directory and each echo; and must
// `release` a list before a sample goes to one of its series in any other way. Pairing jobs is left to the caller.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "gatord/protocol/bytes.hpp"
#include "gatord/protocol/capture.hpp"
#include "gatord/protocol/directory.hpp"
#include "gatord/protocol/directory_index.hpp"
#include "gatord/protocol/packet.hpp"
#include "server/ingest/pipe/capture_accumulator.hpp"
#include "server/ingest/pipe/uid_table.hpp"
#include "server/model/agent_model.hpp"
#include "server/model/series_table.hpp"

namespace gatord::ingest {

class CaptureCache {
 public:
  CaptureCache(model::AgentModel& model, UidTable& uids, Kernel kernel);
  CaptureCache(const CaptureCache&) = delete;
  CaptureCache& operator=(const CaptureCache&) = delete;
  ~CaptureCache() { model_.add_held_samples = nullptr; }

  /// `input` starts at a packet, and `entry` is of that packet's first UID, which is held. Takes periodic captures of
  /// its list off the front, and gives how many bytes that was.
  std::size_t add_run(const UidEntry& entry, protocol::Bytes input, unsigned required_flag) {
    // The kernels go over a run once for each block, so it should fit in the fastest cache.
    constexpr std::size_t longest_run = 16U << 10;
    List& list = *lists_[entry.list];
    const std::size_t size = list.accumulator.packet_size();
    if (required_flag != list.required_flag || size + CaptureAccumulator::block_size > input.size()) return 0;

    CaptureAccumulator::Run run{input.data(), 1, list.header, reorder(list.first_timestamp_ns, list.order)};
    const bool is_repeat = last_list_ == &list;
    last_list_ = &list;
    if (is_repeat && size < longest_run) {
      run.count = std::min<std::uint64_t>(std::min(input.size() - CaptureAccumulator::block_size, longest_run) / size,
                                          list.batch_limit - list.batch.captures);
    }
    const std::size_t taken = list.accumulator.add(run);
    if (taken == 0) return 0;
    list.batch.timestamp_changes |= run.timestamp_changes;
    count(list, protocol::load<std::uint64_t>(&input[(taken - 1) * size + CaptureLayout::timestamp], list.order),
          taken);
    return taken * size;
  }

  /// Adds a capture if it has the list of `entry`, which is of its first UID and is held. Says whether it has.
  bool add_one(const UidEntry& entry, protocol::Bytes samples, std::uint64_t timestamp_ns, unsigned required_flag) {
    List& list = *lists_[entry.list];
    if (required_flag != list.required_flag) return false;
    const bool added = list.accumulator.add(samples);
    if (added) count(list, timestamp_ns, 1);
    return added;
  }

  /// For a capture that has been added without a finding, and none of whose UIDs is held.
  [[gnu::noinline]] void hold(const protocol::CaptureView& capture, unsigned required_flag);

  /// Gives the model what that entry's list holds, and forgets the list.
  void release(const UidEntry& entry);
  void clear();

 private:
  static constexpr std::size_t max_lists = 255;

  /// A list of UIDs, and what its captures added since it was last folded into the series.
  struct List {
    CaptureAccumulator accumulator;
    protocol::ByteOrder order{};
    unsigned required_flag = 0;
    std::uint64_t header = 0;  ///< Of a periodic capture, as it is on the wire.
    model::Batch batch;
    std::uint64_t batch_limit = 0;
    std::uint64_t first_timestamp_ns = 0;
    std::vector<std::uint32_t> series;
  };

  void count(List& list, std::uint64_t timestamp_ns, std::size_t captures) {
    model_.stream.captures += captures;
    list.batch.last_capture = model_.stream.captures;
    list.batch.last_timestamp_ns = timestamp_ns;
    list.batch.timestamp_changes |= timestamp_ns ^ list.first_timestamp_ns;
    list.batch.captures += captures;
    if (list.batch.captures >= list.batch_limit) fold(list);
  }
  static void add_batch(const List& list, model::SeriesTable& series);
  [[gnu::noinline]] void fold(List& list);
  void forget(std::unique_ptr<List>& list);

  model::AgentModel& model_;
  UidTable& uids_;
  Kernel kernel_;
  std::vector<std::unique_ptr<List>> lists_;  ///< Null where one was released.
  const List* last_list_ = nullptr;
};

}  // namespace gatord::ingest
