// The decoders alone, on data in memory.

#include <sys/mman.h>

#include <benchmark/benchmark.h>

#include "client-sim/formats/formats.hpp"
#include "server/ingest/pipe/reader.hpp"
#include "tests/bench/loads.hpp"
#include "tests/helpers/streams.hpp"

namespace gatord::bench {
namespace {

template <class Work>
void repeat(benchmark::State& state, std::size_t bytes, Work work) {
  while (state.KeepRunning()) work();
  state.SetBytesProcessed(state.iterations() * static_cast<std::int64_t>(bytes));
}

void read_load(benchmark::State& state, const Load& load, ingest::Kernel kernel) {
  repeat(state, load.block.size(), [&] {
    testing_support::Profile profile({}, nullptr, kernel);
    profile.feed(load.introduction);
    profile.feed(load.block);
    benchmark::DoNotOptimize(profile.snapshot());
  });
}

void captures_with(benchmark::State& state, ingest::Kernel kernel) {
  read_load(state, captures({static_cast<std::size_t>(state.range())}, 0), kernel);
}
BENCHMARK_CAPTURE(captures_with, best_kernel, ingest::best_kernel())->Arg(5)->Arg(8)->Arg(100);
BENCHMARK_CAPTURE(captures_with, portable_kernel, ingest::Kernel::portable)->Arg(5)->Arg(8)->Arg(100);

void timeline_messages(benchmark::State& state) { read_load(state, timeline(8U << 20), ingest::best_kernel()); }
BENCHMARK(timeline_messages);

void armnn_messages(benchmark::State& state) { read_load(state, armnn_timeline(8U << 20), ingest::best_kernel()); }
BENCHMARK(armnn_messages);

void counter_directory(benchmark::State& state) {
  read_load(state, {.block = synthetic::introduction(static_cast<std::size_t>(state.range()))}, ingest::best_kernel());
}
BENCHMARK(counter_directory)->Arg(8)->Arg(1000)->Arg(60000);

void vendor_report(benchmark::State& state, std::string_view name, const Buffer& content) {
  const support::Descriptor memory(::memfd_create("trace", 0));
  support::write_all(memory.get(), protocol::as_text(content));
  std::vector<support::Option> options;
  const auto open = std::ranges::find(sim::trace_formats, name, &sim::TraceFormat::name)->prepare(options);
  repeat(state, content.size(), [&] {
    support::InputFile file("/proc/self/fd/" + std::to_string(memory.get()));
    sim::TraceLog log;
    open({file, log})->print_report([](std::string_view text) { benchmark::DoNotOptimize(text); }, {});
  });
}
BENCHMARK_CAPTURE(vendor_report, npd, "npd", synthetic::npd_file(20'000, 192));
BENCHMARK_CAPTURE(vendor_report, tidl, "tidl", synthetic::tidl_log(2000));
BENCHMARK_CAPTURE(vendor_report, ptt_4dw, "ptt", synthetic::ptt_file(1'000'000, false, false));
BENCHMARK_CAPTURE(vendor_report, ptt_8dw, "ptt", synthetic::ptt_file(1'000'000, true, false));

}  // namespace
}  // namespace gatord::bench
