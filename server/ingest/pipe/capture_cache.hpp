#pragma once

// The fast path for captures. It remembers lists of UIDs that have been checked, and holds back their samples in
// accumulators until a batch is due.
//
// Contract: `add_known` has exactly the effect of giving the same packets to CaptureReader::add one by one. It takes
// only whole packets whose first eight bytes, and whose UIDs, equal those of a capture that came through the framer and
// gave no finding. So the caller must `clear` the cache whenever a list could be judged differently: at each new
// directory and each echo.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "gatord/protocol/bytes.hpp"
#include "gatord/protocol/capture.hpp"
#include "gatord/protocol/directory.hpp"
#include "gatord/protocol/directory_index.hpp"
#include "gatord/protocol/packet.hpp"
#include "server/ingest/pipe/capture_accumulator.hpp"
#include "server/model/agent_model.hpp"
#include "server/model/series_table.hpp"

namespace gatord::ingest {

class CaptureCache {
 public:
  /// A list of UIDs, and what its captures added since it was last folded into the series.
  struct List {
    CaptureAccumulator accumulator;
    List* next = this;   ///< The list that came after this one last time, and is tried first.
    bool clean = false;  ///< As a periodic capture, it gave no finding.
    protocol::ByteOrder order{};
    std::uint64_t header = 0;  ///< Of that capture, as it was on the wire.
    model::Batch batch;
    std::uint64_t batch_limit = 0;
    std::uint64_t first_timestamp_ns = 0;
    std::vector<std::uint32_t> series;

    void mark_clean(const protocol::Packet& packet);
  };

  CaptureCache(model::AgentModel& model, Kernel kernel);
  CaptureCache(const CaptureCache&) = delete;
  CaptureCache& operator=(const CaptureCache&) = delete;
  ~CaptureCache() { model_.add_held_samples = nullptr; }

  /// `input` starts at a packet. Takes captures of clean lists off its front, and gives how many bytes that was.
  std::size_t add_known(protocol::Bytes input);

  /// Adds a capture if its list is known, and gives that list.
  List* add_if_known(const protocol::CaptureView& capture);
  /// For a capture whose UIDs are all in the directory.
  List& add_new(const protocol::CaptureView& capture);

  /// Gives the model all that is held, and forgets the lists.
  void clear();

 private:
  static constexpr std::size_t max_lists = 64;
  static constexpr std::size_t max_uids = 2 * protocol::uid_space;

  /// Gives the size of the captures with that list at the front of the input, after which a block must be readable.
  std::size_t add_run(List& list, protocol::Bytes input);
  void count(List& list, std::uint64_t timestamp_ns, std::size_t captures = 1);
  static void add_batch(const List& list, model::SeriesTable& series);
  void fold(List& list);

  model::AgentModel& model_;
  Kernel kernel_;
  std::vector<std::unique_ptr<List>> lists_;
  std::size_t uids_ = 0;
  List* last_list_ = nullptr;
};

}  // namespace gatord::ingest
