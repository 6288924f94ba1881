#pragma once

#include "server/ingest/pipe/selection_check.hpp"
#include "server/model/events.hpp"
#include "server/model/jobs.hpp"
#include "server/model/series_table.hpp"

namespace gatord::profile {

/// An agent's directory, and the figures of its captures.
class Captures {
 public:
  Captures(SeriesTable series, Kernel kernel, Findings& findings, Observer* observer)
      : series_(std::move(series)), kernel_(kernel), findings_(findings), observer_(observer) {}

  /// Null until a valid one has come.
  [[nodiscard]] const protocol::DirectoryIndex* directory() const { return directory_ ? &*directory_ : nullptr; }
  void use_directory(protocol::Directory directory);

  template <class Selection>
  void echoed(Selection selection) {
    forget_lists();
    selection_.echoed(std::move(selection), directory(), findings_);
  }

  /// The hot path. `input` starts at a packet. Takes periodic captures off its front for as long as their lists have
  /// been checked before, and gives how many bytes that was.
  std::size_t add_known(protocol::Bytes input);

  /// Takes any capture.
  void add(const protocol::Packet& packet);

  [[nodiscard]] std::uint64_t count() const { return count_; }
  void finish();
  void describe(mock::Agent& agent) const;

 private:
  /// A list of UIDs that has been checked, and what its captures added since it was last folded into the series.
  struct List {
    Lanes lanes;
    List* next = this;   ///< The list that came after this one last time, and is tried first.
    bool clean = false;  ///< As a periodic capture, it gave no finding.
    protocol::ByteOrder order{};
    std::uint64_t header = 0;  ///< Of that capture, as it was on the wire.
    Batch batch;
    std::uint64_t batch_limit = 0;
    std::uint64_t first_timestamp_ns = 0;
    std::vector<std::uint32_t> series;
  };
  static constexpr std::size_t max_lists = 64;
  static constexpr std::size_t max_lanes = 2 * protocol::uid_space;

  void tally(List& list, std::uint64_t timestamp_ns, std::size_t captures = 1) {
    last_list_ = &list;
    list.batch.last_capture = count_ += captures;
    list.batch.last_timestamp_ns = timestamp_ns;
    list.batch.timestamp_changes |= timestamp_ns ^ list.first_timestamp_ns;
    list.batch.captures += captures;
    if (list.batch.captures >= list.batch_limit) fold(list);
  }

  /// Gives the size of the captures with that list at the front of the input, after which a block must be readable.
  std::size_t add_run(List& list, protocol::Bytes input);
  List* add_to_known_list(const protocol::CaptureView& capture);
  List* add_to_new_list(const protocol::CaptureView& capture, std::uint64_t samples_offset,
                        const protocol::DirectoryIndex& directory);
  static void add_batch(const List& list, SeriesTable& series);
  void fold(List& list);
  void forget_lists();

  SeriesTable series_;
  Kernel kernel_;
  Findings& findings_;
  Observer* observer_;
  std::optional<protocol::DirectoryIndex> directory_;
  SelectionCheck selection_;
  JobTracker jobs_;
  std::vector<std::unique_ptr<List>> lists_;
  std::size_t lanes_ = 0;
  List* last_list_ = nullptr;
  std::uint64_t count_ = 0;
};

}  // namespace gatord::profile
