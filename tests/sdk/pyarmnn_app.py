"""Ten inferences through python3-pyarmnn. The argument is gatord-mock, with its control socket at ./control."""

import subprocess
import sys
import time

import numpy
import pyarmnn as ann

options = ann.CreationOptions()
options.m_ProfilingOptions.m_EnableProfiling = True
options.m_ProfilingOptions.m_TimelineEnabled = True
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
for _ in range(10):
    runtime.EnqueueWorkload(loaded, inputs, outputs)
    time.sleep(0.01)  # Arm NN runs out of buffers without a pause.

# Arm NN reports nothing after its last capture, so the script stays until that has come.
wait = 'AWAIT counter "Inferences run" total >= 10 WITHIN 50s'
subprocess.run([sys.argv[1], "ctl", "--control", "control", "send", wait], check=True)
