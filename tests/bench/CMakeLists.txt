find_package(benchmark REQUIRED)

gatord_program(ingest_bench SOURCES ingest_bench.cpp loads.cpp servers.cpp LINK gatord::synthetic)
gatord_program(decoder_bench
  SOURCES decoder_bench.cpp loads.cpp
  LINK gatord::synthetic gatord::profile gatord_trace_formats benchmark::benchmark_main)
