find_package(benchmark REQUIRED)

gatord_program(ingest_bench SOURCES ingest_bench.cpp loads.cpp servers.cpp HEADERS tests/bench LINK gatord::synthetic)
gatord_program(decoder_bench
  SOURCES decoder_bench.cpp loads.cpp HEADERS tests/bench
  LINK gatord::synthetic benchmark::benchmark_main)
