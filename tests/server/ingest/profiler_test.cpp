#include <gtest/gtest.h>

#include "server/ingest/profiler/labels.hpp"
#include "server/ingest/profiler/node.hpp"

namespace gatord::ingest::profiler {
namespace {

std::string parts_of(std::string_view label) {
  const WorkloadLabel parsed = parse_workload_label(label);
  return parsed.layer + '|' + parsed.backend + '|' + parsed.kind + (parsed.is_copy ? "|copy" : "");
}

TEST(ProfilerLabels, AWorkloadHasALayerABackendAndAKind) {
  EXPECT_EQ(parts_of("RefConvolution2dWorkload_Execute"), "|CpuRef|Convolution2d");
  EXPECT_EQ(parts_of("block_1/a_Execute_NeonPadWorkload_Execute"), "block_1/a_Execute|CpuAcc|Pad");
  EXPECT_EQ(parts_of("<Unnamed>_ClL2NormalizationFloatWorkload_Execute"), "|GpuAcc|L2NormalizationFloat");
  EXPECT_EQ(parts_of("_RefStack_Execute"), "|CpuRef|Stack");
  EXPECT_EQ(parts_of("TosaRefPreCompiledWorkload_Execute"), "|TosaRef|PreCompiled");
  EXPECT_EQ(parts_of("SyncMemGeneric_Execute"), "||SyncMemGeneric|copy");
}

TEST(ProfilerLabels, AnotherVendorsPrefixIsNotTakenForArms) {
  EXPECT_EQ(parts_of("ClaraMatrixWorkload_Execute"), "|Clara|Matrix");
  EXPECT_EQ(parts_of("NPUMatrixWorkload_Execute"), "|NPU|Matrix");
  EXPECT_EQ(parts_of("RefineWorkload_Execute"), "||Refine");
  EXPECT_EQ(parts_of("Flush the cache"), "||Flush the cache");
}

TEST(ProfilerLabels, AKernelLosesItsTimerAndItsSizes) {
  const auto on_gpu = parse_kernel_label("OpenClKernelTimer/12: gemm_a GWS[2,8,1] LWS[1,1,1]");
  ASSERT_TRUE(on_gpu && on_gpu->is_on_gpu);
  EXPECT_EQ(on_gpu->name, "gemm_a");
  const auto on_cpu = parse_kernel_label("NeonKernelTimer/0: Wrapper/a64_sgemm");
  ASSERT_TRUE(on_cpu && !on_cpu->is_on_gpu);
  EXPECT_EQ(on_cpu->name, "Wrapper/a64_sgemm");
  EXPECT_FALSE(parse_kernel_label("Conv: KernelTimer/0_RefPadWorkload_Execute"));
}

TEST(ProfilerNode, OnlyTheLastNumberOfAKeyCounts) {
  EXPECT_EQ(Node{"a_#1_Execute_#23"}.label(), "a_#1_Execute");
  EXPECT_EQ(Node{"a_#1_Execute_#23"}.number(), 23U);
  EXPECT_EQ(Node{"a_#1_Execute"}.label(), "a_#1_Execute");
}

}  // namespace
}  // namespace gatord::ingest::profiler
