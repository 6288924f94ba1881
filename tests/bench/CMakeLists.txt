find_package(benchmark REQUIRED)

gatord_library(loads SOURCES loads.cpp armnn_load.cpp HEADERS tests/bench PUBLIC gatord::synthetic)
target_compile_definitions(gatord_loads PRIVATE GATORD_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

gatord_program(ingest_bench OPTIMIZE 1
  SOURCES cases.cpp ingest_bench.cpp process.cpp results.cpp sender.cpp servers.cpp LINK gatord::loads)
gatord_program(decoder_bench SOURCES decoder_bench.cpp LINK gatord::loads benchmark::benchmark_main)
