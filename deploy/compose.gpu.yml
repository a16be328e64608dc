# Runs the models, and retraining, on an NVIDIA GPU. It needs the NVIDIA Container Toolkit.
x-gpu: &gpu
  deploy:
    resources:
      reservations:
        devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

services:
  triton: *gpu
  trainer: *gpu
  models:
    command: [triton-models, /models, --follow, --host=0.0.0.0, --monitor-port=9100, --gpu]
