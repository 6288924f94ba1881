// Arm NN drops whole packets without a word. Whatever is dropped, no layer may get more than it had.

#include <cstdlib>
#include <filesystem>
#include <map>
#include <random>

#include <gmock/gmock.h>

#include "support/files/input_file.hpp"
#include "tests/helpers/streams.hpp"

namespace gatord::ingest {
namespace {

using protocol::Buffer;

struct Piece {
  protocol::Bytes bytes;
  bool may_drop = false;
};

std::vector<Piece> pieces_of(protocol::Bytes stream) {
  std::vector<Piece> pieces;
  protocol::Framer framer;
  protocol::Bytes rest = stream;
  for (protocol::Packet packet; framer.next(rest, packet); stream = rest)
    pieces.push_back(
        {stream.first(stream.size() - rest.size()), packet.kind() == protocol::PacketKind::timeline_messages});
  return pieces;
}

void expect_no_layer_gains(protocol::Bytes stream, unsigned seeds) {
  const mock::Agent whole = testing_support::profile_of(stream);
  const std::vector<Piece> pieces = pieces_of(stream);
#ifdef GATORD_SLOW_BUILD
  seeds /= 10;  // Under a sanitizer or an emulator.
#endif
  for (unsigned seed = 0; seed < seeds; ++seed) {
    // Losses come singly and in runs.
    std::mt19937 random(seed);
    const unsigned begins = 2U << (seed % 5);
    const unsigned ends = 1 + seed % 4;
    Buffer damaged;
    bool dropping = false;
    std::string kept;
    for (const Piece& piece : pieces) {
      if (piece.may_drop && random() % (dropping ? ends : begins) == 0) dropping = !dropping;
      if (!piece.may_drop || !dropping) protocol::Writer(damaged).bytes(piece.bytes);
      if (piece.may_drop) kept += dropping ? '-' : '#';
    }
    SCOPED_TRACE(testing::Message() << "seed " << seed << ", packets kept: " << kept);
    for (const auto& [name, timing, kind, folded, own_ns] :
         testing_support::profile_of(damaged).timeline.layers_by_name) {
      const mock::Timing* had = whole.find_layer(name);
      // A layer whose name was lost goes by its position among those that are left.
      if (name.starts_with("(unnamed)") || name.starts_with("<Unnamed>")) continue;
      ASSERT_NE(had, nullptr) << name;
      ASSERT_LE(timing.count, had->count) << name;
      ASSERT_LE(timing.total_ns, had->total_ns) << name;
    }
  }
}

void expect_no_layer_gains_in(const std::filesystem::path& folder, unsigned seeds) {
  int recordings = 0;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() != ".pipe" && entry.path().extension() != ".bin") continue;
    SCOPED_TRACE(entry.path().filename());
    expect_no_layer_gains(protocol::as_bytes(support::InputFile(entry.path()).read_rest(1U << 30)), seeds);
    ++recordings;
  }
  EXPECT_GT(recordings, 0);
}

TEST(PacketLoss, InStoredRecordings) { expect_no_layer_gains_in(GATORD_SOURCE_DIR "/tests/data", 400); }

TEST(PacketLoss, InTheCorpus) {
  const char* corpus = std::getenv("GATORD_CORPUS");
  if (corpus == nullptr) GTEST_SKIP() << "GATORD_CORPUS is not set";
  for (const char* folder : {"models", "pipe"}) expect_no_layer_gains_in(std::filesystem::path(corpus) / folder, 200);
}

/// Later layers are faster in one case and slower in the other, so that a wrong match shows either way.
TEST(PacketLoss, InAListingAfterALateActivation) {
  for (const std::size_t count : {3U, 7U, 12U, 40U}) {
    for (const bool rising : {false, true}) {
      SCOPED_TRACE(testing::Message() << count << " layers, rising " << rising);
      protocol::TimelineBuilder builder;
      const protocol::Guid network = builder.new_guid();
      std::vector<protocol::Guid> layers(count);
      std::vector<protocol::Guid> workloads(count);
      for (auto* guids : {&layers, &workloads}) std::ranges::generate(*guids, [&] { return builder.new_guid(); });
      Buffer stream = synthetic::introduction(0);
      builder.send_declarations();
      builder.send_well_known_labels();
      builder.flush(stream);
      builder.declare_network(network);
      for (std::size_t i = 0; i < count; ++i) {
        builder.declare_layer(layers[i], network, "L" + std::to_string(i));
        for (const protocol::Guid workload : workloads) builder.declare_workload(workload, layers[i], "Cpu");
      }
      for (int round = 0; round < 4; ++round) {
        const protocol::Guid inference = builder.begin_inference(network, 1, 1);
        for (std::size_t i = 0; i < count; ++i)
          builder.end(builder.begin_execution(workloads[i], inference, 1, 1), 1 + 10 * (rising ? i + 1 : count - i), 1);
        builder.end(inference, 10000, 1);
      }
      builder.flush(stream);
      ASSERT_EQ(testing_support::profile_of(stream).find_layer("L1")->count, 4U);
      expect_no_layer_gains(stream, 500);
    }
  }
}

}  // namespace
}  // namespace gatord::ingest
