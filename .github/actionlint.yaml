self-hosted-runner:
  labels: [amd-gpu, nvidia-gpu]
