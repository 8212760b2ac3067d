# Gives the worker one NVIDIA GPU. The host needs the NVIDIA driver and Container Toolkit.
#   docker compose -f docker-compose.yml -f docker/compose.gpu.yml up --detach --build
services:
  worker:
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]
