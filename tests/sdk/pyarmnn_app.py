"""Inferences through python3-pyarmnn.

Without an argument it is an ordinary script, which runs 500 with profiling off. Given gatord-mock, whose control socket
is ./control, it runs ten and profiles itself.
"""

import subprocess
import sys

import numpy
import pyarmnn as ann

profiles_itself = len(sys.argv) > 1
options = ann.CreationOptions()
options.m_ProfilingOptions.m_EnableProfiling = profiles_itself
options.m_ProfilingOptions.m_TimelineEnabled = profiles_itself
runtime = ann.IRuntime(options)

network = ann.INetwork()
layers = [
    network.AddInputLayer(0, "input"),
    network.AddSoftmaxLayer(ann.SoftmaxDescriptor(), "softmax"),
    network.AddOutputLayer(0, "output"),
]
for first, second in zip(layers, layers[1:], strict=False):
    first.GetOutputSlot(0).SetTensorInfo(ann.TensorInfo(ann.TensorShape((1, 16)), ann.DataType_Float32))
    first.GetOutputSlot(0).Connect(second.GetInputSlot(0))
optimized, _ = ann.Optimize(network, [ann.BackendId("CpuRef")], runtime.GetDeviceSpec(), ann.OptimizerOptions())
loaded, _ = runtime.LoadNetwork(optimized)

inputs = ann.make_input_tensors([(0, runtime.GetInputTensorInfo(loaded, 0))], [numpy.zeros(16, numpy.float32)])
outputs = ann.make_output_tensors([(0, runtime.GetOutputTensorInfo(loaded, 0))])
for count in range(1, 11 if profiles_itself else 501):
    runtime.EnqueueWorkload(loaded, inputs, outputs)
    if profiles_itself:
        # Arm NN runs out of buffers without a pause, and reports nothing after its last capture.
        wait = f'AWAIT counter "Inferences run" total >= {count} WITHIN 50s'
        subprocess.run([sys.argv[1], "ctl", "--control", "control", "send", wait], check=True)
